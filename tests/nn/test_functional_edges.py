"""Extreme values, state that functions update, and what they refuse."""

import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F

pytestmark = pytest.mark.usefixtures("on_each_device")


def test_one_hot():
    assert F.one_hot(ag.tensor([2, 0])).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert ag.func.vmap(lambda x: F.one_hot(x, 2))(ag.tensor([1, 0])).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("name", ["relu", "relu6", "silu", "mish", "elu", "leaky_relu", "hardtanh"])
def test_in_place_activations_keep_their_gradient(name):
    function, x = getattr(F, name), ag.tensor([-2.0, -0.5, 0.5, 7.0], requires_grad=True)
    target = x * 1
    assert function(target, inplace=True) is target
    assert ag.allclose(target, function(x))
    assert ag.allclose(*(ag.autograd.grad(y.sum(), x)[0] for y in (target, function(x))))


@pytest.mark.parametrize(
    ("name", "values", "slopes"),
    [
        ("softplus", [0, 500], [0, 1]),
        ("logsigmoid", [-500, 0], [1, 0]),
        ("elu", [-1, 500], [0, 1]),
        ("silu", [0, 500], [0, 1]),
        ("mish", [0, 500], [0, 1]),
        ("gelu", [0, 500], [0, 1]),
    ],
)
def test_activations_do_not_overflow(name, values, slopes):
    x = ag.tensor([-500.0, 500.0], requires_grad=True)
    y = getattr(F, name)(x)
    y.sum().backward()
    np.testing.assert_allclose([y.tolist(), x.grad.tolist()], [values, slopes], atol=1e-30)


def test_binary_cross_entropy_is_finite_at_certainty():
    p = ag.tensor([0.0, 1.0, 0.0], requires_grad=True)
    losses = F.binary_cross_entropy(p, ag.tensor([0.0, 1.0, 1.0]), reduction="none")
    losses.sum().backward()
    assert losses.tolist() == [0, 0, 100]
    assert p.grad.isfinite().all()


def test_half_losses_do_not_overflow_on_the_way():
    x, y = ag.tensor([60000.0, 0, 0, 0]).half(), ag.tensor([-60000.0, 0, 0, 0]).half()
    assert F.l1_loss(x, y).item() == 30000
    assert F.normalize(ag.zeros(1, 2).half()).tolist() == [[0, 0]]


def test_a_query_with_nothing_to_attend_to_gives_zeros():
    x = ag.ones(2, 3, requires_grad=True)
    out = F.scaled_dot_product_attention(x, x, x, ag.tensor([[False, False], [True, False]]))
    out.sum().backward()
    assert out.tolist() == [[0, 0, 0], [1, 1, 1]]
    assert x.grad.tolist() == [[1, 1, 1], [0, 0, 0]]


def test_max_pool_passes_on_nan_and_gives_a_tie_to_the_first():
    x = ag.tensor([[[[1.0, math.nan, 2.0, 2.0]]]], requires_grad=True)
    out = F.max_pool2d(x, (1, 2))
    out.sum().backward()
    np.testing.assert_equal(out.flatten().tolist(), [math.nan, 2])
    assert x.grad.flatten().tolist() == [0, 1, 1, 0]
    assert F.max_pool2d(x, (1, 2), return_indices=True)[1].flatten().tolist() == [1, 2]


def test_average_of_integers_is_truncated():
    assert F.avg_pool1d(ag.tensor([[1, 2, -1, -2]]), 2).tolist() == [[1, -1]]


def test_embedding_options():
    weight = ag.tensor([[3.0, 4.0], [6.0, 8.0], [0.0, 9.0]], requires_grad=True)
    index = ag.tensor([0, 1, 1])
    F.embedding(index, weight, padding_idx=-3, max_norm=5, scale_grad_by_freq=True).sum().backward()
    np.testing.assert_allclose(weight.tolist(), [[3, 4], [3, 4], [0, 9]], rtol=1e-6)
    assert weight.grad.tolist() == [[0, 0], [1, 1], [0, 0]]


def test_empty_batches():
    x, weight = ag.zeros(0, 2, 4, 4), ag.ones(3, 2, 3, 3, requires_grad=True)
    out = F.max_pool2d(F.batch_norm(F.conv2d(x, weight), None, None, training=True), 2)
    out.sum().backward()
    assert out.shape == (0, 3, 1, 1)
    assert not weight.grad.any()


ones = ag.ones
REFUSALS = [
    (RuntimeError, r"linear.*\(2, 3\).*4", lambda: F.linear(ones(2, 3), ones(5, 4))),
    (RuntimeError, "linear.*float64", lambda: F.linear(ones(2, 3).double(), ones(5, 3))),
    (RuntimeError, "linear.*float64", lambda: F.linear(ones(2, 3), ones(5, 3), ones(5).double())),
    (TypeError, "linear.*ndarray", lambda: F.linear(ones(2, 3), np.ones((5, 3)))),
    (RuntimeError, "conv2d.*2 channels", lambda: F.conv2d(ones(1, 3, 4, 4), ones(1, 2, 1, 1))),
    (RuntimeError, "conv1d.*does not fit", lambda: F.conv1d(ones(1, 1, 2), ones(1, 1, 3))),
    (RuntimeError, "conv1d.*stride", lambda: F.conv1d(ones(1, 1, 4), ones(1, 1, 3), stride=0)),
    (RuntimeError, "max_pool1d.*half", lambda: F.max_pool1d(ones(1, 4), 2, padding=2)),
    (IndexError, "cross_entropy.*3", lambda: F.cross_entropy(ones(1, 3), ag.tensor([3])).item()),
    (IndexError, "nll_loss.*-1", lambda: F.nll_loss(ones(1, 3), ag.tensor([-1])).item()),
    (IndexError, "embedding.*-1", lambda: F.embedding(ag.tensor([-1]), ones(2, 1)).item()),
    (RuntimeError, "long", lambda: F.cross_entropy(ones(2, 3), ones(2))),
    (RuntimeError, r"shape \(2,\)", lambda: F.cross_entropy(ones(2, 3), ones(2, 1).long())),
    (
        RuntimeError,
        "cross_entropy.*float64",
        lambda: F.cross_entropy(ones(1, 3), ag.tensor([0]), ones(3).double()),
    ),
    (ValueError, "reduction='avg'", lambda: F.mse_loss(ones(2), ones(2), reduction="avg")),
    (RuntimeError, "between 0 and 1", lambda: F.binary_cross_entropy(ones(1) * 2, ones(1)).item()),
    (ValueError, "more than 1 value", lambda: F.batch_norm(ones(1, 2), None, None, training=True)),
    (RuntimeError, "normalized_shape", lambda: F.layer_norm(ones(2, 3), (2,))),
    (RuntimeError, "rms_norm.*normalized_shape", lambda: F.rms_norm(ones(2, 3), (2,))),
    (RuntimeError, "rms_norm.*weight must", lambda: F.rms_norm(ones(2, 3), (3,), ones(1))),
    (RuntimeError, "divisor of 4, but it is 3", lambda: F.group_norm(ones(2, 4), 3)),
    (ValueError, "1 value per group", lambda: F.group_norm(ones(1, 4), 4)),
    (ValueError, "dropout.*1.5", lambda: F.dropout(ones(2), 1.5)),
    (RuntimeError, "elu.*int64", lambda: F.elu(ag.tensor([1]))),
    (TypeError, "softplus.*list", lambda: F.softplus([1.0])),
    (RuntimeError, "too wide", lambda: F.pad(ones(1, 2), (2, 0), "reflect")),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSALS, ids=[each[1] for each in REFUSALS])
def test_refusals(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_broadcasting_a_target_warns():
    with pytest.warns(UserWarning, match=r"\(2,\).*\(2, 1\)"):
        assert F.mse_loss(ag.tensor([[0.0], [2.0]]), ag.tensor([0.0, 2.0])).item() == 2


@pytest.mark.parametrize("size", [7, 224])
def test_average_of_ones_is_one(device, size):
    assert F.avg_pool2d(ag.ones(1, 1, size, size, device=device), size).item() == 1


@pytest.mark.parametrize("value", [1000.1, 1e6 + 0.1])
def test_norms_of_constant_data_are_zero(device, value):
    x = ag.full((7, 3, 101), value, device=device)
    assert not F.layer_norm(x, [101]).any()
    assert not F.group_norm(x, 1).any()
    assert not F.batch_norm(x, None, None, training=True).any()
    assert not F.batch_norm(x[:, 0], None, None, training=True).any()


@pytest.mark.parametrize("shape", [(0, 4, 2), (2, 0, 2), (2, 4, 0)])
def test_group_norm_of_nothing(device, shape):
    assert F.group_norm(ag.ones(shape, device=device), 2).shape == shape


def test_huber_loss_passes_nan_to_the_gradient(device):
    x = ag.tensor([float("nan"), 5.0], device=device, requires_grad=True)
    F.huber_loss(x, ag.zeros(2, device=device), reduction="sum").backward()
    assert x.grad[0].isnan() and x.grad[1] == 1

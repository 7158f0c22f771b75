import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_close, assert_matches_float64, normal, own_calls

LOSSES = [F.cross_entropy, F.nll_loss]


def labels_for(shape, ignored=-100):
    classes = shape[min(len(shape) - 1, 1)]
    size = shape[:1] + shape[2:] if len(shape) > 1 else ()
    target = np.asarray(np.random.default_rng(1).integers(classes, size=size))
    target.reshape(-1)[1::3] = ignored
    return target


def check(loss, x, dtype=ag.float32, weighted=False, layout="dense", **options):
    target = labels_for(x.shape, options.get("ignore_index", -100))
    weight = np.abs(normal(2, x.shape[min(x.ndim - 1, 1)])) if weighted else None
    kernels = loss.__name__, f"{loss.__name__}_backward"
    assert_matches_float64(
        lambda *args: loss(*args, **options),
        [x, target, weight],
        dtype,
        *kernels,
        layout=layout,
        tracked=[0],
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_rows_that_start_at_every_alignment(loss, dtype):
    check(loss, 3 * normal(0, 11, 101), dtype, weighted=True)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("rows", [5, 300])
def test_each_reduction_in_one_block_and_in_several(loss, reduction, rows):
    check(loss, normal(0, rows, 10), weighted=rows == 5, reduction=reduction, ignore_index=3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((7,), "dense"),
        ((4, 1), "dense"),
        ((2, 2051), "dense"),
        ((5, 33), "shifted"),
        ((5, 33), "reversed"),
        ((2, 21, 5, 7), "dense"),
        ((2, 21, 3), "dense"),
        ((2, 21, 2, 3), "channels_last"),
        ((2, 5, 2, 3), "reversed"),
    ],
)
def test_each_layout(loss, shape, layout):
    check(loss, normal(0, *shape), layout=layout, reduction="none")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [10, 101])
def test_smoothing_of_scores_far_from_zero(weighted, classes):
    check(F.cross_entropy, normal(0, 9, classes) + 1e4, weighted=weighted, label_smoothing=0.2)


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_infinite_and_huge_scores(smoothing):
    x = normal(0, 9, 101)
    x[0, :90], x[2], x[3, 7], x[4:6, 9], x[6] = -math.inf, -math.inf, math.inf, math.nan, 3e38
    x[8, labels_for(x.shape)[8]] = -math.inf
    check(F.cross_entropy, x, reduction="none", label_smoothing=smoothing)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_mean_of_no_labels_is_nan_with_no_gradient(loss):
    x = ag.ones(3, 10, device="cuda", requires_grad=True)
    out = loss(x, ag.full((3,), -100, device="cuda"))
    out.backward()
    assert math.isnan(out.item())
    assert not x.grad.any()


def test_half_scores_are_read_twice_and_their_gradient_is_written_once():
    x = ag.tensor(normal(0, 11, 1001), dtype=ag.bfloat16, device="cuda", requires_grad=True)
    target = ag.tensor(labels_for(x.shape), device="cuda")
    with own_calls() as made:
        loss = F.cross_entropy(x, target)
        loss.backward()
    assert loss.dtype is x.grad.dtype is ag.bfloat16
    assert sum(call.traffic for call in made) < 3.05 * x.numel() * 2


@pytest.mark.parametrize("loss", LOSSES)
def test_compiled(loss):
    def step(x, target):
        out = loss(x, target)
        return out, *ag.autograd.grad(out, x)

    compiled = ag.compile(step)
    target = ag.tensor(labels_for((11, 101)), dtype=ag.int32)
    for seed in range(3):
        x = ag.tensor(normal(seed, 11, 101))
        ours = compiled(x.cuda().requires_grad_(), target.cuda())
        for pair in zip(ours, step(x.double().requires_grad_(), target), strict=True):
            assert_close(*pair, 1e-5)
    assert "(Python)" not in compiled.explain()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("label", [10, -1, 2**32])
def test_a_label_out_of_range_is_raised_by_the_next_read(loss, label):
    x = ag.ones(2, 10, device="cuda", requires_grad=True)
    out = loss(x, ag.tensor([0, label], device="cuda"), ag.ones(10, device="cuda"))
    out.backward()
    with pytest.raises(IndexError, match=f"{loss.__name__}: index {label} .* size 10"):
        out.item()

"""Activations, norms, lookups and losses, where PyTorch's own samples do not reach."""

import inspect
import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F

torch = pytest.importorskip("torch")


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def results(fw, name, args, kwargs, dtype, tracked):
    """Return the result, the gradients of the tracked arrays, and every array after the call."""
    tensors = []

    def convert(value):
        if not isinstance(value, np.ndarray):
            return value
        tensors.append(fw.tensor(value))
        if value.dtype.kind == "f":
            tensors[-1] = tensors[-1].to(getattr(fw, dtype))
            tensors[-1].requires_grad_(tracked is None or len(tensors) - 1 in tracked)
        return tensors[-1]

    function = name(fw) if callable(name) else getattr(fw.nn.functional, name)
    out = function(*map(convert, args), **{key: convert(each) for key, each in kwargs.items()})
    leaves = [each for each in tensors if each.requires_grad]
    seed = fw.tensor(normal(*out.shape, seed=9)).to(out.dtype)
    return [out, *(fw.autograd.grad(out, leaves, seed) if leaves else ()), *tensors]


def agree(name, *args, dtype="float64", tracked=None, **kwargs):
    tolerance = {"float64": 1e-10, "float32": 1e-5, "bfloat16": 3e-2}[dtype]
    ours, theirs = (results(fw, name, args, kwargs, dtype, tracked) for fw in (ag, torch))
    for got, expected in zip(ours, theirs, strict=True):
        assert f"torch.{got.dtype.name}" == str(expected.dtype)
        got, expected = (each.detach().double().numpy() for each in (got, expected))
        np.testing.assert_allclose(got, expected, tolerance, tolerance, strict=True)


def signature(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def test_signatures():
    ours = [name for name in F.__all__ if name.endswith(("loss", "entropy", "logits", "dropout"))]
    for name in [*ours, "kl_div", "softmin", "embedding_bag", "instance_norm", "gumbel_softmax"]:
        assert signature(getattr(F, name)) == signature(getattr(torch.nn.functional, name)), name
    for name in (each for each in ag.nn.__all__ if each.endswith("Loss")):
        assert signature(getattr(ag.nn, name)) == signature(getattr(torch.nn, name)), name


ACTIVATIONS = {
    "relu": (),
    "relu6": (),
    "leaky_relu": (-0.5,),
    "rrelu": (),
    "elu": (2,),
    "celu": (-1.5,),
    "selu": (),
    "silu": (),
    "mish": (),
    "hardtanh": (-0.5, 3),
    "hardsigmoid": (),
    "hardswish": (),
    "threshold": (0.5, -2),
    "hardshrink": (),
    "softshrink": (),
    "tanhshrink": (),
    "softsign": (),
    "softplus": (2, 6),
    "logsigmoid": (),
}
JOINTS = np.array([-40, -3, -1, -0.5, 0, 0.25, 0.5, 1, 3, 6, 500.0])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_at_their_joints(name):
    # PyTorch's hardsigmoid has a float32 sixth in its gradient.
    for dtype in ["bfloat16", "float32", *["float64"] * (name != "hardsigmoid")]:
        agree(name, JOINTS, *ACTIVATIONS[name], dtype=dtype)
    extremes = np.array([math.nan, math.inf, -math.inf])
    agree(name, extremes, *ACTIVATIONS[name], dtype="float32", tracked=())


@pytest.mark.parametrize("name", list(ACTIVATIONS)[:13])
def test_activations_in_place(name):
    function, settings = getattr(F, name), ACTIVATIONS[name]
    forms = [lambda x, *rest: function(x, *rest, inplace=True)]
    if hasattr(torch.nn.functional, f"{name}_"):
        forms.append(getattr(F, f"{name}_"))
    x = ag.tensor(JOINTS, requires_grad=True)
    expected = function(x, *settings)
    (slopes,) = ag.autograd.grad(expected.sum(), x)
    for form in forms:
        target = x * 1
        assert form(target, *settings) is target
        assert ag.equal(target, expected) and ag.equal(ag.autograd.grad(target.sum(), x)[0], slopes)


def test_softmax_warns_of_an_implicit_dimension():
    for name in ("softmax", "softmin", "log_softmax"):
        with pytest.warns(UserWarning, match="[Ii]mplicit dimension"):
            agree(name, normal(2, 3, 4))


def test_rrelu_draws_a_slope_for_each_element():
    ag.manual_seed(0)
    x = ag.tensor([[-2.0], [2.0]]).repeat(1, 500).requires_grad_()
    out = F.rrelu(x, 0.2, 0.4, training=True)
    out.sum().backward()
    slopes = x.grad[0]
    assert ag.equal(out, x * x.grad) and (x.grad[1] == 1).all()
    assert 0.2 <= slopes.min() < 0.21 and 0.39 < slopes.max() <= 0.4


def test_gumbel_softmax_draws_each_class_with_its_probability():
    chances = ag.tensor([0.1, 0.0, 0.6, 0.3], dtype=ag.float64)
    logits, drawn = chances.log()[:, None].repeat(1, 4000).requires_grad_(), []
    for hard in (False, True):
        ag.manual_seed(0)
        out = F.gumbel_softmax(logits, 0.5, hard, dim=0)
        drawn.append((out, *ag.autograd.grad(out[0].sum(), logits)))
    (soft, soft_grad), (hard, hard_grad) = drawn
    assert ag.equal(hard, F.one_hot(soft.argmax(0), 4).T.double())
    assert ag.equal(hard_grad, soft_grad) and ag.allclose(hard.mean(1), chances, atol=0.03)


@pytest.mark.parametrize(
    ("name", "rank", "leading"),
    [
        ("dropout1d", 2, 1),
        ("dropout1d", 3, 2),
        ("dropout2d", 4, 2),
        ("dropout3d", 4, 1),
        ("dropout3d", 5, 2),
        ("feature_alpha_dropout", 4, 2),
    ],
)
def test_whole_channels_are_dropped(name, rank, leading):
    ag.manual_seed(0)
    shape = (*[20] * leading, *[2] * (rank - leading))
    x, expected = ag.ones(shape), getattr(torch.nn.functional, name)(torch.ones(shape), 0.5, True)
    assert getattr(F, name)(x, 0.5, False) is x and getattr(F, name)(x, 0.5, True, True) is x
    channels = x.flatten(leading).numpy()
    assert (channels == channels[..., :1]).all()
    assert all(channels.var(dim).any() for dim in range(leading))
    np.testing.assert_allclose(np.unique(channels), expected.unique(), rtol=1e-6)


def test_alpha_dropout_keeps_the_mean_and_variance():
    ag.manual_seed(0)
    out = F.alpha_dropout(ag.randn(40_000, dtype=ag.float64), 0.3, training=True)
    assert abs(out.mean()) < 0.02 and abs(out.var() - 1) < 0.03
    assert not F.alpha_dropout(out, 1, training=True).any()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("use_input_stats", [True, False])
def test_instance_norm_moves_its_running_statistics(dtype, use_input_stats):
    arrays = normal(3, 4, 5, 2), normal(4), normal(4, seed=1) ** 2, normal(4, seed=2), normal(4)
    agree("instance_norm", *arrays, use_input_stats, 0.3, dtype=dtype, tracked={0, 3, 4})


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("padding_idx", [None, -1])
def test_embedding_bag_with_empty_bags_and_ties(mode, padding_idx):
    index, weight = np.array([4, 4, 1, 0, 4, 2, 2, 3]), normal(5, 6).round()
    options = {"mode": mode, "padding_idx": padding_idx}
    offsets = np.array([0, 0, 2, 5, 5, 8])
    agree("embedding_bag", index, weight, offsets, **options)
    agree("embedding_bag", index, weight, offsets, 1.5, include_last_offset=True, **options)
    agree("embedding_bag", index.reshape(2, 4).astype(np.int32), weight, **options)


def test_embedding_bag_averages_the_gradients_of_a_row():
    weight = ag.zeros(3, 1, requires_grad=True)
    index = ag.tensor([[2, 2], [0, 2]])
    out = F.embedding_bag(index, weight, mode="sum", scale_grad_by_freq=True)
    out.backward(ag.tensor([[3.0], [6.0]]))
    assert weight.grad.tolist() == [[6], [0], [4]]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "huber_loss"])
def test_weighted_regression(name, reduction):
    weight = normal(3, 4, seed=2) ** 2
    agree(name, normal(3, 4), normal(3, 4, seed=1), reduction=reduction, weight=weight)


@pytest.mark.filterwarnings("ignore:size_average and reduce args")
@pytest.mark.parametrize("flags", [(False, None), (None, False), (True, True), (True, False)])
def test_deprecated_reductions(flags):
    x, labels = normal(3, 4), np.array([0, 3, 1])
    for call in (
        lambda: agree("mse_loss", x, x * 2, *flags, "sum"),
        lambda: agree("cross_entropy", x, labels, None, flags[0], 3, flags[1]),
        lambda: agree(lambda fw: fw.nn.NLLLoss(None, flags[0], 3, flags[1]), x, labels),
        lambda: agree(lambda fw: fw.nn.SmoothL1Loss(*flags), x, x * 2),
    ):
        with pytest.warns(UserWarning, match="size_average and reduce are deprecated"):
            call()


def test_multilabel_margin_loss_with_repeats_ties_and_masked_scores():
    x, labels = (normal(4, 6) * 2).round(), np.random.default_rng(0).integers(5, size=(4, 6))
    x[:, 5], labels[0, 0], labels[1, 3] = -math.inf, -1, -1
    agree("multilabel_margin_loss", x, labels, reduction="none")


def test_gaussian_nll_loss_below_its_floor():
    x, y = normal(2, 3), normal(2, 3, seed=1)
    agree("gaussian_nll_loss", x, y, np.array([0.01, 2.0]), eps=0.1)
    agree("gaussian_nll_loss", x, y, 0.5, full=True)


def test_vectors_of_no_length():
    x = normal(3, 4) * np.array([[1], [0], [1]])
    agree("cosine_similarity", x[:, None], x, dim=-1, eps=0.01)
    agree("cosine_similarity", x[:, :1], x, eps=0.01)
    agree("normalize", x, eps=0.01, dtype="float32")
    agree("pdist", x[[0, 1, 0]])


def ctc_of_scores(fw):
    return lambda x, *rest, **options: fw.nn.functional.ctc_loss(
        x.log_softmax(-1), *rest, **options
    )


LABELS = np.array([[1, 1, 2, 3], [3, 9, 9, 9], [9, 9, 9, 9], [2, 2, 2, 9], [1, 2, 3, 1]])
FRAMES, LENGTHS = [7, 3, 2, 4, 2], [4, 1, 0, 3, 4]  # The last two are impossible.


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("convert", [list, np.array])
@pytest.mark.parametrize("targets", [LABELS, LABELS[LABELS < 9]], ids=["padded", "concatenated"])
def test_ctc_loss(targets, convert, reduction):
    args = normal(7, 5, 5), targets, convert(FRAMES), convert(LENGTHS)
    agree(ctc_of_scores, *args, blank=4, reduction=reduction, zero_infinity=True)
    agree(ctc_of_scores, *args, reduction=reduction, tracked=())


def test_ctc_loss_of_one_sequence():
    agree(ctc_of_scores, normal(6, 4), LABELS[0], np.array(6), np.array(4), reduction="none")
    agree(ctc_of_scores, normal(6, 4), LABELS[0, :0], [5], [0], dtype="float32")


def test_ctc_loss_has_its_true_gradient_where_pytorch_adds_the_probabilities():
    grads = []
    for fw in (ag, torch):
        x = fw.tensor(normal(6, 1, 4)).log_softmax(-1).requires_grad_()

        def loss(x, fw=fw):
            return fw.nn.functional.ctc_loss(x, fw.tensor(LABELS[:1]), [6], [4], reduction="sum")

        assert fw.autograd.gradcheck(loss, (x,), raise_exception=False) == (fw is ag)
        grads.append(fw.autograd.grad(loss(x), x)[0].numpy())
    np.testing.assert_allclose(grads[0] + x.detach().exp().numpy(), grads[1], atol=1e-12)


def test_ctc_loss_ignores_frames_past_the_end():
    x = ag.tensor([[0.0, -1.0], [math.nan, math.nan]], dtype=ag.float64, requires_grad=True)
    F.ctc_loss(x, ag.tensor([1]), [1], [1]).backward()
    assert x.grad.tolist() == [[0, -1], [0, 0]]


def bag(offsets, **options):
    return F.embedding_bag(ag.tensor([0, 1]), ag.ones(2, 3), ag.tensor(offsets), **options)


def ctc(labels, frames, length):
    return F.ctc_loss(ag.zeros(3, 1, 4), ag.tensor(labels), [frames], [length])


ones, long = ag.ones, ag.tensor
REFUSALS = [
    (TypeError, "by name", lambda: F.mse_loss(ones(2), ones(2), "sum")),
    (ValueError, "l1_loss.*weight", lambda: F.l1_loss(ones(2), ones(2), weight=ones(1))),
    (RuntimeError, "celu.*0", lambda: F.celu(ones(2), 0)),
    (RuntimeError, "softshrink.*-1", lambda: F.softshrink(ones(2), -1)),
    (RuntimeError, "hardtanh.*uint8", lambda: F.hardtanh(ones(2, dtype=ag.uint8))),
    (RuntimeError, "prelu.*vector of 3", lambda: F.prelu(ones(2, 3), ones(2))),
    (RuntimeError, "rrelu.*greater", lambda: F.rrelu(ones(2), 0.5, 0.1)),
    (RuntimeError, "dropout1d.*length", lambda: F.dropout1d(ones(2))),
    (RuntimeError, "bilinear", lambda: F.bilinear(ones(2, 3), ones(1, 4), ones(5, 3, 4))),
    (ValueError, "1 spatial element", lambda: F.instance_norm(ones(2, 3, 1))),
    (ValueError, "batch_norm.*eps", lambda: F.batch_norm(ones(2, 1), ones(1), ones(1), eps=-1)),
    (RuntimeError, "start at 0", lambda: bag([1])),
    (RuntimeError, "ascend", lambda: bag([0, 2, 1])),
    (RuntimeError, "input's length", lambda: bag([0, 3])),
    (NotImplementedError, "mode='sum'", lambda: bag([0], per_sample_weights=ones(2))),
    (RuntimeError, "var has negative", lambda: F.gaussian_nll_loss(ones(2), ones(2), -ones(2))),
    (ValueError, "var has shape", lambda: F.gaussian_nll_loss(ones(2), ones(2), ones(3))),
    (IndexError, "multi_margin_loss.*3", lambda: F.multi_margin_loss(ones(1, 3), long([3]))),
    (IndexError, "multilabel.*-2", lambda: F.multilabel_margin_loss(ones(2), long([0, -2]))),
    (RuntimeError, "input_lengths.*3", lambda: ctc([[1]], 4, 1)),
    (RuntimeError, "target_lengths.*1", lambda: ctc([[1]], 3, 2)),
    (RuntimeError, "add up", lambda: ctc([1, 2], 3, 1)),
    (IndexError, "ctc_loss.*4", lambda: ctc([[4]], 3, 1)),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSALS, ids=[each[1] for each in REFUSALS])
def test_refusals(error, message, call):
    with pytest.raises(error, match=message):
        call()

"""One or more calls of each function in `nn.functional`, with what NumPy says they give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.nn import references as ref


class Case(NamedTuple):
    name: str  # The function's, then perhaps a dash and the variant.
    shapes: list[tuple[int, ...]]
    call: Callable
    reference: Callable

    def arrays(self, seed=0):
        rng = np.random.default_rng(seed)
        return [rng.standard_normal(shape) for shape in self.shapes]


def called(name, shapes, reference, *args, **kwargs):
    function = getattr(F, name.partition("-")[0])
    return Case(name, shapes, lambda *inputs: function(*inputs, *args, **kwargs), reference)


def like(x, values, dtype=None):
    return ag.tensor(values, dtype=dtype or x.dtype, device=x.device)


def labels(x, values):
    return like(x, values, ag.int64)


def seeded(function):
    def call(x):
        ag.manual_seed(1)
        return function(x, 0.25)

    return call


def kept(*shape):
    ag.manual_seed(1)
    return ag.rand(shape, device="cpu").numpy() >= 0.25


def spatial(rank):
    image, small = (2, 2, *(5, 4, 3)[:rank]), (1, 2, *(5, 3, 3)[:rank])
    image = image if rank < 3 else small
    return [
        called(
            f"conv{rank}d",
            [image, (2, 2, *(3, 2, 1)[:rank]), (2,)],
            lambda *a: ref.convolve(*a, padding=1),
            padding=1,
        ),
        called(
            f"conv{rank}d-spread",
            [small, (4, 1, *[2] * rank), (4,)],
            lambda *a: ref.convolve(*a, 2, 1, 2, 2),
            2,
            1,
            2,
            2,
        ),
        called(
            f"max_pool{rank}d", [small], lambda x: ref.pool(np.max, -np.inf, x, 3, 2, 1), 3, 2, 1
        ),
        called(f"avg_pool{rank}d", [small], lambda x: ref.pool(np.mean, 0, x, 3, 2, 1), 3, 2, 1),
        called(f"adaptive_avg_pool{rank}d", [small], lambda x: ref.adaptive_average(x, 2), 2),
    ]


def weighted_smooth_entropy(x):
    losses = -special.log_softmax(x, 1)[[0, 2]] * WEIGHTS
    return (0.8 * losses[[0, 1], [2, 0]] + 0.2 * losses.mean(1)).sum() / (WEIGHTS[2] + WEIGHTS[0])


ONE, TWO, QKV = [(3, 4)], [(3, 4)] * 2, [(2, 2, 3), (2, 3, 3), (2, 3, 2)]
WEIGHTS = [1.0, 2.0, 0.5, 3.0]
MASK = [[True, False, True], [False, True, True]]
sigmoid = special.expit

CASES = [
    called("relu", ONE, lambda x: np.maximum(x, 0)),
    Case("relu6", ONE, lambda x: F.relu6(x * 8), lambda x: np.clip(x * 8, 0, 6)),
    called("hardtanh", ONE, lambda x: np.clip(x, -0.5, 0.75), -0.5, 0.75),
    called("leaky_relu", ONE, lambda x: np.maximum(x, 0.2 * x), 0.2),
    called("elu", ONE, lambda x: np.where(x > 0, x, 1.5 * np.expm1(x)), 1.5),
    called("gelu", ONE, lambda x: x * special.ndtr(x)),
    called(
        "gelu-tanh",
        ONE,
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        "tanh",
    ),
    called("silu", ONE, lambda x: x * sigmoid(x)),
    called("mish", ONE, lambda x: x * np.tanh(ref.softplus(x))),
    called("softplus", ONE, lambda x: np.where(x > 1, x, ref.softplus(2 * x) / 2), 2, 2),
    called("logsigmoid", ONE, special.log_expit),
    called("sigmoid", ONE, sigmoid),
    called("tanh", ONE, np.tanh),
    called("glu", ONE, lambda x: x[:, :2] * sigmoid(x[:, 2:])),
    called("softmax", ONE, lambda x: special.softmax(x, 0), 0),
    called("log_softmax", ONE, lambda x: special.log_softmax(x, 1), -1),
    called("normalize", ONE, lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)),
    called("linear", [(2, 2, 3), (4, 3), (4,)], lambda x, w, b: x @ w.T + b),
    Case(
        "embedding",
        ONE,
        lambda w: F.embedding(labels(w, [[2, 0], [2, 2]]), w),
        lambda w: w[[[2, 0], [2, 2]], :],
    ),
    Case("dropout", ONE, seeded(F.dropout), lambda x: x * kept(3, 4) / 0.75),
    Case("dropout2d", [(2, 3, 2, 1)], seeded(F.dropout2d), lambda x: x * kept(2, 3, 1, 1) / 0.75),
    called(
        "pad",
        ONE,
        lambda x: np.pad(x[:2], [(1, 0), (1, 2)], constant_values=7),
        (1, 2, 1, -1),
        value=7,
    ),
    *(
        called(
            f"pad-{ours}",
            [(1, 2, 4)],
            lambda x, m=theirs: np.pad(x, [(0, 0), (0, 0), (2, 3)], m),
            (2, 3),
            ours,
        )
        for ours, theirs in [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
    ),
    *spatial(1),
    *spatial(2),
    *spatial(3),
    called(
        "max_pool2d-dilated",
        [(1, 1, 4, 5)],
        lambda x: ref.pool(np.max, -np.inf, x, 2, 1, 0, 2),
        2,
        1,
        0,
        2,
    ),
    called(
        "avg_pool2d-data",
        [(1, 1, 4, 5)],
        lambda x: ref.pool(np.nanmean, np.nan, x, 3, 2, 1),
        3,
        2,
        1,
        False,
        False,
    ),
    Case(
        "layer_norm",
        [(2, 2, 3), (2, 3), (2, 3)],
        lambda x, w, b: F.layer_norm(x, (2, 3), w, b),
        lambda x, w, b: ref.standardise(x, (1, 2)) * w + b,
    ),
    Case(
        "rms_norm",
        [(2, 2, 3), (2, 3)],
        lambda x, w: F.rms_norm(x, (2, 3), w, 0.1),
        lambda x, w: x / np.sqrt((x * x).mean((1, 2), keepdims=True) + 0.1) * w,
    ),
    Case(
        "group_norm",
        [(2, 4, 3), (4,), (4,)],
        lambda x, w, b: F.group_norm(x, 2, w, b),
        lambda x, w, b: (
            ref.standardise(x.reshape(4, 6), 1).reshape(x.shape) * w[:, None] + b[:, None]
        ),
    ),
    Case(
        "batch_norm",
        [(3, 2, 2), (2,), (2,)],
        lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
        lambda x, w, b: ref.standardise(x, (0, 2)) * w[:, None] + b[:, None],
    ),
    Case(
        "batch_norm-eval",
        [(3, 2), (2,), (2,)],
        lambda x, w, b: F.batch_norm(x, like(x, [1, -2]), like(x, [4, 9]), w, b, eps=0),
        lambda x, w, b: (x - [1, -2]) / [2, 3] * w + b,
    ),
    called("scaled_dot_product_attention", QKV, ref.attend),
    called(
        "scaled_dot_product_attention-causal",
        QKV,
        lambda *a: ref.attend(*a, np.tri(2, 3) > 0),
        is_causal=True,
    ),
    Case(
        "scaled_dot_product_attention-masked",
        QKV,
        lambda *a: F.scaled_dot_product_attention(*a, like(a[0], MASK, ag.bool)),
        lambda *a: ref.attend(*a, MASK),
    ),
    called("mse_loss", TWO, lambda x, y: np.mean((x - y) ** 2)),
    called("l1_loss", TWO, lambda x, y: np.abs(x - y).sum(), reduction="sum"),
    called("huber_loss", TWO, lambda x, y: special.huber(0.7, x - y), "none", 0.7),
    called("smooth_l1_loss", TWO, lambda x, y: special.huber(2, x - y).mean() / 2, beta=2),
    Case(
        "kl_div",
        TWO,
        lambda x, y: F.kl_div(x, y.exp(), reduction="batchmean"),
        lambda x, y: special.rel_entr(np.exp(y), np.exp(x)).sum() / 3,
    ),
    Case(
        "binary_cross_entropy",
        TWO,
        lambda x, y: F.binary_cross_entropy(x.sigmoid(), y.sigmoid(), like(x, WEIGHTS)),
        lambda x, y: (ref.binary_cross_entropy(sigmoid(x), sigmoid(y)) * WEIGHTS).mean(),
    ),
    Case(
        "binary_cross_entropy_with_logits",
        TWO,
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, pos_weight=like(x, WEIGHTS)),
        lambda x, y: ref.binary_cross_entropy(sigmoid(x), y, np.array(WEIGHTS)).mean(),
    ),
    Case(
        "nll_loss",
        ONE,
        lambda x: F.nll_loss(x, labels(x, [2, -100, 0])),
        lambda x: -(x[0, 2] + x[2, 0]) / 2,
    ),
    Case(
        "cross_entropy",
        ONE,
        lambda x: F.cross_entropy(x, labels(x, [2, 3, 0])),
        lambda x: -special.log_softmax(x, 1)[range(3), [2, 3, 0]].mean(),
    ),
    Case(
        "cross_entropy-options",
        ONE,
        lambda x: F.cross_entropy(
            x, labels(x, [2, 1, 0]), like(x, WEIGHTS), ignore_index=1, label_smoothing=0.2
        ),
        weighted_smooth_entropy,
    ),
    called(
        "cross_entropy-probabilities", TWO, lambda x, y: -(special.log_softmax(x, 1) * y).sum() / 3
    ),
]

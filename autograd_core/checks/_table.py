"""The probes, by the name under which a backend registers an op's kernels.

The shapes reach the main routes: rows that fill whole packs and rows that do not, few and many
threads to a row, each layout, and more than one block.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import autograd_core as ag
from autograd_core.backends.trials import LOOPS, PLANS
from autograd_core.checks import _cases as case
from autograd_core.checks import _step_cases as step
from autograd_core.checks._probe import FLOATS, Case, Probe
from autograd_core.nn import functional as F

_SINGLE = (ag.float32,)
_INDICES = (ag.int64,)
_NUMBERS = (*FLOATS, ag.int64)
_ALONG_LINES: dict[str, Callable[..., Any]] = {
    "extreme_backward": ag.amax,
    "spread": ag.std,
    "length": lambda x, dim: x.norm(2, dim),
    "logsumexp": ag.logsumexp,
    "cumsum_backward": ag.cumsum,
    "cumprod": lambda x, dim: (1 + x / 100).cumprod(dim),
    "prod_backward": lambda x, dim: (1 + x / 100).prod(dim),
    "recurrence": ag.logcumsumexp,
}


def _by_rows(name: str, make: Callable[..., Case], op: Callable[..., Any], **options: Any) -> Probe:
    more = [make(op, (70, 10)), make(op, (2, 9000)), make(op, (3, 40, 24), 1)]
    return Probe(name, [make(op, (5, 200))], more, **options)


def _class_loss(loss: Callable[..., ag.Tensor], **options: Any) -> Probe:
    more = [
        case.class_loss(loss, (300, 10), reduction="sum"),
        case.class_loss(loss, (3, 9000), reduction="none", **options),
        case.class_loss(loss, (2, 5, 3, 4)),
    ]
    return Probe(loss.__name__, [case.class_loss(loss, (6, 200))], more)


def _paired_loss(loss: Callable[..., ag.Tensor]) -> Probe:
    more = [
        case.paired_loss(loss, (7, 3), "sum", "transposed"),
        case.paired_loss(loss, (70_001,), layout="shifted"),
    ]
    return Probe(loss.__name__, [case.paired_loss(loss, (5, 200))], more)


def _pool(name: str, op: Callable[..., Any]) -> Probe:
    more = [
        case.pool(op, (3, 5, 12, 12), "dense", 2),
        case.pool(op, (2, 3, 9, 7), "channels_last", 3, 1, 1),
    ]
    return Probe(name, [case.pool(op, (2, 8, 7, 7), "channels_last", 3, 2, 1)], more)


def _square_systems(name: str, op: Callable[..., ag.Tensor], *columns: int) -> Probe:
    return Probe(name, [case.square_system(op, n, *columns) for n in (3, 19)], dtypes=_SINGLE)


PROBES = [
    Probe(
        LOOPS,
        [case.product_and_sum((20, 64), 0)],
        [
            case.product_and_sum((37, 131), 1, "transposed"),
            case.product_and_sum((3, 20_000), 1),
            case.product_and_sum((3000, 24), 0, "shifted"),
            case.formulas,
        ],
    ),
    Probe(
        "copy",
        [case.copy((40, 35), "transposed")],
        [case.copy((3, 24, 5, 7), "channels_last"), case.copy((1000,), "shifted", ag.float16)],
        is_exact=True,
    ),
    Probe(
        "random",
        [case.draw(9, 501), case.draw_mask(9, 501)],
        [case.draw(3)],
        (ag.float32, ag.float64),
        is_exact=True,
    ),
    Probe("dropout", [case.dropout((5, 200))], [case.dropout((37, 131), "transposed")]),
    Probe("arange", [case.arange(300)], dtypes=_INDICES),
    Probe("fold", [case.windows((3, 20, 5), 1, 4, 2)], [case.windows((7, 300), -1, 3, 1)]),
    Probe(
        "matmul",
        [case.matmul((2, 9, 24), (2, 24, 16), "transposed")],
        [case.matmul((130, 67), (67, 90)), case.matmul((2, 1, 17, 32), (3, 32, 40))],
        (*FLOATS, ag.float64, ag.complex64, ag.complex128),
    ),
    Probe(
        "linear",
        [case.linear((2, 5, 24), 16)],
        [case.linear((130, 67), 90, "transposed"), case.linear((1, 256), 10, "shifted")],
        (*FLOATS, ag.float64),
    ),
    _square_systems("lu", lambda a: ag.linalg.slogdet(a.flip(-1)).logabsdet),
    _square_systems("lu_solve", lambda a, b: ag.linalg.solve(a.flip(-1), b), 5),
    _square_systems("lu_inverse", ag.inverse),
    _square_systems("cholesky", ag.cholesky),
    _square_systems("solve_triangular", lambda a, b: ag.cholesky_solve(b, a), 1),
    _by_rows("softmax", case.along, ag.softmax),
    _by_rows("softmax_backward", case.slope, ag.softmax),
    _by_rows("log_softmax", case.along, ag.log_softmax),
    _by_rows("log_softmax_backward", case.slope, ag.log_softmax),
    *[
        _by_rows(op.__name__, case.along, op, dtypes=_NUMBERS, is_exact=True)
        for op in (ag.amax, ag.amin, ag.argmax, ag.argmin)
    ],
    _by_rows("cumsum", case.along, ag.cumsum, dtypes=_NUMBERS),
    Probe("sum", [case.along(ag.sum, (3, 9000))], [case.along(ag.sum, (300, 130), 0)], _SINGLE),
    _by_rows("argsort", case.along, ag.argsort, dtypes=_SINGLE, is_exact=True),
    *[_by_rows(name, case.slope, op, dtypes=_SINGLE) for name, op in _ALONG_LINES.items()],
    Probe(
        "layer_norm",
        [case.layer_norm((5, 200))],
        [case.layer_norm((300, 10), "shifted"), case.layer_norm((2, 2, 9000))],
    ),
    Probe(
        "rms_norm",
        [case.rms_norm((5, 200))],
        [case.rms_norm((300, 10), "shifted"), case.rms_norm((2, 2, 9000))],
    ),
    Probe(
        "group_norm",
        [case.group_norm((3, 8, 4, 4), 2, "channels_last")],
        [case.group_norm((4, 6, 24, 24), 3)],
    ),
    Probe("cdist", [case.distances(ag.cdist, p, (2, 5, 19), (2, 7, 19)) for p in (1, 2)]),
    Probe("pdist", [case.distances(F.pdist, p, (7, 19)) for p in (1, 2)]),
    Probe("normalize", [case.normalize((5, 200))], [case.normalize((3, 150, 5, 7))]),
    Probe(
        "moments",
        [case.moments((3, 8, 4, 4), "channels_last")],
        [case.moments((4, 5, 24, 24)), case.moments((700, 19))],
    ),
    Probe(
        "batch_norm",
        [case.batch_norm((3, 8, 4, 4), "channels_last")],
        [case.batch_norm((4, 5, 24, 24)), case.batch_norm((700, 19))],
    ),
    *(
        Probe(
            mode.lower(),
            [case.recurrent(mode, 3, 2, 8, 8)],
            [case.recurrent(mode, 4, 19, 10, 37, reverse=True)],
        )
        for mode in ("LSTM", "GRU", "RNN_TANH", "RNN_RELU")
    ),
    _class_loss(F.cross_entropy, label_smoothing=0.1),
    _class_loss(F.nll_loss),
    _paired_loss(F.mse_loss),
    _paired_loss(F.l1_loss),
    _paired_loss(F.binary_cross_entropy_with_logits),
    Probe(
        "embedding",
        [case.embedding((9, 24), 4, 5)],
        [case.embedding((50, 70), 600, padding_idx=3)],
    ),
    Probe(
        "check_index",
        [case.negative_indices(300), case.index_out_of_range],
        dtypes=_INDICES,
    ),
    Probe(
        "take",
        [case.take((9, 24), 20)],
        [case.take((50, 7), 300), case.take((4, 30, 3), 10, 1)],
        _NUMBERS,
        is_exact=True,
    ),
    Probe("winners_of_bags", [case.largest_in_bags((9, 19), 4, 5)], dtypes=_SINGLE),
    Probe("gather", [case.gather((9, 24), 20, 1)], [case.gather((4, 30, 3), 50, 0)], _SINGLE),
    Probe(
        "scatter",
        [case.scatter_add((9, 24), 20, 1)],
        [case.scatter_add((4, 30, 3), 50, 0)],
        _SINGLE,
    ),
    Probe(
        "put",
        [case.put((9, 24), 20)],
        [
            case.put((50, 7), 600),
            case.put((4, 30, 3), 10, 1),
            case.overwrite((9, 24), 20),
            case.overwrite((50, 7), 600),
        ],
        _NUMBERS,
    ),
    Probe(
        "convolution",
        [
            case.convolution((2, 8, 5, 5), (8, 8, 3, 3), "channels_last", stride=2, padding=1),
            case.convolution((2, 8, 5, 5), (8, 1, 3, 3), "channels_last", padding=1, groups=8),
        ],
        [
            case.convolution((4, 32, 16, 16), (32, 32, 3, 3), "channels_last", padding=1),
            case.convolution((2, 3, 17, 15), (10, 3, 5, 5), stride=2, padding=2),
            case.convolution((2, 24, 6, 6), (40, 24, 1, 1), "channels_last"),
            case.convolution((3, 6, 20), (4, 3, 3), dilation=2, groups=2),
        ],
        has_routes=True,
    ),
    Probe(
        "transposed_convolution",
        [
            case.transposed_convolution((2, 8, 3, 3), (8, 8, 3, 3), stride=2, padding=1),
            case.transposed_convolution((2, 8, 5, 5), (8, 1, 3, 3), groups=8, padding=1),
        ],
        [
            case.transposed_convolution((4, 32, 8, 8), (32, 16, 4, 4), "channels_last", stride=2),
            case.transposed_convolution((2, 10, 7, 5), (10, 3, 3, 3), stride=2, output_padding=1),
        ],
        has_routes=True,
    ),
    Probe(
        "resample",
        [case.spatial(F.interpolate, (2, 5, 7, 9), scale_factor=2, mode="bilinear")],
        [
            case.spatial(F.interpolate, (2, 19, 7, 9), "channels_last", size=(4, 13)),
            case.spatial(F.adaptive_avg_pool1d, (3, 5, 1000), output_size=3),
        ],
    ),
    Probe(
        "grid_sample",
        [case.grid_sample((2, 3, 5, 4), (3, 7), "bilinear", "zeros")],
        [
            case.grid_sample((2, 3, 5, 4), (3, 7), "bicubic", "reflection"),
            case.grid_sample((1, 2, 3, 4, 5), (2, 3, 4), "nearest", "border"),
        ],
    ),
    Probe(
        "pad",
        [case.spatial(F.pad, (2, 3, 5, 19), pad=(1, 2, -1, 3), value=2)],
        [case.spatial(F.pad, (2, 3, 5, 19), "channels_last", pad=(2, -1))],
        is_exact=True,
    ),
    Probe("to_columns", [case.spatial(F.unfold, (2, 3, 6, 19), kernel_size=3, padding=1)]),
    Probe(
        "from_columns",
        [case.spatial(F.fold, (2, 8, 6), output_size=(4, 6), kernel_size=2, stride=2)],
    ),
    Probe("places_of_maxima", [case.spatial(F.adaptive_max_pool2d, (2, 3, 7, 9), output_size=4)]),
    _pool("max_pool", F.max_pool2d),
    _pool("avg_pool", F.avg_pool2d),
    Probe(
        "adaptive_avg_pool",
        [case.pool(F.adaptive_avg_pool2d, (2, 8, 7, 7), "channels_last", size) for size in (1, 3)],
        [case.pool(F.adaptive_avg_pool2d, (3, 5, 12, 10), "dense", 4)],
    ),
    Probe(
        "attention",
        [case.attention((1, 2, 24, 32), 24, is_causal=True)],
        [
            case.attention((2, 2, 150, 64), 150, is_causal=True),
            case.attention((1, 3, 37, 64), 83, is_masked=True),
            case.attention((2, 1, 9, 10), 13),
            case.attention((1, 3, 2, 64), 83, is_masked=True),
        ],
        (*FLOATS, ag.float64),
        has_routes=True,
    ),
    Probe(
        "attention_with_dropout",
        [case.attention_with_dropout((1, 2, 24, 32), is_causal=True)],
        [case.attention_with_dropout((1, 2, 75, 32))],
        has_routes=True,
    ),
    Probe("box_muller", [case.normal_draws], dtypes=_SINGLE),
    Probe("gamma_draw", [case.gamma_draws], dtypes=(ag.float64,)),
    Probe("gamma_slope", [case.gamma_slopes], dtypes=_SINGLE),
    Probe(
        "optimize",
        [step.optimizer("AdamW", [5, 1000], weight_decay=0.1, eps=0.01)],
        [
            step.optimizer("SGD", [70_001, 1]),
            step.optimizer("SGD", [33] * 70, momentum=0.5, nesterov=True, weight_decay=0.1),
            step.optimizer("Adam", [33] * 70, amsgrad=True, weight_decay=0.1, eps=0.01),
        ],
    ),
    Probe(
        "total_norm",
        [step.clipping([5, 3000])],
        [step.clipping([70_001, 1], math.inf), step.clipping([33] * 70, 3)],
    ),
    Probe("clip_to_norm", [step.clipping([5, 5000])], [step.clipping([33] * 70)]),
    Probe(
        "unscale",
        [step.unscaling([5, 1000], 1), step.unscaling([5, 1000], math.inf)],
        [step.unscaling([1, 70_001], math.nan)],
        dtypes=(ag.float32, ag.bfloat16),
    ),
    Probe(PLANS, [step.replays], dtypes=_SINGLE, needs=[LOOPS]),
    Probe(PLANS, [step.training], dtypes=_SINGLE, needs=None, title="compiled training step"),
    Probe(
        "check_index",
        [step.bad_step("SGD", token=4, label=0), step.bad_step("Adam", token=0, label=8)],
        dtypes=_SINGLE,
        is_exact=True,
        needs=None,
        title="index error flag",
    ),
]

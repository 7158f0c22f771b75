"""Activations and the primitives of losses, in float64. The parity tests have the other dtypes."""

import numpy as np
import scipy.special

import autograd_core as ag
from autograd_core.nn import functional as F
from autograd_core.nn.functional._ctc import _either
from tests.nn.references import softplus
from tests.ops import sampling as given
from tests.ops.case import named


def _case(name, function, reference, arguments=given.unary):
    return named(name, function, reference, arguments, (ag.float64,), domain=(-4, 4))


def _same_shape(count):
    def arguments(s):
        shape = s.shape()
        return tuple(
            np.asarray(np.nan_to_num(s.array(shape), posinf=9, neginf=-9)) for _ in range(count)
        )

    return arguments


def _with_slope(s):
    return s.array(), s.array(())


BATCHABLE = [
    _case("celu", lambda x: F.celu(x, 2), lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2))),
    _case("softplus", lambda x: F.softplus(x, 2), lambda x: softplus(2 * x) / 2),
    _case("mish", F.mish, lambda x: x * np.tanh(softplus(x))),
    _case("softsign", F.softsign, lambda x: x / (1 + abs(x))),
    _case("tanhshrink", F.tanhshrink, lambda x: x - np.tanh(x)),
    _case("prelu", F.prelu, lambda x, slope: np.where(x > 0, x, x * slope), _with_slope),
    _case("threshold", lambda x: F.threshold(x, 1, 7), lambda x: np.where(x <= 1, 7.0, x)),
    _case("hardtanh", F.hardtanh, lambda x: np.clip(x, -1, 1)),
    _case("hardsigmoid", F.hardsigmoid, lambda x: np.clip(x / 6 + 0.5, 0, 1)),
    _case("hardswish", F.hardswish, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    _case("softshrink", F.softshrink, lambda x: x - np.clip(x, -0.5, 0.5)),
    _case(
        "smooth_l1_loss",
        lambda x, y: F.smooth_l1_loss(x, y, reduction="none", beta=2),
        lambda x, y: scipy.special.huber(2, x - y) / 2,
        _same_shape(2),
    ),
    _case(
        "binary_cross_entropy_with_logits",
        lambda x, y, w: F.binary_cross_entropy_with_logits(x, y, reduction="none", pos_weight=w),
        lambda x, y, w: (1 - y) * softplus(x) + w * y * softplus(-x),
        _same_shape(3),
    ),
    _case(
        "log_sum_of_three",
        _either,
        lambda x, y, z: np.logaddexp(np.logaddexp(x, y), z),
        _same_shape(3),
    ),
]

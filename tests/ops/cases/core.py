"""The ops that the others are made of."""

import operator

import numpy as np
import scipy.special
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.ops import references as ref
from tests.ops import sampling as given
from tests.ops.case import (
    BOOL,
    COMPLEX,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    ORDERED,
    POSITIVE,
    REAL_NUMBERS,
    UNIT,
    OpCase,
    analytic,
    discrete,
    named,
)


def _with_factor(count):
    return lambda s: (*given.broadcast(count)(s), s.factor())


def _shifts(s):
    x, y = given.broadcast(2)(s)
    return x, np.asarray(abs(y) % 7)


def _powers(s):
    x, y = given.binary(s)
    return (x, y) if s.dtype.is_inexact else (x, np.asarray(y % 4) if np.ndim(y) else 3)


def _clamping(s):
    x = s.array()
    return x, *s.choice((-1, 2), (None, 1), (0, None), [s.array(x.shape), s.array(x.shape[1:])])


def _selection(s):
    x, y = given.binary(s)
    return s.mask(s.broadcastable(np.broadcast_shapes(np.shape(x), np.shape(y)))), x, y


def _filling(s):
    x = s.array()
    return x, s.mask(s.broadcastable(x.shape)), s.array(()) if s.flag() else s.number()


def _probabilities(s):
    shape = s.shape()
    return tuple(np.asarray(s.rng.uniform(0.1, 0.9, shape)).astype(s.dtype.numpy) for _ in "pt")


def _reshaping(s):
    x = s.array()
    return x, s.choice((x.size,), (*x.shape[::-1], 1), (1, *x.shape))


def _permuting(s):
    x = s.array()
    return x, s.draw(st.permutations(range(x.ndim)))[::-1]


def _two_dims(s):
    x = s.array(s.shape(1))
    return x, s.dim(x.shape), s.choice(*range(x.ndim))


def _expanding(s):
    shape = s.shape()
    return s.array(s.broadcastable(shape)), s.choice((2, *shape), shape)


def _windows(s):
    x = s.array(s.shape(1))
    dim = s.dim(x.shape)
    return x, dim, s.choice(min(2, x.shape[dim]), *range(x.shape[dim] + 1)), s.choice(1, 2, 3)


def _diagonals(s):
    x = s.array(s.shape(2))
    return x, s.choice(0, 1, -1, 5), *s.draw(st.permutations(range(x.ndim)))[:2]


def _splitting(s):
    x = s.array(s.shape(1))
    return x, s.choice(2, 1, 5), s.dim(x.shape)


def _ranking(s):
    x, dim = given.along_dim(s)
    return x, s.integer(0, x.shape[dim]) if x.ndim else 1, dim, s.flag()


def _sorting(s):
    return *given.along_dim(s), s.flag()


def _indexing(s, distinct=False):
    x = s.array(s.shape(2))
    rows, columns = x.shape[0], x.shape[-1]
    count = min(rows, columns, 2)
    return x, s.indices((count,), rows, 0 if distinct else None), s.indices((count,), columns)


def _assigning(s):
    x, rows, columns = _indexing(s, distinct=True)
    return x, rows, columns, s.array(s.broadcastable(x[rows, ..., columns].shape))


def _assign(x, rows, columns, values):
    # Under vmap the target must be batched if anything is.
    out = x + values.new_zeros(()) + (rows.new_zeros(()) + columns.new_zeros(())).to(x.dtype)
    out[rows, ..., columns] = values
    return out


def _assigned(x, rows, columns, values):
    out = x.copy()
    out[rows, ..., columns] = values
    return out


def _gelu_by_tanh(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def _philox(x):
    return np.random.Generator(np.random.Philox(key=7)).random(x.shape)


ARITHMETIC = [
    OpCase(ag.add, np.add, given.binary),
    OpCase(ag.sub, np.subtract, given.binary, NUMBERS),
    OpCase(ag.mul, np.multiply, given.binary),
    analytic(ag.div, np.divide, POSITIVE, arguments=given.binary),
    OpCase(ag.floor_divide, np.floor_divide, given.division, REAL_NUMBERS),
    OpCase(ag.remainder, np.remainder, given.division, REAL_NUMBERS),
    OpCase(ag.pow, np.power, _powers, NUMBERS, POSITIVE),
    named("half_power", lambda x: x**0.5, dtypes=FLOATS, domain=POSITIVE),
    named("zeroth_power", lambda x: x**0, dtypes=NUMBERS),
    analytic(ag.atan2, np.arctan2, dtypes=ORDERED, arguments=given.binary),
    OpCase(ag.maximum, np.maximum, given.binary, ORDERED),
    OpCase(ag.minimum, np.minimum, given.binary, ORDERED),
    OpCase(ag.clamp, np.clip, _clamping, REAL_NUMBERS),
    OpCase(ag.lerp, ref.lerp, lambda s: (*given.broadcast(2)(s), s.choice(0.25, 0.75)), INEXACT),
    named("lerp by tensor", ag.lerp, ref.lerp, given.broadcast(3), INEXACT),
    named("nan_to_num", lambda x: x.nan_to_num(1, 2, -3), ref.nan_to_num),
    named("cube", lambda x: x**3, dtypes=NUMBERS),
    named(
        "add with alpha",
        lambda x, y, alpha: ag.add(x, y, alpha=alpha),
        lambda x, y, alpha: x + alpha * y,
        _with_factor(2),
        NUMBERS,
    ),
    named(
        "div trunc",
        lambda x, y: ag.div(x, y, rounding_mode="trunc"),
        ref.truncated_quotient,
        given.division,
        REAL_NUMBERS,
    ),
    named(
        "addcmul",
        lambda x, y, z, value: x.addcmul(y, z, value=value),
        lambda x, y, z, value: x + value * y * z,
        _with_factor(3),
        NUMBERS,
    ),
    named(
        "addcdiv",
        lambda x, y, z, value: x.addcdiv(y, z, value=value),
        lambda x, y, z, value: x + value * y / z,
        _with_factor(3),
        INEXACT,
        domain=POSITIVE,
    ),
]

MATHS = [
    OpCase(ag.neg, np.negative, dtypes=NUMBERS),
    OpCase(ag.abs, np.abs, dtypes=NUMBERS),
    OpCase(ag.sign, lambda x: np.nan_to_num(np.sign(x)), dtypes=REAL_NUMBERS),
    OpCase(ag.square, np.square, dtypes=NUMBERS),
    OpCase(ag.relu, lambda x: np.maximum(x, 0), dtypes=REAL_NUMBERS),
    OpCase(ag.floor, np.floor, dtypes=REAL_NUMBERS),
    OpCase(ag.ceil, np.ceil, dtypes=REAL_NUMBERS),
    OpCase(ag.trunc, np.trunc, dtypes=REAL_NUMBERS),
    OpCase(ag.round, np.round, dtypes=REAL_NUMBERS),
    named("round to tenths", lambda x: x.round(decimals=1), dtypes=FLOATS),
    analytic(ag.sqrt, np.sqrt, POSITIVE),
    analytic(ag.rsqrt, lambda x: 1 / np.sqrt(x), POSITIVE),
    analytic(ag.reciprocal, np.reciprocal, POSITIVE),
    analytic(ag.exp, np.exp),
    analytic(ag.expm1, np.expm1),
    analytic(ag.log, np.log, POSITIVE),
    analytic(ag.log1p, np.log1p, (-0.8, 3)),
    analytic(ag.log2, np.log2, POSITIVE),
    analytic(ag.log10, np.log10, POSITIVE),
    analytic(ag.sin, np.sin),
    analytic(ag.cos, np.cos),
    analytic(ag.tan, np.tan, (-1.3, 1.3)),
    analytic(ag.asin, np.arcsin, UNIT),
    analytic(ag.acos, np.arccos, UNIT),
    analytic(ag.atan, np.arctan, POSITIVE),
    analytic(ag.sinh, np.sinh),
    analytic(ag.cosh, np.cosh),
    analytic(ag.tanh, np.tanh),
    analytic(ag.asinh, np.arcsinh, POSITIVE),
    analytic(ag.acosh, np.arccosh, (1.2, 4)),
    analytic(ag.atanh, np.arctanh, UNIT),
    analytic(ag.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    analytic(ag.erf, scipy.special.erf, dtypes=ORDERED),
    OpCase(ag.conj, np.conj, dtypes=INEXACT),
    OpCase(ag.real, np.real, dtypes=INEXACT),
    OpCase(ag.imag, np.imag, dtypes=COMPLEX),
    OpCase(ag.complex, ref.complex_of, given.broadcast(2), (ag.float32, ag.float64)),
    OpCase(F.gelu, lambda x: x * scipy.special.ndtr(x), dtypes=FLOATS),
    OpCase(F.silu, lambda x: x * scipy.special.expit(x), dtypes=FLOATS),
    named("gelu by tanh", lambda x: F.gelu(x, "tanh"), _gelu_by_tanh, dtypes=FLOATS),
    named(
        "binary_cross_entropy",
        lambda p, target: F.binary_cross_entropy(p, target, reduction="none"),
        ref.binary_cross_entropy,
        _probabilities,
        FLOATS,
    ),
]

LOGIC = [
    discrete(ag.eq, np.equal, given.binary),
    discrete(ag.ne, np.not_equal, given.binary),
    discrete(ag.lt, np.less, given.binary, ORDERED),
    discrete(ag.le, np.less_equal, given.binary, ORDERED),
    discrete(ag.gt, np.greater, given.binary, ORDERED),
    discrete(ag.ge, np.greater_equal, given.binary, ORDERED),
    discrete(ag.bitwise_and, np.bitwise_and, given.binary, INTEGERS + BOOL),
    discrete(ag.bitwise_or, np.bitwise_or, given.binary, INTEGERS + BOOL),
    discrete(ag.bitwise_xor, np.bitwise_xor, given.binary, INTEGERS + BOOL),
    discrete(ag.bitwise_not, np.invert, dtypes=INTEGERS + BOOL),
    discrete(ag.bitwise_left_shift, operator.lshift, _shifts, INTEGERS),
    discrete(ag.bitwise_right_shift, operator.rshift, _shifts, INTEGERS),
    discrete(ag.logical_and, np.logical_and, given.broadcast(2)),
    discrete(ag.logical_or, np.logical_or, given.broadcast(2)),
    discrete(ag.logical_xor, np.logical_xor, given.broadcast(2)),
    discrete(ag.logical_not, np.logical_not),
    discrete(ag.isnan, np.isnan),
    discrete(ag.isinf, np.isinf),
    discrete(ag.isfinite, np.isfinite),
    discrete(ag.isclose, np.isclose, given.broadcast(2)),
    OpCase(ag.where, np.where, _selection),
    OpCase(ag.masked_fill, lambda x, mask, value: np.where(mask, value, x), _filling),
]

REDUCTIONS = [
    OpCase(ag.sum, ref.over_dims(lambda x, **at: ref.accumulable(x).sum(**at)), given.reduction),
    OpCase(ag.prod, ref.over_dims(lambda x, **at: ref.accumulable(x).prod(**at)), given.reduction),
    OpCase(ag.mean, ref.over_dims(ref.mean), given.reduction, INEXACT),
    OpCase(ag.cumsum, ref.along_dim(lambda x, d: ref.accumulable(x).cumsum(d)), given.along_dim),
    OpCase(ag.amax, ref.over_dims(np.max), given.choice_over_dims, ORDERED),
    OpCase(ag.amin, ref.over_dims(np.min), given.choice_over_dims, ORDERED),
    OpCase(ag.max, ref.chosen(np.argmax), given.choice_along_dim, ORDERED),
    OpCase(ag.min, ref.chosen(np.argmin), given.choice_along_dim, ORDERED),
    named("max of all", ag.max, np.max, given.choice_over_all, ORDERED),
    discrete(ag.argmax, ref.over_dims(np.argmax), given.choice_along_dim, ORDERED),
    discrete(ag.argmin, np.argmin, given.choice_over_all, ORDERED),
    discrete(ag.any, ref.over_dims(np.any), given.reduction, (*INEXACT, ag.int64, ag.bool)),
    discrete(ag.all, ref.over_dims(np.all), given.reduction, (*INEXACT, ag.int64, ag.bool)),
    named(
        "var",
        lambda x, dim, keepdim: x.var(dim, keepdim=keepdim),
        ref.over_dims(ref.var),
        given.reduction,
        INEXACT,
    ),
    named(
        "std",
        lambda x, dim, keepdim: x.std(dim, keepdim=keepdim),
        ref.over_dims(lambda x, **at: np.sqrt(ref.var(x, **at))),
        given.reduction,
        INEXACT,
    ),
    *[
        named(
            f"norm {p}", lambda x, *at, p=p: x.norm(p, *at), ref.norm(p), given.reduction, INEXACT
        )
        for p in (1, 2, 3)
    ],
    analytic(
        ag.logsumexp,
        ref.over_dims(lambda x, **at: np.log(np.exp(x).sum(**at))),
        dtypes=ORDERED,
        arguments=given.reduction,
    ),
    OpCase(ag.softmax, ref.along_dim(ref.softmax), given.along_dim, FLOATS),
    OpCase(
        ag.log_softmax,
        ref.along_dim(lambda x, dim: np.log(ref.softmax(x, dim))),
        given.along_dim,
        FLOATS,
    ),
    OpCase(ag.sort, ref.sort, _sorting, ORDERED),
    OpCase(ag.topk, ref.topk, _ranking, ORDERED),
    OpCase(ag.matmul, np.matmul, given.any_product, NUMBERS),
    OpCase(ag.mm, np.matmul, given.product("ik", "kj"), NUMBERS),
    OpCase(ag.bmm, np.matmul, given.product("bik", "bkj"), NUMBERS),
    OpCase(ag.mv, np.matmul, given.product("ik", "k"), NUMBERS),
    OpCase(ag.outer, np.outer, given.product("i", "j")),
]

MOVEMENT = [
    OpCase(ag.reshape, np.reshape, _reshaping),
    OpCase(ag.flatten, np.ravel),
    OpCase(ag.squeeze, np.squeeze),
    OpCase(ag.unsqueeze, np.expand_dims, lambda s: (x := s.array(), s.dim((*x.shape, 1)))),
    OpCase(ag.permute, np.transpose, _permuting),
    OpCase(ag.transpose, np.swapaxes, _two_dims),
    OpCase(ag.movedim, np.moveaxis, _two_dims),
    OpCase(ag.broadcast_to, np.broadcast_to, _expanding),
    OpCase(ag.diagonal, np.diagonal, _diagonals),
    OpCase(ag.Tensor.unfold, ref.unfold, _windows),
    OpCase(ag.split, ref.split, _splitting),
    OpCase(ag.flip, np.flip, lambda s: (x := s.array(), s.dims(x.shape))),
    OpCase(ag.Tensor.repeat, np.tile, lambda s: (s.array(), (s.integer(0, 2), 1, 2))),
    OpCase(ag.tril, np.tril, given.matrices),
    OpCase(ag.triu, np.triu, given.matrices),
    OpCase(ag.clone, np.copy),
    OpCase(ag.Tensor.cpu, np.copy),
    discrete(ag.detach, np.copy),
    named("slice", lambda x: x[None, 1::2, ...], arguments=lambda s: (s.array(s.shape(1)),)),
    named("cat", lambda d, *x: ag.cat(x, d), lambda d, *x: np.concatenate(x, d), given.joining),
    named("stack", lambda d, *x: ag.stack(x, d), lambda d, *x: np.stack(x, d), given.stacking),
    named("copy_", lambda x: ag.empty_like(x).copy_(x), np.copy),
    named("to complex", lambda x: x.cdouble(), lambda x: x + 0j, dtypes=(ag.float64,)),
    discrete(ag.ones_like, np.ones_like),
    discrete(
        lambda x: ag.rand_like(x, generator=ag.Generator().manual_seed(7)),
        _philox,
        dtypes=(ag.float64,),
        name="rand_like",
    ),
]

INDEXING = [
    OpCase(ag.index_select, lambda x, dim, index: x.take(index, dim), given.selecting),
    OpCase(ag.gather, ref.gather, given.gathering),
    OpCase(ag.scatter, ref.scatter, lambda s: given.scattering(s, distinct=s.smooth)),
    OpCase(ag.scatter_add, lambda *args: ref.scatter(*args, add=True), given.scattering),
    named("scatter a number", ag.scatter, ref.scatter, lambda s: (*given.gathering(s), s.number())),
    named(
        "index_add",
        lambda x, dim, index, source, alpha: x.index_add(dim, index, source, alpha=alpha),
        ref.index_add,
        given.adding_slices,
        NUMBERS,
    ),
    named("getitem", lambda x, rows, columns: x[rows, ..., columns], arguments=_indexing),
    named("setitem", _assign, _assigned, _assigning),
]

# Their shapes depend on their values, so vmap refuses them.
UNBATCHABLE = [
    discrete(ag.nonzero, np.argwhere),
    named("mask", lambda x, m: x[m], arguments=lambda s: (x := s.array(), s.mask(x.shape[:2]))),
]

BATCHABLE = [*ARITHMETIC, *MATHS, *LOGIC, *REDUCTIONS, *MOVEMENT, *INDEXING]

"""PyTorch's programming model on NumPy and CuPy arrays."""

import importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING, Any

# Tensor goes first: it binds the ops, which look it up only when called.
from autograd_core._tensor import Tensor

# isort: split
from autograd_core import autograd, backends
from autograd_core._defaults import (
    get_default_device,
    get_default_dtype,
    set_default_device,
    set_default_dtype,
)
from autograd_core._einops import register_with_einops as _register_with_einops
from autograd_core._generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from autograd_core._limits import finfo, iinfo
from autograd_core._missing import refuse_missing as _refuse_missing
from autograd_core._printing import set_printoptions
from autograd_core._size import Size
from autograd_core._state import is_tensor
from autograd_core.autograd._anomaly import is_anomaly_enabled
from autograd_core.autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from autograd_core.backends.cpu.threads import get_num_threads, set_num_threads
from autograd_core.backends.cuda.memory import OutOfMemoryError
from autograd_core.backends.devices import device
from autograd_core.backends.dtypes import (
    bfloat16,
    bool,
    complex64,
    complex128,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from autograd_core.backends.settings import (
    are_deterministic_algorithms_enabled,
    get_float32_matmul_precision,
    is_deterministic_algorithms_warn_only_enabled,
    set_float32_matmul_precision,
    use_deterministic_algorithms,
)
from autograd_core.backends.trials import Examiner as _Examiner
from autograd_core.ops._layout import (
    channels_last,
    channels_last_3d,
    contiguous_format,
    memory_format,
    preserve_format,
)
from autograd_core.ops._promotion import can_cast, promote_types, result_type
from autograd_core.ops._spellings import publish as _publish
from autograd_core.ops._strided import layout, strided
from autograd_core.ops.angles import angle, atan2, deg2rad, hypot, polar, rad2deg, sinc
from autograd_core.ops.arithmetic import (
    add,
    addcdiv,
    addcmul,
    div,
    floor_divide,
    lerp,
    mul,
    pow,
    remainder,
    rsub,
    sub,
    true_divide,
)
from autograd_core.ops.bessel import i0
from autograd_core.ops.calculus import cumulative_trapezoid, diff, gradient, trapezoid
from autograd_core.ops.choices import bernoulli, multinomial
from autograd_core.ops.clamping import clamp, clamp_max, clamp_min, maximum, minimum, nan_to_num
from autograd_core.ops.complex_numbers import (
    complex,
    conj,
    imag,
    isreal,
    real,
    resolve_conj,
    resolve_neg,
    view_as_complex,
    view_as_real,
)
from autograd_core.ops.contractions import einsum, inner, tensordot
from autograd_core.ops.conversion import clone, detach
from autograd_core.ops.covariance import corrcoef, cov
from autograd_core.ops.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    logspace,
    ones,
    ones_like,
    scalar_tensor,
    zeros,
    zeros_like,
)
from autograd_core.ops.diagonals import (
    block_diag,
    diag,
    diag_embed,
    diagflat,
    trace,
    tril,
    tril_indices,
    triu,
    triu_indices,
)
from autograd_core.ops.distances import cdist
from autograd_core.ops.distinct import unique, unique_consecutive
from autograd_core.ops.divisors import fmod, gcd, lcm
from autograd_core.ops.exchange import asarray, from_dlpack
from autograd_core.ops.exponentials import (
    cbrt,
    exp2,
    float_power,
    logaddexp,
    logaddexp2,
    logit,
    xlogy,
)
from autograd_core.ops.floats import (
    copysign,
    fmax,
    fmin,
    frac,
    frexp,
    heaviside,
    isneginf,
    isposinf,
    ldexp,
    nextafter,
    signbit,
)
from autograd_core.ops.from_data import as_tensor, from_numpy, tensor
from autograd_core.ops.gamma import digamma, igamma, igammac, lgamma, mvlgamma, polygamma
from autograd_core.ops.gathering import gather, scatter, scatter_add
from autograd_core.ops.gaussian import erfc, erfinv
from autograd_core.ops.histograms import bincount, histc, histogram
from autograd_core.ops.indexing import index_add, index_select, nonzero
from autograd_core.ops.inplace import fill
from autograd_core.ops.joining import cat, chunk, split, stack, unbind
from autograd_core.ops.linalg.determinants import det, logdet, slogdet
from autograd_core.ops.linalg.older_forms import cross, inverse, norm, pinverse, qr, svd
from autograd_core.ops.linalg.powers import matrix_exp, matrix_power
from autograd_core.ops.linalg.triangular import cholesky, cholesky_inverse, cholesky_solve
from autograd_core.ops.linalg.vector_norms import dist, renorm
from autograd_core.ops.logic import (
    allclose,
    bitwise_and,
    bitwise_left_shift,
    bitwise_not,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    eq,
    equal,
    ge,
    gt,
    isclose,
    isfinite,
    isinf,
    isnan,
    le,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    lt,
    masked_fill,
    ne,
    where,
)
from autograd_core.ops.maths import (
    abs,
    erf,
    exp,
    expm1,
    log,
    log1p,
    log2,
    log10,
    neg,
    positive,
    reciprocal,
    relu,
    rsqrt,
    sgn,
    sigmoid,
    sign,
    sqrt,
    square,
)
from autograd_core.ops.order_statistics import (
    kthvalue,
    median,
    mode,
    nanmedian,
    nanquantile,
    quantile,
)
from autograd_core.ops.overwriting import (
    diagonal_scatter,
    index_copy,
    index_fill,
    index_put,
    index_put_,
    masked_scatter,
    put,
    select_scatter,
    slice_scatter,
)
from autograd_core.ops.products import (
    addbmm,
    addmm,
    addmv,
    addr,
    baddbmm,
    bmm,
    dot,
    kron,
    matmul,
    mm,
    mv,
    outer,
    vdot,
)
from autograd_core.ops.random import (
    rand,
    rand_like,
    randint,
    randn,
    randn_like,
    randperm,
)
from autograd_core.ops.rearranging import flip, fliplr, flipud, repeat_interleave, roll, rot90, tile
from autograd_core.ops.reductions import (
    all,
    amax,
    amin,
    aminmax,
    any,
    argmax,
    argmin,
    count_nonzero,
    max,
    mean,
    min,
    prod,
    sum,
)
from autograd_core.ops.reshaping import (
    expand_dims,
    flatten,
    ravel,
    reshape,
    squeeze,
    unflatten,
    unsqueeze,
)
from autograd_core.ops.rounding import ceil, floor, round, trunc
from autograd_core.ops.sampling import (
    normal,
    normal_like,
    poisson,
    randint_like,
    uniform,
    uniform_like,
)
from autograd_core.ops.scans import cummax, cummin, cumprod, cumsum, logcumsumexp
from autograd_core.ops.scatter_reductions import index_reduce, scatter_reduce
from autograd_core.ops.searching import bucketize, isin, searchsorted
from autograd_core.ops.selecting import argwhere, masked_select, take, take_along_dim, unravel_index
from autograd_core.ops.softmaxes import log_softmax, logsumexp, softmax
from autograd_core.ops.sorting import argsort, argtopk, msort, sort, topk
from autograd_core.ops.spectrograms import istft, stft
from autograd_core.ops.splitting import dsplit, hsplit, split_with_sizes, tensor_split, vsplit
from autograd_core.ops.stacking import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_shapes,
    cartesian_prod,
    column_stack,
    combinations,
    dstack,
    hstack,
    meshgrid,
    vstack,
)
from autograd_core.ops.statistics import nanmean, nansum, std, std_mean, var, var_mean
from autograd_core.ops.storage import as_strided
from autograd_core.ops.tensor_types import ON_CPU as _TYPES
from autograd_core.ops.tensor_types import set_default_tensor_type
from autograd_core.ops.trigonometry import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atanh,
    cos,
    cosh,
    sin,
    sinh,
    tan,
    tanh,
)
from autograd_core.ops.views import (
    adjoint,
    broadcast_tensors,
    diagonal,
    movedim,
    narrow,
    narrow_copy,
    permute,
    select,
    swapaxes,
    t,
    transpose,
)
from autograd_core.ops.windows import (
    bartlett_window,
    blackman_window,
    hamming_window,
    hann_window,
    kaiser_window,
)

if TYPE_CHECKING:
    from autograd_core import (
        accelerator,
        amp,
        array_api,
        cuda,
        datasets,
        distributed,
        distributions,
        fft,
        func,
        linalg,
        nn,
        optim,
        profiler,
        signal,
        special,
        testing,
        transforms,
        utils,
        version,
    )
    from autograd_core import random as random
    from autograd_core.amp._autocast import autocast, get_autocast_dtype, is_autocast_enabled
    from autograd_core.amp._grad_scaler import GradScaler
    from autograd_core.compiler import compile
    from autograd_core.func import vmap
    from autograd_core.interop import Array
    from autograd_core.nn._saving import load_model, save_model
    from autograd_core.nn.functional import (
        adaptive_avg_pool1d,
        avg_pool1d,
        bilinear,
        celu,
        channel_shuffle,
        conv1d,
        conv2d,
        conv3d,
        conv_transpose1d,
        conv_transpose2d,
        conv_transpose3d,
        cosine_similarity,
        hardshrink,
        max_pool1d,
        max_pool1d_with_indices,
        max_pool2d,
        max_pool3d,
        pairwise_distance,
        pdist,
        pixel_shuffle,
        pixel_unshuffle,
        prelu,
        selu,
        threshold,
    )
    from autograd_core.serialization import load, save

__version__ = "0.1.0"

half = float16
float = float32
double = float64
short = int16
int = int32
long = int64
cfloat = complex64
cdouble = complex128
BoolTensor = _TYPES[bool]
ByteTensor = _TYPES[uint8]
CharTensor = _TYPES[int8]
ShortTensor = _TYPES[int16]
IntTensor = _TYPES[int32]
LongTensor = _TYPES[int64]
HalfTensor = _TYPES[float16]
BFloat16Tensor = _TYPES[bfloat16]
FloatTensor = _TYPES[float32]
DoubleTensor = _TYPES[float64]
array = tensor
copy = clone
clip = clamp
absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctanh = atanh
arctan2 = atan2
multiply = mul
divide = div
subtract = sub
negative = neg
fix = trunc
greater = gt
greater_equal = ge
less = lt
less_equal = le
not_equal = ne
conj_physical = conj
abs_ = Tensor.abs_
acos_ = Tensor.acos_
acosh_ = Tensor.acosh_
arccos_ = Tensor.arccos_
arccosh_ = Tensor.arccosh_
arcsin_ = Tensor.arcsin_
arcsinh_ = Tensor.arcsinh_
arctan_ = Tensor.arctan_
arctanh_ = Tensor.arctanh_
asin_ = Tensor.asin_
asinh_ = Tensor.asinh_
atan_ = Tensor.atan_
atanh_ = Tensor.atanh_
ceil_ = Tensor.ceil_
clamp_ = Tensor.clamp_
clamp_max_ = Tensor.clamp_max_
clamp_min_ = Tensor.clamp_min_
clip_ = Tensor.clip_
conj_physical_ = Tensor.conj_physical_
cos_ = Tensor.cos_
cosh_ = Tensor.cosh_
deg2rad_ = Tensor.deg2rad_
erf_ = Tensor.erf_
erfc_ = Tensor.erfc_
exp2_ = Tensor.exp2_
exp_ = Tensor.exp_
expm1_ = Tensor.expm1_
fix_ = Tensor.fix_
floor_ = Tensor.floor_
frac_ = Tensor.frac_
gcd_ = Tensor.gcd_
i0_ = Tensor.i0_
lcm_ = Tensor.lcm_
ldexp_ = Tensor.ldexp_
log10_ = Tensor.log10_
log1p_ = Tensor.log1p_
log2_ = Tensor.log2_
log_ = Tensor.log_
logit_ = Tensor.logit_
nan_to_num_ = Tensor.nan_to_num_
neg_ = Tensor.neg_
negative_ = Tensor.negative_
rad2deg_ = Tensor.rad2deg_
reciprocal_ = Tensor.reciprocal_
relu_ = Tensor.relu_
round_ = Tensor.round_
rsqrt_ = Tensor.rsqrt_
sigmoid_ = Tensor.sigmoid_
sin_ = Tensor.sin_
sinc_ = Tensor.sinc_
sinh_ = Tensor.sinh_
sqrt_ = Tensor.sqrt_
square_ = Tensor.square_
tan_ = Tensor.tan_
tanh_ = Tensor.tanh_
trunc_ = Tensor.trunc_
xlogy_ = Tensor.xlogy_
concat = cat
swapdims = transpose
moveaxis = movedim
concatenate = cat
row_stack = vstack
trapz = trapezoid
ger = outer
broadcast_to = Tensor.expand
numel = Tensor.numel
is_nonzero = Tensor.is_nonzero
is_signed = Tensor.is_signed
is_floating_point = Tensor.is_floating_point
is_complex = Tensor.is_complex

_LAZY_MODULES = {
    "accelerator",
    "amp",
    "array_api",
    "cuda",
    "datasets",
    "distributed",
    "distributions",
    "fft",
    "func",
    "linalg",
    "nn",
    "optim",
    "profiler",
    "random",  # Not in __all__, where it would hide the standard library's.
    "signal",
    "special",
    "testing",
    "transforms",
    "utils",
    "version",
}
_FROM_FUNCTIONAL = """
    adaptive_avg_pool1d avg_pool1d bilinear celu channel_shuffle conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d cosine_similarity hardshrink max_pool1d
    max_pool1d_with_indices max_pool2d max_pool3d pairwise_distance pdist pixel_shuffle
    pixel_unshuffle prelu selu threshold
"""
_LAZY_FUNCTIONS = {
    "Array": "interop",
    "compile": "compiler",
    "vmap": "func",
    **dict.fromkeys(_FROM_FUNCTIONAL.split(), "nn.functional"),
    "load": "serialization",
    "save": "serialization",
    **dict.fromkeys(["load_model", "save_model"], "nn._saving"),
    **dict.fromkeys(["autocast", "get_autocast_dtype", "is_autocast_enabled"], "amp._autocast"),
    "GradScaler": "amp._grad_scaler",
}


def _exam_for(name: str, dtype_name: str) -> Any:
    return importlib.import_module(f"{__name__}.checks").exam_for(name, dtype_name)


_Examiner.exam_for = _exam_for
_register_with_einops()


if not TYPE_CHECKING:  # Type checkers would accept every name.

    def __getattr__(name: str) -> Any:
        if name in _LAZY_MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name in _LAZY_FUNCTIONS:
            return getattr(importlib.import_module(f"{__name__}.{_LAZY_FUNCTIONS[name]}"), name)
        _refuse_missing(__name__, name)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "Array",
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "Generator",
    "GradScaler",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "OutOfMemoryError",
    "ShortTensor",
    "Size",
    "Tensor",
    "__version__",
    "abs",
    "abs_",
    "absolute",
    "accelerator",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "adaptive_avg_pool1d",
    "add",
    "addbmm",
    "addcdiv",
    "addcmul",
    "addmm",
    "addmv",
    "addr",
    "adjoint",
    "all",
    "allclose",
    "amax",
    "amin",
    "aminmax",
    "amp",
    "angle",
    "any",
    "arange",
    "arccos",
    "arccos_",
    "arccosh",
    "arccosh_",
    "arcsin",
    "arcsin_",
    "arcsinh",
    "arcsinh_",
    "arctan",
    "arctan2",
    "arctan_",
    "arctanh",
    "arctanh_",
    "are_deterministic_algorithms_enabled",
    "argmax",
    "argmin",
    "argsort",
    "argtopk",
    "argwhere",
    "array",
    "array_api",
    "as_strided",
    "as_tensor",
    "asarray",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan2",
    "atan_",
    "atanh",
    "atanh_",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "autocast",
    "autograd",
    "avg_pool1d",
    "backends",
    "baddbmm",
    "bartlett_window",
    "bernoulli",
    "bfloat16",
    "bilinear",
    "bincount",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman_window",
    "block_diag",
    "bmm",
    "bool",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "bucketize",
    "can_cast",
    "cartesian_prod",
    "cat",
    "cbrt",
    "cdist",
    "cdouble",
    "ceil",
    "ceil_",
    "celu",
    "cfloat",
    "channel_shuffle",
    "channels_last",
    "channels_last_3d",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "chunk",
    "clamp",
    "clamp_",
    "clamp_max",
    "clamp_max_",
    "clamp_min",
    "clamp_min_",
    "clip",
    "clip_",
    "clone",
    "column_stack",
    "combinations",
    "compile",
    "complex",
    "complex64",
    "complex128",
    "concat",
    "concatenate",
    "conj",
    "conj_physical",
    "conj_physical_",
    "contiguous_format",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "copy",
    "copysign",
    "corrcoef",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "cosine_similarity",
    "count_nonzero",
    "cov",
    "cross",
    "cuda",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "datasets",
    "default_generator",
    "deg2rad",
    "deg2rad_",
    "det",
    "detach",
    "device",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_scatter",
    "diff",
    "digamma",
    "dist",
    "distributed",
    "distributions",
    "div",
    "divide",
    "dot",
    "double",
    "dsplit",
    "dstack",
    "dtype",
    "e",
    "einsum",
    "empty",
    "empty_like",
    "enable_grad",
    "eq",
    "equal",
    "erf",
    "erf_",
    "erfc",
    "erfc_",
    "erfinv",
    "exp",
    "exp2",
    "exp2_",
    "exp_",
    "expand_dims",
    "expm1",
    "expm1_",
    "eye",
    "fft",
    "fill",
    "finfo",
    "fix",
    "fix_",
    "flatten",
    "flip",
    "fliplr",
    "flipud",
    "float",
    "float16",
    "float32",
    "float64",
    "float_power",
    "floor",
    "floor_",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frac_",
    "frexp",
    "from_dlpack",
    "from_numpy",
    "full",
    "full_like",
    "func",
    "gather",
    "gcd",
    "gcd_",
    "ge",
    "ger",
    "get_autocast_dtype",
    "get_default_device",
    "get_default_dtype",
    "get_float32_matmul_precision",
    "get_num_threads",
    "get_rng_state",
    "gradient",
    "greater",
    "greater_equal",
    "gt",
    "half",
    "hamming_window",
    "hann_window",
    "hardshrink",
    "heaviside",
    "histc",
    "histogram",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "i0_",
    "igamma",
    "igammac",
    "iinfo",
    "imag",
    "index_add",
    "index_copy",
    "index_fill",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_select",
    "inf",
    "inference_mode",
    "initial_seed",
    "inner",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "inverse",
    "is_anomaly_enabled",
    "is_autocast_enabled",
    "is_complex",
    "is_deterministic_algorithms_warn_only_enabled",
    "is_floating_point",
    "is_grad_enabled",
    "is_nonzero",
    "is_signed",
    "is_tensor",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "istft",
    "kaiser_window",
    "kron",
    "kthvalue",
    "layout",
    "lcm",
    "lcm_",
    "ldexp",
    "ldexp_",
    "le",
    "lerp",
    "less",
    "less_equal",
    "lgamma",
    "linalg",
    "linspace",
    "load",
    "load_model",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logcumsumexp",
    "logdet",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_",
    "logspace",
    "logsumexp",
    "long",
    "lt",
    "manual_seed",
    "masked_fill",
    "masked_scatter",
    "masked_select",
    "matmul",
    "matrix_exp",
    "matrix_power",
    "max",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool3d",
    "maximum",
    "mean",
    "median",
    "memory_format",
    "meshgrid",
    "min",
    "minimum",
    "mm",
    "mode",
    "moveaxis",
    "movedim",
    "msort",
    "mul",
    "multinomial",
    "multiply",
    "mv",
    "mvlgamma",
    "nan",
    "nan_to_num",
    "nan_to_num_",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "narrow",
    "narrow_copy",
    "ne",
    "neg",
    "neg_",
    "negative",
    "negative_",
    "nextafter",
    "nn",
    "no_grad",
    "nonzero",
    "norm",
    "normal",
    "normal_like",
    "not_equal",
    "numel",
    "ones",
    "ones_like",
    "optim",
    "outer",
    "pairwise_distance",
    "pdist",
    "permute",
    "pi",
    "pinverse",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "prelu",
    "preserve_format",
    "prod",
    "profiler",
    "promote_types",
    "put",
    "qr",
    "quantile",
    "rad2deg",
    "rad2deg_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "ravel",
    "real",
    "reciprocal",
    "reciprocal_",
    "relu",
    "relu_",
    "remainder",
    "renorm",
    "repeat_interleave",
    "reshape",
    "resolve_conj",
    "resolve_neg",
    "result_type",
    "roll",
    "rot90",
    "round",
    "round_",
    "row_stack",
    "rsqrt",
    "rsqrt_",
    "rsub",
    "save",
    "save_model",
    "scalar_tensor",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "seed",
    "select",
    "select_scatter",
    "selu",
    "set_default_device",
    "set_default_dtype",
    "set_default_tensor_type",
    "set_float32_matmul_precision",
    "set_grad_enabled",
    "set_num_threads",
    "set_printoptions",
    "set_rng_state",
    "sgn",
    "short",
    "sigmoid",
    "sigmoid_",
    "sign",
    "signal",
    "signbit",
    "sin",
    "sin_",
    "sinc",
    "sinc_",
    "sinh",
    "sinh_",
    "slice_scatter",
    "slogdet",
    "softmax",
    "sort",
    "special",
    "split",
    "split_with_sizes",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "squeeze",
    "stack",
    "std",
    "std_mean",
    "stft",
    "strided",
    "sub",
    "subtract",
    "sum",
    "svd",
    "swapaxes",
    "swapdims",
    "t",
    "take",
    "take_along_dim",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "tensor",
    "tensor_split",
    "tensordot",
    "testing",
    "threshold",
    "tile",
    "topk",
    "trace",
    "transforms",
    "transpose",
    "trapezoid",
    "trapz",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "true_divide",
    "trunc",
    "trunc_",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unbind",
    "unflatten",
    "uniform",
    "uniform_like",
    "unique",
    "unique_consecutive",
    "unravel_index",
    "unsqueeze",
    "use_deterministic_algorithms",
    "utils",
    "var",
    "var_mean",
    "vdot",
    "version",
    "view_as_complex",
    "view_as_real",
    "vmap",
    "vsplit",
    "vstack",
    "where",
    "xlogy",
    "xlogy_",
    "zeros",
    "zeros_like",
]
_publish(globals())

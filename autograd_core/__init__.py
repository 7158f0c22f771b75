"""PyTorch's programming model on NumPy and CuPy arrays."""

import importlib
from math import inf, nan, pi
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
from autograd_core._generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    set_rng_state,
)
from autograd_core._limits import finfo, iinfo
from autograd_core._size import Size
from autograd_core._state import is_tensor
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
from autograd_core.ops.arithmetic import (
    add,
    addcdiv,
    addcmul,
    atan2,
    clamp,
    clamp_max,
    clamp_min,
    div,
    floor_divide,
    lerp,
    maximum,
    minimum,
    mul,
    nan_to_num,
    pow,
    remainder,
    sub,
)
from autograd_core.ops.calculus import cumulative_trapezoid, diff, gradient, trapezoid
from autograd_core.ops.complex_numbers import complex, conj, imag, real
from autograd_core.ops.conversion import clone, detach
from autograd_core.ops.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from autograd_core.ops.diagonals import (
    block_diag,
    diag,
    diag_embed,
    diagflat,
    trace,
    tril_indices,
    triu_indices,
)
from autograd_core.ops.from_data import as_tensor, from_numpy, tensor
from autograd_core.ops.indexing import (
    gather,
    index_add,
    index_select,
    nonzero,
    scatter,
    scatter_add,
)
from autograd_core.ops.joining import cat, chunk, flip, split, stack, tril, triu, unbind
from autograd_core.ops.linalg.norms import norm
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
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atanh,
    ceil,
    cos,
    cosh,
    erf,
    exp,
    expm1,
    floor,
    log,
    log1p,
    log2,
    log10,
    neg,
    reciprocal,
    relu,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    tan,
    tanh,
    trunc,
)
from autograd_core.ops.products import bmm, dot, matmul, mm, mv, outer
from autograd_core.ops.random import (
    bernoulli,
    multinomial,
    rand,
    rand_like,
    randint,
    randn,
    randn_like,
    randperm,
)
from autograd_core.ops.rearranging import fliplr, flipud, repeat_interleave, roll, rot90, tile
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
from autograd_core.ops.scans import cummax, cummin, cumprod, cumsum, logcumsumexp
from autograd_core.ops.scatter_reductions import index_reduce, scatter_reduce
from autograd_core.ops.searching import bucketize, isin, searchsorted
from autograd_core.ops.selecting import argwhere, masked_select, take, take_along_dim, unravel_index
from autograd_core.ops.sorting import argsort, argtopk, msort, sort, topk
from autograd_core.ops.statistics import (
    log_softmax,
    logsumexp,
    nanmean,
    nansum,
    softmax,
    std,
    std_mean,
    var,
    var_mean,
)
from autograd_core.ops.views import (
    adjoint,
    broadcast_tensors,
    diagonal,
    flatten,
    movedim,
    narrow,
    permute,
    reshape,
    select,
    squeeze,
    t,
    transpose,
    unflatten,
    unsqueeze,
)

if TYPE_CHECKING:
    from autograd_core import amp, cuda, func, linalg, nn, optim, utils
    from autograd_core.amp._autocast import autocast, get_autocast_dtype, is_autocast_enabled
    from autograd_core.amp._grad_scaler import GradScaler
    from autograd_core.compiler import compile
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
clip = clamp
concat = cat
trapz = trapezoid
swapaxes = transpose
broadcast_to = Tensor.expand
numel = Tensor.numel
is_floating_point = Tensor.is_floating_point
is_complex = Tensor.is_complex

_LAZY_MODULES = {"amp", "cuda", "func", "linalg", "nn", "optim", "utils"}
_LAZY_FUNCTIONS = {
    "compile": "compiler",
    "load": "serialization",
    "save": "serialization",
    **dict.fromkeys(["autocast", "get_autocast_dtype", "is_autocast_enabled"], "amp._autocast"),
    "GradScaler": "amp._grad_scaler",
}


def _exam_for(name: str, dtype_name: str) -> Any:
    return importlib.import_module(f"{__name__}.checks").exam_for(name, dtype_name)


_Examiner.exam_for = _exam_for


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _LAZY_FUNCTIONS:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "Generator",
    "GradScaler",
    "OutOfMemoryError",
    "Size",
    "Tensor",
    "__version__",
    "abs",
    "acos",
    "acosh",
    "add",
    "addcdiv",
    "addcmul",
    "adjoint",
    "all",
    "allclose",
    "amax",
    "amin",
    "aminmax",
    "amp",
    "any",
    "arange",
    "are_deterministic_algorithms_enabled",
    "argmax",
    "argmin",
    "argsort",
    "argtopk",
    "argwhere",
    "as_tensor",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "autocast",
    "autograd",
    "backends",
    "bernoulli",
    "bfloat16",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "block_diag",
    "bmm",
    "bool",
    "broadcast_tensors",
    "broadcast_to",
    "bucketize",
    "can_cast",
    "cat",
    "cdouble",
    "ceil",
    "cfloat",
    "channels_last",
    "channels_last_3d",
    "chunk",
    "clamp",
    "clamp_max",
    "clamp_min",
    "clip",
    "clone",
    "compile",
    "complex",
    "complex64",
    "complex128",
    "concat",
    "conj",
    "contiguous_format",
    "cos",
    "cosh",
    "count_nonzero",
    "cuda",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "default_generator",
    "detach",
    "device",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diff",
    "div",
    "dot",
    "double",
    "dtype",
    "empty",
    "empty_like",
    "enable_grad",
    "eq",
    "equal",
    "erf",
    "exp",
    "expm1",
    "eye",
    "finfo",
    "flatten",
    "flip",
    "fliplr",
    "flipud",
    "float",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_numpy",
    "full",
    "full_like",
    "func",
    "gather",
    "ge",
    "get_autocast_dtype",
    "get_default_device",
    "get_default_dtype",
    "get_float32_matmul_precision",
    "get_num_threads",
    "get_rng_state",
    "gradient",
    "gt",
    "half",
    "iinfo",
    "imag",
    "index_add",
    "index_reduce",
    "index_select",
    "inf",
    "inference_mode",
    "initial_seed",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_autocast_enabled",
    "is_complex",
    "is_deterministic_algorithms_warn_only_enabled",
    "is_floating_point",
    "is_grad_enabled",
    "is_tensor",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "le",
    "lerp",
    "linalg",
    "linspace",
    "load",
    "log",
    "log1p",
    "log2",
    "log10",
    "log_softmax",
    "logcumsumexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "long",
    "lt",
    "manual_seed",
    "masked_fill",
    "masked_select",
    "matmul",
    "max",
    "maximum",
    "mean",
    "memory_format",
    "min",
    "minimum",
    "mm",
    "movedim",
    "msort",
    "mul",
    "multinomial",
    "mv",
    "nan",
    "nan_to_num",
    "nanmean",
    "nansum",
    "narrow",
    "ne",
    "neg",
    "nn",
    "no_grad",
    "nonzero",
    "norm",
    "numel",
    "ones",
    "ones_like",
    "optim",
    "outer",
    "permute",
    "pi",
    "pow",
    "preserve_format",
    "prod",
    "promote_types",
    "rand",
    "rand_like",
    "randint",
    "randn",
    "randn_like",
    "randperm",
    "real",
    "reciprocal",
    "relu",
    "remainder",
    "repeat_interleave",
    "reshape",
    "result_type",
    "roll",
    "rot90",
    "round",
    "rsqrt",
    "save",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "select",
    "set_default_device",
    "set_default_dtype",
    "set_float32_matmul_precision",
    "set_grad_enabled",
    "set_num_threads",
    "set_rng_state",
    "short",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "std_mean",
    "sub",
    "sum",
    "swapaxes",
    "t",
    "take",
    "take_along_dim",
    "tan",
    "tanh",
    "tensor",
    "tile",
    "topk",
    "trace",
    "transpose",
    "trapezoid",
    "trapz",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unbind",
    "unflatten",
    "unravel_index",
    "unsqueeze",
    "use_deterministic_algorithms",
    "utils",
    "var",
    "var_mean",
    "where",
    "zeros",
    "zeros_like",
]

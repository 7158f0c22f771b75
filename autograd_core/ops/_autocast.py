"""The dtype in which each op runs under autocast.

A policy belongs to the public op, and casts its operands by ordinary ops on the tape. Autocast is
off in whatever that op is made of, in derivative rules and in backward.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

from autograd_core._state import is_tensor, state
from autograd_core.backends import dtypes

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
T = TypeVar("T")


class Choice(NamedTuple):
    """What autocast does on one type of device. An inner region inherits the dtype."""

    dtype: dtypes.dtype
    is_enabled: bool


class Region(NamedTuple):
    """A thread's autocast settings. Equal ones are the same object, for the guards of `compile`."""

    cpu: Choice
    cuda: Choice

    def __repr__(self) -> str:
        pairs = zip(self._fields, self, strict=True)
        enabled = [f"{each.dtype.name} on {kind}" for kind, each in pairs if each.is_enabled]
        return " and ".join(enabled) or "off"


OUTSIDE = Region(cpu=Choice(dtypes.bfloat16, False), cuda=Choice(dtypes.float16, False))


class Policy(enum.Enum):
    LOWER = "the region's dtype"
    FLOAT32 = "float32"
    WIDEST = "float32 if any operand is"


def _table(**ops: str) -> dict[str, Policy]:
    return {op: Policy[policy] for policy, names in ops.items() for op in names.split()}


_PRODUCTS = """
    matmul mm bmm addmm addbmm baddbmm
    linear conv1d conv2d conv3d scaled_dot_product_attention lstm prelu
    conv_transpose1d conv_transpose2d conv_transpose3d
    rnn_tanh rnn_relu rnn_tanh_cell rnn_relu_cell
"""

# As in PyTorch. "loss" stands for every loss. `cat` and `stack` promote with or without autocast.
POLICIES = {
    "cpu": _table(
        LOWER=f"{_PRODUCTS} tensordot inner vecdot multi_dot",
        FLOAT32="""
            polar view_as_complex
            loss prod lstm_cell gru gru_cell avg_pool3d max_pool3d adaptive_avg_pool3d
            adaptive_max_pool3d max_unpool1d max_unpool2d max_unpool3d lp_pool3d grid_sample
            reflect_pad1d reflect_pad2d replicate_pad1d replicate_pad2d replicate_pad3d
            cdist
            cholesky cholesky_ex cholesky_inverse cholesky_solve cond eig eigh eigvals eigvalsh
            inv inv_ex lstsq matrix_rank pinverse qr solve svd svdvals tensorinv tensorsolve
        """,
    ),
    "cuda": _table(
        LOWER=f"{_PRODUCTS} mv addmv addr einsum vecdot multi_dot lstm_cell gru gru_cell",
        FLOAT32="""
            loss prod sum cumsum cumprod norm normalize logsumexp softmax log_softmax softplus
            interpolate lp_pool1d lp_pool2d lp_pool3d local_response_norm
            layer_norm group_norm rms_norm cosine_similarity pdist
            cdist
            dist renorm matrix_norm vector_norm
            pow square reciprocal rsqrt exp expm1 log log1p log2 log10 tan asin acos sinh cosh
            erfinv
        """,
        WIDEST="""
            cross bilinear dot vdot tensordot inner addcmul addcdiv atan2 scatter_add grid_sample
        """,
    ),
}


def is_on_for(tensor: Tensor) -> bool:
    """Tell whether autocast is enabled on the tensor's device."""
    choice = getattr(state.autocast, tensor._backend.device.type, None)
    return choice is not None and choice.is_enabled


def is_eligible(tensor: Tensor) -> bool:
    return tensor.dtype.is_half or tensor.dtype is dtypes.float32


def cast_for(op: str, operands: T) -> T:
    """Return a tensor, or those in nested containers, as an op's policy wants them."""
    if state.autocast is None or state.overwritten is not None:  # In place, the dtype is given.
        return operands

    def cast(tensor: Tensor) -> Tensor:
        if not (is_eligible(tensor) and is_on_for(tensor)):
            return tensor
        kind = tensor._backend.device.type
        policy = POLICIES[kind].get(op)
        if policy is Policy.LOWER:
            return tensor.to(getattr(state.autocast, kind).dtype)
        if policy is Policy.WIDEST:
            others = [each for each in _tensors_in(operands) if each._backend is tensor._backend]
            is_uniform = all(each.dtype is tensor.dtype for each in filter(is_eligible, others))
            return tensor if is_uniform else tensor.float()
        return tensor if policy is None else tensor.float()

    return map_tensors(cast, operands)  # type: ignore[no-any-return]


def without_autocast(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function with autocast off on every device."""
    outer, state.autocast = state.autocast, None
    try:
        return function(*args, **kwargs)
    finally:
        state.autocast = outer


def run_autocast(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call an op by the policy under its name. The hottest ops do this in place of `autocasts`."""
    given, named = cast_for(function.__name__, (args, kwargs))
    return without_autocast(function, *given, **named)


def autocasts(function: F) -> F:
    """Decorate a public op. Where it has no policy, autocast is only turned off inside it."""

    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        if state.autocast is None:
            return function(*args, **kwargs)
        return run_autocast(function, *args, **kwargs)

    return op  # type: ignore[return-value]


def map_tensors(convert: Callable[[Tensor], Tensor], value: Any) -> Any:
    """Convert the tensors in nested tuples, lists and dicts, and leave all else as it is."""
    if is_tensor(value):
        return convert(value)
    if type(value) is dict:
        return {key: map_tensors(convert, item) for key, item in value.items()}
    if type(value) in (tuple, list) or hasattr(type(value), "_make"):
        items = [map_tensors(convert, item) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if is_tensor(value):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)

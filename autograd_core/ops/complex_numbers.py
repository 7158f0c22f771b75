"""Between real and complex. A gradient is conjugated, as in PyTorch, so descent subtracts it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_same_dtype, check_tensor, check_tensors
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._elementwise import (
    ARITHMETIC,
    REAL_TO_FLOAT,
    Elementwise,
    apply_binary,
    apply_unary,
)
from autograd_core.ops._layout import contiguous_format, underlying
from autograd_core.ops._primitive import Args, Formula, apply
from autograd_core.ops.joining import stack
from autograd_core.ops.logic import where
from autograd_core.ops.views import View

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_conj = Elementwise("conj", promotion=ARITHMETIC, derivatives=[lambda g: conj(g)])
_magnitude = Elementwise(
    "magnitude",
    kernel="abs",
    promotion=ARITHMETIC,
    retype=dtypes.dtype.to_real,
    derivatives=[lambda g, x, out: g * (conj(x) / where(out == 0, 1, out))],
)
_complex = Elementwise(
    "complex",
    "x y",
    promotion=REAL_TO_FLOAT,
    retype=dtypes.dtype.to_complex,
    derivatives=[lambda g: g, lambda g: g * 1j],
)


class _Parts(View):
    """A view that changes which elements are the real and imaginary parts of which."""

    def __init__(
        self,
        name: str,
        retype: Callable[[dtypes.dtype], dtypes.dtype],
        regroup: Callable[..., Sequence[Tensor]],
        transpose: Formula | None = None,
    ) -> None:
        super().__init__(name, transpose=transpose, retype=retype)
        self.regroup = regroup

    def replay_on_parts(self, parts: Sequence[Tensor], params: Args) -> Sequence[Tensor]:
        return self.regroup(*parts)


class _Pairs(_Parts):
    """The view of pairs as complex numbers, which not every layout allows."""

    def replay(self, x: Tensor, params: Args) -> Tensor:
        return apply(self, x if _has_pairs(x) else x.clone(memory_format=contiguous_format))


def _has_pairs(x: Tensor) -> bool:
    """Tell whether the last dimension lies in memory as aligned complex numbers do."""
    return x._backend.has_pairs(underlying(x)._array)


_real = _Parts("real", dtypes.dtype.to_real, lambda real, imag: [real])
_imag = _Parts("imag", dtypes.dtype.to_real, lambda real, imag: [imag])
_view_as_real: _Parts = _Parts(
    "view_as_real",
    dtypes.dtype.to_real,
    lambda *parts: [stack(parts, -1)],
    transpose=lambda g: _view_as_complex.replay(g, ()),
)
_view_as_complex: _Parts = _Pairs(
    "view_as_complex",
    dtypes.dtype.to_complex,
    lambda pairs: pairs.unbind(-1),
    transpose=lambda g: view_as_real(g),
)


def conj(input: Tensor) -> Tensor:
    """Return the complex conjugate as a new tensor. A real tensor is returned as it is."""
    check_tensor("conj", input)
    return apply_unary(_conj, input) if input.dtype.is_complex else input


def resolve_conj(input: Tensor) -> Tensor:
    """Return the tensor itself, since `conj` leaves no conjugation pending."""
    check_tensor("resolve_conj", input)
    return input


def resolve_neg(input: Tensor) -> Tensor:
    """Return the tensor itself, since no op leaves a negation pending."""
    check_tensor("resolve_neg", input)
    return input


def isreal(input: Tensor) -> Tensor:
    """Return where the imaginary part is 0."""
    check_tensor("isreal", input)
    if input.dtype.is_complex:
        return imag(input) == 0
    return input.new_ones(input.shape, dtype=dtypes.bool)


def magnitude(input: Tensor) -> Tensor:
    return apply_unary(_magnitude, input)


def check_parts(op: str, first: Tensor, second: Tensor) -> None:
    """Check two tensors that are to make a complex one."""
    check_tensors(op, first, second)
    check_same_dtype(op, first, second)
    if first.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"{op}: the parts are {first.dtype.name}; use float32 or float64.")


def complex(real: Tensor, imag: Tensor) -> Tensor:
    """Return `real + 1j * imag`."""
    check_parts("complex", real, imag)
    return apply_binary(_complex, real, imag)


def real(input: Tensor) -> Tensor:
    """Return a view of the real parts."""
    check_tensor("real", input)
    return apply(_real, input) if input.dtype.is_complex else input


def imag(input: Tensor) -> Tensor:
    """Return a view of the imaginary parts."""
    check_tensor("imag", input)
    if not input.dtype.is_complex:
        raise RuntimeError(f"imag: a {input.dtype.name} tensor has no imaginary part.")
    return apply(_imag, input)


def view_as_real(input: Tensor) -> Tensor:
    """Return a view with a last dimension of size 2, for the real and imaginary parts."""
    check_tensor("view_as_real", input)
    if not input.dtype.is_complex:
        raise RuntimeError(f"view_as_real: needs a complex tensor, but got {input.dtype.name}.")
    return apply(_view_as_real, input)


def view_as_complex(input: Tensor) -> Tensor:
    """Return a view of a last dimension of size 2 as complex numbers."""
    check_tensor("view_as_complex", input)
    input = cast_for("view_as_complex", input)
    check_parts("view_as_complex", input, input)
    if input.shape[-1:] != (2,):
        raise RuntimeError(
            f"view_as_complex: needs a last dimension of size 2, not shape {input._array.shape}."
        )
    if not _has_pairs(input):
        raise RuntimeError(
            f"view_as_complex: a tensor with strides {input.stride()} has no such view. The last "
            "stride must be 1, and the others and the offset even; pass "
            ".clone(memory_format=contiguous_format)."
        )
    return apply(_view_as_complex, input)

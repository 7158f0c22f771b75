"""The three Fourier primitives, and the arguments that every transform shares.

A transform to a one-sided spectrum and one from it are each other's transposes, if both or neither
count the bins that were left out.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._defaults import get_default_dtype
from autograd_core._state import wrap
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import check_tensor, integers, wrap_dims
from autograd_core.ops._primitive import Args, Formula, Linear, apply
from autograd_core.ops._promotion import widened
from autograd_core.ops.joining import cat

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

# The power of the number of points by which a forward transform divides. The inverse has the rest.
_DIVISORS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


class _Transform(Linear):
    def __init__(
        self, name: str, params: str, retype: Callable[[Any], dtypes.dtype], transpose: Formula
    ) -> None:
        super().__init__(name, "x", f"dims divisor {params}", pullbacks=[transpose])
        self.retype = retype

    def evaluate(self, args: Args) -> Tensor:
        x = args[0]
        array = x._backend.compute(self.name, x._array, *args[1:])
        return wrap(array, self.retype(x.dtype), x._backend)


_fft: Linear = _Transform(
    "fft",
    "inverse",
    dtypes.dtype.to_complex,
    lambda g, dims, divisor, inverse: apply(_fft, g, dims, divisor, not inverse),
)
_rfft: Linear = _Transform(
    "rfft",
    "mirrored",
    dtypes.dtype.to_complex,
    lambda g, x_shape, dims, divisor, mirrored: apply(
        _irfft, g, dims, divisor, mirrored, x_shape[dims[-1]]
    ),
)
_irfft: Linear = _Transform(
    "irfft",
    "mirrored n",
    dtypes.dtype.to_real,
    lambda g, dims, divisor, mirrored: apply(_rfft, g, dims, divisor, mirrored),
)


def complex_to_complex(
    op: str, x: Tensor, s: Any, dim: Any, norm: str | None, *, inverse: bool
) -> Tensor:
    x, dims, sizes = _prepared(op, x, s, dim, needs_dim=False)
    divisor = _divisor(op, norm, inverse)
    if not dims:
        return x.to(x.dtype.to_complex(), copy=True)
    return apply(_fft, _fitted(op, x, dims, sizes), dims, divisor, inverse)


def real_to_complex(
    op: str, x: Tensor, s: Any, dim: Any, norm: str | None, *, inverse: bool
) -> Tensor:
    x, dims, sizes = _prepared(op, x, s, dim)
    if x.dtype.is_complex:
        raise RuntimeError(f"{op}: expects a real input, but got {x.dtype.name}; use fft().")
    out = apply(_rfft, _fitted(op, x, dims, sizes), dims, _divisor(op, norm, inverse), False)
    return out.conj() if inverse else out


def complex_to_real(
    op: str, x: Tensor, s: Any, dim: Any, norm: str | None, *, inverse: bool
) -> Tensor:
    x, dims, sizes = _prepared(op, x, s, dim)
    n = 2 * (x.size(dims[-1]) - 1) if sizes[-1] is None else sizes[-1]
    _check_points(op, n)
    spectrum = _fitted(op, x.to(x.dtype.to_complex()), dims, [*sizes[:-1], n // 2 + 1])
    divisor = _divisor(op, norm, inverse)
    return apply(_irfft, spectrum if inverse else spectrum.conj(), dims, divisor, True, n)


def _prepared(
    op: str, x: Tensor, s: Any, dim: Any, needs_dim: bool = True
) -> tuple[Tensor, Shape, list[int | None]]:
    """Return the input in its working dtype, the dimensions from the end, and any given sizes."""
    check_tensor(op, x)
    ndim = x._array.ndim
    given = None if s is None else integers(op, [s])
    if dim is None:
        dim = range(-(ndim if given is None else len(given)), 0)
        if len(dim) > ndim:
            raise RuntimeError(f"{op}: s={given} is longer than the shape {x._array.shape}.")
    named = integers(op, [dim])
    if named and not ndim:
        raise IndexError(f"{op}: a 0-d tensor has no dimension {named[0]} to transform.")
    dims = tuple([each - ndim for each in wrap_dims(op, named, ndim)])
    if given is not None and len(given) != len(dims):
        raise RuntimeError(f"{op}: s={given} and dim={named} must have the same length.")
    if needs_dim and not dims:
        raise RuntimeError(f"{op}: must transform at least one dimension.")
    sizes = [None if size == -1 else size for size in given or [-1] * len(dims)]
    return widened(x if x.dtype.is_inexact else x.to(get_default_dtype())), dims, sizes


def one_size(op: str, n: int | None) -> Shape | None:
    """Return the `n` of a one-dimensional transform as an `s`, in which alone -1 has a meaning."""
    if n is None:
        return None
    _check_points(op, operator.index(n))
    return (n,)


def _check_points(op: str, n: int) -> None:
    if n < 1:
        raise RuntimeError(f"{op}: invalid number of data points ({n}); it must be at least 1.")


def _divisor(op: str, norm: str | None, inverse: bool) -> float:
    if norm not in _DIVISORS:
        raise RuntimeError(f"{op}: norm={norm!r}; use 'backward', 'ortho' or 'forward'.")
    return 1 - _DIVISORS[norm] if inverse else _DIVISORS[norm]


def _fitted(op: str, x: Tensor, dims: Shape, sizes: Sequence[int | None]) -> Tensor:
    for dim, size in zip(dims, sizes, strict=True):
        _check_points(op, x._array.shape[dim] if size is None else size)
        if size is not None:
            x = resized(x, dim, size)
    return x


def resized(x: Tensor, dim: int, size: int) -> Tensor:
    """Crop the end of a dimension, or pad it with zeros."""
    shape = list(x._array.shape)
    if size <= shape[dim]:
        return x if size == shape[dim] else x.narrow(dim, 0, size)
    shape[dim] = size - shape[dim]
    return cat([x, x.new_zeros(shape)], dim)

"""Running sums and products. A replacement takes first the kernel to use if it declines."""

from __future__ import annotations

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty
from autograd_core.backends.cpu.native._lines import lines_of
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape

_library = Library("scans")


def _scan(name: str, arrays: list[Array], dims: Shape, *options: bool) -> Array | None:
    """Return a result with the shape of the first array, or None."""
    if not (lines := lines_of(arrays[0], dims)):
        return None
    out = empty(arrays[0].shape)
    return (
        out if getattr(_library, name)(*map(dense, arrays), *lines.sizes, *options, out) else None
    )


def _cumsum(fallback: Kernel, x: Array, dim: int) -> Array:
    out = _scan("cumsum", [x], (dim,), False)
    return fallback(x, dim) if out is None else out


def _cumprod(fallback: Kernel, x: Array, dim: int) -> Array:
    out = _scan("cumprod", [x], (dim,))
    return fallback(x, dim) if out is None else out


def _recurrence(fallback: Kernel, terms: Array, links: Array, dim: int, backwards: bool) -> Array:
    out = _scan("recurrence", [terms, links], (dim,), backwards)
    return fallback(terms, links, dim, backwards) if out is None else out


def _cumsum_backward(grad: Array, dim: int) -> tuple[Array, None] | None:
    out = _scan("cumsum", [grad], (dim,), True)
    return None if out is None else (out, None)


def _prod_backward(grad: Array, x: Array, product: Array, dims: Shape) -> tuple[Array, None] | None:
    out = _scan("prod_backward", [x, product, grad], dims)
    return None if out is None else (out, None)


REPLACEMENTS: dict[str, Kernel] = {
    "cumsum": _cumsum,
    "cumprod": _cumprod,
    "recurrence": _recurrence,
}
FUSED = {
    "cumsum_backward": FusedKernel(_cumsum_backward),
    "prod_backward": FusedKernel(_prod_backward),
}

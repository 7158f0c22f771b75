"""How a Tensor prints."""

from __future__ import annotations

import dataclasses
import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core import _tensor
from autograd_core._defaults import dtype_of_kind, get_default_device, get_default_dtype
from autograd_core.backends.base import HostArray
from autograd_core.ops.conversion import host_values
from autograd_core.ops.joining import cat

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print. One of more than `threshold` elements shows only its `edgeitems`.

    `profile` is "default", "short" or "full". As in PyTorch, every call sets `sci_mode`.
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"set_printoptions: profile={profile!r}; use one of {list(_PROFILES)}.")
    given = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    base = _options if profile is None else _PROFILES[profile]
    _options = dataclasses.replace(base, sci_mode=sci_mode, **changes)


def describe(x: Tensor) -> str:
    """Return the values, then whatever about the tensor is not the default."""
    if not x._is_plain():
        wrapper = "BatchedTensor" if x._array.hidden else "GradTrackingTensor"
        text = textwrap.indent(describe(x._array.inner), " " * (len(wrapper) + 1))
        return f"{wrapper}({text.lstrip()})"
    kind = type(x)
    is_ours = kind is _tensor.Tensor or kind.__module__.startswith("autograd_core.")
    prefix = "tensor(" if is_ours else f"{kind.__name__}("
    text = prefix + (_Grid(x).text(len(prefix)) if x.numel() else "[]")
    column = len(text.rpartition("\n")[2]) + 2
    for remark in _remarks(x):
        column += len(remark) + 2
        if column > _options.linewidth:
            text, column = f"{text},\n{' ' * len(prefix)}{remark}", len(prefix) + len(remark)
        else:
            text = f"{text}, {remark}"
    return f"{text})"


def _remarks(x: Tensor) -> list[str]:
    remarks = []
    if x.device != get_default_device():
        remarks.append(f"device='{x.device}'")
    hides_shape = _options.edgeitems == 0 if x.numel() else x.ndim > 1
    if hides_shape:
        remarks.append(f"size={tuple(x.shape)}")
    if x.dtype is not (dtype_of_kind(x.dtype.kind) if x.numel() else get_default_dtype()):
        remarks.append(f"dtype={x.dtype}")
    if x.grad_fn is not None:
        remarks.append(f"grad_fn={x.grad_fn}")
    elif x.requires_grad:
        remarks.append("requires_grad=True")
    return remarks


class _Column:
    """One notation and width for real numbers, chosen to suit them all."""

    def __init__(self, values: HostArray) -> None:
        self.spec, self.point = "", ""
        if values.dtype.kind == "f":
            values = values[np.isfinite(values) & (values != 0)]
            if values.size and self._needs_exponent(np.abs(values)):
                self.spec = f".{_options.precision}e"
            elif np.array_equal(values, np.ceil(values)):
                self.spec, self.point = ".0f", "."
            else:
                self.spec = f".{_options.precision}f"
        self.width = max(map(len, map(self.bare, values.ravel().tolist())), default=1)

    @staticmethod
    def _needs_exponent(sizes: HostArray) -> bool:
        if _options.sci_mode is not None:
            return _options.sci_mode
        smallest, largest = float(sizes.min()), float(sizes.max())
        return largest / smallest > 1000 or largest > 1e8 or smallest < 1e-4

    def bare(self, value: float) -> str:
        return format(value, self.spec) + (self.point if math.isfinite(value) else "")

    def padded(self, value: float) -> str:
        return self.bare(value).rjust(self.width)


class _Grid:
    """The elements that are shown, in rows."""

    def __init__(self, x: Tensor) -> None:
        edge, is_long = _options.edgeitems, x.numel() > _options.threshold
        self.is_cut = [is_long and size > 2 * edge for size in x.shape]
        for dim, size in enumerate(x.shape):
            if self.is_cut[dim]:  # On the device, so that little has to leave it.
                x = cat([x.detach().narrow(dim, start, edge) for start in (0, size - edge)], dim)
        values = host_values(x)
        self.values = values.astype(np.float32) if x.dtype.is_half else values
        self.real = _Column(self.values.real)
        self.imag = _Column(self.values.imag) if x.dtype.is_complex else None

    def text(self, indent: int) -> str:
        return self._block(self.values.tolist(), 0, indent)

    def _number(self, value: Any) -> str:
        if self.imag is None:
            return self.real.padded(value)
        imag = self.imag.bare(value.imag)
        return f"{self.real.padded(value.real)}{'' if imag[0] == '-' else '+'}{imag}j"

    def _block(self, items: Any, dim: int, indent: int) -> str:
        inner_dims = self.values.ndim - dim - 1
        if inner_dims < 0:
            return self._number(items)
        parts = [self._block(item, dim + 1, indent + 1) for item in items]
        if self.is_cut[dim]:
            parts.insert(len(parts) // 2, "..." if inner_dims or not parts else " ...")
        if not inner_dims:
            width = self.real.width + 2 + (self.imag.width + 1 if self.imag else 0)
            count = max((_options.linewidth - indent) // width, 1)
            parts = [", ".join(parts[at : at + count]) for at in range(0, len(parts), count)]
        separator = "," + "\n" * max(inner_dims, 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"

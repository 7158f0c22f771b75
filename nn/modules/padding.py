"""Padding layers."""

from __future__ import annotations

from typing import ClassVar

from autograd_core import Tensor
from autograd_core.nn import functional as F
from autograd_core.nn.modules._inputs import check_rank
from autograd_core.nn.modules.module import Module
from autograd_core.nn.modules.utils import _ntuple
from autograd_core.ops._arguments import Sizes


class _PadNd(Module):
    """`padding` is one width, or those before and after each dimension, starting from the last."""

    _rank: ClassVar[int]
    _mode: ClassVar[str]

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._rank)(padding)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ReflectionPadNd(_PadNd):
    _mode = "reflect"


class _ReplicationPadNd(_PadNd):
    _mode = "replicate"


class _CircularPadNd(_PadNd):
    _mode = "circular"

    def forward(self, input: Tensor) -> Tensor:
        check_rank(self, input, (self._rank + 1, self._rank + 2))
        return super().forward(input)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return self._settings("padding", "value")


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    extra_repr = _PadNd.extra_repr


class ConstantPad1d(_ConstantPadNd):
    """Pad the last dimension with a value."""

    _rank = 1


class ConstantPad2d(_ConstantPadNd):
    """Pad the last two dimensions with a value."""

    _rank = 2


class ConstantPad3d(_ConstantPadNd):
    """Pad the last three dimensions with a value."""

    _rank = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pad the last dimension with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pad the last two dimensions with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pad the last three dimensions with zeros."""


class ReflectionPad1d(_ReflectionPadNd):
    """Pad the last dimension with a mirror image, which leaves out the edge."""

    _rank = 1


class ReflectionPad2d(_ReflectionPadNd):
    """Pad the last two dimensions with a mirror image, which leaves out the edge."""

    _rank = 2


class ReflectionPad3d(_ReflectionPadNd):
    """Pad the last three dimensions with a mirror image, which leaves out the edge."""

    _rank = 3


class ReplicationPad1d(_ReplicationPadNd):
    """Pad the last dimension with copies of the edge."""

    _rank = 1


class ReplicationPad2d(_ReplicationPadNd):
    """Pad the last two dimensions with copies of the edge."""

    _rank = 2


class ReplicationPad3d(_ReplicationPadNd):
    """Pad the last three dimensions with copies of the edge."""

    _rank = 3


class CircularPad1d(_CircularPadNd):
    """Pad the last dimension with the opposite end."""

    _rank = 1


class CircularPad2d(_CircularPadNd):
    """Pad the last two dimensions with the opposite end."""

    _rank = 2


class CircularPad3d(_CircularPadNd):
    """Pad the last three dimensions with the opposite end."""

    _rank = 3

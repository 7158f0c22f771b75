"""Convolution layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from autograd_core import Tensor, dtype
from autograd_core.backends.devices import DeviceLike
from autograd_core.backends.layout import Shape
from autograd_core.nn import functional as F
from autograd_core.nn.functional._convolution import Convolution, margins_for
from autograd_core.nn.functional._windows import check_spatial, per_dimension
from autograd_core.nn.modules._weights import add_weights, reset_by_fan_in
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.ops._arguments import Sizes, integers

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """The settings and weights of any convolution. The rank is the length of `kernel_size`."""

    weight: Parameter
    bias: Parameter | None
    _given_widths: list[int] | None = None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Sizes,
        padding: Sizes | str,
        dilation: Sizes,
        transposed: bool,
        output_padding: Sizes,
        groups: int,
        bias: bool,
        padding_mode: str,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        name, rank = type(self).__name__, len(kernel_size)
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}: groups={groups} must be positive, and divide in_channels={in_channels} "
                f"and out_channels={out_channels}."
            )
        modes = _PADDING_MODES[:1] if transposed else _PADDING_MODES
        if padding_mode not in modes:
            raise ValueError(f"{name}: padding_mode={padding_mode!r}; use one of {modes}.")
        if transposed and isinstance(padding, str):
            raise ValueError(f"{name}: padding={padding!r}; use integers.")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.groups, self.padding_mode, self.transposed = groups, padding_mode, transposed
        self.kernel_size = tuple(kernel_size)
        self.stride = per_dimension(name, "stride", stride, rank, 1)
        self.dilation = per_dimension(name, "dilation", dilation, rank, 1)
        self.output_padding = per_dimension(name, "output_padding", output_padding, rank, 0)
        try:
            before, _ = margins_for(name, padding, self.kernel_size, self.stride, self.dilation)
        except RuntimeError as error:
            raise ValueError(*error.args) from None
        self.padding = padding if isinstance(padding, str) else before
        first, second = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        shape = (first, second // groups, *kernel_size)
        add_weights(self, device, dtype, weight=shape, bias=(out_channels,) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw weight and bias uniformly within `1 / sqrt(weight[0].numel())` of zero."""
        reset_by_fan_in(self.weight, self.bias)

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        """The padding as `pad` takes it. Scripts assign this for uneven padding."""
        if self._given_widths is not None:
            return self._given_widths
        name = type(self).__name__
        margins = margins_for(name, self.padding, self.kernel_size, self.stride, self.dilation)
        return [width for pair in reversed(list(zip(*margins, strict=True))) for width in pair]

    @_reversed_padding_repeated_twice.setter
    def _reversed_padding_repeated_twice(self, widths: Sequence[int]) -> None:
        self._given_widths = list(widths)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        return ", ".join(
            [
                f"{self.in_channels}, {self.out_channels}",
                self._settings("kernel_size", "stride"),
                *self._unusual(padding=zeros, dilation=ones, output_padding=zeros, groups=1),
                *(["bias=False"] if self.bias is None else []),
                *self._unusual(padding_mode="zeros"),
            ]
        )


class _Correlation(_ConvNd):
    _rank: ClassVar[int]
    _convolve: ClassVar[Convolution]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        size = per_dimension(type(self).__name__, "kernel_size", kernel_size, self._rank, 1)
        geometry = size, stride, padding, dilation, False, 0
        super().__init__(
            in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Sizes | str = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        return self._convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """Return the padding that gives this size, out of the several that a stride allows."""
        if output_size is None:
            return self.output_padding
        name, rank = type(self).__name__, num_spatial_dims
        check_spatial(name, input, rank)
        parts = zip(
            input.shape[-rank:], stride, padding, kernel_size, dilation or [1] * rank, strict=True
        )
        least = [
            (length - 1) * step - 2 * margin + (taps - 1) * gap + 1
            for length, step, margin, taps, gap in parts
        ]
        most = [size + step - 1 for size, step in zip(least, stride, strict=True)]
        wanted = integers(name, [output_size])
        if len(wanted) not in (rank, input.ndim) or not all(
            low <= size <= high for low, size, high in zip(least, wanted[-rank:], most, strict=True)
        ):
            raise ValueError(
                f"{name}: output_size={wanted} cannot come from an input of shape "
                f"{tuple(input.shape)}; use {rank} sizes from {least} to {most}."
            )
        return [size - low for size, low in zip(wanted[-rank:], least, strict=True)]


class _Transposition(_ConvTransposeNd):
    _rank: ClassVar[int]
    _convolve: ClassVar[Callable[..., Tensor]]
    padding: Shape

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        size = per_dimension(type(self).__name__, "kernel_size", kernel_size, self._rank, 1)
        geometry = size, stride, padding, dilation, True, output_padding
        super().__init__(
            in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        size, stride, padding, dilation = self.kernel_size, self.stride, self.padding, self.dilation
        if self.padding_mode != "zeros":
            raise ValueError(
                f"{type(self).__name__}: padding_mode={self.padding_mode!r}; use 'zeros'."
            )
        extra = self._output_padding(input, output_size, stride, padding, size, len(size), dilation)
        return self._convolve(
            input, self.weight, self.bias, stride, padding, extra, self.groups, dilation
        )


class Conv1d(_Correlation):
    """Correlate ([batch,] channels, length) with learned filters."""

    _rank, _convolve = 1, staticmethod(F.conv1d)


class Conv2d(_Correlation):
    """Correlate ([batch,] channels, height, width) with learned filters."""

    _rank, _convolve = 2, staticmethod(F.conv2d)


class Conv3d(_Correlation):
    """Correlate ([batch,] channels, depth, height, width) with learned filters."""

    _rank, _convolve = 3, staticmethod(F.conv3d)


class ConvTranspose1d(_Transposition):
    """The transpose of `Conv1d`, which a stride makes enlarge its input."""

    _rank, _convolve = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_Transposition):
    """The transpose of `Conv2d`, which a stride makes enlarge its input."""

    _rank, _convolve = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_Transposition):
    """The transpose of `Conv3d`, which a stride makes enlarge its input."""

    _rank, _convolve = 3, staticmethod(F.conv_transpose3d)

"""Instance normalisation."""

from __future__ import annotations

import warnings

from autograd_core import Tensor, dtype
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn.modules.batchnorm import _NormBase


class _InstanceNorm(_NormBase):
    """Standardise each channel of each example, or if asked, by running averages after training."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_batched = input.ndim == self._ranks[-1]
        batch = input if is_batched else input.unsqueeze(0)
        if batch.size(1) != self.num_features:
            message = (
                f"{type(self).__name__}: num_features={self.num_features}, but the input of shape "
                f"{tuple(input.shape)} has {batch.size(1)} channels; make them equal."
            )
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)
        by_input = self.training or not self.track_running_stats
        operands = self.running_mean, self.running_var, self.weight, self.bias
        out = F.instance_norm(batch, *operands, by_input, self.momentum or 0.0, self.eps)
        return out if is_batched else out.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardise each channel of each example of ([batch,] channels, length)."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardise each channel of each example of ([batch,] channels, height, width)."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Standardise each channel of each example of ([batch,] channels, depth, height, width)."""

    _ranks = (4, 5)

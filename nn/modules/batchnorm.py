"""Batch normalisation."""

from __future__ import annotations

from typing import ClassVar, Self

import autograd_core as ag
from autograd_core import Tensor, dtype, int64, ones, zeros
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn.modules._inputs import check_rank
from autograd_core.nn.modules._weights import add_weights, reset_to_identity
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.ops._layout import suggested_format
from autograd_core.ops._promotion import widened


class _NormBase(Module):
    """A scale, a shift and running statistics for each channel."""

    _version, _saved_since = 2, {"num_batches_tracked": 2}
    _ranks: ClassVar[tuple[int, ...]]
    weight: Parameter | None
    bias: Parameter | None
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        shape = (num_features,) if affine else None
        add_weights(self, device, dtype, weight=shape, bias=shape if bias else None)
        statistics = {
            "running_mean": zeros(num_features, device=device, dtype=dtype),
            "running_var": ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": zeros((), device=device, dtype=int64),
        }
        for name, buffer in statistics.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Set the running mean and the count of batches to 0 and the variance to 1, if tracked."""
        if self.track_running_stats:
            reset_to_identity(self.running_var, self.running_mean)
            if self.num_batches_tracked is not None:
                self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Reset the running statistics, and set any weight to 1 and any bias to 0."""
        self.reset_running_stats()
        reset_to_identity(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        check_rank(self, input, self._ranks)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {self._settings('eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, {self._settings('track_running_stats')}"
        )


class _BatchNorm(_NormBase):
    """Standardise each channel by the batch in training, and by running averages after it.

    With `momentum=None` the running averages weigh every batch alike.
    """

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        batches = self.num_batches_tracked if self.training and self.track_running_stats else None
        if self.training and not self.track_running_stats:
            mean = variance = None
        if momentum is None and batches is not None:
            out = self._weighing_batches_alike(input, batches)
        else:
            by_batch = self.training or (mean is None and variance is None)
            out = F.batch_norm(
                input, mean, variance, self.weight, self.bias, by_batch, momentum or 0.0, self.eps
            )
        if batches is not None:  # Only now, so that a refused batch does not count.
            batches.add_(1)
        return out

    def _weighing_batches_alike(self, input: Tensor, batches: Tensor) -> Tensor:
        """The momentum is then a tensor, and reading it as a number would stop `compile`."""
        running = self.running_mean, self.running_var
        mean, variance = (None if each is None else each.clone() for each in running)
        out = F.batch_norm(input, mean, variance, self.weight, self.bias, True, 1.0, self.eps)
        share = 1 / (batches + 1).double()
        for average, latest in zip(running, (mean, variance), strict=True):
            if average is not None and latest is not None:
                average.lerp_(latest, share.to(average.dtype))
        return out


class BatchNorm1d(_BatchNorm):
    """Standardise each channel of (batch, channels[, length])."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardise each channel of (batch, channels, height, width)."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Standardise each channel of (batch, channels, depth, height, width)."""

    _ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    """In training, standardise each channel by the statistics of every rank's batch together."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: None = None,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        if process_group is not None:
            raise ValueError("SyncBatchNorm: there is no group but the world; leave that out.")
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2 or input.size(1) != self.num_features:
            raise ValueError(
                f"SyncBatchNorm: expected shape (batch, {self.num_features}, ...), but got "
                f"{tuple(input.shape)}."
            )

    def forward(self, input: Tensor) -> Tensor:
        ranks = ag.distributed.get_world_size() if ag.distributed.is_initialized() else 1
        if not self.training or ranks == 1:
            return super().forward(input)
        self._check_input_dim(input)
        x, per_channel = widened(input), (-1, *[1] * (input.ndim - 2))
        count, mean, variance = _statistics_of_all(x)
        if self.track_running_stats:
            self._track(mean, variance * count / (count - 1).clamp_min(1))
        scale = (variance + self.eps).rsqrt()
        scale = scale if self.weight is None else scale * self.weight
        out = (x - mean.view(per_channel)) * scale.view(per_channel)
        out = out if self.bias is None else out + self.bias.view(per_channel)
        return out.to(input.dtype).contiguous(suggested_format(input))

    @ag.no_grad()
    def _track(self, *statistics: Tensor) -> None:
        assert self.num_batches_tracked is not None
        batches = self.num_batches_tracked.add_(1)
        for average, latest in zip((self.running_mean, self.running_var), statistics, strict=True):
            if average is not None:
                share = 1 / batches.to(average.dtype) if self.momentum is None else self.momentum
                average.lerp_(latest.to(average.dtype), share)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: None = None) -> Module | Self:
        """Replace each batch norm in a model by one of these, which has the same tensors."""
        if not isinstance(module, _BatchNorm):
            for name, child in module._modules.items():
                if child is not None:
                    module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
            return module
        settings = module.eps, module.momentum, module.affine, module.track_running_stats
        twin = cls(module.num_features, *settings, process_group).train(module.training)
        for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
            setattr(twin, name, getattr(module, name))
        return twin


def _statistics_of_all(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each channel's count, mean and variance. The ranks' batches may differ in size."""
    from autograd_core.backends.collectives.call import Kind
    from autograd_core.distributed._ops import collective

    dims, count = (0, *range(2, x.ndim)), x.numel() // x.size(1)
    mean = x.sum(dims, keepdim=True) / max(count, 1)
    squares = (x - mean).square().sum(dims)
    own = ag.cat([ag.full_like(squares, count), mean.view(-1), squares])
    gathered = collective(Kind.all_gather, own, is_for_model=True).view(-1, 3, x.size(1))
    counts, means, all_squares = gathered.unbind(1)
    counts = counts.detach()
    total = counts.sum(0).clamp_min(1)
    mean = (counts * means).sum(0) / total
    return total, mean, (all_squares + counts * (means - mean).square()).sum(0) / total

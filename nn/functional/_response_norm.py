"""Normalisation over neighbouring channels."""

from __future__ import annotations

import numpy as np

from autograd_core import Tensor
from autograd_core.nn.functional._resampling import Axis, Taps, ragged_taps, resample
from autograd_core.ops._arguments import check_real, check_tensor
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._promotion import widened


def _neighbours(channels: int, size: int) -> Taps:
    """Return the means of windows in which the channels beyond the ends count as 0."""
    firsts = np.arange(channels) - size // 2
    starts = firsts.clip(0, None)
    counts = (firsts + size).clip(None, channels) - starts
    sources, weights = ragged_taps(starts, counts, np.ones((channels, counts.max())))
    return Taps(sources, weights * (counts[:, None] / size))


@autocasts
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, where m is the mean square of `size` nearby channels."""
    check_tensor("local_response_norm", input)
    check_real("local_response_norm", input)
    if input.ndim < 3 or size < 1:
        raise ValueError(
            f"local_response_norm: got shape {tuple(input.shape)} and size={size}; it needs "
            "(batch, channels, *space) and a size of at least 1."
        )
    if not input.numel():
        return input.clone()
    x = widened(input)
    axis = Axis(1 - x.ndim, _neighbours, (x.size(1), size))
    means = resample(x * x, (axis,))
    out = x / (means * alpha + k) ** beta
    return out.to(input.dtype) if input.dtype.is_half else out

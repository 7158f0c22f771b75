"""A causal network that takes the noise out of speech."""

from __future__ import annotations

from autograd_core import Tensor, hann_window, istft, stack, stft, where
from autograd_core.nn import Conv2d, Module, ModuleList
from autograd_core.nn import functional as F
from autograd_core.ops._arguments import check_tensor
from autograd_core.signal import power_compress

_RECENT_FRAMES = 64
# Bins that are over 40 dB below their recent level all look alike.
_FLOOR = 0.01


class SpeechEnhancer(Module):
    """Map noisy waveforms (..., time) to clean ones, by a gain for each bin of their spectra.

    An output sample depends on no input that is `n_fft` or more samples later.
    """

    window: Tensor

    def __init__(self, n_fft: int = 256, *, channels: int = 16, num_layers: int = 4) -> None:
        super().__init__()
        if n_fft < 2 or n_fft % 2 or channels < 1 or num_layers < 0:
            raise ValueError(
                f"SpeechEnhancer: got n_fft={n_fft}, channels={channels} and num_layers="
                f"{num_layers}; use an even n_fft from 2, and at least 1 channel and 0 layers."
            )
        self.n_fft = n_fft
        self.encoder = _CausalConv(2, channels, frames=3, dilation=1)
        self.layers = ModuleList(
            _CausalConv(channels, channels, frames=2, dilation=2**i) for i in range(num_layers)
        )
        self.decoder = Conv2d(channels, 1, 1)
        self.register_buffer("window", hann_window(n_fft).sqrt(), persistent=False)

    def forward(self, noisy: Tensor) -> Tensor:
        check_tensor("SpeechEnhancer", noisy)
        if not noisy.ndim or not noisy.is_floating_point():
            raise RuntimeError(
                f"SpeechEnhancer: got {noisy.dtype.name} of shape {tuple(noisy.shape)}; pass "
                "floating-point waveforms (..., time)."
            )
        if not noisy.numel():
            return noisy.clone()
        length, hop = noisy.size(-1), self.n_fft // 2
        # Whole hops, so that two windows cover the last samples too.
        rows = F.pad(noisy.reshape(-1, length), (0, -length % hop))
        framing = self.n_fft, hop, self.n_fft, self.window
        spectra = stft(rows, *framing, pad_mode="constant", return_complex=True).mT
        hidden = self.encoder(_contrasts(spectra).to(noisy.dtype)).relu()
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        gains = self.decoder(hidden).squeeze(1).sigmoid()
        clean = istft((spectra * gains).mT, *framing)
        return clean[:, :length].reshape(noisy.shape).to(noisy.dtype)


class _CausalConv(Conv2d):
    """A convolution over (frame, bin) that sees both neighbouring bins but no later frame."""

    def __init__(self, in_channels: int, out_channels: int, frames: int, dilation: int) -> None:
        super().__init__(in_channels, out_channels, (frames, 3), 1, (0, dilation), dilation)
        self.past = (frames - 1) * dilation

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(F.pad(input, (0, 0, self.past, 0)))


def _contrasts(spectra: Tensor) -> Tensor:
    """Return how far each bin stands above two means of its recent past, as two channels.

    Speech lifts the plain mean, while the mean of fourth roots stays near the noise. The ratios are
    the same at any volume and for any colour of noise, so the network cannot learn one by heart.
    """
    roots = power_compress(spectra, 0.25).abs()
    magnitudes = roots.square().square()
    ratios = _over_recent_mean(magnitudes), _over_recent_mean(roots).square().square()
    return (stack(ratios, 1) + _FLOOR).log()


def _over_recent_mean(x: Tensor) -> Tensor:
    def pooled(x: Tensor) -> Tensor:
        return F.avg_pool2d(F.pad(x, (0, 0, _RECENT_FRAMES - 1, 0)), (_RECENT_FRAMES, 1), 1)

    mean = pooled(x) / pooled(x.new_ones(1, x.size(1), 1))
    return x / where(mean == 0, 1, mean)

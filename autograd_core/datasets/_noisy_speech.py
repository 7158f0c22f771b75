"""Speech mixed with noise, for training and judging an enhancer."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.ops._promotion import widened
from autograd_core.utils.data import Dataset, Subset

Samples = NDArray[np.floating[Any]]
Recordings = Dataset[Tensor] | Sequence[Tensor]

# The power of the frequency by which each colour's power falls.
_SLOPES = {"white": 0, "pink": 1, "brown": 2}
# In cycles per sample. Spectra are flat below it, or most of brown noise would be inaudible.
_CORNER = 0.005


class NoisySpeech(Dataset[tuple[Tensor, Tensor]]):
    """Pairs (noisy, clean) of random crops of `length` samples, or else of whole recordings.

    `snr` is in dB, or a range to draw it from. `noise` is recordings, or "white", "pink" or
    "brown"; by default each pair has one of the three. Draws come from the default generator, but
    with a `seed` each index always gives the same pair.
    """

    def __init__(
        self,
        speech: Recordings,
        length: int | None = None,
        *,
        snr: float | tuple[float, float] = 0.0,
        noise: Recordings | str | None = None,
        seed: int | None = None,
    ) -> None:
        if length is not None and operator.index(length) < 1:
            raise ValueError(f"NoisySpeech: length={length} must be a positive number of samples.")
        low, high = snr if isinstance(snr, Sequence) else (snr, snr)
        if not -math.inf < low <= high < math.inf:
            raise ValueError(f"NoisySpeech: snr={snr} must be finite: a number, or (low, high).")
        if isinstance(noise, str) and noise not in _SLOPES:
            raise ValueError(
                f"NoisySpeech: noise={noise!r}; use one of {list(_SLOPES)}, or a WavFolder."
            )
        rates = _rate_of(speech), _rate_of(noise)
        if None not in rates and rates[0] != rates[1]:
            raise ValueError(
                f"NoisySpeech: the speech is at {rates[0]} Hz and the noise at {rates[1]} Hz; give "
                f"the noise's WavFolder sample_rate={rates[0]}."
            )
        self.length, self.snr = length, (low, high)
        self.seed = None if seed is None else operator.index(seed) % 2**64
        self._colours = [noise] if isinstance(noise, str) else list(_SLOPES)
        self._noises = [] if noise is None or isinstance(noise, str) else _audible("noise", noise)
        # A recording appears once for each crop that it takes to cover it.
        self._speech = [
            each
            for each in _audible("speech", speech)
            for _ in range(math.ceil(len(each) / (length or len(each))))
        ]

    def __len__(self) -> int:
        return len(self._speech)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        index = range(len(self))[index]
        if self.seed is None:
            chance = np.random.default_rng(int(ag.randint(2**62, (), device="cpu")))
        else:
            chance = np.random.default_rng([self.seed, index])
        recording = self._speech[index]
        clean = _crop(recording, self.length or len(recording), chance)
        noise = self._noise(len(clean), chance)
        gain = _rms(clean) / _rms(noise) * 10 ** (-chance.uniform(*self.snr) / 20)
        return ag.from_numpy((clean + gain * noise).astype(clean.dtype)), ag.from_numpy(clean)

    def _noise(self, length: int, chance: np.random.Generator) -> Samples:
        if self._noises:
            recording = self._noises[chance.integers(len(self._noises))]
            if len(recording) < length:
                recording = np.resize(recording, length + len(recording))
            return _crop(recording, length, chance)
        slope = _SLOPES[self._colours[chance.integers(len(self._colours))]]
        shape = np.maximum(np.fft.rfftfreq(length), _CORNER) ** (-slope / 2)
        return np.fft.irfft(np.fft.rfft(chance.standard_normal(length)) * shape, length)


def _rate_of(recordings: object) -> int | None:
    if isinstance(recordings, Subset):
        return _rate_of(recordings.dataset)
    return getattr(recordings, "sample_rate", None)


def _audible(name: str, recordings: Any) -> list[Samples]:
    """Read the recordings, less those of only zeros, which no noise has a ratio to."""
    if isinstance(recordings, str | os.PathLike):
        raise TypeError(f"NoisySpeech: {name} is a path; pass WavFolder({str(recordings)!r}).")
    audible = []
    for index in range(len(recordings)):
        waveform = recordings[index]
        if not (
            isinstance(waveform, Tensor) and waveform.ndim == 1 and waveform.is_floating_point()
        ):
            raise TypeError(
                f"NoisySpeech: {name}[{index}] must be a floating-point tensor of shape (time,)."
            )
        if (samples := widened(waveform).numpy(force=True)).any():
            audible.append(samples)
    if not audible:
        raise ValueError(f"NoisySpeech: none of the {len(recordings)} {name} recordings has sound.")
    return audible


def _crop(recording: Samples, length: int, chance: np.random.Generator) -> Samples:
    """Return a copy of a random part that is not all zeros, or the whole among zeros."""
    spare = len(recording) - length
    start = int(chance.integers(abs(spare) + 1))
    if spare < 0:
        return np.pad(recording, (start, -spare - start))
    if not recording[start : start + length].any():
        start = min(chance.choice(np.flatnonzero(recording)), spare)
    return recording[start : start + length].copy()


def _rms(samples: Samples) -> float:
    return math.sqrt(np.square(samples, dtype=np.float64).mean())

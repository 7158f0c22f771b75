"""WAV files, and folders of them."""

from __future__ import annotations

import io
import operator
import os
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.datasets._folders import find_files
from autograd_core.ops._arguments import check_tensor
from autograd_core.serialization._files import replacing
from autograd_core.utils.data import Dataset

_MOST_BYTES = _MOST_SAMPLES = 2**30
_MOST_CHUNKS = 1000
_MOST_CHANNELS = 64  # More are likely to be (time, channels) by mistake.
_RATES = range(1000, 768_001)
# A program that writes to a pipe cannot know the length, and states 2 or 4 GiB, or a little less.
_UNKNOWN_LENGTH = 0x7FFF0000
# SciPy checks few fields of a header, and a wrong one fails wherever it is first used.
_DAMAGE = (ArithmeticError, TypeError, UnboundLocalError, struct.error)


def read_wav(
    path: str | os.PathLike[str], sample_rate: int | None = None, *, mono: bool = True
) -> tuple[Tensor, int]:
    """Return a file's samples as float32 with full scale at 1, and their rate.

    The shape is (time,), the mean of the channels, or without `mono` (channels, time). With a
    `sample_rate`, a file at another rate is resampled.
    """
    if sample_rate is not None:
        _check_rate("read_wav", sample_rate)
    try:
        rate, stored = _decode(Path(path))
        samples = _full_scale(stored).reshape(len(stored), -1).T
        if mono:
            samples = samples.mean(0, dtype=np.float64).astype(np.float32)
        if sample_rate not in (None, rate):
            samples = _resampled(samples, rate, sample_rate or rate)
    except ValueError as error:
        raise ValueError(f"Cannot read {os.fspath(path)!r} as WAV: {error}") from None
    return ag.from_numpy(np.ascontiguousarray(samples)), sample_rate or rate


def write_wav(
    path: str | os.PathLike[str], waveform: Tensor, sample_rate: int, *, dtype: ag.dtype = ag.int16
) -> None:
    """Write (time,) or (channels, time) as int16 or float32. A failure spares the old file."""
    from scipy.io import wavfile

    op = "write_wav"
    _check_rate(op, sample_rate)
    if dtype not in (ag.int16, ag.float32):
        raise ValueError(f"{op}: dtype={dtype}; use int16 or float32.")
    check_tensor(op, waveform)
    shape = tuple(waveform.shape)
    channels = shape[0] if len(shape) == 2 else 1
    if not (
        waveform.is_floating_point()
        and len(shape) in (1, 2)
        and waveform.numel()
        and channels <= _MOST_CHANNELS
    ):
        raise ValueError(
            f"{op}: got {waveform.dtype.name} of shape {shape}; pass floating-point samples of "
            f"shape (time,) or (channels, time), with up to {_MOST_CHANNELS} channels."
        )
    samples = waveform.detach().float().numpy(force=True).T
    peak = np.abs(samples).max()
    if not np.isfinite(peak):
        raise ValueError(f"{op}: the waveform holds NaN or infinity.")
    if dtype is ag.int16:
        if peak > 1:
            raise ValueError(
                f"{op}: the peak of {peak:.7g} is beyond int16's full scale of 1; scale or clamp "
                "the waveform, or pass dtype=float32."
            )
        samples = np.minimum(np.rint(samples * 2**15), 2**15 - 1).astype(np.int16)
    with replacing(os.fspath(path)) as file:
        wavfile.write(file, sample_rate, samples)


class WavFolder(Dataset[Tensor]):
    """The waveforms of the WAV files in and below a folder, as `read_wav` gives them.

    Without a `sample_rate` to resample to, every file must have the rate of the first.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        sample_rate: int | None = None,
        *,
        mono: bool = True,
        transform: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        if sample_rate is not None:
            _check_rate("WavFolder", sample_rate)
        self.root, self.mono, self.transform = Path(root), mono, transform
        self.paths = find_files(self.root, (".wav", ".wave"))
        if not self.paths:
            raise FileNotFoundError(f"WavFolder: {str(self.root)!r} holds no .wav file.")
        self._resampled_to = sample_rate
        self.sample_rate = sample_rate or read_wav(self.paths[0])[1]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Tensor:
        path = self.paths[operator.index(index)]
        waveform, rate = read_wav(path, self._resampled_to, mono=self.mono)
        if rate != self.sample_rate:
            raise ValueError(
                f"WavFolder: {str(path)!r} is at {rate} Hz, but {str(self.paths[0])!r} is at "
                f"{self.sample_rate} Hz; pass sample_rate= to resample them."
            )
        return waveform if self.transform is None else self.transform(waveform)


def _check_rate(op: str, rate: int) -> None:
    if not isinstance(rate, int | np.integer) or int(rate) not in _RATES:
        raise ValueError(
            f"{op}: sample_rate={rate!r} must be an integer from {_RATES[0]} to {_RATES[-1]} Hz."
        )


class _Contents(io.BytesIO):
    """Refuses a file that is cut short, of which SciPy would return the start."""

    _skipped = 0

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        # Reads of up to 4 bytes look for another chunk, and may well find none.
        if size and max(len(data), 4) < size < _UNKNOWN_LENGTH:
            raise ValueError(f"it is cut short, by {size - len(data)} bytes or more.")
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._skipped += 1
        if self._skipped > 2 * _MOST_CHUNKS:  # One seek for a chunk, and one for its padding.
            raise ValueError(f"it has over {_MOST_CHUNKS} chunks.")
        return super().seek(offset, whence)


def _decode(path: Path) -> tuple[int, NDArray[Any]]:
    """Return the rate, and the samples as they are stored."""
    from scipy.io import wavfile

    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # A pipe states 0.
        if size > _MOST_BYTES or len(contents := file.read(size or _MOST_BYTES + 1)) > _MOST_BYTES:
            raise ValueError("it is over the limit of 1 GiB; split it.")
    try:
        # The warnings are about tags and other chunks that hold no sound.
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, stored = wavfile.read(_Contents(contents))
    except _DAMAGE:
        raise ValueError("its header is damaged.") from None
    if rate not in _RATES:
        raise ValueError(f"its rate of {rate} Hz is not from {_RATES[0]} to {_RATES[-1]}.")
    if not stored.size:
        raise ValueError("its header says that it has no samples.")
    return rate, stored


def _full_scale(stored: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(all="ignore"):
        samples = stored.astype(np.float32)
    if stored.dtype.kind == "f":
        if not np.isfinite(samples).all():
            raise ValueError("it holds NaN or infinity.")
        return samples
    if stored.dtype.kind == "u":
        samples -= 128
    # SciPy puts 24 bits at the top of 32.
    samples /= 2 ** (8 * stored.itemsize - 1)
    return samples


def _resampled(samples: NDArray[np.float32], old: int, new: int) -> NDArray[np.float32]:
    from scipy.signal import resample_poly

    if samples.size * new > _MOST_SAMPLES * old:
        raise ValueError(f"at {new} Hz it would have over 2**30 samples; split it.")
    return np.asarray(resample_poly(samples, new, old, axis=-1), np.float32)

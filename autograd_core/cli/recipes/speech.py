"""The speech enhancer, trained on a folder of clean recordings with noise added."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import autograd_core as ag
from autograd_core import Tensor, nn
from autograd_core.cli import _files
from autograd_core.cli._errors import CommandError, explained
from autograd_core.cli._terminal import one_line
from autograd_core.cli.recipes._recipe import (
    Answer,
    Predictor,
    Recipe,
    checksum_of_tensors,
    whole_number,
)
from autograd_core.datasets import NoisySpeech, WavFolder, read_wav, write_wav
from autograd_core.signal import si_snr

HIGHEST_DEFAULT_RATE = 16_000
WINDOW_SECONDS, CROP_SECONDS = 0.032, 2
SLOWDOWNS = 1, 1.375, 1.875  # Played more slowly, one voice becomes several deeper ones.
HOLD_OUT_EVERY = 10
STEPS, MAX_EPOCHS = 1500, 100
PIECE_HOPS, HOPS_OF_MEMORY = 2000, 82


class Speech(Recipe):
    batch_size = 4
    learning_rate = 1e-2
    weight_decay = 0.01
    max_grad_norm = 5.0
    drops_short_batch = True
    score_name = "si_snr_gain"
    options = ("sample_rate",)

    def __init__(self, data: Path | None, device: ag.device, sample_rate: int = 0) -> None:
        super().__init__(data, device)
        if data is None:
            raise CommandError("speech needs --data, a folder of WAV files of clean speech.")
        with explained(ValueError):
            folder = WavFolder(data)
            self.sample_rate = rate = sample_rate or min(folder.sample_rate, HIGHEST_DEFAULT_RATE)
            if len(folder) < 2:
                raise CommandError(f"{data} has one recording; speech needs another to hold out.")
            held_out = _recordings(folder.paths[::HOLD_OUT_EVERY], [rate], "hold out")
            paths = [path for index, path in enumerate(folder.paths) if index % HOLD_OUT_EVERY]
            training = _recordings(paths, [int(rate * by) for by in SLOWDOWNS], "train on")
            self.samples = NoisySpeech(training, CROP_SECONDS * rate, snr=(-5, 10))
            self.held_out = NoisySpeech(held_out, snr=0, seed=0)
        self._checksum = checksum_of_tensors(training[: len(paths)])
        self.epochs = min(math.ceil(STEPS * self.batch_size / len(self.samples)), MAX_EPOCHS)
        self.n_fft = 2 * round(rate * WINDOW_SECONDS / 2)
        self.model = nn.models.SpeechEnhancer(self.n_fft).to(device)

    def data_checksum(self) -> int:
        return self._checksum

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return -si_snr(self.model(inputs), targets).mean()

    def measure(self, share: slice) -> list[float]:
        pairs = (self.held_out[index] for index in range(len(self.held_out))[share])
        return [
            float(si_snr(enhance(self.model, noisy), clean) - si_snr(noisy, clean))
            for noisy, clean in pairs
        ]

    def description(self) -> dict[str, Any]:
        return {"sample_rate": self.sample_rate, "n_fft": self.n_fft}

    @classmethod
    def predictor(cls, description: dict[str, Any], weights: dict[str, Tensor]) -> Cleaner:
        model = nn.models.SpeechEnhancer(whole_number(description, "n_fft", 2**13))
        return Cleaner(model, whole_number(description, "sample_rate", 192_000))


def _recordings(paths: Sequence[Path], rates: Sequence[int], purpose: str) -> list[Tensor]:
    """Read the files at each rate in turn. One at least must have sound."""
    waveforms = [read_wav(path, rate)[0] for rate in rates for path in paths]
    if not any(each.any() for each in waveforms):
        raise CommandError(
            f"{paths[0]} is silent, and speech has no other recording with sound to {purpose}; "
            "remove or replace the silent files."
        )
    return waveforms


class Cleaner(Predictor):
    options = ("out",)

    def __init__(self, model: nn.Module, sample_rate: int) -> None:
        self.model, self._rate = model, sample_rate

    def answers(self, given: str, out: Path | None = None) -> Iterator[Answer]:
        source = Path(given)
        with explained(ValueError):
            channels, rate = read_wav(source, mono=False)
            out = _destination(source, out)
            if rate > self._rate:
                warnings.warn(
                    f"the run is for {self._rate} Hz, so sound above {self._rate // 2} Hz is lost.",
                    stacklevel=1,
                )
            cleaned = [self._clean(channel, rate) for channel in channels]
            write_wav(out, ag.stack(cleaned).clamp(-1, 1), rate)
        yield Answer(f"Saved {one_line(str(out))}", {"file": given, "out": str(out)})

    def _clean(self, waveform: Tensor, rate: int) -> Tensor:
        from scipy.signal import resample_poly

        heard = ag.from_numpy(resample_poly(waveform.numpy(), self._rate, rate))
        cleaned = resample_poly(enhance(self.model, heard).numpy(), rate, self._rate)
        return ag.from_numpy(cleaned[: len(waveform)])


def _destination(source: Path, out: Path | None) -> Path:
    if out is None:
        out = source.with_name(f"{source.stem}-cleaned.wav")
        if out.exists():
            raise CommandError(f"{out} exists; to replace it, or for another name, give --out.")
    elif out.exists() and out.samefile(source):
        raise CommandError(f"--out {out} is the recording itself; name another file.")
    elif out.suffix.lower() not in (".wav", ".wave"):
        raise CommandError(f"--out {out} must end in .wav.")
    _files.prepare(out)
    return out


def enhance(model: Any, noisy: Tensor) -> Tensor:
    """Return the model's output on the CPU. Pieces that overlap bound the memory for a long one."""
    hop, device = model.n_fft // 2, model.window.device
    length, pieces = PIECE_HOPS * hop, []
    for start in range(0, len(noisy), length):
        past = min(start, HOPS_OF_MEMORY * hop)
        piece = noisy[start - past : start + length + model.n_fft]
        pieces.append(model(piece.to(device))[past : past + length].cpu())
    return ag.cat(pieces)

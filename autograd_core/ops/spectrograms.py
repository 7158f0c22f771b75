"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from autograd_core.ops._arguments import check_inexact, check_same_device, check_tensor
from autograd_core.ops._promotion import widened
from autograd_core.ops.complex_numbers import view_as_real
from autograd_core.ops.fourier import complex_to_complex, complex_to_real, real_to_complex, resized
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat
from autograd_core.ops.views import overlap_add

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SMALLEST_ENVELOPE = 1e-11


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """Return the spectra of a signal's windowed frames, with shape (batch?, frequency, frame)."""
    check_tensor("stft", input)
    check_inexact("stft", input)
    if input.ndim not in (1, 2):
        raise RuntimeError(f"stft: got shape {input._array.shape}; pass (batch, time) or (time,).")
    hop, width = _lengths("stft", n_fft, hop_length, win_length)
    weights = _full_window("stft", input, window, n_fft, width)
    is_complex = input.dtype.is_complex or weights.dtype.is_complex
    if return_complex is None and not is_complex:
        raise RuntimeError("stft: a real input requires the return_complex argument; pass True.")
    if onesided and is_complex:
        raise RuntimeError("stft: the spectrum of a complex input or window cannot be onesided.")
    if center and align_to_window is not None:
        raise RuntimeError("stft: align_to_window has a meaning only with center=False.")
    signal = _padded(input, n_fft // 2, n_fft // 2, pad_mode) if center else input
    if n_fft > signal.size(-1):
        raise RuntimeError(
            f"stft: n_fft={n_fft} is longer than the signal's {signal.size(-1)} samples."
        )
    if align_to_window:
        signal = _centred(signal, n_fft - width)
    frames = widened(signal).unfold(-1, n_fft, hop) * weights
    transform = complex_to_complex if is_complex or onesided is False else real_to_complex
    out = transform("stft", frames, None, -1, "ortho" if normalized else None, inverse=False).mT
    return view_as_real(out) if return_complex is False else out


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """Return the signal whose `stft` is nearest to the input. Windows must cover every sample."""
    check_tensor("istft", input)
    if not input.dtype.is_complex or input.ndim not in (2, 3) or not input.numel():
        raise RuntimeError(
            f"istft: got {input.dtype.name} of shape {input._array.shape}; pass a complex tensor "
            "that is not empty, as from stft(return_complex=True)."
        )
    hop, width = _lengths("istft", n_fft, hop_length, win_length)
    if hop > width:
        raise RuntimeError(f"istft: hop_length={hop} leaves gaps after win_length={width}.")
    weights = _full_window("istft", input, window, n_fft, width)
    if weights.dtype.is_complex and not return_complex:
        raise RuntimeError("istft: a complex window needs return_complex=True.")
    frames = _frames_of(input, n_fft, normalized, onesided, return_complex)
    count = input.size(-1)
    total = n_fft + hop * (count - 1)
    start = n_fft // 2 if center else 0
    size = total - 2 * start if length is None else length
    if size < 1:
        raise RuntimeError(f"istft: the signal would have {size} samples; pass a positive length.")
    kept = slice(start, start + size)
    signal = overlap_add(frames * weights, total, hop)[..., kept]
    envelope = overlap_add((weights * weights).expand(count, n_fft), total, hop)[kept]
    refuse_if_any(
        envelope.abs() < _SMALLEST_ENVELOPE,
        "istft: the window overlap add is 0 at some sample, which cannot be recovered; use "
        "center=True, a shorter hop_length or a window without zeros.",
    )
    if start + size > total:
        warnings.warn(
            f"istft: length={size} is more than the frames cover, so the end is padded with zeros.",
            stacklevel=2,
        )
    return resized(signal / envelope, -1, size)


def _frames_of(
    spectra: Tensor, n_fft: int, normalized: bool, onesided: bool | None, is_complex: bool
) -> Tensor:
    bins = spectra.size(-2)
    if onesided is None:
        onesided = bins != n_fft
    if bins != (expected := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(
            f"istft: got {bins} frequencies, but n_fft={n_fft} and onesided={onesided} give "
            f"{expected}."
        )
    if onesided and is_complex:
        raise RuntimeError("istft: a onesided input is that of a real signal, not return_complex.")
    transform = complex_to_complex if is_complex else complex_to_real
    return transform("istft", spectra.mT, n_fft, -1, "ortho" if normalized else None, inverse=True)


def _lengths(
    op: str, n_fft: int, hop_length: int | None, win_length: int | None
) -> tuple[int, int]:
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if hop < 1 or not 0 < width <= n_fft:
        raise RuntimeError(
            f"{op}: got n_fft={n_fft}, hop_length={hop} and win_length={width}; all must be "
            "positive, and win_length at most n_fft."
        )
    return hop, width


def _full_window(op: str, x: Tensor, window: Tensor | None, n_fft: int, width: int) -> Tensor:
    """Return the window, by default a rectangle, in the middle of `n_fft` samples."""
    if window is None:
        window = x.new_ones(width, dtype=x.dtype.to_real())
    check_tensor(op, window)
    check_same_device(op, x, window)
    if window._array.shape != (width,):
        raise RuntimeError(
            f"{op}: the window has shape {window._array.shape}, but win_length is {width}."
        )
    return _centred(widened(window), n_fft - width)


def _centred(x: Tensor, zeros: int) -> Tensor:
    return _padded(x, zeros // 2, zeros - zeros // 2, "constant") if zeros else x


def _padded(x: Tensor, before: int, after: int, mode: str) -> Tensor:
    *rows, size = x._array.shape
    if mode == "constant":
        ends = x.new_zeros(*rows, before), x.new_zeros(*rows, after)
    elif mode == "replicate" and size:
        ends = x[..., :1].expand(*rows, before), x[..., -1:].expand(*rows, after)
    elif mode == "reflect" and max(before, after) < size:
        ends = x[..., before:0:-1], x[..., -2 : -2 - after : -1]
    elif mode == "circular" and max(before, after) <= size:
        ends = x[..., size - before :], x[..., :after]
    else:
        raise RuntimeError(
            f"stft: {size} samples cannot be padded by {before} with pad_mode={mode!r}; use "
            "'constant', or for a long enough signal 'reflect', 'replicate' or 'circular'."
        )
    return cat([ends[0], x, ends[1]], -1)

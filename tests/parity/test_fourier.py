"""Transforms, spectrograms and windows, against PyTorch and NumPy."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.generic import fourier
from tests.parity.expressions import assert_same, assert_same_error

pytestmark = pytest.mark.filterwarnings(
    "ignore:A window was not", "ignore:stft with return_complex", "ignore:.*padded with zeros"
)


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transforms(name, norm):
    for draw in ["real"] if name in ("rfft", "ihfft") else ["real", "cplx"]:
        for form in ["(x, 7, 0", "(x, 2, -1", "2(x, (3, -1), (2, 0)", "n(x, (6, 5), None"]:
            assert_same(f"lib.fft.{name}{form}, {norm!r})".replace("(x", f"({draw}(4, 3, 5)"))


@pytest.mark.parametrize(
    "code",
    [
        "lib.fft.fftshift(real(3, 4))",
        "lib.fft.ifftshift(real(3, 5), -1)",
        "lib.fft.fftfreq(5, 0.3, dtype=lib.float64)",
        "lib.fft.fftfreq(4)",
        "lib.fft.rfftfreq(6, d=2, dtype=lib.float64)",
        "lib.fft.fftn(cplx(3), dim=())",
        "real(2, 100).stft(32, 9, 20, real(20), return_complex=True)",
        "lib.stft(real(50), 15, normalized=True, onesided=False, return_complex=False)",
        "lib.stft(cplx(50), 8, win_length=5)",
        "lib.stft(real(50), 8, window=cplx(8))",
        "lib.stft(real(50), 16, 3, 10, center=False, return_complex=True, align_to_window=True)",
        *(
            f"lib.stft(real(2, 9), 16, pad_mode={mode!r}, return_complex=True)"
            for mode in ("reflect", "constant", "replicate", "circular")
        ),
        "cplx(2, 17, 6).istft(32, 9, 20, real(20).exp())",
        "lib.istft(cplx(8, 6), 15, center=False, normalized=True, length=20)",
        "lib.istft(cplx(8, 6), 8, length=40)",
        "lib.istft(cplx(8, 6), 8, window=cplx(8).exp(), return_complex=True)",
    ],
)
def test_values_and_gradients(code):
    assert_same(code)


@pytest.mark.parametrize(
    "code",
    [
        "lib.fft.fft(real())",
        "lib.fft.fft(real(3), -1)",
        "lib.fft.fft(real(0))",
        "lib.fft.fft(real(3), norm='none')",
        "lib.fft.rfft(cplx(3))",
        "lib.fft.irfft(cplx(1))",
        "lib.fft.fft2(real(3))",
        "lib.fft.fftn(real(3), (2, 2))",
        "lib.fft.fftn(real(3, 3), (2, 2), 0)",
        "lib.fft.fftn(real(3, 3), dim=(0, -2))",
        "lib.fft.rfftn(real(3), dim=())",
        "lib.stft(real(50), 8)",
        "lib.stft(real(4), 8, return_complex=True)",
        "lib.stft(cplx(50), 8, onesided=True)",
        "lib.stft(cplx(50), 8, window=real(7))",
        "lib.stft(cplx(50), 8, 0)",
        "lib.istft(real(5, 6), 8)",
        "lib.istft(cplx(6, 6), 8)",
        "lib.istft(cplx(5, 6), 8, return_complex=True)",
        "lib.istft(cplx(5, 6), 8, window=lib.hann_window(8), center=False)",
        "lib.hann_window(-1)",
        "lib.hann_window(4, dtype=lib.int64)",
    ],
)
def test_errors(code):
    assert_same_error(code)


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett", "kaiser"])
def test_windows(name):
    extra = {"hamming": "0.6, 0.3,", "kaiser": "5.0,"}.get(name, "")
    for length in (0, 1, 2, 7, 8):
        assert_same(f"lib.{name}_window({length})", 1e-6)
        assert_same(f"lib.{name}_window({length}, False, {extra} dtype=lib.float64)")


@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16, ag.int64, ag.bool])
def test_single_precision_stays_single(dtype):
    spectrum = ag.fft.rfft(ag.ones(4, dtype=dtype))
    assert (spectrum.dtype, spectrum.numpy().dtype) == (ag.complex64, np.complex64)
    assert ag.fft.irfft(spectrum).numpy().dtype == np.float32


def test_a_spectrogram_is_inverted_under_vmap_and_compile():
    def round_trip(x):
        window = ag.hann_window(32)
        return x.stft(32, window=window, return_complex=True).istft(32, window=window, length=90)

    compiled = ag.compile(ag.func.vmap(round_trip), fullgraph=True)
    for x in ag.randn(2, 3, 90):
        np.testing.assert_allclose(compiled(x), x, atol=1e-5)


@pytest.mark.parametrize("n", [4, 5])
@pytest.mark.parametrize("dims", [(-1,), (-2, -1)])
def test_the_library_only_inverts_hermitian_spectra(dims, n, monkeypatch):
    """cuFFT needs that, but neither NumPy nor the emulator would show it."""
    spectrum = np.random.default_rng(0).normal(size=(3, 3, 2)) @ (1, 1j)
    before, given = spectrum.copy(), []
    monkeypatch.setattr(np.fft, "irfft", lambda x, **_: given.append(x))
    fourier.irfft(np, spectrum, dims, 1, True, n)
    assert given[0].imag.any(0).tolist() == [False, True, n == 5]
    np.testing.assert_array_equal(spectrum, before)

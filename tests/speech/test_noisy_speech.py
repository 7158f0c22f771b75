import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag
from autograd_core.datasets import NoisySpeech, WavFolder, write_wav
from autograd_core.utils.data import Subset

RAMP = ag.arange(1.0, 251)


def snr_of(noisy, clean):
    noisy, clean = noisy.numpy(), clean.numpy()
    return 20 * np.log10(np.linalg.norm(clean) / np.linalg.norm(noisy - clean))


@pytest.mark.parametrize("noise", [None, "pink", [ag.tensor([1.0, -2, 3])], [ag.eye(999)[500]]])
def test_crops_have_the_ratio_asked_for(noise):
    mostly_silent = ag.eye(200)[3]
    pairs = list(
        NoisySpeech([RAMP, ag.zeros(500), RAMP[:30], mostly_silent], 100, snr=7, noise=noise)
    )
    assert_allclose([snr_of(*pair) for pair in pairs], [7] * 6, atol=1e-4)
    assert all(each.shape == (100,) and each.dtype is ag.float32 for x in pairs for each in x)
    assert_array_equal(pairs[0][1].diff(), 1)
    assert_array_equal(np.trim_zeros(pairs[3][1].numpy()), RAMP[:30])


def test_a_range_of_ratios_and_whole_recordings():
    pairs = list(NoisySpeech([RAMP] * 50, snr=(-5, 10)))
    ratios = [snr_of(*pair) for pair in pairs]
    assert -5 < min(ratios) < -3 and 8 < max(ratios) < 10
    assert_array_equal(pairs[0][1], RAMP)
    assert not np.shares_memory(pairs[0][1].numpy(), RAMP.numpy())


@pytest.mark.parametrize(("colour", "slope"), [("white", 0), ("pink", -1), ("brown", -2)])
def test_colours(colour, slope):
    noisy, clean = NoisySpeech([ag.ones(2**15)], noise=colour)[0]
    frequency, power = scipy.signal.welch((noisy - clean).numpy())
    measured, _ = np.polyfit(np.log(frequency[4:-1]), np.log(power[4:-1]), 1)
    assert measured == pytest.approx(slope, abs=0.1)


def test_draws_follow_the_default_generator_or_else_the_seed():
    fresh, fixed = NoisySpeech([RAMP], 100), NoisySpeech([RAMP], 100, seed=1)
    state = ag.get_rng_state()
    assert ag.equal(fixed[2][0], fixed[-1][0]) and not ag.equal(fixed[2][0], fixed[1][0])
    first = fresh[0][0]
    assert not ag.equal(fresh[0][0], first)
    ag.set_rng_state(state)
    assert ag.equal(fresh[0][0], first)


def test_noise_at_another_rate_is_refused(tmp_path):
    write_wav(tmp_path / "a.wav", RAMP / 250, 8000)
    with pytest.raises(ValueError, match="speech is at 8000 Hz and the noise at 16000 Hz"):
        NoisySpeech(Subset(WavFolder(tmp_path), [0]), noise=WavFolder(tmp_path, 16000))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"length": 0}, ValueError, "length=0"),
        ({"snr": (5, 0)}, ValueError, r"\(low, high\)"),
        ({"noise": "street"}, ValueError, "or a WavFolder"),
        ({"noise": [ag.zeros(9)]}, ValueError, "none of the 1 noise recordings has sound"),
        ({"speech": "voices"}, TypeError, r"WavFolder\('voices'\)"),
        ({"speech": [ag.ones(2, 9)]}, TypeError, r"speech\[0\] must be"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        NoisySpeech(**{"speech": [RAMP]} | options)

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import autograd_core as ag
from autograd_core import nn
from autograd_core.cli.recipes import speech


def tone(rate, seconds=0.5):
    return np.sin(2 * np.pi * 100 * np.arange(int(rate * seconds)) / rate).astype(np.float32)


@pytest.fixture
def run(command):
    """A run at 1 kHz whose model lets everything through."""
    state = nn.models.SpeechEnhancer(32).state_dict()
    state["decoder.weight"].zero_()
    state["decoder.bias"].fill_(30)
    Path("run").mkdir()
    ag.save(state, "run/weights.safetensors")
    description = {"format": 1, "recipe": "speech", "sample_rate": 1000, "n_fft": 32}
    Path("run/model.json").write_text(json.dumps(description))
    wavfile.write("in.wav", 1000, tone(1000))
    return "run"


def test_it_learns_to_take_out_noise_and_stores_its_rate(command):
    Path("data").mkdir()
    for index, rate in enumerate([1000, 1500]):
        beeps = tone(rate, 1) * (np.arange(rate) % (rate // 2) > rate // 3)
        wavfile.write(f"data/{index}.WAV", rate, beeps)
    flags = "--data", "data", "--epochs", 10, "--no-compile", "--out", "run", "--json"
    assert command("train", "speech", *flags).metrics["si_snr_gain"] > 1
    assert json.loads(Path("run/model.json").read_text())["sample_rate"] == 1000


def test_the_rate_channels_and_length_are_kept_and_peaks_are_clamped(command, run):
    stereo = np.stack([0.5 * tone(4410), -2 * tone(4410)], 1)
    wavfile.write("in.wav", 4410, stereo)
    assert "above 500 Hz is lost" in command("predict", run, "in.wav").err
    rate, found = wavfile.read("in-cleaned.wav")
    assert (rate, found.shape) == (4410, stereo.shape)
    np.testing.assert_allclose(found[50:-50] / 2**15, stereo[50:-50].clip(-1, 1), atol=0.01)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "in-cleaned.wav exists"),
        (["--out", "run/../in.wav"], "the recording itself"),
        (["--out", "run/weights.safetensors"], "must end in .wav"),
        (["--seed", 1], "takes no --seed"),
    ],
)
def test_nothing_is_overwritten_unasked(command, run, flags, message):
    Path("in-cleaned.wav").write_text("mine")
    assert message in command("predict", run, "in.wav", *flags).refusal
    np.testing.assert_array_equal(wavfile.read("in.wav")[1], tone(1000))
    assert Path("in-cleaned.wav").read_text() == "mine"


def test_pieces_give_what_the_whole_would(monkeypatch):
    monkeypatch.setattr(speech, "PIECE_HOPS", 100)
    model, noisy = nn.models.SpeechEnhancer(8), ag.randn(1001)
    with ag.no_grad():
        ag.testing.assert_close(speech.enhance(model, noisy), model(noisy))


@pytest.mark.parametrize("silent", [0, 1], ids=["held out", "trained on"])
def test_a_silent_recording_is_named(command, silent):
    Path("data").mkdir()
    for index in range(2):
        wavfile.write(f"data/{index}.wav", 1000, tone(1000) * (index != silent))
    assert f"{silent}.wav is silent" in command("train", "speech", "--data", "data").refusal

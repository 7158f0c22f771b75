import struct
import wave

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag
from autograd_core.datasets import WavFolder, read_wav, write_wav

STEREO = np.array([[0, 0.5, -1, 0.25], [-0.5, 0.5, 0.75, 0]])
GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wav(samples=STEREO, kind="i2", rate=8000, extensible=False, before=b"", after=b"", tag=None):
    """Lay a file out by hand, as the format's specification has it."""
    width, frames = int(kind[1]), samples.T.ravel()
    if kind[0] == "f":
        data = frames.astype(f"<{kind}").tobytes()
    else:
        steps = frames * 2 ** (8 * width - 1) + 128 * (width == 1)
        data = b"".join(int(n).to_bytes(width, "little", signed=width > 1) for n in steps)
    tag, block = tag or (3 if kind[0] == "f" else 1), width * len(samples)
    fields = 0xFFFE if extensible else tag, len(samples), rate, rate * block, block, 8 * width
    form = struct.pack("<HHIIHH", *fields)
    if extensible:
        form += struct.pack("<HHIH", 22, 8 * width, 3, tag) + GUID_TAIL
    return chunk(b"RIFF", b"WAVE" + before + chunk(b"fmt ", form) + chunk(b"data", data) + after)


def patched(contents, at, replacement):
    return contents[:at] + replacement + contents[at + len(replacement) :]


def tone(rate):
    return np.sin(2 * np.pi * 440 * np.arange(rate // 10) / rate)[None] / 2


READABLE = {
    **{kind: wav(kind=kind) for kind in ("u1", "i2", "i3", "i4", "f4", "f8")},
    **{f"extensible {kind}": wav(kind=kind, extensible=True) for kind in ("i3", "f4")},
    "extra chunks": wav(before=chunk(b"bext", b"odd"), after=chunk(b"id3 ", b"title")),
    "a tag after the end": wav() + b"TAG" + bytes(125),
    "overstated size": patched(wav(), 4, struct.pack("<I", len(wav()))),
    "from a pipe": patched(patched(wav(), 4, b"\xff" * 4), 40, b"\xff" * 4),
}
UNREADABLE = {
    "not understood": b"ID3\x04 an MP3 under another name",
    "cut short, by 4 bytes": wav()[:-4],
    "header is damaged": patched(wav(), 22, bytes(10)),
    "no samples": patched(patched(wav(), 4, struct.pack("<I", 36)), 40, bytes(4)),
    "MULAW": wav(kind="u1", tag=7),
    "rate of 1 Hz": wav(rate=1),
    "NaN": wav(STEREO * np.nan, "f4"),
    "over 1000 chunks": wav(before=chunk(b"JUNK", b"x") * 1001),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "take 1.wav"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READABLE)
def test_every_encoding_gives_the_same_samples(name, path):
    path.write_bytes(READABLE[name])
    samples, rate = read_wav(path, mono=False)
    assert (samples.dtype, rate) == (ag.float32, 8000)
    assert_array_equal(samples, STEREO)
    assert_array_equal(read_wav(path)[0], STEREO.mean(0))


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_error_names_the_file_and_the_cause(cause, path):
    path.write_bytes(UNREADABLE[cause])
    with pytest.raises(ValueError, match=rf"take 1\.wav.*{cause}"):
        read_wav(path)


def test_a_file_cut_anywhere_is_refused(path):
    whole = wav(kind="i3", extensible=True)
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"take 1\.wav"):
            read_wav(path)


def test_a_huge_file_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ValueError, match="limit of 1 GiB"):
        read_wav(path)


def test_writing(path):
    write_wav(path, ag.tensor([[0.5, 1, 1.6 / 2**15], [-1, 0, 0]], requires_grad=True), 44100)
    with wave.open(str(path)) as file:
        assert file.getparams()[:4] == (2, 2, 44100, 3)
        assert struct.unpack("<6h", file.readframes(3)) == (16384, -32768, 32767, 0, 2, 0)
    loud = 3 * ag.randn(9)
    write_wav(path, loud, 8000, dtype=ag.float32)
    assert_array_equal(read_wav(path)[0], loud)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ag.tensor([1.5]), 8000, ag.int16), "peak of 1.5"),
        ((ag.tensor([ag.nan]), 8000, ag.float32), "NaN"),
        ((ag.zeros(100, 2), 8000, ag.int16), r"shape \(100, 2\)"),
        ((ag.tensor([1]), 8000, ag.int16), "got int64"),
        ((ag.zeros(1), 44.1, ag.int16), "sample_rate=44.1"),
        ((ag.zeros(1), 8000, ag.int8), "use int16 or float32"),
    ],
)
def test_a_refused_write_spares_the_old_file(arguments, message, path):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=message):
        write_wav(path, *arguments[:2], dtype=arguments[2])
    assert path.read_bytes() == b"old"


def test_a_folder_as_people_keep_it(tmp_path):
    root, sounds = tmp_path / ".kept", ["B.WAV", "a.wav", "day.wav/é 2.Wave"]
    strays = ["._a.wav", ".Trash/old.wav", "__MACOSX/._B.WAV", "notes.txt", "a.wav.asd"]
    for name in [*strays, *sounds]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(wav() if name in sounds else b"stray")
    (root / "loop").symlink_to(root)
    folder = WavFolder(root, transform=ag.neg)
    assert folder.paths == [root / name for name in sounds] and folder.sample_rate == 8000
    assert_array_equal(ag.stack(list(folder)), [-STEREO.mean(0)] * 3)
    with pytest.raises(FileNotFoundError, match=r"__MACOSX' holds no \.wav file"):
        WavFolder(root / "__MACOSX")


def test_mixed_rates_are_resampled_only_on_request(tmp_path):
    for rate in (8000, 16000, 44100):
        (tmp_path / f"{rate}.wav").write_bytes(wav(tone(rate), "f4", rate))
    with pytest.raises(ValueError, match=r"44100\.wav' is at 44100 Hz.*pass sample_rate="):
        WavFolder(tmp_path)[1]
    for samples in WavFolder(tmp_path, sample_rate=16000):
        assert_allclose(samples[50:-50], tone(16000)[0, 50:-50], atol=1e-3)

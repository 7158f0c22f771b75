"""Files that other programs wrote, sound and not."""

import collections
import gzip
import io
import os
import pickle
import re
import tracemalloc
import types
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import autograd_core as ag
from autograd_core import nn
from autograd_core.serialization import _limits
from tests.serialization import samples
from tests.serialization.samples import FOLDER
from tests.serialization.support import assert_same, framed, zipped

FLAT = {
    "w": np.arange(6, dtype="f4").reshape(2, 3),
    "größe/τ": np.array([True, False]),
    "step": np.array(7),
    "none": np.zeros((0, 2), "f2"),
}


def as_loaded(value):
    """Arrays of numbers become tensors."""
    if isinstance(value, dict):
        return {key: as_loaded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(as_loaded, value))
    is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biufc"
    return ag.tensor(value) if is_numbers else value


def npz(write=np.savez, **arrays):
    buffer = io.BytesIO()
    write(buffer, **arrays)
    return buffer.getvalue()


def test_anyones_safetensors(device):
    loaded = ag.load(io.BytesIO(safetensors.numpy.save(FLAT, {"format": "pt"})), device)
    expected = {name: ag.tensor(array, device=device) for name, array in FLAT.items()}
    assert_same(sorted(loaded.items()), sorted(expected.items()))


def test_safetensors_may_list_its_entries_in_any_order():
    entry = b'{"dtype":"U8","shape":[],"data_offsets":[%d,%d]}'
    file = framed(b'{"a":%s,"b":%s}' % (entry % (1, 2), entry % (0, 1)), b"\7\5")
    assert [(key, x.item()) for key, x in ag.load(io.BytesIO(file)).items()] == [("a", 5), ("b", 7)]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz(write):
    arrays = {**FLAT, "t": FLAT["w"].T, "big": np.array([1], ">f8"), "names": np.array(["é"])}
    assert_same(ag.load(io.BytesIO(npz(write, **arrays))), as_loaded(arrays))
    assert ag.load(io.BytesIO(npz(write))) == {}


@pytest.mark.parametrize("protocol", range(6))
def test_gzipped_pickles_from_both_numpys(protocol):
    assert_same(ag.load(FOLDER / f"numpy_1_protocol_{protocol}.qla"), as_loaded(samples.arrays()))
    permuted = np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2)
    value = [permuted, permuted, samples.arrays()]
    loaded = ag.load(io.BytesIO(gzip.compress(pickle.dumps(value, protocol))))
    assert_same(loaded, as_loaded(value))
    assert loaded[0].add_(1) is loaded[1]


@pytest.mark.parametrize("name", ["torch_zip.pt", "torch_legacy.pt"])
@pytest.mark.parametrize("can_seek", [True, False])
def test_pytorch_files_need_no_pytorch(name, can_seek):
    stream = io.BytesIO((FOLDER / name).read_bytes())
    loaded = ag.load(stream if can_seek else types.SimpleNamespace(read=stream.read))
    assert_same(loaded.pop("settings"), samples.settings())
    grid = ag.arange(6.0).view(2, 3)
    model = collections.OrderedDict(w=nn.Parameter(grid), column=grid[:, 1])
    others = [ag.tensor([1, 2], dtype=ag.bfloat16), ag.tensor([0 - 1j]), ag.Size([2]), ag.int8]
    assert_same(loaded, {"model": model, "others": others})
    assert loaded["model"]._metadata == {"": {"version": 1}}
    loaded["model"]["column"].zero_()
    assert loaded["model"]["w"].tolist() == [[0, 0, 2], [3, 0, 5]]


def checkpoint(offset=0, shape=(2,), strides=(1,), count=2, device="cpu", data=bytes(8)):
    """Return a PyTorch file of one tensor."""

    def part(*values):
        return b"".join(pickle.dumps(each, 2)[2:-1] for each in values)

    storage = b"(%sctorch\nFloatStorage\n%stQ" % (part("storage"), part("0", device, count))
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\n(%s%stR." % (
        *(storage, part(offset, shape, strides, False, None)),
    )
    return zipped({"a/data.pkl": tensor, "a/data/0": data})


def test_storages_from_a_gpu(device):
    file = checkpoint(1, (2,), (0,), device="cuda:9", data=np.array([1, 2], "f4").tobytes())
    expected = ag.tensor([2.0, 2.0], device=device)
    for where in (device, {"cuda:9": device}, lambda storage, _: storage.to(device)):
        assert_same(ag.load(io.BytesIO(file), where), expected)


def qla(value):
    return gzip.compress(value if type(value) is bytes else pickle.dumps(value, 4), 1)


def npy(header, data=b""):
    return zipped({"w.npy": b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data})


def with_dtype(old, new):
    return qla(pickle.dumps(np.array(["2020"], "M8[Y]"), 2).replace(old, new))


ONE_LONG_TEXT = b"(c_codecs\nencode\nq\0(X\0\0\1\0" + b"x" * 2**16 + b"Vlatin1\ntq\1"
BAD_FILES = {
    "'posix.getpid', which is not allowed": lambda: qla(os.getpid),
    "'builtins.eval', which is not": lambda: zipped({"a/data.pkl": b"c__builtin__\neval\n."}),
    "'builtins.set', which is not": lambda: qla(b"(ibuiltins\nset\n."),
    "'argparse.Namespace', which is not": lambda: qla(samples.settings()),
    "instruction EXT1": lambda: qla(b"\x82\1."),
    "state of something that takes none": lambda: qla(b"cnumpy\ndtype\n}b."),
    "uses numpy.ndarray in a way": lambda: qla(b"cnumpy\nndarray\n(I99999999999\ntR."),
    "gives builtins.bytearray arguments": lambda: qla(b"cbuiltins\nbytearray\n(I99999999999\ntR."),
    "a class, a function or": lambda: qla([(np.ndarray,)]),
    "Python objects (dtype '|O8')": lambda: qla(np.array([None])),
    "Python objects (dtype '|O')": lambda: npz(w=np.array([None])),
    "records": lambda: npz(w=np.zeros(1, "i4,f4")),
    "M8[0Y]": lambda: with_dtype(b"K\1K\1K\1t", b"K\0K\1K\1t"),
    "impossible values of dtype bool": lambda: npz(w=np.array([2], "u1").view(bool)),
    "impossible values of dtype <U1": lambda: qla(np.array([2**31], "u4").view("U1")),
    "impossible index": lambda: qla(b"Np99999999999999\n."),
    "a value that is not there": lambda: qla(b"Nr\xff\xff\xff\xffh\0."),
    "expands past the limit of 268,435,456": lambda: qla(b"\x96" + (2**40).to_bytes(8, "little")),
    "100 levels": lambda: qla(b"})" + b"\x85" * 2000 + b"Ns."),
    "levels deep": lambda: qla(b"()q\0" + b"h\0\x85q\0" * 200 + b"l."),
    "unfold to more than": lambda: qla(b"})" + b"q\0h\0\x86" * 60 + b"Ns."),
    "over and over": lambda: qla(b"})" + b"q\0h\0\x86" * 24 + b"Ns."),
    "keys with one hash": lambda: qla({n * (2**61 - 1) for n in range(300)}),
    "contains itself": lambda: qla(b"]q\0h\0a."),
    "more than one value": lambda: qla(b"NN."),
    "after its first pickle": lambda: qla(b"N.N."),
    "CRC check failed": lambda: qla(1)[:-8] + bytes(8),
    "Bad CRC": lambda: npz(w=np.array([1.5])).replace(b"\xf8?", b"\xf9?"),
    "neither NumPy's nor": lambda: zipped({"notes.txt": b""}),
    "another method": lambda: zipped({"w.npy": b""}, zipfile.ZIP_BZIP2),
    "no valid header": lambda: npy(b"{'descr':'<f4','fortran_order':False,'shape':(-1,)}"),
    "ends before": lambda: npy(b"{'descr':'<f4','fortran_order':False,'shape':(99999999999,)}"),
    "all that it lists": lambda: checkpoint(count=2**40),
    "wrong size": lambda: checkpoint(data=bytes(9)),
    "reaches past its data": lambda: checkpoint(offset=1),
    "past its data": lambda: checkpoint(strides=(2**62,)),
    "impossible shape or strides": lambda: checkpoint(offset=1, strides=(-1,)),
    "the impossible shape": lambda: checkpoint(shape=(2**62, 2**62), strides=(0, 0)),
    "map_location='cpu'": lambda: checkpoint(device="mps"),
    "'F8_E4M3'": lambda: framed(b'{"w":{"dtype":"F8_E4M3","shape":[],"data_offsets":[0,1]}}', b"0"),
}


@pytest.mark.parametrize("complaint", BAD_FILES)
def test_bad_files_are_named_with_the_cause_in_little_memory(tmp_path, complaint):
    (path := tmp_path / "epoch_3.pt").write_bytes(BAD_FILES[complaint]())
    tracemalloc.start()
    try:
        with pytest.raises(RuntimeError, match=r"epoch_3\.pt.*" + re.escape(complaint)):
            ag.load(path, weights_only=False)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_one_long_value_cannot_be_copied_without_end():
    with pytest.raises(RuntimeError, match="over and over"):
        ag.load(io.BytesIO(qla(ONE_LONG_TEXT + b"h\0h\1R" * 1000 + b"l.")))


@pytest.mark.parametrize(
    "flood",
    [
        b"]" * 600,
        b"cbuiltins\nbytes\nq\0" + b"h\0)R" * 200,
        b"cbuiltins\nset\nq\0(" + b"N" * 60 + b"l\x85q\1" + b"h\0h\1R" * 50,
        (b"L" + b"9" * 4000 + b"\n") * 30,
    ],
    ids=["containers", "calls", "copies", "decimals"],
)
def test_costly_instructions_count_for_more(monkeypatch, flood):
    monkeypatch.setattr(_limits, "MIN_PICKLE_STEPS", 1000)
    assert len(ag.load(io.BytesIO(qla(b"(" + b"N" * 900 + b"l.")))) == 900
    with pytest.raises(RuntimeError, match=r"limit .* join them into arrays"):
        ag.load(io.BytesIO(qla(b"(" + flood + b"l.")))


@pytest.mark.parametrize(
    ("name", "count"), [(b"builtins\nbytes", 200), (b"torch._utils\n_rebuild_tensor_v2", 17)]
)
def test_a_flood_of_calls_is_refused_before_the_first_is_made(monkeypatch, name, count):
    monkeypatch.setattr(_limits, "MAX_PICKLE_STEPS", 1000)
    flood = b"(c%s\nq\0(Ntq\1" % name + b"h\0h\1R" * count + b"l."  # Any call would fail.
    with pytest.raises(RuntimeError, match=r"limit .* join them into arrays"):
        ag.load(io.BytesIO(zipped({"a/data.pkl": flood})))


def test_a_compressed_checkpoint_is_limited_by_its_size_on_disk(monkeypatch):
    monkeypatch.setattr(_limits, "MIN_PICKLE_STEPS", 1000)
    members = {"a/data.pkl": pickle.dumps([None] * 2000)}
    assert len(ag.load(io.BytesIO(zipped(members)))) == 2000
    with pytest.raises(RuntimeError, match="limit of 1,000 steps"):
        ag.load(io.BytesIO(zipped(members, zipfile.ZIP_DEFLATED)))


def test_limits_on_size(monkeypatch):
    monkeypatch.setattr(_limits, "MAX_EXPANDED_BYTES", 1000)
    zeros = np.zeros(10**5)
    for file in (npz(np.savez_compressed, w=zeros), gzip.compress(pickle.dumps(zeros, 0))):
        with pytest.raises(RuntimeError, match="expands past the limit"):
            ag.load(io.BytesIO(file))
    assert ag.load(io.BytesIO(npz(w=zeros)))["w"].shape == zeros.shape
    monkeypatch.setattr(_limits, "MAX_PICKLE_STEPS", 100)
    with pytest.raises(RuntimeError, match="limit of 100 steps"):
        ag.load(io.BytesIO(qla([None] * 100)))


@pytest.mark.parametrize("name", ["torch_zip.pt", "torch_legacy.pt", "numpy_1_protocol_4.qla"])
def test_truncation_is_caught(name):
    good = (FOLDER / name).read_bytes()
    for length in [*range(1, len(good), 37), len(good) - 1]:
        with pytest.raises(RuntimeError, match="truncated"):
            ag.load(io.BytesIO(good[:length]))

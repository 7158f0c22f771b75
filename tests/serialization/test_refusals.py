"""Values that cannot be saved, and files that cannot be loaded."""

import collections
import gzip
import io
import json
import pickle
import re
import threading
import tracemalloc
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core import nn
from autograd_core.serialization import _limits
from tests.serialization.support import forged, framed, round_trip, saved
from tests.serialization.test_format import GOLDEN

Point = collections.namedtuple("Point", "x y")


class Tagged(ag.Tensor):
    pass


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ({"a": [0, threading.Lock()]}, "obj['a'][1] cannot be saved (_thread.lock)"),
        ({3: lambda: 0}, "obj[3] cannot be saved (function)"),
        (
            {"model": nn.ReLU()},
            "ReLU); save its state_dict() instead, or the whole model with save_model",
        ),
        ({object(): 1}, "obj.keys() cannot be saved (object)"),
        ([np.array([None])], "obj[0] cannot be saved (NumPy dtype object"),
        (np.zeros(1, "i4,f4"), "obj cannot be saved (NumPy dtype [("),
        (np.ma.masked_array([1], [True]), "MaskedArray"),
        (Point(1, 2), "Point"),
        (collections.defaultdict(lambda: 0), "a defaultdict with its own factory"),
        (Tagged([1.0]), "Tagged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsavable_values_are_named_before_anything_is_written(value, complaint):
    stream = io.BytesIO()
    with pytest.raises(TypeError, match=re.escape(complaint)):
        ag.save(value, stream)
    assert stream.getvalue() == b""


def test_cycles_are_refused():
    value = {"inner": []}
    value["inner"].append(value)
    with pytest.raises(ValueError, match=re.escape("obj['inner'][0] contains itself")):
        saved(value)


def test_batched_tensors_are_refused():
    with pytest.raises(TypeError, match="inside a transform"):
        ag.func.vmap(saved)(ag.ones(2, 2))


def test_whatever_nesting_is_saved_can_be_loaded():
    value = ag.ones(1)
    for _ in range(100):
        value = {"k": value}
    loaded = round_trip(value)
    for _ in range(100):
        loaded = loaded["k"]
    assert loaded.item() == 1
    with pytest.raises(ValueError, match="limit of 100 levels"):
        saved([value])


def test_save_keeps_to_the_limits_of_load(monkeypatch):
    with pytest.raises(ValueError, match="the limit is 67,108,864"):
        saved("x" * 2**26)
    with pytest.raises(ValueError, match="keys with one hash"):
        saved({n * (2**61 - 1) for n in range(100)})
    monkeypatch.setattr(_limits, "MAX_JSON_VALUES", 1000)
    doubling = ()
    for _ in range(60):
        doubling = (doubling, doubling)
    for value in (list(range(1001)), [()] * 500, doubling):
        with pytest.raises(ValueError, match="limit of 1,000 values"):
            saved(value)


def small_file():
    return saved({"w": ag.ones(2, 2, dtype=ag.int8).t(), "b": ag.ones(1), "epoch": 3})


def test_a_flipped_bit_anywhere_is_caught():
    good = small_file()
    for bit in range(8 * len(good)):
        damaged = bytearray(good)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(RuntimeError, match="load: cannot read the BytesIO object"):
            ag.load(io.BytesIO(damaged))


@pytest.mark.parametrize("size_is_known", [True, False])
def test_truncation_anywhere_is_caught(size_is_known):
    good = small_file()
    for length in range(1, len(good)):
        cut = good[:length]
        stream = io.BytesIO(cut)
        if not size_is_known:
            stream = types.SimpleNamespace(read=stream.read)
        with pytest.raises(RuntimeError, match="truncated"):
            ag.load(stream)


def numpy_file(write):
    buffer = io.BytesIO()
    write(buffer, np.ones(2))
    return buffer.getvalue()


def one_tensor(shape=(1,), size=4, code="F32", notes=None, **node):
    return forged(
        {"type": "Tensor", "data": "w", "device": "cpu", "requires_grad": False, **node},
        {"w": {"dtype": code, "shape": shape, "data_offsets": [0, size]}},
        bytes(min(size, 8)),
        {"w": notes or {}},
    )


BAD_FILES = {
    "it is empty": lambda: b"",
    "another kind of file": lambda: b"epoch,loss\n1,0.5\n",
    ".npy file": lambda: numpy_file(np.save),
    "a pickle": lambda: pickle.dumps({"w": [1.0]}),
    "gzip": lambda: gzip.compress(small_file()),
    "git lfs pull": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "more bytes than": lambda: small_file() + b"\n",
    "checksum is wrong": lambda: small_file().replace(b"epoch", b"Epoch"),
    "in format '2'": lambda: forged(None, version="2"),
    "the limit is 67,108,864": lambda: (2**60).to_bytes(8, "little") + b"{}",
    "ends within its header": lambda: (2**26).to_bytes(8, "little") + b"{}",
    "100 levels": lambda: framed(b'{"a":' + b"[" * 10**5),
    "levels deep": lambda: forged('{"type":"list","items":[' * 10**4 + "]}" * 10**4),
    "4,000,000 values": lambda: framed(b'{"a":[' + b"[]," * 3_000_000 + b"0]}"),
    "not valid JSON": lambda: forged("9" * 10**5),
    "of 4,398,046,511,": lambda: one_tensor([2**40], 2**42),
    "does not fit in memory": lambda: one_tensor([0, 2**62, 2**62], 0),
    "impossible shape": lambda: one_tensor([-1, -1]),
    "offsets of 'w'": lambda: one_tensor([2]),
    "impossible memory order": lambda: one_tensor(notes={"order": [1]}),
    "unknown dtype '|O'": lambda: one_tensor([1, 8], 8, "U8", {"dtype": "|O"}),
    "contradicts itself": lambda: one_tensor([1, 4], 4, "U8", {"dtype": "complex128"}),
    "no data for 'v'": lambda: one_tensor(data="v"),
    "which int32 cannot": lambda: one_tensor(code="I32", requires_grad=True),
    "map_location='cpu'": lambda: one_tensor(device="cuda:99"),
    "'os.system', which this release cannot": lambda: forged({"type": "os.system"}),
    r"'\x1b[2J'": lambda: forged({"type": "\x1b[2J"}),
    "reference that is not valid": lambda: forged({"type": "same", "as": 0}),
    "attributes to a dtype": lambda: forged({"type": "dtype", "text": "bool", "attributes": {}}),
}


@pytest.mark.parametrize("complaint", BAD_FILES)
def test_bad_files_are_named_with_the_cause_in_little_memory(tmp_path, complaint):
    path = tmp_path / "epoch_3.pt"
    size = path.write_bytes(BAD_FILES[complaint]())
    if "map_location" in complaint:
        ag.cuda.is_available()  # Importing CuPy is not the file's doing.
    tracemalloc.start()
    try:
        with pytest.raises(RuntimeError, match=r"epoch_3\.pt.*" + re.escape(complaint)):
            ag.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20 + 12 * size
    finally:
        tracemalloc.stop()


def test_tensors_from_a_missing_device_load_with_map_location():
    assert ag.load(io.BytesIO(one_tensor(device="cuda:99")), "cpu").tolist() == [0]


def slots(tree):
    keys = tree if type(tree) is dict else range(len(tree)) if type(tree) is list else ()
    for key in keys:
        yield tree, key
        yield from slots(tree[key])


@settings(max_examples=10 * settings().max_examples)
@given(data=st.data())
def test_a_forged_header_loads_or_gets_our_error(data):
    good = GOLDEN.read_bytes()
    end = 8 + int.from_bytes(good[:8], "little")
    tensors = json.loads(good[8:end])
    metadata = tensors.pop("__metadata__")
    structure, notes = (json.loads(metadata[f"autograd_core.{k}"]) for k in ("structure", "arrays"))
    places = list(slots(structure)) + list(slots(tensors)) + list(slots(notes))
    others = [json.dumps(parent[key]) for parent, key in places]
    replacements = st.sampled_from(others).map(json.loads) | st.sampled_from(
        [None, True, -1, 2**70, 1.5, "", "\ud800", [], {}, [[]]]
    )
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    parent[key] = data.draw(replacements)
    try:
        ag.load(io.BytesIO(forged(structure, tensors, good[end:], notes)))
    except RuntimeError as error:
        assert str(error).startswith("load: cannot read")

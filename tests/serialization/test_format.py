"""Format 1 is kept for good, and other programs can read it."""

import collections
import io
import math
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

import autograd_core as ag
from autograd_core import nn
from tests.serialization import samples
from tests.serialization.support import assert_same, forged, saved

# Never write this file again: it stands for the checkpoints that users already have.
GOLDEN = Path(__file__).with_name("format_1.safetensors")


def golden_value():
    grid = ag.tensor([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]])
    weight = nn.Parameter(grid.t().clone())
    model = collections.OrderedDict(weight=weight, same=weight, tied=weight.detach())
    model._metadata = {"version": 1}
    names = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32"
    names += " float64 complex64 complex128"
    return {
        "model": model,
        "dtypes": {name: grid[0].to(getattr(ag, name)) for name in names.split()},
        "shapes": [ag.tensor(1 - 2j, dtype=ag.complex128), ag.zeros(0, 4)],
        7: (None, True, -3, 0.1, "é", "\ud800", math.nan, -math.inf, 2**80, 1 + 2j),
        "containers": [{1}, frozenset({2}), collections.Counter("aab"), ag.Size([2, 3])],
        "bytes": [b"\0\xff", bytearray(b"ab")],
        "places": [ag.bfloat16, ag.device("cuda:1")],
        "numpy": [np.array([[1, 2], [3, 4]], ">i2").T, np.array(["cat", "é"]), np.float32(0.5)],
    }


def test_the_golden_file_loads():
    loaded = ag.load(GOLDEN)
    assert_same(loaded, golden_value())
    model = loaded["model"]
    assert model["same"] is model["weight"] and model["weight"].stride() == (1, 3)
    assert model["tied"].data_ptr() == model["weight"].data_ptr()
    assert model._metadata == {"version": 1}


def test_paths_and_streams_are_still_written_as_the_golden_file(tmp_path):
    ag.save(golden_value(), tmp_path / "new")
    assert (tmp_path / "new").read_bytes() == saved(golden_value()) == GOLDEN.read_bytes()


def test_a_file_written_from_the_documentation_loads():
    tensor = {"type": "Tensor", "data": "w", "device": "cpu", "requires_grad": True}
    file = forged(
        {"type": "dict", "keys": [1], "values": [tensor]},
        {"w": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]}},
        np.array([1, 2, 3, 4], "<f4").tobytes(),
        {"w": {"order": [1, 0]}},
    )
    loaded = ag.load(io.BytesIO(file))[1]
    assert (loaded.tolist(), loaded.stride()) == ([[1, 2], [3, 4]], (1, 2))


def test_safetensors_reads_a_state_dict_under_its_own_keys(device, tmp_path):
    model = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3)).to(device)
    state = model.state_dict()
    state["0.weight"] = state["0.weight"].contiguous(ag.channels_last)
    state["größe/τ"] = ag.ones(3, dtype=ag.bool, device=device)
    ag.save(state, tmp_path / "model")
    arrays = safetensors.numpy.load_file(tmp_path / "model")
    assert_same({key: arrays[key] for key in state}, {k: state[k].numpy(force=True) for k in state})
    assert len(arrays) == len(state)


def test_safetensors_opens_a_nested_checkpoint():
    with safetensors.safe_open(GOLDEN, "numpy") as file:
        assert file.metadata()["autograd_core.format"] == "1"
        assert file.get_tensor("model.weight").tolist() == [[0, 3], [1, 4], [2, 5]]
        assert file.get_tensor("shapes.0").tolist() == [1, -2]
        assert file.get_tensor("dtypes.complex64").tolist() == [0j, 1 + 0j, 2 + 0j]
        assert file.get_slice("dtypes.bfloat16").get_dtype() == "BF16"


def test_the_golden_settings_load_and_are_still_written_so():
    golden = samples.FOLDER / "format_1_settings.safetensors"
    assert_same(ag.load(golden), samples.settings())
    assert saved(samples.settings()) == golden.read_bytes()

"""What the first release saved must always load, and mean the same. docs/files.md lists it all."""

import pickle
import pickletools

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn._saving._names import library
from autograd_core.nn.training import load_config
from tests.api import resumable, samples
from tests.api.samples import GOLDEN

BLANK = nn.Module()


@pytest.fixture(scope="module")
def checkpoints():
    return ag.load(samples.read("states_1.safetensors.gz"))


@pytest.fixture(scope="module")
def saved_library():
    return ag.load_model(samples.read("library_1.safetensors.gz"))


@pytest.mark.parametrize("name", resumable.CASES)
def test_a_saved_state_goes_on_as_it_did(checkpoints, name):
    parts, advance = resumable.CASES[name]()
    for key, part in parts.items():
        part.load_state_dict(checkpoints[name]["states"][key])
    for expected in checkpoints[name]["next"]:
        # Muon's iteration is in bfloat16.
        assert advance() == pytest.approx(expected, rel=1e-4 if name == "Muon" else 1e-9)


def test_a_loaders_state_in_a_later_format_is_refused(checkpoints):
    state = checkpoints["DataLoader, shuffled"]["states"]["loader"]
    with pytest.raises(ValueError, match=r"in format 2.*upgrade"):
        resumable.LOADERS["shuffled"]().load_state_dict(state | {"format": 2})


def test_every_name_that_a_saved_model_may_hold_means_the_same(saved_library):
    assert len(saved_library.definitions) > 900
    assert [name for name, it in saved_library.definitions.items() if library()[name] != it] == []


def description(module):
    """Return all that its `forward` can read, but for the weights' values."""
    return {
        name: value.shape if ag.is_tensor(value) else value
        for name, value in vars(module).items()
        if not (hasattr(BLANK, name) or "hook" in name or isinstance(value, nn.Module))
    }


def test_a_saved_layer_has_all_that_a_new_one_has(saved_library):
    """`load_model` calls no `__init__`, so a new attribute needs a default on its class."""
    new = dict(nn.ModuleDict(samples.modules()).named_modules())
    saved = list(saved_library.named_modules())[1:]
    assert len(saved) > 300
    for path, old in saved:
        expected = description(new[path])
        found = {name: getattr(old, name, "missing") for name in expected} | description(old)
        assert type(old).__name__ == type(new[path]).__name__
        assert {name: found[name] for name in expected} == expected, path
    assert all((each == 1).all() for each in saved_library.parameters())


def test_pickled_tensors_load():
    loaded, expected = pickle.loads((GOLDEN / "tensors_1.pickle").read_bytes()), samples.tensors()
    assert loaded.pop("plain") == expected.pop("plain")
    for name, tensor in expected.items():
        ag.testing.assert_close(loaded[name], tensor, rtol=0, atol=0, check_stride=True)
        assert type(loaded[name]) is type(tensor)
        assert loaded[name].requires_grad == tensor.requires_grad


def test_pickles_name_no_further_modules():
    """Each module that a pickle names has to stay importable for good."""

    def modules_in(data):
        texts = (argument for _, argument, _ in pickletools.genops(data))
        return {each for each in texts if str(each).startswith("autograd_core")}

    golden = (GOLDEN / "tensors_1.pickle").read_bytes()
    assert modules_in(pickle.dumps(samples.tensors(), 4)) <= modules_in(golden)


def test_pickles_do_not_depend_on_the_version_of_ml_dtypes():
    assert b"ml_dtypes" not in pickle.dumps([samples.tensors(), ag.Array(ag.ones(1).bfloat16())])


@pytest.mark.parametrize("name", ["config_1.json", "config_1.toml"])
def test_a_saved_config_loads(name):
    assert load_config(samples.Config, GOLDEN / name) == samples.CONFIG

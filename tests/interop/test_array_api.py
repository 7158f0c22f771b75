"""The namespace of the standard. `nox -s array_api` runs the consortium's far larger suite."""

import array_api_strict
import numpy as np
import pytest

import autograd_core as ag
from autograd_core import array_api as xp
from tests.interop.scipy_programs import PROGRAMS
from tests.interpreter import run_python
from tests.versions import SCIPY


def test_it_has_every_name_of_the_standard():
    extras = {"Device", "ArrayAPIStrictFlags", "__version__"}
    for ours, strict in [
        (xp, array_api_strict),
        (xp.linalg, array_api_strict.linalg),
        (xp.fft, array_api_strict.fft),
    ]:
        names = {name for name in strict.__all__ if not name.endswith("strict_flags")} - extras
        assert not names - set(dir(ours))


def test_tensors_and_arrays_lead_to_it():
    x = ag.ones(1)
    assert x.__array_namespace__() is ag.Array(x).__array_namespace__(api_version="2022.12") is xp
    with pytest.raises(ValueError, match=r"2030\.12"):
        x.__array_namespace__(api_version="2030.12")


def test_it_takes_tensors_and_makes_arrays_with_their_history(device):
    x = ag.tensor([3.0, 1.0, 2.0], device=device, requires_grad=True)
    weights = xp.arange(3, dtype=x.dtype, device=x.device)
    total = xp.sum(xp.clip(xp.sort(x, descending=True), min=np.float64(1.5)) * weights)
    ag.asarray(total).backward()
    assert (type(total), total.dtype, total.device) == (ag.Array, xp.float32, x.device)
    assert x.grad.tolist() == [0, 0, 1]


def test_asarray_shares_and_stays_where_the_data_is(device):
    own = ag.zeros(2, device=device).array
    array = xp.asarray(own)
    array[0] = 1
    assert own.tolist() == [1, 0] and xp.asarray(array) is array
    assert xp.asarray([1.0]).dtype == xp.fft.fftfreq(2).dtype == xp.float64


def test_questions_take_either_kind_of_dtype():
    assert xp.isdtype(ag.bfloat16, ("bool", "real floating")) and xp.isdtype(ag.int8, xp.int8)
    assert xp.result_type(ag.ones(1), xp.int64, 1j) == xp.complex128
    assert xp.finfo(ag.ones(1) * 1j).eps == 2**-23 and xp.iinfo(ag.uint8).max == 255
    assert list(xp.__array_namespace_info__().dtypes(kind="real floating")) == [
        "float32",
        "float64",
    ]


@pytest.mark.skipif(SCIPY < "1.16.0", reason="this SciPy converts its arguments to NumPy arrays")
def test_gradients_through_scipy_match_differences():
    done = run_python("-m", "tests.interop.scipy_programs", SCIPY_ARRAY_API=1)
    assert done.stdout.splitlines() == list(PROGRAMS), done.stderr[-3000:]

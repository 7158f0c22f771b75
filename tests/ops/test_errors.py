"""Bad input gets an error that names the op and the values."""

import inspect
import re

import numpy as np
import pytest

import autograd_core as ag
from tests.ops.mistakes import MISTAKES


@pytest.mark.parametrize(("code", "error", "words"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistakes(code, error, words):
    with pytest.raises(error, match=re.escape(words)):
        eval(code, {"lib": ag})


def required_types(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        each.annotation
        for each in parameters
        if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
    ]


OPS = {
    name: value
    for name, value in vars(ag).items()
    if inspect.isfunction(value) and ".ops." in value.__module__
    if "Tensor" in required_types(value)
}


@pytest.mark.parametrize("name", OPS)
def test_a_list_in_place_of_a_tensor(name):
    types = required_types(OPS[name])
    for wrong in (place for place, each in enumerate(types) if each == "Tensor"):
        arguments = [ag.ones(1) if each == "Tensor" else 0 for each in types]
        arguments[wrong] = [1.0]
        with pytest.raises(TypeError, match=r"expected a Tensor.* got list"):
            OPS[name](*arguments)


@pytest.mark.parametrize("data", ["abc", [None], {1: 2}, [2**64], np.array(["a"]), [1.0, "2"]])
def test_tensor_refuses_what_is_not_numbers(data):
    with pytest.raises(TypeError, match="tensor: the data must be numbers") as caught:
        ag.tensor(data)
    assert isinstance(caught.value, ValueError) and isinstance(caught.value, RuntimeError)


def test_tensor_refuses_a_list_that_holds_itself():
    data = []
    data += [data, data]
    with pytest.raises(ValueError, match="nested more than 64"):
        ag.tensor(data)


@pytest.mark.parametrize("op", [ag.add, ag.matmul, lambda *parts: ag.cat(parts)])
def test_data_never_changes_device_by_itself(op):
    with pytest.raises(RuntimeError, match="same device, but found cpu and numpy"):
        op(ag.ones(2), ag.ones(2, device="numpy"))

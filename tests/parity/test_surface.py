"""The names that exist, against those that programs use and those that the manual lists."""

import functools
import inspect
from pathlib import Path

import pytest

import autograd_core as ag
from autograd_core.nn import functional as F

torch = pytest.importorskip("torch")

HERE = Path(__file__).parent
USED_NAMES = (HERE / "used_names.txt").read_text().split()


def find(lib, name):
    return functools.reduce(lambda at, step: getattr(at, step, None), name.split("."), lib)


def test_every_name_that_programs_use_exists():
    assert [name for name in USED_NAMES if find(ag, name) is None] == []


def test_functional_signatures_are_pytorchs():
    def parameters(function):
        return [
            (each.name, each.default)
            for each in inspect.signature(function).parameters.values()
            if not each.name.startswith("_") and each.name != "out"  # A wrapper takes that.
        ]

    written_in_python = [
        name
        for name in F.__all__
        if inspect.isfunction(theirs := getattr(torch.nn.functional, name))
        and theirs.__qualname__ == name  # Not those that dispatch on an argument.
    ]
    assert len(written_in_python) > 60
    assert {name: parameters(getattr(F, name)) for name in written_in_python} == {
        name: parameters(getattr(torch.nn.functional, name)) for name in written_in_python
    }


def test_the_manual_lists_what_exists():
    from tests.parity import catalogue

    is_current = catalogue.page() == catalogue.PAGE.read_text("utf-8")
    assert is_current, "run `python -m tests.parity.catalogue`"

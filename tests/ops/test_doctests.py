"""The examples in the library's docstrings."""

import doctest
import importlib

import pytest

import autograd_core as ag
from tests.interpreter import ROOT

MODULES = sorted(
    ".".join(["autograd_core", *path.relative_to(ROOT).with_suffix("").parts])
    .replace("autograd_core.autograd_core", "autograd_core")
    .removesuffix(".__init__")
    for folder in ("autograd_core", "backends", "benchmarks", "nn")
    for path in (ROOT / folder).rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    results = doctest.testmod(importlib.import_module(name), extraglobs={"ag": ag})
    assert results.attempted and not results.failed

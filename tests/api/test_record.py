"""What is public is kept for good, so it changes only by additions, and those on purpose."""

import importlib

import pytest

from tests.api import record
from tests.api.namespaces import NAMESPACES
from tests.api.surface import surface


def test_nothing_public_has_gone_or_changed():
    if broken := record.breaks():
        pytest.fail(record.complaint(broken), pytrace=False)


def test_all_that_is_public_is_recorded():
    if new := dict(surface().items() - record.recorded().items()):
        pytest.fail(
            f"These would be kept for good. Make them private, or run `{record.COMMAND}`:\n"
            + record.text_of(new),
            pytrace=False,
        )


def test_dir_lists_only_what_a_namespace_exports():
    for module in map(importlib.import_module, NAMESPACES):
        assert {name for name in dir(module) if name[0] != "_"} <= {*module.__all__}, module


@pytest.mark.parametrize(
    ("old", "new", "serves"),
    [
        ("(a)", "(a, b=1, *, c=2, **more)", True),
        ("(a, *, b)", "(a=0, b=1)", True),
        ("(a, /, b)", "(x, b)", True),
        ("(*, a=1, b=2)", "(*, b=2, a=1)", True),
        ("(*sizes)", "(*shape)", True),
        (": required", ": default 1", True),
        ("(a)", "(b)", False),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a=1)", "(a=2)", False),
        ("(a=1, /)", "(a, /)", False),
        ("(*, a=1)", "(*, a)", False),
        ("(*, a=1)", "()", False),
        ("(*sizes)", "(a=1, *sizes)", False),
        ("(**options)", "()", False),
        (": default 1", ": default 2", False),
        (": switch", ": default None", False),
    ],
)
def test_which_changes_break_users(old, new, serves):
    assert record.still_serves(old, new) == serves

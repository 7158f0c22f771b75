"""A seeded share of PyTorch's operator database. `nox -s opinfo` runs all of it."""

import random
import re

import pytest

from autograd_core.nn import functional
from tests.interpreter import ROOT
from tests.parity.opinfo.scope import KNOWN_FAILURES, MODES

pytest.importorskip("torch")
pytest.importorskip("expecttest")

SEED, SAMPLES = 0, 2
SHARES = {"grad": 0.5, "compiled": 0.02}  # Of the operators. Each plan costs a C++ build.
USUAL_SHARE = 0.12


def test_a_share_of_every_mode():
    # One test, because the import takes seconds, and each process would pay for it.
    from tests.parity.opinfo.comparison import operators, verdicts

    rng, found = random.Random(SEED), []
    for mode in MODES:
        for name, variants in operators().items():
            if rng.random() < SHARES.get(mode, USUAL_SHARE) and (name, mode) not in KNOWN_FAILURES:
                found += [(mode, *each) for each in verdicts(variants, mode, SEED, SAMPLES)]
    assert [each for each in found if each[1] != "ok"] == []
    assert len(found) > 1200

    # The rest of nn.functional needs tests of its own.
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    compared = {name.removeprefix("nn.functional.") for name in operators()}
    others = {name.removesuffix("_") for name in functional.__all__} - compared
    assert [name for name in others if not re.search(rf"\b{name}_?\b", sources)] == []

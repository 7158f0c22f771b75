"""A seeded share of PyTorch's operator database. `nox -s opinfo` runs all of it."""

import random

import pytest

from tests.parity.opinfo.scope import KNOWN_FAILURES, MODES

pytest.importorskip("torch")
pytest.importorskip("expecttest")

SEED, SAMPLES = 0, 2
SHARES = {"grad": 1, "compiled": 0.04}  # Of the operators. Each plan costs a C++ build.
USUAL_SHARE = 0.3


def test_a_share_of_every_mode():
    # One test, because the import takes seconds, and each process would pay for it.
    from tests.parity.opinfo.comparison import operators, verdicts

    rng, found = random.Random(SEED), []
    for mode in MODES:
        for name, variants in operators().items():
            if rng.random() < SHARES.get(mode, USUAL_SHARE) and (name, mode) not in KNOWN_FAILURES:
                found += [(mode, *each) for each in verdicts(variants, mode, SEED, SAMPLES)]
    assert [each for each in found if each[1] != "ok"] == []
    assert len(found) > 3000

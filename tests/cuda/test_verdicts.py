from pathlib import Path
from types import SimpleNamespace

import pytest

from autograd_core.backends.cuda import verdicts

CARD = SimpleNamespace(name="one card", architecture=90)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(verdicts, "_known", {})
    return tmp_path / "autograd-core" / "cuda"


def in_a_new_process(answer, card=CARD, key="question"):
    verdicts._known.clear()
    return verdicts.remembered(card, key, lambda: answer)


@pytest.mark.parametrize("answer", [True, False])
def test_an_answer_outlives_the_process(answer, cache):
    assert in_a_new_process(answer) is answer
    assert in_a_new_process(not answer) is answer
    assert len(list(cache.iterdir())) == 1


def test_another_question_or_card_is_decided_afresh():
    assert in_a_new_process(True)
    assert not in_a_new_process(False, key="another")
    assert not in_a_new_process(False, SimpleNamespace(name="another", architecture=90))
    assert not in_a_new_process(False, SimpleNamespace(name=CARD.name, architecture=80))


@pytest.mark.parametrize("part", ["_versions", "_source_digest"])
def test_other_software_is_decided_afresh(part, monkeypatch):
    assert in_a_new_process(True)
    monkeypatch.setattr(verdicts, part, lambda: "changed")
    assert not in_a_new_process(False)


@pytest.mark.parametrize(
    "edited", ["src/loops.cuh", "compiler/_fuse.py", "ops/maths.py", "backends/updates.py"]
)
def test_whatever_generates_a_kernel_counts_as_its_source(edited, monkeypatch):
    digests = set()
    for text in (b"before", b"after"):
        monkeypatch.setattr(Path, "read_bytes", lambda file, text=text: text * file.match(edited))
        digests.add(verdicts._source_digest.__wrapped__())
    assert len(digests) == 2


@pytest.mark.parametrize("damage", [b"", b"ye", b"\xff\x00"])
def test_a_damaged_answer_is_replaced(damage, cache):
    in_a_new_process(True)
    next(cache.iterdir()).write_bytes(damage)
    assert not in_a_new_process(False)
    assert not in_a_new_process(True)


def test_with_no_cache_an_answer_lasts_as_long_as_the_process(cache):
    cache.parent.write_text("A file is in the way.")
    assert in_a_new_process(True)
    assert verdicts.remembered(CARD, "question", lambda: False)
    assert not in_a_new_process(False)


def test_a_failure_to_decide_is_no_answer():
    with pytest.raises(ZeroDivisionError):
        verdicts.remembered(CARD, "question", lambda: 1 / 0)
    assert verdicts.remembered(CARD, "question", lambda: True)

"""Runs that the first release saved. They came from a busy machine, and are no claim of speed."""

import json
import re
from pathlib import Path

import pytest

from autograd_core.benchmarks import compare, pages, report, saved
from autograd_core.benchmarks.contenders import CONTENDERS
from autograd_core.benchmarks.pages import terminal
from autograd_core.benchmarks.scaling import timing as scaling
from autograd_core.benchmarks.timing import Measurement

GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize(
    ("kind", "line", "changes"),
    [
        ("steps", r"tiny +native +782.48 us +64% +4.91x +1.3 MiB +4%", 3),
        ("ops", r"add +157.41 us +1.55x +6.62 ms +1.16x", 2),
        ("scaling", r"tiny +numpy +13,077 +5,812 +0.44x +1.79x", 2),
    ],
)
def test_format_1_is_shown_and_compared(kind, line, changes):
    run = saved.load(GOLDEN / f"{kind}_1.json")
    assert re.search(line, terminal.render(pages.describe(run)))
    verdicts = [each.verdict for each in compare.compare(run, run, 0.1).changes]
    assert verdicts == [compare.Verdict.SAME] * changes


@pytest.mark.parametrize("kind", ["steps", "scaling"])
def test_every_key_of_format_1_is_still_written(kind):
    golden = json.loads((GOLDEN / f"{kind}_1.json").read_text())
    today = report.report(kind, [Measurement("tiny", CONTENDERS[0], "step", [1.0])], {}, {})
    if kind == "scaling":
        seconds = {way: [1.0] for way in scaling.RANKS}
        today["results"] = [scaling._row("tiny", CONTENDERS[0], 32, seconds)]
    assert saved.parse(today).kind == kind
    for part in (
        lambda x: x,
        lambda x: x["settings"],
        lambda x: x["hardware"],
        lambda x: x["results"][0],
    ):
        assert part(golden).keys() <= part(today).keys()

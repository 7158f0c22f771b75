import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from autograd_core.benchmarks import pages, saved
from autograd_core.benchmarks.pages import _geometry, figures, html, markdown, terminal
from autograd_core.benchmarks.pages.model import Bar, Chart, Loss
from tests.benchmarks.runs import run, scaling, timing


def described(*rows, **keys):
    return pages.describe(saved.parse(run(*rows, **keys)))


def contest(workload, eager, compiled):
    """Return rows with these speed-ups over a PyTorch that takes a second."""
    peers = {"fastest_torch": "torch", "speedup_over_fastest_torch": compiled}
    return [
        timing(workload, "numpy", 10.0, speedup=0.1),
        timing(workload, "native", 1 / eager, speedup=eager, fastest_torch="torch"),
        timing(workload, "compiled", 1 / compiled, speedup=compiled, **peers),
        timing(workload, "torch", 1.0, speedup=1.0),
    ]


class Parsed(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


def test_losses_are_named_in_every_format():
    importing = timing("import", "autograd_core", 0.1, unit="import", speedup=30.0)
    page = described(*contest("mlp", 8, 4), *contest("lstm", 0.5, 1), importing)
    assert page.summary == [
        "Eager mode: 2.00x eager PyTorch's speed in geometric mean over 2 workloads, from lstm "
        "(0.50x) to mlp (8.00x).",
        "Eager mode is slower than eager PyTorch on 1 of them: lstm (0.50x).",
        "Compiled mode: 2.00x the fastest PyTorch's speed in geometric mean over 2 workloads, from "
        "lstm (1.00x) to mlp (4.00x).",
    ]
    assert re.search(r"lstm +torch +0.50x +1.00x +-", terminal.render(page))
    assert "| lstm | torch | **0.50x** | 1.00x | - |" in markdown.render(page)
    for drawn in (html.render(page), html.headline(page)):
        assert re.search(r'class="figure loss"[^>]*>0.50x<', drawn)
        assert not re.search(r'loss"[^>]*>[148].00x<', drawn)


def test_memory_and_cold_starts_are_told_as_costs():
    page = described(
        timing(
            "mlp", "native", 1.0, peak_memory_bytes=30, cold_ready_seconds=7, warm_ready_seconds=1
        ),
        timing("mlp", "torch", 1.0, peak_memory_bytes=20),
    )
    memory, start = page.summary
    assert isinstance(memory, Loss) and "native on mlp (1.50x)" in memory
    assert "up to 7.00 s" in start
    assert re.search(r"mlp +native +7.00 s +1.00 s", terminal.render(page))


def test_without_peers_the_headline_has_times():
    page = described(timing("mlp", "native", 0.003), timing("mlp", "compiled", 0.002))
    assert page.summary == ["Compiled mode: 1.50x eager mode's speed on mlp."]
    assert {"Time per step", "3.00 ms"} <= set(
        ElementTree.fromstring(html.headline(page)).itertext()
    )


def test_the_summary_names_what_failed():
    page = described(*contest("mlp", 2, 3), failed={"gpt": "the losses differ"})
    assert page.summary[-1] == "Failed, and so not counted: gpt."
    assert page.omissions == ["gpt: the losses differ"]


def test_ops_and_scaling_have_their_own_tables():
    rows = timing("add/small", "native", 2e-6, speedup=2.0), timing("mul/large", "native", 0.5)
    shown = terminal.render(described(*rows, kind="ops"))
    assert re.search(r"add +2.00 us +2.00x +- +-\nmul +- +- +500.00 ms +-", shown)
    rows = scaling("mlp", "native", 0.01, 0.016), scaling("mlp", "torch", 0.01, 0.0128)
    shown = terminal.render(described(*rows, kind="scaling"))
    assert re.search(r"mlp +native +3,200 +4,000 +1.25x +2.00x +0.80x", shown)


@pytest.mark.parametrize("workload", ["mlp", "conv-depthwise", "模型" * 12 + ".py:step"])
def test_tables_fit_80_columns_with_whole_figures(workload):
    fields = {"speedup": 123.456, "peak_memory_bytes": 2**36, "share_of_limit": 1.25}
    page = described(timing(workload, "torch-cuda-reduce-overhead", 0.98765, **fields))
    shown = terminal.render(page)
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert re.search(rf"{workload}\s+torch\S+ +987.65 ms +1% +123.46x +65536.0 MiB +125%", shown)


@pytest.mark.parametrize(
    "name",
    [
        "my file.py:step",
        "<b>&amp;</b>",
        "a|b\\|c",
        "*a* _b_ `c` ~~d~~",
        "[a](b)",
        "1. a",
        "- a",
        '"{{ 1 }}',
    ],
)
def test_names_stay_text(name):
    page = described(*contest(name, 0.5, 2), failed={name: name}, command=name)
    usual = described(*contest("mlp", 0.5, 2), failed={"mlp": "mlp"})
    assert name in terminal.render(page)
    assert name in ElementTree.fromstring(html.headline(page)).itertext()
    github = MarkdownIt().enable(["table", "strikethrough"])
    for render in (html.render, lambda each: github.render(markdown.render(each))):
        found, expected = Parsed(render(page)), Parsed(render(usual))
        assert found.tags == expected.tags
        assert found.texts.count(name) == expected.texts.count("mlp") + (render is html.render)


def test_control_characters_are_spelled_out():
    page = described(*contest("a\x1b[2J\n\ud800\uffff", 1, 2))
    for render in (terminal.render, markdown.render, html.render, html.headline):
        assert "x1b" in render(page) and not {*"\x1b\ud800\uffff"} & {*render(page)}


def test_the_page_needs_no_other_file():
    source = html.render(described(*contest("mlp", 2, 3)))
    parsed = Parsed(source)
    assert "svg" in parsed.tags and not parsed.tags & {"script", "link", "img"}
    assert not parsed.attributes & {"src", "href"} and "url(" not in source


def placed(scale, *values):
    layout = _geometry.lay_out(Chart({"": [Bar("", x, "", "eager") for x in values]}, scale))
    return layout.groups[""], layout.line


def test_a_loss_is_drawn_as_long_as_the_same_win():
    (loss, win), line = placed("ratio", 1 / 3, 3)
    assert loss.end == line == win.start
    assert line - loss.start == pytest.approx(win.end - line)


def test_bars_are_in_proportion_and_only_one_far_out_is_cut():
    assert [each.end for each in placed("own", 1, 2, 4)[0]] == [0.25, 0.5, 1]
    assert [each.is_cut for each in placed("own", 1, 2, 40)[0]] == [False, False, True]
    assert [each.end for each in placed("own", 0, 0)[0]] == [0, 0]


@pytest.mark.parametrize(
    ("seconds", "shown"), [(2.5e-6, "2.50 us"), (0.0123, "12.30 ms"), (3, "3.00 s"), (None, "-")]
)
def test_durations_have_a_fitting_unit(seconds, shown):
    assert figures.duration(seconds) == shown


def test_only_what_was_scaled_is_said_to_be():
    settings = run()["settings"] | {"scale_depth": 2, "batch_size": 7}
    assert described(settings=settings).setting[1:] == ["Models are 2 times as deep."]

import re
import shutil
from xml.etree import ElementTree

import pytest

import autograd_core as ag
from autograd_core.autograd import draw_graph

HOSTILE = 'a "b" \\N &amp; <script>\\'


def drawing(name="weight"):
    weight = ag.ones(2, 3, requires_grad=True)
    hidden = weight.exp()
    return draw_graph((hidden * hidden).sum(), {name: weight})


def test_each_op_is_drawn_once_with_its_edges():
    source = drawing().source
    labels = dict(re.findall(r'(\w+) \[label="([^\\"]*)', source))
    assert sorted((labels[a], labels[b]) for a, b in re.findall(r"(\w+) -> (\w+)", source)) == [
        ("ExpBackward", "MulBackward"),
        ("ExpBackward", "MulBackward"),
        ("MulBackward", "SumBackward"),
        ("SumBackward", "float32 ()"),
        ("weight", "ExpBackward"),
    ]


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
def test_a_notebook_gets_a_picture_in_which_names_stay_text():
    picture = ElementTree.fromstring(drawing(HOSTILE)._repr_html_())
    texts = [each.text for each in picture.iter("{http://www.w3.org/2000/svg}text")]
    assert {HOSTILE, "ExpBackward", "float32 (2, 3)"} <= set(texts)


def test_without_graphviz_a_notebook_gets_the_source_and_the_remedy(monkeypatch):
    monkeypatch.setenv("PATH", "")
    page = drawing(HOSTILE)._repr_html_()
    assert "install graphviz" in page
    assert "ExpBackward" in page
    assert "<script>" not in page


def test_refusals():
    x = ag.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError, match="requires grad"):
        draw_graph(x.detach())
    with pytest.raises(RuntimeError, match="max_nodes=2"):
        draw_graph(x.sin().cos(), max_nodes=2)


def test_the_graph_can_be_walked_as_in_pytorch():
    x = ag.ones(1, requires_grad=True)
    (inner, _), (constant, _) = (x.sin() * ag.ones(1)).grad_fn.next_functions
    assert (inner.name(), constant) == ("SinBackward", None)
    assert inner.next_functions[0][0].variable is x

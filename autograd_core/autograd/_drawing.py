"""A result's graph in Graphviz's DOT language."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from autograd_core import _trees
from autograd_core._state import is_tensor
from autograd_core.autograd._tape import Edge, Node, edge_of

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_LAYOUT_SECONDS = 60
_LEAF, _RESULT = "#cfe5ff", "#c9f0cf"


@dataclasses.dataclass(frozen=True, repr=False)
class Drawing:
    """A graph that a notebook shows as a picture. `source` is its DOT."""

    source: str

    def __repr__(self) -> str:
        return self.source

    def svg(self) -> str:
        """Return the picture, which Graphviz's `dot` program lays out."""
        import shutil
        import subprocess

        program = shutil.which("dot")
        if program is None:
            raise RuntimeError(
                "draw_graph: a picture needs Graphviz's `dot` on the PATH. Install it, as with "
                "`apt install graphviz` or `conda install graphviz`, or use the drawing's .source."
            )
        try:
            return subprocess.run(
                [program, "-Tsvg"],
                input=self.source,
                capture_output=True,
                encoding="utf-8",
                timeout=_LAYOUT_SECONDS,
                check=True,
            ).stdout
        except subprocess.SubprocessError as error:
            said = getattr(error, "stderr", None) or error
            raise RuntimeError(f"draw_graph: Graphviz failed ({said}); draw less.") from None

    def _repr_html_(self) -> str:
        try:
            picture = self.svg()
        except RuntimeError as error:
            return f"<p>{html.escape(str(error))}</p><pre>{html.escape(self.source)}</pre>"
        return picture[picture.index("<svg") :]


def draw_graph(
    outputs: Any,
    params: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] = (),
    *,
    max_nodes: int = 2000,
) -> Drawing:
    """Draw the ops by which some tensors came from the leaves that require grad.

    `params` gives names to leaves and results, as `model.named_parameters()` does. A graph of more
    than `max_nodes` is refused.
    """
    results = [leaf for leaf in _trees.leaves(outputs) if is_tensor(leaf)]
    if not any(result.requires_grad for result in results):
        raise RuntimeError(
            "draw_graph: got no tensor that requires grad, so there is no graph. Set "
            "requires_grad=True on the leaves, and compute the result outside no_grad()."
        )
    names = {id(tensor): name for name, tensor in dict(params).items()}
    numbers: dict[Edge, int] = {}
    pending: list[Edge] = []

    def number_of(edge: Edge) -> int:
        if edge not in numbers:
            if len(numbers) == max_nodes:
                raise RuntimeError(
                    f"draw_graph: the graph has more than max_nodes={max_nodes} nodes; draw an "
                    "earlier result, detach() a part, or raise the limit."
                )
            numbers[edge] = len(numbers)
            pending.append(edge)
        return numbers[edge]

    lines = []
    for place, result in enumerate(results):
        lines.append(_box(f"result{place}", _RESULT, names.get(id(result)), _form(result)))
        if (edge := edge_of(result)) is not None:
            lines.append(f"n{number_of(edge)} -> result{place}")
    for edge in pending:
        key = f"n{numbers[edge]}"
        if not isinstance(edge, Node):
            lines.append(_box(key, _LEAF, names.get(id(edge)), _form(edge)))
            continue
        lines.append(_box(key, "#f2f2f2", edge.name(), edge.dtype.is_inexact and _form(edge)))
        lines += [f"n{number_of(parent)} -> {key}" for parent in edge.parents if parent is not None]
    style = 'node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11]'
    return Drawing("digraph {\n" + "".join(f"  {line}\n" for line in (style, *lines)) + "}\n")


def _form(value: Tensor | Node) -> str:
    return f"{value.dtype.name} {tuple(value.shape)}"


def _box(key: str, colour: str, *rows: object) -> str:
    label = "\\n".join(_escaped(str(row)) for row in rows if row)
    return f'{key} [label="{label}", fillcolor="{colour}"]'


def _escaped(text: str) -> str:
    """Keep a name from ending its string, or from being read as an escape or an entity."""
    visible = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return visible.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

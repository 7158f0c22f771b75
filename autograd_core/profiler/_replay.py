"""The events of one replay of a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._sites import Place, Site, Twins, here
from autograd_core.profiler._spans import Kind, Span

if TYPE_CHECKING:
    from autograd_core.backends.planning import Table
    from autograd_core.compiler._program import Program
    from autograd_core.compiler._steps import Step
    from autograd_core.profiler._session import Session


class Replay:
    """Gives each step the labels and the Modules that its nodes had when they were recorded."""

    def __init__(self, session: Session, program: Program, table: Table, twins: Twins) -> None:
        self._session, self._backend, self._table = session, program.backend, table
        self._caller, self._twins = here.site, twins
        self._places: dict[Place, Place] = {}
        self._labels: list[tuple[str, Span | None]] = []

    def perform(self, step: Step, run: Callable[[], Any]) -> Any:
        session = self._session
        first = step.nodes[0] if step.nodes else None  # A change of layout has none.
        if first and (self._labels or first.site.labels):
            self.label(first.site.labels)
        nodes = step.nodes if session.options.with_modules else ()
        sites = list(dict.fromkeys([self._replayed(node.site) for node in nodes]))
        sharing = 1 if first and first.kind == "matmul" else len(sites)
        span = session.open(Kind.OP, step.label, *sites[:sharing], riders=sites[sharing:])
        if span is None:
            return run()
        result = session.time(span, first.backend if first else self._backend, run, ())
        if first is None:
            return result
        session.describe(span, first.kind, first.args)
        if session.ledger and step.results:
            slots = [each.slot for each in step.results if each and each.slot is not None]
            session.ledger.charge(span, first.backend, [self._table[slot] for slot in slots], ())
        return result

    def label(self, names: Sequence[str]) -> None:
        """Close and open spans, until those of these labels are the open ones."""
        labels = self._labels
        while [name for name, _ in labels] != list(names[: len(labels)]):
            if span := labels.pop()[1]:
                span.close()
        labels += [(name, self._session.enter_label(name)) for name in names[len(labels) :]]

    def _replayed(self, site: Site) -> Site:
        caller = self._caller
        place = site.place and site.place.replayed(caller.place, self._twins, self._places)
        return Site(place or caller.place, site.is_backward or caller.is_backward)

"""Collects the calls that glue makes, for one eager op or for a compiled graph."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from autograd_core.backends.base import quiet_context
from autograd_core.backends.cuda import arrays, gemm, loops
from autograd_core.backends.cuda.calls import Call
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.graphs import GraphRunner
from autograd_core.backends.cuda.kernels import draws
from autograd_core.backends.cuda.memory import SpareArenas
from autograd_core.backends.generic import Kernel
from autograd_core.backends.placeholders import PLANNER, Placeholder, Unplannable
from autograd_core.backends.planning import Counts, Loop, Runner

_QUIET: contextvars.Context = quiet_context()


class CudaPlanner:
    """The GPU's `Planner`. `run` calls a function with the card's device current."""

    alignment, launch_bound_size, stops_at_errors = 256, 1 << 14, False
    can_generate = staticmethod(loops.can_generate)

    def __init__(self, card: Card, run: Callable[..., Any]) -> None:
        self.card, self._run = card, run
        self.calls: list[Call] = []

    def follow(self, glue: Kernel, *args: Any) -> Any:
        """Run glue on placeholders. If it declines or fails, its calls are forgotten."""
        context, count, result = _QUIET.copy(), len(self.calls), None
        context.run(PLANNER.set, self)
        try:
            result = context.run(glue, *args)
        finally:
            if result is None:
                del self.calls[count:]
        return result

    def trace(self, kernel: Kernel, *args: Any) -> Any:
        try:
            return self._run(self.follow, kernel, *args)
        except (AttributeError, TypeError, ValueError) as error:  # It wanted one of CuPy's arrays.
            raise Unplannable(str(error)) from None

    def _note(self, glue: Kernel, *args: Any) -> None:
        self._run(self.follow, lambda: [glue(*args)])

    def _require(self, name: str, operand: Placeholder) -> None:
        if not self.card.trust.allows(name, operand.dtype.name):
            raise Unplannable(f"the kernels of {name} are turned off")

    def loop(self, loop: Loop) -> None:
        self._note(loops.run, loop)

    def product(
        self, x: Placeholder, y: Placeholder, out: Placeholder, then: Loop | None = None
    ) -> None:
        self._require("matmul", x)
        self._note(gemm.multiply, x, y, out)
        if then:
            self.loop(then)

    def copy_into(self, target: Placeholder, source: Placeholder) -> None:
        self._note(arrays.copy_into, target, source)

    def fill(self, target: Placeholder, number: np.generic) -> None:
        self._note(arrays.fill, target, number)

    def uniform(self, place: Placeholder, out: Placeholder, threshold: float | None = None) -> None:
        self._require("random", out)
        self._note(draws.draw_from, place, out, 0, 0, threshold)

    def take_calls(self) -> list[Any]:
        calls, self.calls = self.calls, []
        return calls

    def build(self) -> None:
        """Kernels are compiled when their runner is made."""

    def counts_of(self, calls: Sequence[Any]) -> Counts:
        products, others = (
            [c.traffic for c in calls if bool(c.flops) is is_product]
            for is_product in (True, False)
        )
        return Counts(len(calls), sum(call.flops for call in calls), sum(products), sum(others))

    def spare_arenas(self, nbytes: int) -> SpareArenas:
        return SpareArenas(self.card, nbytes)

    def runner(self, calls: Sequence[Any], arena: int, unset: Collection[int]) -> Runner:
        run = self._run
        replay = run(GraphRunner, self.card, calls, arena, unset).replay
        return Runner(lambda table: run(replay, table), functools.partial(run, replay))

"""Native calls for a compiled graph."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend
from autograd_core.backends.cpu.native import loops
from autograd_core.backends.cpu.native._arrays import FLOAT32
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.cpu.native.stored_calls import StoredCall, Symbol
from autograd_core.backends.generic import Kernel
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import PLANNER, Placeholder, Unplannable
from autograd_core.backends.planning import MAX_LOOP_ARRAYS, Drive, Loop, Runner, Table, Term

_plan, _products = Library("plan"), Library("products")
_copies, _random = Library("copies"), Library("random")
_ELEMENTS_TO_RELEASE_GIL = 1 << 18
_LARGEST_KEPT_ARENA = 1 << 18


class NativePlanner:
    """The CPU's `Planner`."""

    alignment, launch_bound_size, stops_at_errors = 64, 0, True
    can_generate = staticmethod(loops.can_generate)

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._calls: list[Any] = []
        self._unbuilt: dict[str, Symbol] = {}

    def trace(self, kernel: Kernel, *args: Any) -> Any:
        count = len(self._calls)

        def run_glue() -> Any:
            PLANNER.set(self)
            return kernel(*args)

        try:
            return self._backend.scope().run(run_glue)
        except (Unplannable, AttributeError, TypeError) as error:  # It wanted a real array.
            del self._calls[count:]
            raise Unplannable(str(error)) from None

    def empty(self, shape: Shape | int, dtype: Any) -> Placeholder:
        return Placeholder.new(
            (shape,) if isinstance(shape, int) else tuple(shape), np.dtype(dtype)
        )

    def add_call(self, name: str, entry: int, args: tuple[Any, ...]) -> bool:
        call = StoredCall(name, entry, args)
        is_readable = call.is_readable()
        if is_readable:
            self._calls.append(call)
        return is_readable

    def _call(self, kernel: Kernel, *args: Any) -> None:
        if not self.trace(kernel, *args):
            raise Unplannable("a kernel is missing or does not take these arrays")

    def loop(self, loop: Loop) -> None:
        self._call(_plan.loop, *self._arguments(loop, loops.nest_of(loop)))

    def _arguments(self, loop: Loop, nest: loops.Nest) -> tuple[Any, ...]:
        if len(nest.arrays) > MAX_LOOP_ARRAYS:
            raise Unplannable(f"a loop has {len(nest.arrays)} arrays")
        body = self._unbuilt.setdefault(loops.source_of(loop, nest), Symbol())
        return body, nest.downwards, nest.arrays, nest.sum_sizes, loops.work_per_element(loop)

    def product(
        self, x: Placeholder, y: Placeholder, out: Placeholder, then: Loop | None = None
    ) -> None:
        nest = then and loops.matrix_nest_of(then, *out.shape)
        if then and nest:
            self._call(_products.matmul_then, x, y, out, *self._arguments(then, nest)[:-1])
            return
        self._call(_products.matmul, x, y, out)
        if then:
            self.loop(then)

    def copy_into(self, target: Placeholder, source: Placeholder) -> None:
        if source.dtype == FLOAT32:
            self._call(_copies.copy, source, target)
        else:
            order = layout.memory_order(target.strides)
            self.fill(target.transpose(order), source.transpose(order))

    def fill(self, target: Placeholder, number: Placeholder | np.generic) -> None:
        dtype = dtypes.from_numpy(target.dtype)
        if not loops.can_generate(Term("copy", None, (dtype,), dtype)):
            raise Unplannable(f"no loop stores {dtype.name}")
        self.loop(Loop([number], [], [(0, target)], []))

    def uniform(self, place: Placeholder, out: Placeholder, threshold: float | None = None) -> None:
        if out.dtype != FLOAT32:
            raise Unplannable("only float32 is drawn natively")
        self._call(_random.uniform, place, out)

    def take_calls(self) -> list[Any]:
        calls, self._calls = self._calls, []
        return calls

    def build(self) -> None:
        bodies, self._unbuilt = sorted(self._unbuilt.items()), {}
        functions = [
            f"EXPORTED void loop_{number}(const Sweep& sweep) {{\n{body}\n}}\n"
            for number, (body, _) in enumerate(bodies)
        ]
        library = Library.from_source("\n".join(['#include "streams.h"\n', *functions]))
        for number, (_, symbol) in enumerate(bodies):
            address = library.address_of(f"loop_{number}")
            if address is None:
                raise Unplannable("the generated loops could not be built")
            symbol.address = address

    def counts_of(self, calls: Sequence[Any]) -> None:
        """The CPU's kernels are timed, not counted."""

    def spare_arenas(self, nbytes: int) -> collections.deque[Any]:
        # A large arena goes back to the pool after each run, for other plans to use.
        return collections.deque(maxlen=int(nbytes <= _LARGEST_KEPT_ARENA))

    def runner(self, calls: Sequence[Any], arena: int, unset: Collection[int]) -> Runner:
        encoded = [call.words() for call in calls]
        words = np.array([word for each in encoded for word in each], np.int64)
        starts = list(itertools.accumulate(map(len, encoded), initial=0))
        elements = sum(array.size for call in calls for array in call.arrays())
        replay, releases_gil = _plan.replay, elements >= _ELEMENTS_TO_RELEASE_GIL
        if replay(words[:0], False, []) is None:
            raise Unplannable("the library that replays plans could not be built")

        def in_parts(table: Table, drive: Drive) -> None:
            drive(
                lambda first, end: replay(words[starts[first] : starts[end]], releases_gil, table)
            )

        return Runner(functools.partial(replay, words, releases_gil), in_parts)

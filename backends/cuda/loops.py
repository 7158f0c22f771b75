"""Fused elementwise loops as CUDA C++, in the terms of loops.cuh.

Sizes and strides are arguments, so one kernel serves every shape that is laid out alike.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd_core.backends import dtypes, layout
from autograd_core.backends.cuda import launch, nest, source
from autograd_core.backends.cuda.calls import Late
from autograd_core.backends.cuda.nest import Nest
from autograd_core.backends.cuda.source import C_TYPES
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.planning import BITWISE_CODE, Loop, Term

_ON_INTEGERS = {"add", "sub", "mul", "neg", "square", "relu", "sign", "where"}
_ON_INTEGERS |= {"maximum", "minimum", "clamp_min", "clamp_max", "eq", "ne", "lt", "le", "gt", "ge"}
# A fused multiply-add would round otherwise than the same ops do one by one.
_OPTIONS = ("--fmad=false",)


class Number(NamedTuple):
    """Among a loop's loads, a number that varies between eager calls."""

    value: Late
    dtype: Any


def can_generate(term: Term) -> bool:
    given, dtype = term.operand_dtypes[-1], term.dtype
    if given.is_complex or dtype.is_complex:
        return False
    if term.name == "copy":  # A negative float must wrap round, where a GPU gives 0.
        return dtype.is_signed or dtype is dtypes.bool or not given.is_floating_point
    if term.name in BITWISE_CODE:
        return True
    if term.name == "sum":
        return dtype.is_floating_point or dtype is dtypes.int64
    if term.name == "row_sum":
        return nest.can_span(term.row)
    return term.code is not None and (given.is_floating_point or term.name in _ON_INTEGERS)


def run(loop: Loop, may_split: bool = True) -> None:
    """Note the loop's launch, and if its sums are split among blocks, one that finishes them."""
    streams = [each for each in loop.loads if type(each) is Placeholder]
    streams += [array for _, array in loop.stores]
    totals = [array for _, array in loop.sums]
    shape = (totals or streams)[-1].shape
    streams = [each if each.ndim else each.restrided(shape, (0,) * len(shape)) for each in streams]
    row = max([term.row for term, _ in loop.terms], default=0)
    plan = nest.nest_of(streams, totals, row, may_split)
    splits = plan.grid[1]
    if splits == 1 or not totals:
        _launch(loop, plan, totals)
        return
    count = math.prod([size for size, step in zip(shape, totals[0].strides, strict=True) if step])
    parts = [Placeholder.new((splits, count), _wide(each.dtype).numpy) for each in totals]
    _launch(loop, plan, parts)
    spread = [each.restrided((splits, count), (0, each.itemsize)) for each in totals]
    run(Loop(parts, [], [], list(enumerate(spread))), may_split=False)


def _wide(element: Any) -> dtypes.dtype:
    dtype = element if isinstance(element, dtypes.dtype) else dtypes.from_numpy(element)
    return dtypes.float32 if dtype.is_half else dtype


def _launch(loop: Loop, plan: Nest, totals: Sequence[Placeholder]) -> None:
    text = _Text(plan)
    for load in loop.loads:
        text.load(load)
    for term, operands in loop.terms:
        text.compute(term, operands)
    for value, array in loop.stores:
        text.store(value, array)
    for (value, _), array in zip(loop.sums, totals, strict=True):
        text.add_up(value, array)
    names = [term.name for term, _ in loop.terms if term.name != "copy"] + ["sum"] * bool(totals)
    signature = _signature(text.whole("_".join(["loop", *list(dict.fromkeys(names))[:5]])))
    launch.launch(signature, plan.grid, plan.kept_lanes * plan.summed_lanes, *text.arguments)


@functools.cache
def _signature(text: str) -> source.Signature:
    return next(iter(source.signatures_in(text, _OPTIONS).values()))


class _Text:
    """A kernel's source and arguments as they grow. Arrays are met in the order of the nest."""

    def __init__(self, plan: Nest) -> None:
        self._plan, self._strides = plan, iter(plan.strides)
        self._vector = f"const Array<{plan.offset_type}, {plan.rank}>&"
        self._parameters = [f"{self._vector} sizes"]
        self.arguments: list[Any] = [plan.sizes]
        self._stride_names: dict[Shape, str] = {}
        self._values: list[tuple[str, bool]] = []  # Each one's name, and whether it is a pack.
        self._before, self._inside, self._writes, self._after = (list[str]() for _ in range(4))

    def _parameter(self, kind: str, prefix: str, argument: Any) -> str:
        name = f"{prefix}{len(self.arguments)}"
        self._parameters.append(f"{kind} {name}")
        self.arguments.append(argument)
        return name

    def _array(self, array: Placeholder, qualifier: str = "") -> tuple[str, str, Shape]:
        strides = next(self._strides)
        if strides not in self._stride_names:
            self._stride_names[strides] = self._parameter(self._vector, "strides", strides)
        name = self._parameter(f"{qualifier}{C_TYPES[array.dtype.name]}*", "array", array)
        return name, self._stride_names[strides], strides

    def _is_packed(self, array: Placeholder, strides: Shape) -> bool:
        return nest.is_packed(array, strides, self._plan.inner, self._plan.width)

    def _define(self, code: str, is_pack: bool, lines: list[str] | None = None) -> None:
        name = f"v{len(self._values)}"
        (self._inside if lines is None else lines).append(f"const auto {name} = {code};")
        self._values.append((name, is_pack))

    def _lane(self, value: int) -> str:
        name, is_pack = self._values[value]
        return f"{name}[lane]" if is_pack else name

    def _pack(self, value: int) -> str:
        name, is_pack = self._values[value]
        return name if is_pack else f"repeated<kWidth>({name})"

    def load(self, operand: Any) -> None:
        if type(operand) is not Placeholder:
            number = operand.value if type(operand) is Number else operand.item()
            kind = C_TYPES[_wide(operand.dtype).name]
            self._values.append((self._parameter(kind, "number", number), False))
            return
        array, strides, steps = self._array(operand, "const ")
        if not steps[self._plan.inner]:
            self._define(f"widen({array}[walk.offset({strides})])", False)
        elif self._is_packed(operand, steps):
            self._define(f"load<kWidth>({array} + walk.offset({strides}))", True)
        else:
            self._define(f"walk.gather({array}, {strides})", True)

    def compute(self, term: Term, operands: Sequence[int]) -> None:
        if term.name == "row_sum":
            self._define(f"walk.row_sum({self._pack(operands[0])})", False)
            return
        code = "{0}" if term.name == "copy" else term.code or BITWISE_CODE[term.name]
        if term.name == "bitwise_not" and term.dtype is dtypes.bool:
            code = "!{0}"
        code = f"rounded_to<{C_TYPES[term.dtype.name]}>({code.format(*map(self._lane, operands))})"
        if not any(self._values[operand][1] for operand in operands):
            self._define(code, False)
            return
        name = f"v{len(self._values)}"
        self._inside.append(f"Array<{C_TYPES[_wide(term.dtype).name]}, kWidth> {name};")
        self._inside.append(f"EACH_LANE {name}[lane] = {code};")
        self._values.append((name, True))

    def store(self, value: int, target: Placeholder) -> None:
        array, strides, steps = self._array(target)
        self._writes.append(
            f"store({array} + walk.offset({strides}), {self._pack(value)});"
            if self._is_packed(target, steps)
            else f"walk.scatter({array}, {strides}, {self._pack(value)});"
        )

    def add_up(self, value: int, target: Placeholder) -> None:
        array, strides, _ = self._array(target)
        total = f"total{len(self._after)}"
        self._before.append(f"Array<{C_TYPES[_wide(target.dtype).name]}, kWidth> {total} = {{}};")
        self._writes.append(f"EACH_LANE {total}[lane] += {self._lane(value)};")
        self._after.append(f"walk.finish({array}, {strides}, {total});")

    def whole(self, name: str) -> str:
        offset_type, *numbers = self._plan[3:]
        return "\n".join(
            [
                '#include "loops.cuh"',
                f"KERNEL void {name}({', '.join(self._parameters)}) {{",
                f"  constexpr int kWidth = {self._plan.width};",
                f"  Walk<{offset_type}, {', '.join(str(n).lower() for n in numbers)}> walk(sizes);",
                *[f"  {line}" for line in self._before],
                "  while (walk.advance()) {",
                *[f"    {line}" for line in self._inside],
                "    if (!walk.is_active()) continue;",
                *[f"    {line}" for line in self._writes],
                "  }",
                *[f"  {line}" for line in self._after],
                "}",
            ]
        )


def in_memory_order(loop: Loop, leader: Placeholder) -> Loop:
    """Return the loop with its dimensions in the order that one of its arrays has in memory."""
    pairs = zip(leader.shape, leader.strides, strict=True)
    order = layout.memory_order(tuple([step if size > 1 else 0 for size, step in pairs]))

    def ordered(array: Any) -> Any:
        return array.transpose(order) if type(array) is Placeholder and array.ndim else array

    stores, sums = ([(n, ordered(array)) for n, array in each] for each in (loop.stores, loop.sums))
    return Loop(list(map(ordered, loop.loads)), loop.terms, stores, sums)

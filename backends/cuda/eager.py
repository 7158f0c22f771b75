"""Running glue for an eager call: it is traced once for each form of its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import cupy

from autograd_core.backends import settings
from autograd_core.backends.cuda.calls import ALIGNMENT, Call, Late
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.planner import CudaPlanner
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.placeholders import PLANNER, Buffer, Placeholder, Unplannable

_ndarray = cupy.ndarray
_MAX_TRACES = 4096
_planner = PLANNER.get


class Varying:
    """Wraps a number for which no new trace should be made. Glue is given a `Late`."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


class Described(list[Array]):
    """Arrays, with a token that equals another only if `form_of` would give the same for both."""

    __slots__ = ("form",)

    def __init__(self, arrays: list[Array], form: object) -> None:
        super().__init__(arrays)
        self.form = form


class Tracer:
    """Keeps the traces of one card. Its methods need that device to be current."""

    def __init__(self, card: Card, run: Callable[..., Any]) -> None:
        self._card, self._run = card, run
        self.traces: dict[tuple[Any, ...], _Trace | None] = {}

    def call(self, name: str | None, glue: Kernel, *args: Any) -> Any:
        """Return what the glue does, with real arrays, or None if it declines.

        `name` is the op under which its hand-written kernels are trusted. While a graph is being
        planned the arguments are placeholders already, and the calls join that graph.
        """
        planner = _planner()
        if planner is not None:
            args = tuple([arg.value if type(arg) is Varying else arg for arg in args])
            return planner.follow(glue, *args) if self._is_trusted(name, args) else None
        inputs: list[Any] = []
        modes = settings.matmul_precision, settings.cudnn_tf32, settings.deterministic
        key = glue, modes, self._card.trust.epoch, form_of(args, inputs)
        try:
            trace = self.traces[key]
        except KeyError:
            if len(self.traces) >= _MAX_TRACES:
                self.traces = dict(list(self.traces.items())[_MAX_TRACES // 2 :])
            trace = self._trace(glue, args) if self._is_trusted(name, args) else None
            self.traces[key] = trace
        return trace and trace.run(inputs)

    def _is_trusted(self, name: str | None, args: Any) -> bool:
        return name is None or self._card.trust.allows(name, _leading_dtype(args))

    def _trace(self, glue: Kernel, args: Sequence[Any]) -> _Trace | None:
        planner, inputs = CudaPlanner(self._card, self._run), list[Buffer | None]()
        try:
            result = planner.follow(glue, *_stand_ins(args, inputs))
        except Unplannable:
            return None
        return None if result is None else _Trace(self._card, planner.calls, len(inputs), result)


def _leading_dtype(args: Any) -> str:
    """Return the dtype of the first array of most dimensions, which is the op's main operand."""
    flat = [each for arg in args for each in (arg if isinstance(arg, list) else [arg])]
    arrays = [each for each in flat if type(each) in (_ndarray, Placeholder)]
    floats = [each for each in arrays if each.dtype.kind not in "biu"]
    return str(max(floats or arrays, key=lambda x: x.ndim).dtype.name) if arrays else "float32"


def form_of(args: Sequence[Any], inputs: list[Any]) -> tuple[Any, ...]:
    """Return all that glue can see of its arguments, and collect what it cannot."""
    forms = []
    for arg in args:
        kind = type(arg)
        if kind is _ndarray:
            inputs.append(arg)
            arg = arg.shape, arg.strides, arg.dtype, arg.data.ptr % ALIGNMENT
        elif kind is Varying:
            inputs.append(arg)
            arg = Varying
        elif kind is tuple or kind is list:
            arg = form_of(arg, inputs)
        elif kind is Described:
            inputs += arg
            arg = arg.form
        elif arg is not None and hasattr(arg, "shape") and not hasattr(arg, "dtype"):
            arg = kind, arg.shape
        forms.append(arg)
    return tuple(forms)


def _stand_ins(arg: Any, inputs: list[Buffer | None]) -> Any:
    if type(arg) is _ndarray:
        inputs.append(buffer := Buffer(arg.nbytes, len(inputs)))
        return Placeholder(buffer, arg.data.ptr % ALIGNMENT, arg.shape, arg.strides, arg.dtype)
    if type(arg) is Varying:
        inputs.append(None)
        return Late(len(inputs) - 1)
    if type(arg) is Described:
        return _stand_ins(list(arg), inputs)
    if type(arg) in (tuple, list):
        return type(arg)([_stand_ins(each, inputs) for each in arg])
    return arg


class _Trace:
    """A temporary is allocated just before its first call, and freed after its last."""

    def __init__(self, card: Card, calls: Sequence[Call], input_count: int, result: Any) -> None:
        self._allocate, self._result, self._input_count = card.memory.allocate, result, input_count
        self._spare: list[Any] = []
        self._results = [self._new(each) for each in _buffers_in(result) if each.slot is None]
        births = [[self._new(b) for b in call.buffers() if b.slot is None] for call in calls]
        last = {buffer.slot: call for call in calls for buffer in call.buffers()}
        deaths: dict[Call, list[int]] = {call: [] for call in calls}
        for slot, _ in (pair for born in births for pair in born):
            deaths[last[slot]].append(slot)
        self._steps = [
            (born, call.issuer(card, settings_in_memory=False), deaths[call])
            for born, call in zip(births, calls, strict=True)
        ]

    def _new(self, buffer: Buffer) -> tuple[int, int]:
        buffer.slot = self._input_count + len(self._spare)
        self._spare.append(None)
        return buffer.slot, buffer.nbytes

    def run(self, inputs: list[Any]) -> Any:
        addresses = [
            each.data.ptr & -ALIGNMENT if type(each) is _ndarray else each.value for each in inputs
        ]
        addresses += self._spare
        held, allocate = inputs + self._spare, self._allocate
        for slot, nbytes in self._results:
            held[slot] = memory = allocate(nbytes)
            addresses[slot] = memory.ptr
        for births, issue, deaths in self._steps:
            for slot, nbytes in births:
                held[slot] = memory = allocate(nbytes)
                addresses[slot] = memory.ptr
            issue(addresses)
            for slot in deaths:
                held[slot] = None
        return _realised(self._result, held)


def _buffers_in(result: Any) -> list[Buffer]:
    if type(result) in (tuple, list):
        return [buffer for each in result for buffer in _buffers_in(each)]
    return [result.buffer] if type(result) is Placeholder else []


def _realised(result: Any, held: list[Any]) -> Array:
    if type(result) is not Placeholder:
        is_nested = type(result) in (tuple, list)
        return type(result)([_realised(each, held) for each in result]) if is_nested else result
    memory, offset = held[result.buffer.slot], result.offset  # type: ignore[index]
    if type(memory) is _ndarray:
        memory, offset = memory.data, offset - memory.data.ptr % ALIGNMENT
    return _ndarray(
        result.shape, result.dtype, memory + offset if offset else memory, result.strides
    )

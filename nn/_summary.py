"""A table of a model's modules: what they return, hold and cost."""

from __future__ import annotations

import dataclasses
import itertools
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core._text import printable
from autograd_core.nn._rehearsal import rehearsal, tensors_in, with_tensors
from autograd_core.nn.modules.module import Module

Shapes: TypeAlias = tuple[tuple[int, ...], ...]
_MOST_SHOWN = 3  # Of a module's calls, and of a call's tensors.


class Row(NamedTuple):
    """One module. Whatever an earlier row has counted is not counted again."""

    name: str
    kind: str
    outputs: tuple[Shapes, ...]  # For each call, the shape of each tensor that it returned.
    parameters: int
    trainable: int
    tied: int  # Elements of its parameters that an earlier row has counted.
    parameter_bytes: int
    buffer_bytes: int
    activation_bytes: int


@dataclasses.dataclass(frozen=True, repr=False)
class Summary:
    """The rows by their modules' names, and the totals."""

    rows: dict[str, Row]
    parameters: int
    trainable: int
    parameter_bytes: int
    buffer_bytes: int
    activation_bytes: int

    def __repr__(self) -> str:
        table = [("Module", "Output", "Parameters", "Trainable", "Activations")]
        table += map(_cells, self.rows.values())
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        line = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<>>>", widths, strict=True))
        head, *body = [line.format(*cells).rstrip() for cells in table]
        rule = "-" * len(head)
        totals = (
            f"Parameters: {self.parameters:,}, of which {self.trainable:,} are trainable",
            f"Memory: parameters {_size(self.parameter_bytes)}, buffers "
            f"{_size(self.buffer_bytes)}, activations {_size(self.activation_bytes)}",
        )
        return "\n".join([head, rule, *body, rule, *totals])


def summary(model: Module, *inputs: Any, kwargs: Mapping[str, Any] | None = None) -> Summary:
    """Describe a call of the model in evaluation mode, which leaves no trace.

    An input that is a tuple of ints stands for zeros of that shape. With no input there is no call.
    """
    with rehearsal("summary", model) as stand_in, ag.no_grad():
        modules = dict(stand_in.named_modules())
        calls = _Calls(modules.values())
        if inputs or kwargs:
            calls.run(stand_in, inputs, dict(kwargs or {}))
        counted: set[Tensor] = set()
        rows = {name: _row(name, module, calls, counted) for name, module in modules.items()}
    totals = [field.name for field in dataclasses.fields(Summary)[1:]]
    return Summary(rows, *(sum(getattr(row, name) for row in rows.values()) for name in totals))


class _Calls:
    """What each module returns. Memory counts for the first module that returns a part of it."""

    def __init__(self, modules: Iterable[Module]) -> None:
        self.outputs: dict[int, list[Shapes]] = {}
        self.bytes: dict[int, int] = {}
        self._known: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        for module in modules:
            self.outputs[id(module)], self.bytes[id(module)] = [], 0
            module.register_forward_hook(self._note)

    def run(self, model: Module, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        state = [*model.parameters(), *model.buffers()]
        args = [_zeros(each, state) if _is_shape(each) else each for each in inputs]
        args, kwargs = with_tensors((args, kwargs), Tensor.clone)  # The model may write to them.
        self._new_bytes([args, kwargs, state])
        model.eval()
        try:
            model(*args, **kwargs)
        except Exception as error:
            if any(isinstance(each, int | list | tuple) for each in inputs):
                error.add_note(
                    "summary: a shape is a tuple of sizes that includes the batch, and stands for "
                    "floating point zeros; pass a tensor for anything else, such as token ids."
                )
            raise

    def _note(self, module: Module, _: Any, output: Any) -> None:
        if id(module) in self.outputs:  # A copy that `forward` has made has the hook too.
            shapes = tuple(tuple(each.shape) for _, each in tensors_in(output))
            self.outputs[id(module)].append(shapes)
            self.bytes[id(module)] += self._new_bytes(output)

    def _new_bytes(self, value: Any) -> int:
        bases = [each if each._view is None else each._view.base for _, each in tensors_in(value)]
        new = {id(base): base for base in bases if id(base) not in self._known}
        self._known.update(new)
        return sum(base.nbytes for base in new.values())


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple) and bool(value) and all(map(_is_size, value))


def _is_size(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _zeros(shape: tuple[int, ...], state: list[Tensor]) -> Tensor:
    inexact = (each for each in state if each.dtype.is_inexact)
    return next(inexact, ag.empty(())).new_zeros(shape)


def _row(name: str, module: Module, calls: _Calls, counted: set[Tensor]) -> Row:
    own = set(module.parameters(recurse=False))
    params, buffers = own - counted, set(module.buffers(recurse=False)) - counted
    counted |= params | buffers
    return Row(
        name,
        module._get_name(),
        outputs=tuple(calls.outputs[id(module)]),
        parameters=sum(each.numel() for each in params),
        trainable=sum(each.numel() for each in params if each.requires_grad),
        tied=sum(each.numel() for each in own - params),
        parameter_bytes=sum(each.nbytes for each in params),
        buffer_bytes=sum(each.nbytes for each in buffers),
        activation_bytes=calls.bytes[id(module)],
    )


def _cells(row: Row) -> tuple[str, str, str, str, str]:
    path = row.name.split(".")
    label = f"{'  ' * len(path)}{path[-1]}: {row.kind}" if row.name else row.kind
    runs = [(shapes, len(list(same))) for shapes, same in itertools.groupby(row.outputs)]
    calls = [_shapes(shapes) + (f" x{count}" if count > 1 else "") for shapes, count in runs]
    counts = [f"{row.parameters:,}"] * bool(row.parameters) + ["(tied)"] * bool(row.tied)
    return (
        printable(label).replace("\n", "\\n").replace("\t", "\\t"),
        _first_few(calls, "; ") or "-",
        " ".join(counts),
        f"{row.trainable:,}" if row.parameters else "",
        _size(row.activation_bytes) if row.activation_bytes else "",
    )


def _shapes(shapes: Shapes) -> str:
    return _first_few([str(list(shape)) for shape in shapes], ", ") or "no tensor"


def _first_few(texts: list[str], separator: str) -> str:
    return separator.join(texts[:_MOST_SHOWN] + ["..."] * (len(texts) > _MOST_SHOWN))


def _size(count: int) -> str:
    for unit, scale in ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"

"""A recording made replayable."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, layout
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler import _pipeline
from autograd_core.compiler._graph import Graph
from autograd_core.compiler._leftovers import History, Made, is_whole
from autograd_core.compiler._recording import Recording
from autograd_core.compiler._storages import Storage


class Recipe(NamedTuple):
    """How to make one tensor from the table."""

    slot: int
    dtype: dtypes.dtype
    backend: StridedBackend
    history: History
    view: tuple[Any, ...] | None  # For `view_at`, unless it is the slot's array itself.
    sibling: int | None  # An earlier tensor that is made on the same memory,
    source: int | None  # or the source that owns it.


def form_of(grad: Tensor) -> tuple[Any, ...]:
    array = grad._array
    return array.shape, array.strides, grad.dtype, grad._backend, grad._requires_grad


class Plan:
    """Holds no tensor: sources go by their numbers, as in the recording."""

    def __init__(self, recording: Recording, graph: Graph) -> None:
        recorder = recording.recorder
        self.argument_count, self.tensor_count = (
            len(recording.arguments.tensors),
            len(recording.tensors),
        )
        self.holders, self.modules = recording.holders, recording.snapshot.modules()
        self.structure, self.returned = recording.structure, recording.returned
        self.origins = recording.leftovers.origins
        self.new_grads, self.new_flags = recording.new_grads, recording.new_flags
        self.bumped, self.written = recording.bumped, recording.written
        self.differentiated = recording.differentiated
        self.settings, self.constants = recorder.scribe.settings, recorder.transcript.constants
        self.draws = [
            (generator, draws.slot, draws.blocks, np.array([(0, n) for n in draws.starts], "u8"))
            for generator, draws in recorder.scribe.draws.items()
            if draws.starts
        ]
        self.input_slots = {
            each.source: graph.inputs[each.original] for each in recorder.storages.outside
        }
        used = {*self.input_slots, *self.bumped, *(o.number for o in self.origins if o.is_source)}
        self.read_grads = {
            number: form_of(recording.sources[number])
            for number in used
            if number is not None and number >= self.tensor_count
        }
        self.executable = _pipeline.build(graph)
        firsts: dict[Storage, int] = {}
        self.recipes = []
        for number, made in enumerate(recording.leftovers.made):
            first = firsts.setdefault(made.storage, number)
            self.recipes.append(self._recipe(made, None if first == number else first, recording))

    def _recipe(self, made: Made, sibling: int | None, recording: Recording) -> Recipe:
        storage, ref = made.storage, made.ref
        size = ref.dtype.itemsize
        strides = layout.natural_strides(ref.shape, tuple([n * size for n in ref.strides]), size)
        view = ref.offset * size, ref.shape, strides, ref.dtype.numpy
        if storage.source is None:
            slot = self.executable.result_slots[recording.storages[storage]]
        else:
            slot = self.input_slots[storage.source]
        return Recipe(
            slot,
            ref.dtype,
            ref.value.backend,
            made.history,
            None if sibling is None and is_whole(made) else view,
            sibling,
            storage.source,
        )

"""How each thing that the recorder sees is written down as nodes."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from autograd_core._generator import Generator
from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend, FusedKernel
from autograd_core.backends.devices import backend_for
from autograd_core.backends.generic import Array
from autograd_core.backends.placeholders import Setting
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._graph import Bundle, Ref, Value
from autograd_core.compiler._operations import FusedCall
from autograd_core.compiler._refusal import Unreplayable, user_line
from autograd_core.compiler._storages import Storage, Storages
from autograd_core.compiler._transcript import Transcript, strided
from autograd_core.ops import arithmetic
from autograd_core.ops._elementwise import Elementwise
from autograd_core.ops._fused import Fused
from autograd_core.ops._lists import Columns, ListOp
from autograd_core.ops._primitive import Args, Primitive
from autograd_core.ops.creation import Creation
from autograd_core.ops.views import View

if TYPE_CHECKING:
    from autograd_core.optim._elementwise import Settings
    from autograd_core.optim.optimizer import Group

_LONGEST_KEPT_RANGE = 8192  # A longer `arange` is made again by each replay.
_LARGEST_KEPT_TRANSFER = 2**26  # In bytes.


class Kept(NamedTuple):
    """What a fused kernel keeps for its backward half, and the bundle that stands for it."""

    payload: Any
    ref: Ref


class SettingsUse(NamedTuple):
    """An optimizer's hyper-parameters, which a replay reads into the table from `slot` on."""

    slot: int
    group: int
    read: Settings


class Draws:
    """What one generator is asked for. Each draw reads a seed and a counter from one input."""

    def __init__(self, generator: Generator, transcript: Transcript) -> None:
        self.first_counter = generator._counter
        self.places = Value((0, 2), (2, 1), dtypes.int64, strided(backend_for("cpu")))
        self.slot = transcript.add_input(self.places)
        self.starts: list[int] = []
        self.blocks = 0


class Scribe:
    """Each `note_` method adds one event to the transcript, or raises `Unreplayable`."""

    def __init__(
        self,
        transcript: Transcript,
        storages: Storages,
        groups: Sequence[Group],
        generators: Collection[Generator],
    ) -> None:
        self.settings: list[SettingsUse] = []
        self.draws: dict[Generator, Draws] = {}
        self.first_transfer: str | None = None  # The user's line.
        self._transcript, self._storages = transcript, storages
        self._groups, self._generators = groups, generators

    def is_fixed(self, tensor: Tensor) -> bool:
        """Tell whether a tensor is made from constants alone, and so the same at every replay."""
        if self._storages.find(tensor._array) is None:
            return False
        storage, _ = self._storages.locate(tensor._array, tensor._backend)
        return storage.value in self._transcript.fixed

    def note_primitive(self, op: Primitive, args: Args, out: Tensor) -> None:
        backend = strided(out._backend)
        if op.name == "nonzero":
            raise Unreplayable("a shape depends on data, as with nonzero() or indexing by a mask")
        if op.name == "detach" or 0 in out._array.shape:
            return
        if isinstance(op, View):
            self._note_view(args[0], out, backend)
            return
        if op.name == "arange" and out.numel() <= _LONGEST_KEPT_RANGE:
            self.note_constant(out, is_shared=False)
            return
        if op.name == "transfer":
            # The plan keeps what arrives, so that it has work on one device only.
            if self.is_fixed(args[0]) and out.nbytes <= _LARGEST_KEPT_TRANSFER:
                self.note_constant(out, is_shared=False)
                return
            self.first_transfer = self.first_transfer or user_line(sys._getframe())
        is_creation = isinstance(op, Creation)
        refs = args[4:] if is_creation else [self._storages.ref(arg, backend) for arg in args]
        out._array, value = self._storages.add_result(out._array, backend)
        if op.name == "copy":
            refs = refs[:1]
        self._transcript.add(
            "map" if isinstance(op, Elementwise) else op.name, op, refs, [value], backend
        )

    def _note_view(self, x: Tensor, out: Tensor, backend: StridedBackend) -> None:
        storage, ref = self._storages.locate(x._array, backend)
        shift = backend.address(out._array) - backend.address(x._array)
        offset = ref.offset * ref.dtype.itemsize + shift
        if offset % out.dtype.itemsize:
            raise Unreplayable("it takes a complex view at an odd offset; clone() before it")
        self._storages.add_view(out._array, storage, offset)

    def note_constant(self, tensor: Tensor, is_shared: bool) -> None:
        backend = strided(tensor._backend)
        if not layout.is_gapless(tensor._array.shape, backend.strides(tensor._array)):
            raise Unreplayable("it wraps a NumPy array that has gaps; copy it with tensor()")
        storage = self._storages.add(tensor._array, backend)
        if is_shared:
            storage.shared = tensor._array.view(), tensor._array.tobytes()
        constant = storage.value.twin()
        self._transcript.add_constant(constant, backend.cast(tensor._array, tensor.dtype))
        self._transcript.add("copy", None, [constant.ref], [storage.value], backend)

    def draws_of(self, generator: Generator) -> Draws:
        if generator not in self._generators or self._transcript.in_backward:
            raise Unreplayable("it draws from a Generator that it makes itself, or in backward")
        if generator not in self.draws:
            self.draws[generator] = Draws(generator, self._transcript)
        return self.draws[generator]

    def note_draw(self, draws: Draws, blocks: int, threshold: Args, out: Tensor) -> None:
        if blocks:
            place = Ref(draws.places, (2,), (1,), 2 * len(draws.starts), dtypes.int64)
            draws.starts.append(draws.blocks)
            draws.blocks += blocks
            draws.places.shape = len(draws.starts), 2
            out._array, value = self._storages.add_result(out._array, strided(out._backend))
            self._transcript.add("random", None, [place, *threshold], [value], out._backend)

    def note_forward(
        self, op: Fused, backend: Backend, kernel: FusedKernel, args: Args, out: Array, kept: Any
    ) -> tuple[Array, Any]:
        backend = strided(backend)
        refs = [self._storages.ref(arg, backend) for arg in args]
        out, value = self._storages.add_result(out, backend)
        if op.statistics:
            kept, second = self._storages.add_result(kept, backend)
        else:
            second = Bundle((), (), dtypes.bool, backend)
            kept = Kept(kept, second.ref)
        self._transcript.add(op.name, FusedCall(op, kernel, False), refs, [value, second], backend)
        return out, kept

    def note_backward(
        self, op: Fused, backend: Backend, kernel: FusedKernel, args: Args, grads: Sequence[Any]
    ) -> list[Array | None]:
        backend = strided(backend)
        refs = [self._storages.ref(arg, backend) for arg in args]
        made = [
            self._storages.add_result(grad, backend)
            if is_wanted and grad is not None
            else (None, None)
            for grad, is_wanted in zip(grads, args[1], strict=False)
        ]
        values = [value for _, value in made]
        self._transcript.add(
            f"{op.name}_backward", FusedCall(op, kernel, True), refs, values, backend
        )
        return [array for array, _ in made]

    def note_write(self, kernel: str, backend: Backend, target: Array, args: Args) -> None:
        backend = strided(backend)
        storage, region = self._storages.locate(target, backend)
        self._storages.prepare_write(storage)
        old, refs = storage.value, [self._storages.ref(arg, backend) for arg in args]
        if kernel == "accumulate":
            refs = [self._transcript.add_like(region, "map", arithmetic._add, [region, *refs])]
        is_whole = region.size == old.size and region.dtype is old.dtype
        is_whole = is_whole and all(
            layout.is_gapless(each.shape, each.strides) for each in (region, old)
        )
        if kernel != "put" and is_whole:
            storage.value = Value(region.shape, region.strides, old.dtype, backend)
            self._transcript.add(
                "copy", None, [refs[0].expand(region.shape)], [storage.value], backend
            )
            return
        refs = [
            self._transcript.add_copy(ref) if getattr(ref, "value", None) is old else ref
            for ref in refs
        ]
        storage.value = new = old.twin()
        kind = "put_" if kernel == "put" else "update"
        self._transcript.add(
            kind, None, [region._replace(value=new), *refs], [new], backend, {new: old}
        )

    def note_update(
        self, rule: ListOp, columns: Columns, group: Group, read: Settings, settings: Args
    ) -> None:
        number = next((n for n, each in enumerate(self._groups) if each is group), None)
        if number is None:
            raise Unreplayable("it uses an optimizer that guards cannot reach, or makes one")
        if any(self._storages.is_backed_up(x._array) for x in filter(is_tensor, group.values())):
            raise Unreplayable("it changes a hyper-parameter; do that between calls")
        first = self._transcript.take_slots(len(settings))
        self.settings.append(SettingsUse(first, number, read))
        numbers = [
            Setting(each, slot) if type(each) is float else each
            for slot, each in enumerate(settings, first)
        ]
        self.note_list_op(rule, columns, self.prepare_list_op(rule, columns), numbers)

    def prepare_list_op(self, op: ListOp, columns: Columns) -> list[Storage]:
        tensors = [each for column in columns[: op.written] for each in column]
        written = dict.fromkeys(
            self._storages.locate(each._array, each._backend)[0] for each in tensors
        )
        for storage in written:
            self._storages.prepare_write(storage)
        return list(written)

    def note_list_op(
        self, op: ListOp, columns: Columns, written: list[Storage], settings: Sequence[Any]
    ) -> None:
        overwrites = {}
        for storage in written:
            old, storage.value = storage.value, storage.value.twin()
            overwrites[storage.value] = old
        backend = columns[0][0]._backend
        refs = [[self._storages.ref(tensor, backend) for tensor in column] for column in columns]
        self._transcript.add(op.name, op, [*refs, *settings], list(overwrites), backend, overwrites)

"""The one way in which a kernel is launched. Arguments are checked against its C++ signature."""

from __future__ import annotations

import functools
import operator
import re
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core.backends.cuda import calls, source
from autograd_core.backends.cuda.calls import Access, Call, Issuer, Late
from autograd_core.backends.cuda.errors import Reporter
from autograd_core.backends.cuda.source import C_TYPES, Signature
from autograd_core.backends.placeholders import Placeholder, Setting, Unplannable

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

MAX_PARAMETER_BYTES = 4096
_MAX_GRID = (2**31 - 1, 65535, 65535)
_NUMBERS = {C_TYPES[np.dtype(code).name]: code for code in "fd?bBhHiIqQ"}
_POINTER = re.compile(r"(const )?(?:Updated<([\w ]+)>|([\w ]+))\*")
_ARRAY = re.compile(r"Array<(.+), (\w+)>")


class Kernels:
    """The entry points of a file in src/, as attributes: `kernels.name(grid, threads, *arguments)`.

    A call is noted, not run. Template arguments are deduced from the arrays' dtypes and the tuples'
    lengths, `kThreads` from the block, and others are given by keyword. None is a null pointer.
    `shared_bytes` is dynamic shared memory; `traffic` and `flops` correct what is counted.
    `min_blocks` is how many blocks must fit in a processor's registers. Without it, ptxas may spill
    a few to make room for one more.
    """

    def __init__(self, name: str) -> None:
        self._file_name = f"{name}.cu"

    @functools.cached_property
    def _signatures(self) -> dict[str, Signature]:
        return source.signatures_in(source.read(self._file_name))

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(launch, self._signatures[name])


def launch(*args: Any, **options: Any) -> None:
    calls.emit(Launch(*args, **options))


def blocks_for(count: int, per_block: int) -> int:
    return -(-count // per_block)


class Launch(Call):
    def __init__(
        self,
        signature: Signature,
        grid: int | tuple[int, ...],
        threads: int,
        *arguments: Any,
        shared_bytes: int = 0,
        min_blocks: int = 0,
        traffic: int | None = None,
        flops: int = 0,
        **templates: Any,
    ) -> None:
        self.name, self.flops, self._shared_bytes = signature.name, flops, shared_bytes
        self._grid = (grid,) if isinstance(grid, int) else grid
        if not all(0 < size <= limit for size, limit in zip(self._grid, _MAX_GRID, strict=False)):
            raise Unplannable(f"{self.name}: a grid of {grid} blocks cannot be launched")
        self._fields = fields = _Fields(signature, threads, templates)
        for parameter, argument in zip(signature.parameters, arguments, strict=True):
            try:
                fields.add(parameter.type, argument)
            except TypeError as error:
                raise TypeError(f"{self.name}: parameter {parameter.name}: {error}") from None
        self._packer = struct.Struct("".join(fields.codes) + "0q")
        if self._packer.size > MAX_PARAMETER_BYTES:
            raise Unplannable(f"{self.name}: its arguments take {self._packer.size} bytes")
        try:
            self._packer.pack(*fields.values)
        except struct.error as error:
            raise Unplannable(f"{self.name}: a size does not fit its type ({error})") from None
        self.instance = source.instance_of(signature, fields.all_chosen(), threads, min_blocks)
        self.accesses = [access for _, access in fields.arrays]
        self.setting_slots = [slot for _, slot in fields.settings]
        self.traffic = calls.traffic_of(self.accesses) if traffic is None else traffic

    def issuer(self, card: Card, settings_in_memory: bool) -> Issuer:
        fields, grid, send = self._fields, self._grid, self.sender(card)
        pointers = [(place, *calls.place_of(access.array)) for place, access in fields.arrays]
        numbers = [(place + (not settings_in_memory), slot) for place, slot in fields.settings]
        numbers += fields.late
        fixed = fields.values

        def issue(addresses: Sequence[Any]) -> None:
            values = fixed.copy()
            for place, slot, offset in pointers:
                values[place] = addresses[slot] + offset
            for place, slot in numbers:
                values[place] = addresses[slot]
            send(values, grid)

        return issue

    def sender(self, card: Card) -> Callable[[Sequence[Any], tuple[int, ...]], None]:
        """Return what launches the kernel, given every member of its struct and a grid."""
        pack, block, shared_bytes = self._packer.pack, (self.instance.threads,), self._shared_bytes
        as_struct = np.dtype((np.void, self._packer.size))
        function = self.instance.function(card.index, shared_bytes)

        def send(values: Sequence[Any], grid: tuple[int, ...]) -> None:
            arguments = np.frombuffer(pack(*values), as_struct)  # One element goes by value.
            function(grid, block, (arguments,), shared_mem=shared_bytes)

        return send


class _Fields:
    """A kernel's arguments as the flat members of a struct, with gaps for what comes later."""

    def __init__(self, signature: Signature, threads: int, templates: dict[str, Any]) -> None:
        self.codes: list[str] = []
        self.values: list[Any] = []
        self.arrays: list[tuple[int, Access]] = []
        self.settings: list[tuple[int, int]] = []
        self.late: list[tuple[int, int]] = []
        self._kinds = {name: kind for kind, name in signature.templates}
        if not templates.keys() <= self._kinds.keys():
            raise TypeError(f"{signature.name}: takes {list(self._kinds)}, not {list(templates)}")
        self._chosen = {"kThreads": str(threads)} | {
            name: C_TYPES[np.dtype(value).name]
            if self._kinds[name] == "typename"
            else str(operator.index(value))
            for name, value in templates.items()
        }

    def all_chosen(self) -> dict[str, str]:
        """Return the template arguments. A type that only absent arrays have is float."""
        types = [name for name, kind in self._kinds.items() if kind == "typename"]
        return dict.fromkeys(types, "float") | self._chosen

    def add(self, kind: str, argument: Any) -> None:
        if match := _ARRAY.fullmatch(kind):
            self._add_array(match[1], match[2], argument)
        elif match := _POINTER.fullmatch(kind):
            self._add_pointer(match[2] or match[3], argument, bool(match[1]), bool(match[2]))
        elif kind == "Setting":
            varies = isinstance(argument, Setting | Late)
            if varies:
                self.settings.append((len(self.values), argument.slot))
            self._append("Qd", 0, 0.0 if varies else float(argument))
        elif kind == "Errors" and type(argument) is Reporter:
            self._append("QQq", *argument)
        else:
            self._add_number(self._chosen.get(kind, kind), argument)

    def _append(self, codes: str, *values: Any) -> None:
        self.codes.append(codes)
        self.values += values

    def _resolve(self, name: str, deduced: str) -> str:
        return self._chosen.setdefault(name, deduced) if name in self._kinds else name

    def _add_array(self, kind: str, length: str, items: Sequence[Any]) -> None:
        missing = int(self._resolve(length, str(len(items)))) - len(items)
        if missing < 0:
            raise TypeError(f"got {len(items)} items, which is {-missing} too many")
        for item in (*items, *[None if kind.endswith("*") else 0] * missing):
            self.add(kind, item)

    def _add_pointer(self, element: str, array: Any, is_const: bool, is_updated: bool) -> None:
        if array is not None:
            given = C_TYPES.get(array.dtype.name) if type(array) is Placeholder else None
            if given is None or self._resolve(element, given) != given:
                expected = self._chosen.get(element, element)
                raise TypeError(f"expected an array of {expected}, but got {given or repr(array)}")
            access = Access(array, is_const or is_updated, not is_const)
            self.arrays.append((len(self.values), access))
        self._append("Q", 0)

    def _add_number(self, kind: str, number: Any) -> None:
        if kind not in _NUMBERS or type(number) is Setting:
            raise TypeError(f"a {kind} cannot take {number!r}; one that varies must be a Setting")
        if type(number) is Late:
            self.late.append((len(self.values), number.slot))
            number = 0
        elif kind in ("float", "double"):
            number = float(number)
        else:
            number = bool(number) if kind == "bool" else operator.index(number)
        self._append(_NUMBERS[kind], number)

"""Questions about Python objects, written for checklist.h to answer all at once."""

from __future__ import annotations

import collections
import ctypes
import enum
import functools
import gc
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np

from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.layout import Shape
from autograd_core.backends.planning import Table

_library = Library("plan")

_Code = enum.IntEnum(
    "_Code",
    "CHOOSE CHOOSE_ARGUMENT ENTER IS TYPE_IS SLOT_IS ATTRIBUTE_IS OWN_ATTRIBUTE_IS ENTRY_IS "
    "SIZE_IS HAS_NO_ATTRIBUTES ITEMS_ARE PAIRS_ARE REFERENCES_ARE RETURNS_TRUE FORM_IS OWNS_DATA "
    "IS_NONE_OF PUT INCREMENT",
    start=0,
)


@functools.cache
def _offset_of(kind: type, slot: str) -> int:
    """Find where instances keep one of their `__slots__`."""
    instance: Any = object.__new__(kind)
    setattr(instance, slot, marker := object())
    words = (ctypes.c_void_p * (kind.__basicsize__ // 8)).from_address(id(instance))
    return 8 * list(words).index(id(marker))


class Checklist:
    """Each method adds a question about the object last chosen, and compares by identity.

    `slotted` is the class whose slots are read: only an instance of it may be asked about them.
    `absent` stands for a missing entry or attribute.
    """

    def __init__(self, argument_count: int, slotted: type, absent: object) -> None:
        self._words = [argument_count]
        self._named: list[Any] = []
        self._slotted, self._absent = slotted, absent

    def _add(self, code: int, *words: int) -> Self:
        self._words += code, *words
        return self

    def _address(self, value: Any) -> int:
        self._named.append(value)
        return 0 if value is self._absent else id(value)

    def _add_objects(self, code: int, values: Collection[Any]) -> Self:
        return self._add(code, len(values), *map(self._address, values))

    def choose(self, value: Any) -> Self:
        return self._add(_Code.CHOOSE, self._address(value))

    def choose_argument(self, position: int) -> Self:
        return self._add(_Code.CHOOSE_ARGUMENT, position)

    def enter(self, slot: str) -> Self:
        return self._add(_Code.ENTER, _offset_of(self._slotted, slot))

    def is_(self, value: Any) -> Self:
        return self._add(_Code.IS, self._address(value))

    def type_is(self, kind: type) -> Self:
        return self._add(_Code.TYPE_IS, self._address(kind))

    def slots_are(self, **expected: Any) -> Self:
        for slot, value in expected.items():
            self._add(_Code.SLOT_IS, _offset_of(self._slotted, slot), self._address(value))
        return self

    def attribute_is(self, name: str, value: Any, *, is_own: bool = False) -> Self:
        code = _Code.OWN_ATTRIBUTE_IS if is_own else _Code.ATTRIBUTE_IS
        return self._add(code, self._address(name), self._address(value))

    def has_no_attributes(self) -> Self:
        return self._add(_Code.HAS_NO_ATTRIBUTES)

    def references_are(self, count: int) -> Self:
        return self._add(_Code.REFERENCES_ARE, count)

    def form_is(self, shape: Shape, byte_strides: Shape) -> Self:
        return self._add(_Code.FORM_IS, len(shape), *shape, *byte_strides)

    def owns_data(self) -> Self:
        return self._add(_Code.OWNS_DATA)

    def is_apart_from(self, addresses: Collection[int]) -> Self:
        """Ask that neither an array nor its owner has one of these ids, nor was asked before."""
        return self._add(_Code.IS_NONE_OF, len(addresses), *addresses)

    def has_entry(self, mapping: Mapping[Any, Any], key: Any, value: Any) -> None:
        held = _dict_behind(mapping)
        if held is None:
            self.is_true(lambda: mapping.get(key, self._absent) is value)
        else:
            self.choose(held)._add(_Code.ENTRY_IS, self._address(key), self._address(value))

    def has_size(self, collection: Collection[Any], size: int) -> None:
        self.choose(collection)._add(_Code.SIZE_IS, size)

    def has_items(self, collection: Collection[Any], items: Sequence[Any]) -> bool:
        """Ask what a list holds. Tell whether it is a plain list, and so could be asked."""
        if type(collection) is list:
            self.choose(collection)._add_objects(_Code.ITEMS_ARE, items)
        return type(collection) is list

    def has_pairs(self, mapping: Mapping[Any, Any], pairs: Sequence[tuple[Any, Any]]) -> bool:
        """Likewise for the keys and values of a dict, in order. An absent value may be any."""
        is_plain = type(mapping) in (dict, collections.defaultdict)
        if is_plain:
            self.choose(mapping)._add_objects(
                _Code.PAIRS_ARE, [each for pair in pairs for each in pair]
            )
        return is_plain

    def is_true(self, question: Callable[[], bool]) -> None:
        self.choose(question)._add(_Code.RETURNS_TRUE)

    # These two act, and so come after every question.

    def put(self, slot: int) -> Self:
        return self._add(_Code.PUT, slot)

    def increment(self) -> Self:
        return self._add(_Code.INCREMENT)

    def runner(self, table: Table) -> Callable[[tuple[Any, ...]], Table | None]:
        """Return a function of a call's arguments: a filled copy of the table, or None."""
        run = functools.partial(_library.check, np.array(self._words, np.int64), table)
        vars(run)["named"] = self._named  # The words are their addresses.
        return run


def _dict_behind(mapping: Mapping[Any, Any]) -> dict[Any, Any] | None:
    """Return the dict that a mapping is, or that a class's `__dict__` shows."""
    if isinstance(mapping, dict):
        return mapping
    held = gc.get_referents(mapping)
    return held[0] if len(held) == 1 and type(held[0]) is dict else None

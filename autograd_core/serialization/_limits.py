"""What a file may hold. `save` refuses whatever `load` would."""

from __future__ import annotations

import collections
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_HEADER_BYTES = 64 * 2**20
MAX_NESTING = 100
MAX_JSON_VALUES = 4_000_000
MIN_PICKLE_STEPS, MAX_PICKLE_STEPS = 500_000, 6_000_000
STEPS_PER_TENSOR = 60
MAX_UNFOLDED_VALUES = 100_000_000
MAX_EQUAL_HASHES = 64
# Compressed data may expand to the larger of this many bytes and this many times its own size.
MAX_EXPANDED_BYTES = 256 * 2**20
MAX_EXPANSION = 100

FEWER_VALUES = "if you trust it, read it with the program that wrote it and join them into arrays"

_MAX_JSON_DEPTH = 2 * MAX_NESTING + 4  # A container is an object that holds arrays.
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},'))


class FormatError(ValueError):
    """What is wrong with a file, or would be. The caller adds the file's name."""


class ForbiddenName(FormatError):
    """A pickle names a class or function outside the allow-list."""


class LaterFormat(FormatError):
    """A later release wrote the file, which may well be whole."""


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise FormatError(f"it is nested more than the limit of {MAX_NESTING} levels deep")


def check_keys(keys: Iterable[Any]) -> None:
    """Refuse keys chosen to collide, with which filling a dict or a set takes quadratic time."""
    try:
        counts = collections.Counter(map(hash, keys))
    except (TypeError, ValueError):
        raise FormatError("it has a key that cannot be hashed, so it is damaged") from None
    if max(counts.values(), default=0) > MAX_EQUAL_HASHES:
        raise FormatError(f"it has more than the limit of {MAX_EQUAL_HASHES} keys with one hash")


def step_limit(size: int) -> int:
    """Return how many steps a file's pickle may have, so that a small file fails soon."""
    return min(max(2 * size, MIN_PICKLE_STEPS), MAX_PICKLE_STEPS)


class Allowance:
    """An amount that reading a pickle may use up."""

    def __init__(self, amount: int) -> None:
        self._left = amount

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise FormatError(
                "it makes too many values, or uses them over and over, past the limit for its "
                f"size; {FEWER_VALUES}"
            )


class Budget:
    """What a pickle's values may cost. A few bytes can make a value, or use a long one again."""

    def __init__(self, file_size: int, expanded_size: int) -> None:
        self.tensors = Allowance(step_limit(file_size) // STEPS_PER_TENSOR)
        self.given_values = Allowance(step_limit(file_size))
        self.copied_bytes = Allowance(2**24 + 3 * expanded_size)
        self.hashed_values = Allowance(2**24 + expanded_size // 16)


def expansion_limit(size: int) -> tuple[int, str]:
    """Return how far a compressed file may expand, and the complaint if it goes further."""
    limit = max(MAX_EXPANDED_BYTES, MAX_EXPANSION * size)
    return limit, (
        f"it expands past the limit of {limit:,} bytes for a compressed file of its size; if you "
        "trust it, read it with the program that wrote it and save it uncompressed"
    )


def check_header_size(size: int) -> None:
    if size > MAX_HEADER_BYTES:
        raise FormatError(f"its header takes {size:,} bytes, and the limit is {MAX_HEADER_BYTES:,}")


def check_value_count(count: int) -> None:
    if count > MAX_JSON_VALUES:
        raise FormatError(f"its header has more than the limit of {MAX_JSON_VALUES:,} values")


def check_json(text: bytes) -> None:
    """Refuse JSON that would exhaust the parser's stack or memory, without parsing it."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_PUNCTUATION), np.uint8)
    is_quote = marks == ord('"')
    is_text = np.logical_xor.accumulate(is_quote)
    is_text |= is_quote
    marks = marks[~is_text]
    check_value_count(marks.size // 2)  # Before the costlier steps below.
    opens = (marks == ord("[")) | (marks == ord("{"))
    closes = (marks == ord("]")) | (marks == ord("}"))
    depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int16)
    if depths.max(initial=0) > _MAX_JSON_DEPTH:  # It passes the limit before it can overflow.
        raise FormatError(f"it is nested more than the limit of {MAX_NESTING} levels deep")
    check_value_count(marks.size - int(np.count_nonzero(closes)))


def parse_json(text: bytes) -> Any:
    check_json(text)
    try:
        return json.loads(text.decode())
    except ValueError:
        raise FormatError("its header is not valid JSON, so the file is damaged") from None


def expect(value: Any, kind: type[Any], what: str) -> Any:
    """Return a value read from a file, once it is known to have this type."""
    if type(value) is not kind:
        raise FormatError(f"its header has no valid {what}, so the file is damaged")
    return value

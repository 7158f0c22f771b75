"""Plain values as TOML or JSON text, and back."""

from __future__ import annotations

import datetime
import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any, TypeAlias

from autograd_core._extras import require
from autograd_core._trees import map_leaves

Place: TypeAlias = tuple[str | int, ...]

MAX_DEPTH = 32
TOO_DEEP = f"it is nested over {MAX_DEPTH} deep; flatten it."
_TOML_NONE = {"none": True}  # TOML has no null, and any word for it could be a string's value.
_WORD = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_KEY = rf"{_WORD}(?:\.{_WORD})*+"


class _Pairs(list[tuple[str, Any]]):
    """A JSON object as it was written, with any key that is repeated."""


def dotted(place: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return shortened("".join(steps).removeprefix("."))


def shortened(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:97]}..."


def to_text(values: dict[str, Any], is_toml: bool) -> str:
    if not is_toml:
        return f"{json.dumps(values, indent=2, ensure_ascii=False)}\n"
    values = map_leaves(lambda leaf: _TOML_NONE if leaf is None else leaf, values)
    return str(require("tomli_w", "config").dumps(values))


def from_text(text: str, is_toml: bool) -> Any:
    """Return dicts, lists and JSON's leaves, or raise a ValueError that says where it is wrong."""
    try:
        return _checked(_from_toml(text) if is_toml else _from_json(text), (), is_toml)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_Pairs)
    except json.JSONDecodeError as error:
        raise _bad_syntax("JSON", text, error.lineno, error.msg) from None


def _from_toml(text: str) -> Any:
    if re.search(rf"(?:\.{_WORD}){{{MAX_DEPTH}}}", text):  # tomllib takes quadratic time on it.
        raise ValueError(TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, where = str(error).rpartition(" (at ")
    found = re.match(r"line (\d+)", where)
    line = int(found[1]) if found else text.rstrip().count("\n") + 1
    if cause.startswith(("Cannot overwrite", "Cannot declare")):
        key = _last_key(text.split("\n")[:line])
        raise ValueError(f"{key} is given twice, again on line {line}; keep one.")
    raise _bad_syntax("TOML", text, line, cause)


def _last_key(lines: list[str]) -> str:
    """Return the dotted name of the last table or key that these lines begin."""
    path: list[str] = []
    for line in lines:
        if table := re.match(rf"\s*\[\[?({_KEY})\]\]?\s*(#|$)", line):
            path = [table[1].strip(), ""]
        elif key := re.match(rf"({_KEY})=", line):
            path = [*path[:-1], key[1].strip()]
    return dotted([*filter(None, path)])


def _bad_syntax(language: str, text: str, line: int, cause: str) -> ValueError:
    shown = shortened(text.split("\n")[line - 1].strip())
    return ValueError(f"line {line} is not valid {language}: {shortened(cause)}\n    {shown}")


def _checked(value: Any, place: Place, is_toml: bool) -> Any:
    if len(place) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, datetime.date | datetime.time):
        raise ValueError(f"{dotted(place)} is the date or time {value}; put it in quotes.")
    if is_toml and place and value == _TOML_NONE and value["none"] is True:  # 1 is equal too.
        return None
    if isinstance(value, dict | _Pairs):
        table = {}
        for key, item in value.items() if isinstance(value, dict) else value:
            if key in table:
                raise ValueError(f"{dotted((*place, key))} is given twice; keep one.")
            table[key] = _checked(item, (*place, key), is_toml)
        return table
    if isinstance(value, list):
        return [_checked(item, (*place, index), is_toml) for index, item in enumerate(value)]
    return value

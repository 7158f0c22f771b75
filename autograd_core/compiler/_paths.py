"""How a piece of state was reached, for messages."""

from __future__ import annotations

from typing import TypeAlias

Path: TypeAlias = "tuple[Path | None, str, object]"
"""From where, and a format with its argument."""

VARIABLE, ATTRIBUTE, KEY, WITHIN = "{}", ".{}", "[{!r}]", "[...]"


def path_text(path: Path | None) -> str:
    parts = []
    while path is not None:
        path, form, argument = path
        parts.append(form.format(argument)[:40])
        if form == VARIABLE:  # It needs no more to be found.
            break
    return "".join(reversed(parts))


def last_name(path: Path | None) -> str:
    while path is not None and path[1] not in (VARIABLE, ATTRIBUTE):
        path = path[0]
    return "" if path is None else str(path[2])

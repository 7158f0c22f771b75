"""Dataclasses of settings, to and from TOML and JSON files."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np

from autograd_core._extras import require
from autograd_core._text import printable, read_text
from autograd_core.nn.training._config_errors import check_choices, explain
from autograd_core.nn.training._config_files import (
    MAX_DEPTH,
    TOO_DEEP,
    Place,
    dotted,
    from_text,
    to_text,
)
from autograd_core.serialization._files import replacing

T = TypeVar("T")

MAX_BYTES = 2**20


def load_config(cls: type[T], path: str | os.PathLike[str]) -> T:
    """Return the dataclass that a .toml or .json file describes, checked against its types."""
    if not (isinstance(cls, type) and dataclasses.is_dataclass(cls)):
        raise TypeError(f"load_config: in load_config(cls, path), {cls!r} must be a dataclass.")
    is_toml, text = _is_toml("load_config", path), read_text(Path(path), MAX_BYTES)
    try:
        return _validated(cls, from_text(text, is_toml))
    except ValueError as error:
        raise ValueError(printable(f"{os.fspath(path)}: {error}")) from None


def save_config(config: Any, path: str | os.PathLike[str]) -> None:
    """Write a dataclass to a .toml or .json file, unless it would not load as it is."""
    if isinstance(config, type) or not dataclasses.is_dataclass(config):
        raise TypeError(
            f"save_config: in save_config(config, path), {config!r} must be a dataclass instance."
        )
    is_toml = _is_toml("save_config", path)
    try:
        text = to_text(_plain(config, (), is_toml), is_toml)
        # `read_text` drops this character, as it is also the byte-order mark.
        data = text.replace("\ufeff", "\\ufeff").encode()
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MiB; use save for data.")
        _check_same(config, _validated(type(config), from_text(data.decode(), is_toml)), ())
    except ValueError as error:
        raise ValueError(printable(f"save_config: {path} was not written: {error}")) from None
    with replacing(os.fspath(path)) as file:
        file.write(data)


def _is_toml(op: str, path: str | os.PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".toml", ".json"):
        raise ValueError(printable(f"{op}: the name {path} must end in .toml or .json."))
    return suffix == ".toml"


def _validated(cls: type[T], values: Any) -> T:
    pydantic = require("pydantic", "config")
    try:
        # By way of JSON, whose strict rules still take a list for a tuple and a string for a Path.
        adapter = pydantic.TypeAdapter(cls)
        config: T = adapter.validate_json(json.dumps(values), strict=True, extra="forbid")
    except pydantic.ValidationError as error:
        raise ValueError(explain(cls, error.errors())) from None
    except pydantic.PydanticUserError as error:
        raise TypeError(
            f"{cls.__name__} has a field whose type a config cannot hold, or cannot find; use "
            "plain types, and define classes at the top of a module."
        ) from error
    check_choices(cls, values)
    _check_distinct_keys(values, config, ())
    return config


def _check_distinct_keys(written: Any, loaded: Any, place: Place) -> None:
    """Refuse two spellings of one key, such as 1 and 01, of which pydantic keeps the last."""
    ours, theirs = _parts(written), _parts(loaded)
    if not ours or not theirs:
        return
    if isinstance(loaded, Mapping):
        for kind in set(map(type, theirs)) - {str}:
            if lost := _overridden(list(ours), kind):
                raise ValueError(
                    f"{dotted((*place, lost[0]))} is given twice, in two spellings; keep one."
                )
        theirs = dict(zip(ours, theirs.values(), strict=False))
    for key, item in ours.items():
        _check_distinct_keys(item, theirs.get(key), (*place, key))


def _overridden(keys: list[str], kind: Any) -> list[str]:
    """Return the keys that a later one equals, once they are read as this type."""
    pydantic = require("pydantic", "config")
    # A `__post_init__` may have made keys of a type that the file's are not.
    with contextlib.suppress(pydantic.ValidationError, pydantic.PydanticUserError):
        text = json.dumps({key: key for key in keys})
        kept = set(pydantic.TypeAdapter(dict[kind, str]).validate_json(text).values())
        return [key for key in keys if key not in kept]
    return []


def _parts(value: Any) -> dict[Any, Any] | None:
    """Return what a container holds, by field, key or position."""
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: getattr(value, field.name) for field in fields if field.init}
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, list | tuple) else None


def _plain(value: Any, place: Place, is_toml: bool) -> Any:
    if len(place) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, enum.Enum):
        return _plain(value.value, place, is_toml)
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if (parts := _parts(value)) is None:
        raise ValueError(f"{dotted(place)} is a {type(value).__name__}; use a plain type.")
    if is_toml and dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            if field.init and field.default is None and parts[field.name] is None:
                del parts[field.name]
    items = [_plain(item, (*place, key), is_toml) for key, item in parts.items()]
    if isinstance(value, list | tuple):
        return items
    return dict(zip([str(_plain(key, place, is_toml)) for key in parts], items, strict=True))


def _check_same(given: Any, loaded: Any, place: Place) -> None:
    """Find what the types cannot bring back, such as a Path in a field of type Any."""
    ours, theirs = _parts(given), _parts(loaded)
    is_alike = not dataclasses.is_dataclass(given) or type(given) is type(loaded)
    is_alike &= not (isinstance(given, tuple) and isinstance(loaded, list))
    if ours is not None and theirs is not None and is_alike and ours.keys() == theirs.keys():
        for key in ours:
            _check_same(ours[key], theirs[key], (*place, key))
    elif given != loaded and (given == given or loaded == loaded):  # NaN is not itself.
        raise ValueError(
            f"{dotted(place)} is {given!r}, which would load as {loaded!r}; give its field a type "
            "that says what it is."
        )

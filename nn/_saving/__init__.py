"""`save_model` and `load_model`: a whole Module in the format of `save`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from autograd_core.nn._saving._decode import ModelDecoder
from autograd_core.nn._saving._encode import ModelEncoder
from autograd_core.nn._saving._names import Names
from autograd_core.nn.modules.module import Module
from autograd_core.serialization import _container, _formats
from autograd_core.serialization._api import FileLike, reading, write
from autograd_core.serialization._limits import FormatError
from autograd_core.serialization._placement import MapLocation, placement

__all__ = ["load_model", "save_model"]


def save_model(model: Module, f: FileLike) -> None:
    """Write a Module's structure, attributes, tensors and ties, and the names of its classes.

    What cannot be stored, such as a lambda or a hook, raises TypeError before anything is written.
    """
    if not isinstance(model, Module):
        raise TypeError(
            f"save_model: in save_model(model, f), model must be a Module, but is a "
            f"{type(model).__name__}; use save for other values."
        )
    write(model, f, ModelEncoder())


def load_model(
    f: FileLike, map_location: MapLocation = None, *, classes: Iterable[Callable[..., Any]] = ()
) -> Any:
    """Rebuild what `save_model` wrote, without importing anything or calling any `__init__`.

    Args:
        f: A path or a binary file object.
        map_location: As for `load`.
        classes: The model's classes and functions that are not this library's.
    """
    names, place = Names(classes), placement(map_location)
    with reading("load_model", f) as stream:
        start = _formats.read_start(stream)
        contents = _container.read(start, stream) if _container.recognises(start) else None
        root = contents and contents.structure
        if contents is None or not (isinstance(root, dict) and root.get("type") == "Module"):
            raise FormatError(
                "it was not written by save_model; if it holds weights, build the model and call "
                "model.load_state_dict(load(f))"
            )
        names.check_all_given(root.get("needs"))
        return ModelDecoder(contents.arrays, place, names).decode(root)

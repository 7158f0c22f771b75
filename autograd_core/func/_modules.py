"""Modules as pure functions of their parameters and buffers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Protocol, TypeAlias

from autograd_core._state import is_tensor, state
from autograd_core._tensor import Tensor
from autograd_core.ops.joining import stack

Named: TypeAlias = Iterator[tuple[str, Any]]
_Slot: TypeAlias = tuple[MutableMapping[str, Any], str]
Substitute: TypeAlias = tuple[_Slot, Tensor]


class Module(Protocol):
    """What is needed of an `nn.Module`, which the core does not import."""

    training: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def named_parameters(self, *, remove_duplicate: bool = True) -> Named: ...
    def named_buffers(self, *, remove_duplicate: bool = True) -> Named: ...


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call a module with other tensors in place of the parameters and buffers of these names.

    With `tie_weights`, a value given for one name of a tied tensor serves all its names. With
    `strict`, every parameter and buffer must be given. A name that the module lacks is an error.
    """
    given = _merged(parameter_and_buffer_dicts)
    own = {
        **dict(module.named_parameters(remove_duplicate=False)),
        **dict(module.named_buffers(remove_duplicate=False)),
    }
    values = _with_ties(own, given) if tie_weights else dict(given)
    if strict and own.keys() != values.keys():
        raise RuntimeError(
            f"functional_call: with strict=True, missing keys {sorted(own.keys() - values.keys())} "
            f"and unexpected keys {sorted(values.keys() - own.keys())} are not allowed."
        )
    slots = {name: _slot_of(module, name) for name in values}
    with substituted([(slots[name], value) for name, value in values.items()]):
        given_args = () if args is None else args if isinstance(args, tuple) else (args,)
        result = module(*given_args, **(kwargs or {}))
        if given is parameter_and_buffer_dicts and isinstance(given, dict):
            for name, (table, key) in slots.items():  # The module may have assigned to a buffer.
                if name in given and table[key] is not values[name]:
                    given[name] = table[key]
    return result


@contextlib.contextmanager
def substituted(substitutes: Sequence[Substitute]) -> Iterator[None]:
    """Put tensors in the slots of modules, and note them for a checkpoint that runs later."""
    with contextlib.ExitStack() as restoring:
        restoring.callback(setattr, state, "substitutes", state.substitutes)
        state.substitutes += tuple(substitutes)
        for (table, key), value in substitutes:
            restoring.callback(table.__setitem__, key, table[key])
            table[key] = value
        yield


def _merged(dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]]) -> Mapping[str, Tensor]:
    if isinstance(dicts, Mapping):
        return dicts
    if not (isinstance(dicts, tuple | list) and all(isinstance(d, Mapping) for d in dicts)):
        raise ValueError(
            f"functional_call: got a {type(dicts).__name__} of parameters; pass a dict, as in "
            "dict(module.named_parameters()), or a tuple of dicts."
        )
    merged: dict[str, Tensor] = {}
    for each in dicts:
        if repeated := sorted(merged.keys() & each.keys()):
            raise ValueError(f"functional_call: {repeated} appear in more than one dict.")
        merged.update(each)
    return merged


def _with_ties(own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> dict[str, Tensor]:
    chosen: dict[int, str] = {}
    for name in filter(own.__contains__, given):
        first = chosen.setdefault(id(own[name]), name)
        if given[first] is not given[name]:
            raise ValueError(
                f"functional_call: {first!r} and {name!r} are tied, but got different values. "
                "Pass only one of them, or tie_weights=False."
            )
    tied = {name: given[chosen[id(x)]] for name, x in own.items() if id(x) in chosen}
    return {**tied, **given}


def _slot_of(module: Any, name: str) -> _Slot:
    """Return the dict that holds a dotted name, and the key."""
    *path, key = name.split(".")
    for step in path:
        module = getattr(module, "_modules", {}).get(step)
    attributes = vars(module) if module is not None else {}
    for table in (attributes.get("_parameters", ()), attributes.get("_buffers", ())):
        if key in table:
            return table, key
    if key in attributes and (attributes[key] is None or is_tensor(attributes[key])):
        return attributes, key
    raise RuntimeError(
        f"functional_call: the module has no parameter, buffer or tensor named {name!r}; use the "
        "names from named_parameters() and named_buffers()."
    )


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the parameters and the buffers of like modules, stacked for `vmap`, as new leaves."""
    if not len(models):
        raise RuntimeError("stack_module_state: got no models; pass at least one.")
    if len({(type(model), model.training) for model in models}) > 1:
        raise RuntimeError(
            "stack_module_state: the models must be of one class, and all in training mode or all "
            "in evaluation mode."
        )
    return (
        _stacked([dict(model.named_parameters()) for model in models]),
        _stacked([dict(model.named_buffers()) for model in models]),
    )


def _stacked(states: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    stacked = {}
    for each in states:
        if differing := sorted(each.keys() ^ states[0].keys()):
            raise RuntimeError(f"stack_module_state: only some of the models have {differing}.")
    for name, first in states[0].items():
        tensors = [each[name] for each in states]
        if any(tensor.requires_grad != first.requires_grad for tensor in tensors):
            raise RuntimeError(
                f"stack_module_state: {name!r} is frozen in only some of the models."
            )
        stacked[name] = stack([each.detach() for each in tensors]).requires_grad_(
            first.requires_grad
        )
    return stacked

"""What a Module saves, and loading it all or not at all."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from autograd_core import Tensor, no_grad
from autograd_core.nn.modules._hooks import hooks_in
from autograd_core.nn.modules._tables import table_of
from autograd_core.nn.modules._undo import overrides, own_tensors, undone_on_error
from autograd_core.nn.parameter import Parameter
from autograd_core.ops._arguments import not_a_tensor

if TYPE_CHECKING:
    from autograd_core.nn.modules.module import Module

EXTRA_STATE = "_extra_state"
# Options of a load, which reach each module in its `local_metadata`.
_ASSIGN, _CHECK_ONLY = "assign_to_params_buffers", "check_only"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not (self.missing_keys or self.unexpected_keys):
            return "<All keys matched successfully>"
        missing, unexpected = self
        return f"_IncompatibleKeys(missing_keys={missing}, unexpected_keys={unexpected})"


def saved_tensors(module: Module) -> Iterator[tuple[str, Tensor]]:
    """Yield the module's own parameters and persistent buffers."""
    skipped = module._non_persistent_buffers_set
    return ((name, tensor) for _, name, tensor in own_tensors(module) if name not in skipped)


def state_dict(
    self: Module,
    destination: dict[str, Any] | None = None,
    prefix: str = "",
    keep_vars: bool = False,
) -> dict[str, Any]:
    """Return the parameters and persistent buffers by dotted name, as aliases, not copies.

    A subclass saves anything else by defining `get_extra_state` and `set_extra_state`.
    """
    state = destination
    if state is None:
        state = collections.OrderedDict()
        vars(state)["_metadata"] = collections.OrderedDict()
    metadata = getattr(state, "_metadata", {})[prefix[:-1]] = {"version": self._version}
    for hook in hooks_in(self._state_dict_pre_hooks):
        hook.function(self, prefix, keep_vars)
    self._save_to_state_dict(state, prefix, keep_vars)
    for name, child in self._modules.items():
        if child is not None:
            child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
    for hook in hooks_in(self._state_dict_hooks):
        replacement: dict[str, Any] | None = hook.function(self, state, prefix, metadata)
        if replacement is not None:
            if not hook.is_private:
                raise RuntimeError("A state_dict post-hook must edit the state, and return None.")
            state = replacement
    return state


def _save_to_state_dict(
    self: Module, destination: dict[str, Any], prefix: str, keep_vars: bool
) -> None:
    """Add this module's own state, without its children's."""
    for name, tensor in saved_tensors(self):
        destination[prefix + name] = tensor if keep_vars else tensor.detach()
    if overrides(self, "get_extra_state"):
        destination[prefix + EXTRA_STATE] = self.get_extra_state()


def load_state_dict(
    self: Module, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> IncompatibleKeys:
    """Copy values in, or with `assign` take the tensors. If they do not fit, nothing changes.

    Unless `strict`, missing and unexpected keys are returned rather than refused.
    """
    if not isinstance(state_dict, Mapping):
        raise TypeError(
            f"load_state_dict: expected a dict but got {type(state_dict).__name__}; pass what "
            "state_dict() or load() returned."
        )
    if strays := [key for key in state_dict if not isinstance(key, str)]:
        raise TypeError(f"load_state_dict: keys are dotted names, but one is {strays[0]!r}.")
    modules = list(self.modules())
    slots = [slot for module in modules for slot in own_tensors(module)]
    # The model's own tensors may come back under other keys, and must be read before any write.
    overwritten = set() if assign else {id(tensor._version) for _, _, tensor in slots}
    state = {
        key: value.clone()
        if isinstance(value, Tensor) and id(value._version) in overwritten
        else value
        for key, value in state_dict.items()
    }
    versions = getattr(state_dict, "_metadata", None) or {}
    options = {_ASSIGN: assign, _CHECK_ONLY: False}
    if any(map(_loads_in_its_own_way, modules)):
        # The user's code must run once and see what has been loaded, so it cannot be rehearsed.
        with undone_on_error(modules):
            keys = _load_tree(self, state, versions, options, strict)
    else:
        _load_tree(self, state, versions, options | {_CHECK_ONLY: True}, strict)
        keys = _load_tree(self, state, versions, options, strict)
    if assign:
        _tie_again(slots)
    return keys


def _loads_in_its_own_way(module: Module) -> bool:
    has_hooks = bool(module._load_state_dict_pre_hooks or module._load_state_dict_post_hooks)
    methods = "_load_from_state_dict", "set_extra_state"
    return has_hooks or any(overrides(module, name) for name in methods)


def _load_tree(
    root: Module,
    state: dict[str, Any],
    versions: Mapping[str, Any],
    options: dict[str, bool],
    strict: bool,
) -> IncompatibleKeys:
    keys, errors = IncompatibleKeys([], []), list[str]()

    def visit(module: Module, part: dict[str, Any], prefix: str) -> None:
        metadata = {**versions.get(prefix[:-1], {}), **options}
        module._load_from_state_dict(part, prefix, metadata, True, *keys, errors)
        by_child: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, value in part.items():
            name, dot, _ = key[len(prefix) :].partition(".")
            if dot and key.startswith(prefix):
                by_child[name][key] = value
        for name, child in module._modules.items():
            if child is not None:
                visit(child, by_child[name], f"{prefix}{name}.")
        for hook in hooks_in(module._load_state_dict_post_hooks):
            if hook.function(module, keys) is not None:
                raise AssertionError(
                    "A load_state_dict post-hook must edit the lists of keys, and return None."
                )

    visit(root, collections.OrderedDict(state), "")
    problems = [
        f"{kind} key(s) in state_dict: {', '.join(map(repr, listed))}."
        for kind, listed in zip(("Missing", "Unexpected"), keys, strict=True)
        if strict and listed
    ]
    if problems:
        problems.append(_remedy_for_keys(keys, state))
    if any(each.startswith("size mismatch") for each in errors):
        errors.append(
            "Build the model with the saved sizes, or drop those keys and pass strict=False."
        )
    if problems or errors:
        heading = f"Error(s) in loading state_dict for {type(root).__name__}; nothing was changed:"
        raise RuntimeError("\n\t".join([heading, *problems, *errors]))
    return keys


def _remedy_for_keys(keys: IncompatibleKeys, state: Mapping[str, Any]) -> str:
    for wanted in keys.missing_keys[:1]:
        for key in keys.unexpected_keys:
            if isinstance(inner := state.get(key), Mapping) and wanted in inner:
                return f"This is a whole checkpoint; pass checkpoint[{key!r}]."
            prefix = key.removesuffix(wanted)
            if prefix.endswith(".") and all(each.startswith(prefix) for each in state):
                return f"Pass {{k.removeprefix({prefix!r}): v for k, v in state.items()}}."
    return "Build the model as the saved one was, or pass strict=False to load the keys that match."


def _load_from_state_dict(
    self: Module,
    state_dict: dict[str, Any],
    prefix: str,
    local_metadata: dict[str, Any],
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    """Load this module's own state, without its children's, and list what does not fit."""
    arguments = state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys
    for hook in hooks_in(self._load_state_dict_pre_hooks):
        hook.function(*([] if hook.is_private else [self]), *arguments, error_msgs)

    assign, version = local_metadata.get(_ASSIGN, False), local_metadata.get("version") or 1
    targets: dict[str, Tensor | None] = dict(saved_tensors(self))
    if overrides(self, "set_extra_state"):
        targets[EXTRA_STATE] = None
    for name, target in targets.items():
        key = prefix + name
        if key not in state_dict:
            if strict and version >= self._saved_since.get(name, version):
                missing_keys.append(key)
        elif target is None:
            self.set_extra_state(state_dict[key])
        elif misfit := _misfit(key, target, state_dict[key], assign):
            error_msgs.append(misfit)
        elif not local_metadata.get(_CHECK_ONLY):
            _store(self, name, target, state_dict[key], assign)

    for key in state_dict if strict else ():
        name, dot, _ = key.removeprefix(prefix).partition(".")
        is_known = self._modules.get(name) is not None if dot else name in targets
        if key.startswith(prefix) and not is_known:
            unexpected_keys.append(key)


def _misfit(key: str, target: Tensor, value: Any, assign: bool) -> str | None:
    if not isinstance(value, Tensor):
        return f"{key} must be a Tensor but is {not_a_tensor(value)}."
    is_old_scalar = (value.shape, target.shape) == ((1,), ())
    if value.shape != target.shape and not is_old_scalar:
        return (
            f"size mismatch for {key}: the state has shape {tuple(value.shape)}, but the model "
            f"has shape {tuple(target.shape)}."
        )
    if assign:
        if isinstance(target, Parameter) and target.requires_grad and not value.dtype.is_inexact:
            return f"{key} is {value.dtype.name}, which cannot require grad; use assign=False."
    elif value.is_complex() and not target.is_complex():
        return f"{key} is {value.dtype.name}, but the model's is real; convert one of them."
    elif not target._backend.is_writable(target._array):
        return f"the model's {key} is expanded or read-only; clone() it, or use assign=True."
    return None


@no_grad()
def _store(module: Module, name: str, target: Tensor, value: Tensor, assign: bool) -> None:
    if value.ndim != target.ndim:
        value = value[0]
    if not assign:
        target.copy_(value)
    elif name in module._buffers:
        table_of(module, "_buffers")[name] = value
    else:
        param = value if isinstance(value, Parameter) else Parameter(value, False)
        param.requires_grad_(target.requires_grad)
        setattr(module, name, param)


def _tie_again(slots: list[tuple[dict[str, Any], str, Tensor]]) -> None:
    """Give names that shared a tensor one again, if they were assigned the same memory."""
    first: dict[tuple[Any, ...], Tensor] = {}
    for table, name, old in slots:
        if (new := table.get(name)) is not None:
            tie = id(old), new.device, new.dtype, new._backend.position(new._array), new.stride()
            table[name] = first.setdefault(tie, new)

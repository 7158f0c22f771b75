"""What every optimizer shares: parameter groups, state, and saving both."""

from __future__ import annotations

import collections
import copy
import enum
import functools
import reprlib
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeAlias

from autograd_core import _trees
from autograd_core._missing import from_pytorch, is_pytorchs
from autograd_core._state import is_tensor
from autograd_core._state import state as thread_state
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import enable_grad
from autograd_core.backends.devices import DeviceLike, device
from autograd_core.ops.creation import empty_like
from autograd_core.optim import _hooks

Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[str, Any]
Params: TypeAlias = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]


class _Default(enum.Enum):
    REQUIRED = enum.auto()


required: Any = _Default.REQUIRED
"""A default that each group must replace with a value."""


class Optimizer:
    """Base class. A subclass passes its default hyper-parameters here and defines `step`."""

    _homes: tuple[device, ...] = ()  # Where each parameter was last seen.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if isinstance(step := vars(cls).get("step"), types.FunctionType):
            cls.step = _with_following_state(step)  # type: ignore[method-assign]

    def __init__(self, params: Params, defaults: Group) -> None:
        name = type(self).__name__
        if is_tensor(params):
            raise TypeError(f"{name}: params is one tensor; pass a list of them.")
        if not hasattr(params, "__iter__"):
            raise TypeError(
                f"{name}: params is a {type(params).__name__}; pass model.parameters()."
            )
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError(
                f"{name}: got an empty parameter list; pass a fresh model.parameters(). A Module "
                "finds layers in an nn.ModuleList but not in a plain list, and tensors only as "
                "nn.Parameter."
            )
        self.defaults = defaults
        self.state: dict[Tensor, State] = collections.defaultdict(dict)
        self.param_groups: list[Group] = []
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters, with any hyper-parameters that differ from the defaults."""
        name, given = type(self).__name__, param_group["params"]
        if isinstance(given, set | frozenset):
            raise TypeError(f"{name}: the order of a set changes between runs; pass a list.")
        params: list[Any] = [given] if is_tensor(given) else list(given)
        group = {**self.defaults, **param_group, "params": params}
        if missing := [key for key, value in group.items() if value is required]:
            raise ValueError(f"{name}: {missing[0]} has no default; give it for each group.")
        if params and all(isinstance(each, tuple) for each in params):
            group["param_names"], group["params"] = map(list, zip(*params, strict=True))
        seen = set(self._all_params())
        for param in group["params"]:
            if not is_tensor(param):
                raise TypeError(f"{name}: can optimize only tensors, not {_not_a_param(param)}.")
            if not param.is_leaf:
                raise ValueError(
                    f"{name}: can't optimize a non-leaf tensor (shape {tuple(param.shape)}); "
                    "make it with requires_grad=True, or call .detach().requires_grad_()."
                )
            if param in seen:
                raise ValueError(
                    f"{name}: a parameter of shape {tuple(param.shape)} is listed more than once, "
                    "and would be updated twice; list it once."
                )
            seen.add(param)
        self._check_group(group)
        param_group.update(group)
        self.param_groups.append(param_group)
        self._follow_parameters()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out hooks and whatever else has replaced `step`, which are bound to this object."""
        return {
            name: each for name, each in vars(self).items() if name not in ("step", "_state_hooks")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`load_state_dict` calls this too, so that a subclass can add what an old state lacks."""
        vars(self).update(state)

    def _follow_parameters(self) -> None:
        """Move what was beside a parameter that has moved. State that is kept elsewhere stays."""
        params = self._all_params()
        homes = tuple([param.device for param in params])
        if homes == self._homes:
            return
        for param, old, new in zip(params, self._homes, homes, strict=False):
            for name, value in self.state.get(param, {}).items() if old != new else ():
                for leaf in filter(is_tensor, _trees.leaves(value)):
                    if leaf.device == old and not (name == "step" and leaf.is_cpu):
                        leaf.data = leaf.detach().to(new)
        self._homes = homes

    def _check_group(self, group: Group) -> None:
        """Raise ValueError for hyper-parameters that make no sense."""

    def _all_params(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or fill them with zeros."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param._grad = None
                elif param._grad is not None:
                    param._grad.detach_().zero_()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. Return what `closure` does, called first."""
        loss = None
        if closure is not None:
            if not callable(closure):
                raise TypeError(
                    f"{type(self).__name__}.step: the closure is a {type(closure).__name__}, not a "
                    "function; call loss.backward(), and then step() with no argument."
                )
            with enable_grad():
                loss = closure()
        if len(self.param_groups) > 1:
            self._settle_devices()
        outer, thread_state.grad_enabled = thread_state.grad_enabled, False
        try:
            for group in self.param_groups:
                params = [param for param in group["params"] if param._grad is not None]
                if params:
                    self._update(group, params)
        finally:
            thread_state.grad_enabled = outer
        return loss

    def _settle_devices(self) -> None:
        """Wait if the groups are on several devices, as an error on one stops only its kernels."""
        backends = {param._backend for group in self.param_groups for param in group["params"][:1]}
        if len(backends) > 1:
            for backend in backends:
                backend.synchronize()

    def _update(self, group: Group, params: list[Tensor]) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define step().")

    def state_dict(self) -> dict[str, Any]:
        """Return the state and the groups, with parameters replaced by their positions."""
        self._run_hooks("before saving")
        positions = {param: position for position, param in enumerate(self._all_params())}
        saved = {
            "state": {positions.get(key, key): _listed(each) for key, each in self.state.items()},
            "param_groups": [
                group | {"params": [positions[param] for param in group["params"]]}
                for group in self.param_groups
            ],
        }
        return self._run_hooks("after saving", saved)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take a copy of what `state_dict` returned. If it does not fit, nothing changes."""
        state_dict = self._run_hooks("before loading", dict(state_dict))
        name = type(self).__name__
        if "param_groups" not in state_dict:
            raise KeyError(
                f"{name}.load_state_dict: there is no 'param_groups' among the keys "
                f"{reprlib.repr(list(state_dict))}; pass what an optimizer's state_dict() returned."
            )
        saved_groups = state_dict["param_groups"]
        sizes, saved_sizes = (
            [len(group["params"]) for group in groups]
            for groups in (self.param_groups, saved_groups)
        )
        if sizes != saved_sizes:
            raise ValueError(
                f"{name}.load_state_dict: the saved groups have {saved_sizes} parameters, but this "
                f"optimizer's have {sizes}; build it as the saved one was built."
            )
        positions = [position for group in saved_groups for position in group["params"]]
        params = dict(zip(positions, self._all_params(), strict=True))
        state: dict[Any, State] = collections.defaultdict(dict)
        for key, saved in state_dict["state"].items():
            param = params.get(key)
            if param is None:
                state[key] = copy.deepcopy(saved)
            else:
                self._check_state(param, saved)
                state[param] = {
                    name: self._loaded(param, name, value) for name, value in saved.items()
                }
        groups = [
            group | copy.deepcopy(saved) | {"params": group["params"]}
            for group, saved in zip(self.param_groups, saved_groups, strict=True)
        ]
        for group, loaded in zip(self.param_groups, groups, strict=True):
            group.update(loaded)
        self.__setstate__({"state": state, "param_groups": self.param_groups})
        self._homes = tuple(param.device for param in self._all_params())
        self._run_hooks("after loading")

    def _check_state(self, param: Tensor, saved: State) -> None:
        """Raise ValueError if saved state cannot belong to this parameter."""

    def _loaded(self, param: Tensor, name: str, value: Any) -> Any:
        """Return a copy of some saved state, as this parameter needs it."""

        def copy_leaf(leaf: Any) -> Any:
            if not is_tensor(leaf):
                return copy.deepcopy(leaf)
            if name == "step":  # As in PyTorch, where an optimizer may read it on the host.
                return leaf.detach().to("cpu", copy=True)
            dtype = param.dtype if leaf.is_floating_point() and param.is_floating_point() else None
            return laid_out_for(param, leaf.detach().to(param.device, dtype, copy=True))

        return _trees.map_leaves(copy_leaf, value)

    def to(self, device: DeviceLike) -> Self:
        """Move the state to a device now. It also follows its parameters at each step."""
        for leaf in filter(is_tensor, _trees.leaves(list(self.state.values()))):
            leaf.data = leaf.detach().to(device)
        return self

    register_step_pre_hook = _hooks.register_step_pre_hook
    register_step_post_hook = _hooks.register_step_post_hook
    register_state_dict_pre_hook = _hooks.register_state_dict_pre_hook
    register_state_dict_post_hook = _hooks.register_state_dict_post_hook
    register_load_state_dict_pre_hook = _hooks.register_load_state_dict_pre_hook
    register_load_state_dict_post_hook = _hooks.register_load_state_dict_post_hook
    _run_hooks = _hooks.run

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {number}")
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])


def _with_following_state(step: Callable[..., Any]) -> Any:
    @functools.wraps(step)
    def follow_then_step(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        if self._homes:  # A wrapper of another optimizer may not have called `__init__`.
            self._follow_parameters()
        return step(self, *args, **kwargs)

    return follow_then_step


def _not_a_param(value: object) -> str:
    if is_pytorchs(value):
        return from_pytorch(value)
    return f"{type(value).__name__}; pass one flat list, as in [*a.parameters(), *b.parameters()]"


def _listed(state: Any) -> Any:
    """Copy a parameter's table. Under a key of its own, an optimizer may keep any value."""
    return dict(state) if isinstance(state, dict) else state


def defaults_from(arguments: Mapping[str, Any]) -> Group:
    """Return a constructor's hyper-parameters, given its `locals()`."""
    others = "self", "params", "__class__"
    return {name: value for name, value in arguments.items() if name not in others}


def laid_out_for(param: Tensor, value: Tensor) -> Tensor:
    """Return a buffer in the memory order of its parameter, as the kernels need it."""
    if value.shape != param.shape or value.stride() == param.stride():
        return value
    return empty_like(param, dtype=value.dtype).copy_(value)

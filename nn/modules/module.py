"""The base class of layers and models."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import autograd_core
from autograd_core import Tensor, empty_like
from autograd_core._sites import FOLLOWERS, in_module
from autograd_core.backends import dtypes
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn.modules import _hooks, _state_dict, _tables, _tree
from autograd_core.nn.modules._conversion import Conversion, caster, converter
from autograd_core.nn.modules._forward_hooks import call_with_hooks
from autograd_core.nn.modules._hooks import (
    GLOBAL_HOOKS,
    Callback,
    Hook,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from autograd_core.nn.modules._registration import register
from autograd_core.nn.modules._tables import (
    ABSENT,
    MEMBERS,
    TABLES,
    Members,
    Table,
    count_change,
    table_of,
)
from autograd_core.nn.parameter import Buffer, Parameter

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

_IncompatibleKeys = _state_dict.IncompatibleKeys
_REMEDIES = {
    **dict.fromkeys([*TABLES, "training"], "call super().__init__() first in its __init__"),
    **{name: f"use next(model.parameters()).{name}" for name in ("device", "dtype")},
}


class Module:
    """A function with state. A subclass calls `super().__init__()` and defines `forward`.

    Parameters and Modules assigned as attributes are registered, and so are trained, moved and
    saved with it. Other tensors take part through `register_buffer`.
    """

    training: bool
    _parameters: Members[Parameter | None]
    _buffers: Members[Tensor | None]
    _modules: Members[Module | None]
    _forward_pre_hooks: Table[int, Hook | Callback]
    _forward_hooks: Table[int, Hook | Callback]
    _backward_pre_hooks: Table[int, Hook | Callback]
    _backward_hooks: Table[int, Hook | Callback]
    _state_dict_pre_hooks: Table[int, Hook | Callback]
    _state_dict_hooks: Table[int, Hook | Callback]
    _load_state_dict_pre_hooks: Table[int, Hook | Callback]
    _load_state_dict_post_hooks: Table[int, Hook | Callback]
    _non_persistent_buffers_set: set[str]
    _changes = 0  # Grows whenever an attribute, member or hook of this module changes.
    _global_hooks: ClassVar = GLOBAL_HOOKS  # For the compiler's guards.
    _compiled_call_impl: Callable[..., Any] | None = None
    _version = 1  # Of the layout of its state. `_load_from_state_dict` is told the saved one.
    _saved_since: ClassVar[Mapping[str, int]] = {}  # What a state of an earlier version may lack.
    call_super_init = False  # Whether to initialise the classes that come after this one.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(
                f"{type(self).__name__}: got arguments {[*args, *kwargs]}, but takes none."
            )
        _tables.add_empty_tables(self)
        vars(self)["training"] = True
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    if TYPE_CHECKING:
        forward: Callable[..., Any]
    else:

        def forward(self, *args, **kwargs):
            """Compute the result. Call the module itself, so that its hooks run too."""
            remedy = (
                "call its members in a loop, or use Sequential"
                if hasattr(type(self), "__iter__")
                else "check the spelling and indentation of its `def forward(self, x)`"
            )
            raise NotImplementedError(f'{type(self).__name__} does not define "forward"; {remedy}.')

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        own = self.__dict__  # With a `__getattr__`, to read an attribute takes twice as long.
        try:
            is_plain = not (
                own["_forward_hooks"]
                or own["_forward_pre_hooks"]
                or own["_backward_hooks"]
                or own["_backward_pre_hooks"]
                or "_compiled_call_impl" in own
                or GLOBAL_HOOKS
            )
        except KeyError:  # `__init__` has not run, which the other path reports.
            is_plain = False
        if not is_plain:
            return (self._compiled_call_impl or self._call_impl)(*args, **kwargs)
        if FOLLOWERS:
            return in_module(self, self.forward, *args, **kwargs)
        return self.forward(*args, **kwargs)

    def _call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        if FOLLOWERS:
            return in_module(self, call_with_hooks, self, args, kwargs)
        return call_with_hooks(self, args, kwargs)

    def compile(self, **options: Any) -> None:
        """Compile this module's calls in place. The options are those of `compile`."""
        self._compiled_call_impl = autograd_core.compile(self._call_impl, **options)

    register_forward_pre_hook = _hooks.register_forward_pre_hook
    register_forward_hook = _hooks.register_forward_hook
    register_full_backward_pre_hook = _hooks.register_full_backward_pre_hook
    register_full_backward_hook = _hooks.register_full_backward_hook
    register_state_dict_pre_hook = _hooks.register_state_dict_pre_hook
    register_state_dict_post_hook = _hooks.register_state_dict_post_hook
    register_load_state_dict_pre_hook = _hooks.register_load_state_dict_pre_hook
    register_load_state_dict_post_hook = _hooks.register_load_state_dict_post_hook
    register_backward_hook = register_full_backward_hook
    _register_state_dict_hook = _hooks._register_state_dict_hook
    _register_load_state_dict_pre_hook = _hooks._register_load_state_dict_pre_hook

    # Registration

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter, or with None reserve its name."""
        register(self, "_parameters", Parameter, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that is moved but not trained, and is saved if `persistent`."""
        register(self, "_buffers", Tensor, name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        register(self, "_modules", Module, name, module)

    register_module = add_module

    if not TYPE_CHECKING:  # Type checkers should still report misspelt attributes.

        def __getattr__(self, name):
            """Members are plain attributes, but programs call this, as do their overrides of it."""
            for table in MEMBERS:
                if name in vars(self).get(table, ()):
                    return vars(self)[table][name]
            if name in _REMEDIES and not hasattr(type(self), name) and name not in vars(self):
                owner = type(self).__name__
                raise AttributeError(
                    f"{owner!r} object has no attribute {name!r}; {_REMEDIES[name]}"
                )
            return object.__getattribute__(self, name)  # For its error, which may be a property's.

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = vars(self)
        if attributes.get(name, ABSENT) is value:  # As `train()` and `+=` often are.
            return
        if isinstance(value, Parameter) or name in attributes.get("_parameters", ()):
            register(self, "_parameters", Parameter, name, value, replace=True)
        elif isinstance(value, Module) or name in attributes.get("_modules", ()):
            register(self, "_modules", Module, name, value, replace=True)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif name in attributes.get("_buffers", ()):
            register(self, "_buffers", Tensor, name, value)
        elif name in TABLES:
            _tables.set_table(self, name, value)
        else:
            super().__setattr__(name, value)
            if name == "__dict__" and "_parameters" in value:  # As a `__setstate__` may do.
                _tables.adopt_tables(self)
            count_change(self)

    def __delattr__(self, name: str) -> None:
        for table in MEMBERS:
            if name in vars(self).get(table, ()):
                del table_of(self, table)[name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)
        count_change(self)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the compiled call, which is bound to this very module."""
        return {name: each for name, each in vars(self).items() if name != "_compiled_call_impl"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _tables.adopt_tables(self)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[0].isdigit()]

    # The tree

    named_modules = _tree.named_modules
    named_children = _tree.named_children
    named_parameters = _tree.named_parameters
    named_buffers = _tree.named_buffers
    modules = _tree.modules
    children = _tree.children
    parameters = _tree.parameters
    buffers = _tree.buffers
    get_submodule = _tree.get_submodule
    set_submodule = _tree.set_submodule
    get_parameter = _tree.get_parameter
    get_buffer = _tree.get_buffer

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Choose how layers such as Dropout and BatchNorm behave, here and below."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: the mode must be True or False, but got {mode!r}.")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Do as `train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or thaw every parameter."""
        for param in self.parameters():
            param.requires_grad_(requires_grad)
        return self

    def freeze(self) -> Self:
        """Stop training every parameter. Its gradient goes, or an optimizer would step on that."""
        for param in self.parameters():
            param.requires_grad_(False).grad = None
        return self

    def unfreeze(self) -> Self:
        """Train every parameter that can have a gradient."""
        for param in self.parameters():
            param.requires_grad_(param.dtype.is_inexact)
        return self

    def num_parameters(self, *, trainable: bool | None = None) -> int:
        """Count the elements of all parameters, or the trainable or frozen ones; tied ones once."""
        if trainable not in (None, True, False):
            raise TypeError(f"num_parameters: trainable={trainable!r}; use True, False or None.")
        return sum(
            param.numel() for param in self.parameters() if trainable in (None, param.requires_grad)
        )

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or fill them with zeros."""
        for param in self.parameters():
            if set_to_none:
                param.grad = None
            elif param.grad is not None:
                param.grad.detach_().zero_()

    # Device and dtype

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        convert = fn if isinstance(fn, Conversion) else Conversion(fn)
        for child in self.children() if recurse else ():
            child._apply(convert)
        for param in self.parameters(recurse=False):
            convert.in_place(param)
        for name, buffer in table_of(self, "_buffers").items():
            if buffer is not None:
                self._buffers[name] = convert(buffer)
        count_change(self)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Change device, dtype or memory format in place. Integer tensors keep their dtype."""
        return self._apply(converter(*args, **kwargs))

    def cpu(self) -> Self:
        """Move the parameters and buffers to the CPU, in place."""
        return self.to("cpu")

    def cuda(self, device: DeviceLike | None = None) -> Self:
        """Move the parameters and buffers to a GPU, by default the current one, in place."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def to_empty(self, *, device: DeviceLike | None, recurse: bool = True) -> Self:
        """Give every tensor uninitialised memory on a device."""
        return self._apply(lambda tensor: empty_like(tensor, device=device), recurse)

    def share_memory(self) -> Self:
        """Move every tensor into memory that child processes share with this one."""
        for tensor in (*self.parameters(), *self.buffers()):
            tensor.share_memory_()
        return self

    def type(self, dst_type: dtypes.dtype | builtins.type | str) -> Self:
        """Convert every tensor, integer ones too, to a dtype or a type such as `FloatTensor`."""
        target = autograd_core.empty(0).type(dst_type).dtype
        if not target.is_inexact and any(param.requires_grad for param in self.parameters()):
            raise RuntimeError(
                f"Module.type: {target.name} cannot require grad; call requires_grad_(False) first."
            )
        return self._apply(lambda tensor: tensor.type(dst_type))

    def float(self) -> Self:
        """Cast the floating point parameters and buffers to float32, in place."""
        return self._apply(caster(dtypes.float32))

    def double(self) -> Self:
        """Cast the floating point parameters and buffers to float64, in place."""
        return self._apply(caster(dtypes.float64))

    def half(self) -> Self:
        """Cast the floating point parameters and buffers to float16, in place."""
        return self._apply(caster(dtypes.float16))

    def bfloat16(self) -> Self:
        """Cast the floating point parameters and buffers to bfloat16, in place."""
        return self._apply(caster(dtypes.bfloat16))

    # Saving and showing

    state_dict = _state_dict.state_dict
    load_state_dict = _state_dict.load_state_dict
    _save_to_state_dict = _state_dict._save_to_state_dict
    _load_from_state_dict = _state_dict._load_from_state_dict

    def get_extra_state(self) -> Any:
        """In a subclass, return what `state_dict` should hold beside the tensors."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state.")

    def set_extra_state(self, state: Any) -> None:
        """In a subclass, take back what `get_extra_state` returned."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state.")

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Return the settings that `repr` shows."""
        return ""

    def _settings(self, *names: str) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def _unusual(self, **usual: Any) -> list[str]:
        """Return the settings that differ from these."""
        return [self._settings(name) for name in usual if getattr(self, name) != usual[name]]

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        body = "\n".join([*self.extra_repr().splitlines(), *self._child_lines()])
        if self._modules or "\n" in body:
            body = "\n  " + body.replace("\n", "\n  ") + "\n"
        return f"{self._get_name()}({body})"

"""Arguments that every public op takes without declaring them: `out=`, and NumPy's names."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from autograd_core._state import is_tensor
from autograd_core.ops._arguments import check_same_device
from autograd_core.ops._autocast import without_autocast
from autograd_core.ops._promotion import can_cast

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

# Each of NumPy's names, and the parameters that it may stand for. In `linalg`, PyTorch's manual
# says `A` or `x` where its functions take `input`.
_NUMPY_NAMES = {
    "axis": ("dim", "dims"),
    "keepdims": ("keepdim",),
    "a": ("input", "A"),
    "x": ("input", "A"),
    "input": ("A", "x"),
    "x1": ("input",),
    "x2": ("other",),
}
_OP_PACKAGES = ("autograd_core.ops.", "autograd_core.fft.")
_DIMENSIONS = frozenset({"dim", "dims", "keepdim"})


def publish(namespace: dict[str, Any]) -> None:
    """Give the ops that a module exports these arguments. Call it with its `globals()`."""
    for name in namespace["__all__"]:
        if _is_op(namespace.get(name)) and not name.endswith("_"):
            namespace[name] = op = with_out(namespace[name])
            op.__module__, op.__name__, op.__qualname__ = namespace["__name__"], name, name


def with_out(function: F) -> F:
    """Return an op that also takes `out=` and NumPy's names."""
    return _wrapped(function, frozenset({*_NUMPY_NAMES, "out"}))


def with_scale_first(method: F, keyword: str, operands: int) -> F:
    """Return a method that also takes its scale first, as in the older `p.add_(-lr, grad)`."""

    @functools.wraps(method)
    def op(input: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) == operands + 1 and not kwargs and is_tensor(args[1]):
            return method(input, *args[1:], **{keyword: args[0]})
        return method(input, *args, **kwargs)

    return op  # type: ignore[return-value]


def with_numpy_names(tensor_class: C) -> C:
    """Let the methods that take dimensions take `axis=` and `keepdims=`. The rest pay nothing."""
    methods = dict(vars(tensor_class))
    for name, method in methods.items():
        declared = methods.get(name.removesuffix("_"), method)  # In-place forms pass theirs on.
        if _is_op(method) and _is_op(declared) and _takes_dimensions(declared):
            wrapped = _wrapped(method, frozenset({"axis", "keepdims"}))
            wrapped.__module__, wrapped.__qualname__ = tensor_class.__module__, f"Tensor.{name}"
            setattr(tensor_class, name, wrapped)
    return tensor_class


def _is_op(value: object) -> bool:
    return type(value) is FunctionType and inspect.unwrap(value).__module__.startswith(_OP_PACKAGES)


def _takes_dimensions(function: Callable[..., Any]) -> bool:
    code = inspect.unwrap(function).__code__  # `inspect.signature` would slow the import down.
    return not _DIMENSIONS.isdisjoint(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def _wrapped(function: F, extras: frozenset[str]) -> F:
    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            return function(*args)
        if extras.isdisjoint(kwargs):
            return function(*args, **kwargs)
        out = kwargs.pop("out", None) if "out" in extras else None
        kwargs = _renamed(function, kwargs)
        if out is None:
            return function(*args, **kwargs)
        return _call_into(out, function, args, kwargs)

    return op  # type: ignore[return-value]


@functools.cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _renamed(function: Callable[..., Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    own = _parameters(function)
    passes_on = "kwargs" in own
    for given in [name for name in kwargs if name in _NUMPY_NAMES and name not in own]:
        if passes_on and given == "input":
            continue
        meant = next((name for name in _NUMPY_NAMES[given] if passes_on or name in own), None)
        if meant in kwargs:
            raise TypeError(f"{function.__name__}: got both {given}= and {meant}=; pass one.")
        if meant is not None:
            kwargs[meant] = kwargs.pop(given)
    return kwargs


def _call_into(
    out: Any, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    op = function.__name__
    targets = list(out) if isinstance(out, tuple | list) else [out]
    if not all(map(is_tensor, targets)):
        raise TypeError(f"{op}: out= takes a Tensor or a tuple of them, not {out!r:.60}.")
    if is_tensor(out):
        kwargs = _defaults_from(out, function, [*args, *kwargs.values()]) | kwargs
    result = without_autocast(function, *args, **kwargs)  # `out` says which precision is wanted.
    results = list(result) if isinstance(result, tuple) else [result]
    if not all(map(is_tensor, results)) or len(results) != len(targets):
        made = sum(map(is_tensor, results))
        raise TypeError(f"{op}: gives {made} tensors here, but out= has {len(targets)}.")
    for target, value in zip(targets, results, strict=True):
        _check_fits(op, target, value)
    for target, value in zip(targets, results, strict=True):
        if target.shape != value.shape:
            target.data = target.new_empty(value.shape)
        target.copy_(value)
    if not isinstance(result, tuple):
        return targets[0]
    return getattr(result, "_make", tuple)(targets)


def _defaults_from(out: Tensor, function: Callable[..., Any], given: list[Any]) -> dict[str, Any]:
    """Return the options that `out` decides: what is made from nothing, and how sums are kept."""
    own, inputs = _parameters(function), list(filter(is_tensor, given))
    if not inputs:
        return {"dtype": out.dtype, "device": out.device} if "options" in own else {}
    accumulates = "dtype" in own and own["dtype"].kind is inspect.Parameter.KEYWORD_ONLY
    is_wider = (
        inputs[0].dtype.kind < out.dtype.kind or inputs[0].dtype.itemsize < out.dtype.itemsize
    )
    if accumulates and is_wider and can_cast(inputs[0].dtype, out.dtype):
        return {"dtype": out.dtype}
    return {}


def _check_fits(op: str, target: Tensor, value: Tensor) -> None:
    check_same_device(op, value, target)
    if not can_cast(value.dtype, target.dtype):
        raise RuntimeError(
            f"{op}: result type {value.dtype.name} can't be cast to the {target.dtype.name} of "
            "out=; pass a tensor of the result's type."
        )
    if target.shape != value.shape and target.numel():
        raise RuntimeError(
            f"{op}: the result has shape {tuple(value.shape)}, but out= has shape "
            f"{tuple(target.shape)}; pass a tensor of that shape, or an empty one to be resized."
        )

"""Transforms of NumPy code: plain arrays go in and come out, and the function sees Arrays."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from autograd_core import _trees
from autograd_core._face import Face, behind_face
from autograd_core._state import is_tensor, state, transform
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.backends import dtypes
from autograd_core.backends.foreign import is_device_array, is_plain_array
from autograd_core.func._selection import Argnums, chosen_places
from autograd_core.ops.exchange import asarray

Function: TypeAlias = Callable[..., Any]


def _is_plain(value: Any) -> bool:
    """Tell whether this is a plain array or scalar that a tensor can stand for."""
    if type(value) is np.ndarray or isinstance(value, np.generic) or is_device_array(value):
        return _is_numeric(value.dtype)
    return False


@functools.lru_cache(maxsize=64)
def _is_numeric(dtype: np.dtype[Any]) -> bool:
    return dtype.name in dtypes.BY_NAME


def _is_number(value: Any) -> bool:
    return type(value) in (float, complex)


def _as_tensor(value: Any) -> Any:
    if _is_plain(value) or _is_number(value):
        return asarray(value if is_plain_array(value) else np.array(value))
    return behind_face(value)


def _as_array(value: Any, is_array: bool = False) -> Any:
    from autograd_core.interop._array import faced

    return faced(value, is_array) if is_tensor(value) else value


def _as_plain(value: Any) -> Any:
    """Return a row-major array of the caller's own, or for NumPy's 0-d one a scalar."""
    if not is_tensor(tensor := behind_face(value)):
        return value
    array = tensor.array.copy()
    return array[()] if isinstance(array, np.ndarray) else array


def _keeps_history(given: Sequence[Any]) -> bool:
    """Inside another transform it is always kept: the result may depend on a captured value."""
    is_nested = bool(transform() or state.differentiating)
    return is_nested or any(isinstance(each, Face) for each in given)


def _owner(array: Any) -> Any:
    """Return the plain array of which this is a view, or else itself."""
    return array.base if is_plain_array(array.base) else array


class TransformCall:
    """One call of a transform. `places` are the arguments that it works on; they may be nested.

    A transform that `differentiates` also takes Python floats, and never changes the arguments.
    """

    def __init__(
        self,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        places: Sequence[int],
        differentiates: bool = True,
    ) -> None:
        self.args, self.kwargs = list(args), kwargs
        self._places, self._differentiates = places, differentiates
        self._leaves = _trees.leaves([args[place] for place in places])
        has_array = any(isinstance(each, Face) for each in self._leaves)
        self._is_lifted = not any(map(is_tensor, self._leaves)) and any(
            map(self._takes, self._leaves)
        )
        self._shows_arrays = has_array or self._is_lifted
        self.gives_plain = self._is_lifted and not (
            has_array or _keeps_history([*args, *kwargs.values()])
        )

    def along(self, directions: Any) -> TransformCall:
        """Return the call with these tangents or cotangents, which may have history too."""
        call = copy.copy(self)
        call.gives_plain = self.gives_plain and not _keeps_history(_trees.leaves(directions))
        return call

    def _takes(self, value: Any) -> bool:
        if self._differentiates:
            return _is_plain(value) or _is_number(value)
        return _is_plain(value) and is_plain_array(value)

    def _lift(self) -> None:
        """Make Arrays of the plain arrays: the chosen ones, and others on the same device."""

        def lifted(value: Any) -> Any:
            takes = self._takes(value)
            return _as_array(_as_tensor(value), is_plain_array(value)) if takes else value

        def other(value: Any) -> Any:
            is_array = _is_plain(value) and is_plain_array(value)
            if not is_array or is_device_array(value) is not on_device:
                return value
            if id(value) not in others:
                array = others[id(value)] = lifted(value)
                # The function may write to one, and the tape must know of all that this changes.
                tensor = array._tensor
                tensor._version = versions.setdefault(id(_owner(value)), tensor._version)
            return others[id(value)]

        others: dict[int, Any] = {}
        versions: dict[int, list[int]] = {}
        on_device = any(map(is_device_array, self._leaves))
        self.args = [
            _trees.map_leaves(lifted, arg) if place in self._places else other(arg)
            for place, arg in enumerate(self.args)
        ]
        self.kwargs = {name: other(value) for name, value in self.kwargs.items()}

    def on_arrays(self, function: Function) -> Any:
        """Call what takes Arrays in place of plain arrays."""
        if self._is_lifted:
            self._lift()
        return self.giving(function, *self.args, **self.kwargs)

    def giving(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function, and return its tensors as the kind of array that the caller gave."""
        if self.gives_plain:
            with no_grad():
                return _trees.map_leaves(_as_plain, function(*args, **kwargs))
        result = function(*args, **kwargs)
        return _trees.map_leaves(_as_array, result) if self._shows_arrays else result

    def on_tensors(self, run: Function, func: Function, has_aux: bool = False) -> Any:
        """Return `run(func, *args, **kwargs)`, where `run` sees Tensors and `func` Arrays."""
        if not self._shows_arrays:
            return run(functools.partial(_giving_tensors, func), *self.args, **self.kwargs)
        if self._is_lifted:
            self._lift()
        given = self.args

        def shown(*args: Any, **kwargs: Any) -> Any:
            seen = [
                self._shown(arg, given[place]) if place in self._places else arg
                for place, arg in enumerate(args)
            ]
            result = _giving_tensors(func, *seen, **kwargs)
            if has_aux and isinstance(result, tuple) and len(result) == 2:
                return self.tensors_of(result[0]), result[1]
            return self.tensors_of(result)  # A branch may return a constant.

        args = [
            _trees.map_leaves(behind_face, arg) if place in self._places else arg
            for place, arg in enumerate(given)
        ]
        return self.giving(run, shown, *args, **self.kwargs)

    def tensors_of(self, tree: Any) -> Any:
        """Return the same nesting with Tensors for the arrays that this call may be given."""
        return _trees.map_leaves(_as_tensor if self._shows_arrays else behind_face, tree)

    def _shown(self, tree: Any, given: Any) -> Any:
        def shown(tensor: Tensor, original: Any) -> Any:
            if not isinstance(original, Face):
                return tensor
            own = tensor.clone() if self._differentiates else tensor  # NumPy code may write to it.
            is_array = original._tensor.ndim == tensor.ndim and not original._is_scalar
            return _as_array(own, is_array)

        return _trees.with_leaves(tree, map(shown, _trees.leaves(tree), _trees.leaves(given)))


def _giving_tensors(func: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = func(*args, **kwargs)
    return result if is_tensor(result) else _trees.map_leaves(behind_face, result)


def transformed(
    op: str, run: Function, func: Function, argnums: Argnums | None, has_aux: bool = False
) -> Function:
    """Return `run(func, ...)` as a function that also takes arrays. With no `argnums` it maps."""

    def prepare(args: Sequence[Any], kwargs: dict[str, Any]) -> TransformCall:
        if argnums is None:
            return TransformCall(args, kwargs, range(len(args)), differentiates=False)
        return TransformCall(args, kwargs, chosen_places(op, argnums, len(args)))

    @functools.wraps(func, updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        return prepare(args, kwargs).on_tensors(run, func, has_aux)

    function._prepare_call = prepare  # type: ignore[attr-defined]  # For `compile`.
    return function

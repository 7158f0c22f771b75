"""What `copy` and `pickle` do with a Tensor."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, TypeVar

from autograd_core.autograd._tape import live_view, replay
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.backends.devices import device
from autograd_core.ops.from_data import from_numpy

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

T = TypeVar("T", bound="Tensor")


def _alias_of_type(kind: type[T], source: Tensor, requires_grad: bool) -> T:
    out = object.__new__(kind)
    out._become_alias_of(source)
    out._requires_grad = requires_grad
    return out


def reduce(self: Tensor) -> tuple[Any, ...]:
    values = self.numpy(force=True)
    # NumPy's pickle of this dtype, once loaded, corrupts it in another version of ml_dtypes.
    if self.dtype is dtypes.bfloat16:
        values = values.view(dtypes.int16.numpy)
    state = type(self), values, self.dtype, self.device, self.requires_grad
    return rebuild, state, vars(self) or None


def rebuild(
    kind: type[T], values: HostArray, dtype: dtypes.dtype, where: device, requires_grad: bool
) -> T:
    if dtype is dtypes.bfloat16:
        values = values.view(dtype.numpy)
    owned = values if values.flags.writeable else values.copy("K")
    return _alias_of_type(kind, from_numpy(owned).to(where), requires_grad)


def shallow_copy(self: T) -> T:
    out = _alias_of_type(type(self), self, self.requires_grad)
    vars(out).update(vars(self))
    return out


def deep_copy(self: T, memo: dict[Any, Any]) -> T:
    """Copy the values. Views and detached aliases that are copied together still share memory."""
    if not self.is_leaf:
        raise RuntimeError("deepcopy: a tensor's history cannot be copied; detach() it first.")
    values = _copied_values(self, memo)
    out = memo[id(self)] = _alias_of_type(type(self), values, self._requires_grad)
    if self._view is not None:
        out._view = copy.copy(values._view)
    out._grad = None if self._grad is None else self._grad.detach().clone()
    vars(out).update(copy.deepcopy(vars(self), memo))
    return out


def _copied_values(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    key = "values", id(tensor._array)
    if key not in memo:
        view = live_view(tensor)
        if view is None or view.refusal is not None or view.base.requires_grad:
            values = tensor.detach().clone()
        else:
            values = replay(copy.deepcopy(view.base, memo), view.steps())
        memo[key] = values, tensor._array  # Kept alive, so that its id stays its own.
    return memo[key][0]  # type: ignore[no-any-return]

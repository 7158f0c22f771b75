"""The one way in which host arrays become tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core._state import state, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.backends.devices import backend_for

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def from_host(array: HostArray, *, is_shared: bool) -> Tensor:
    """Return a CPU tensor on this array. `is_shared` says that the caller can still reach it."""
    out = wrap(array, dtypes.from_numpy(array.dtype), backend_for("cpu"))
    if state.recorder is not None:
        state.recorder.note_constant(out, is_shared)
    return out

"""Regions of code in which each op picks its own precision."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.backends.cuda import availability
from autograd_core.ops._autocast import OUTSIDE, POLICIES, Choice, Region

F = TypeVar("F", bound=Callable[..., Any])

_DTYPES = {
    "cpu": (dtypes.bfloat16, dtypes.float16),
    "cuda": (dtypes.bfloat16, dtypes.float16, dtypes.float32),
}
_regions: dict[Region, Region | None] = {OUTSIDE: None}


class _Entered(threading.local):
    """Kept apart from the context managers, which threads may share."""

    def __init__(self) -> None:
        self.outer_regions: list[Region | None] = []


_entered = _Entered()


def is_autocast_available(device_type: str) -> bool:
    """Tell whether `autocast` takes this type of device, whether or not there is one."""
    return device_type in POLICIES


def checked_type(op: str, device_type: str) -> str:
    """Return "cpu" or "cuda", for a name that may have an index."""
    if not isinstance(device_type, str):
        raise ValueError(
            f"{op}: device_type must be a str, but got {device_type!r}; pass device.type."
        )
    kind = device_type.partition(":")[0]
    if not is_autocast_available(kind):
        raise RuntimeError(f"{op}: got device_type={device_type!r}; use 'cpu' or 'cuda'.")
    return kind


def current_choice(op: str, device_type: str) -> Choice:
    choice: Choice = getattr(state.autocast or OUTSIDE, checked_type(op, device_type))
    return choice


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Tell whether this thread is in an enabled `autocast` region for a type of device."""
    return current_choice("is_autocast_enabled", device_type).is_enabled


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """Return the lower precision of this thread's `autocast` region, or else the default one."""
    return current_choice("get_autocast_dtype", device_type).dtype


class autocast:
    """Run products in `dtype`, and what needs the range in float32, in a block or a function.

    It holds for one thread and one type of device, and leaves float64 alone. `dtype` defaults to
    that of the region around it, or else to float16 on CUDA and bfloat16 on the CPU.
    `cache_enabled` is a hint: a weight is cast at each use, so that the copy is never stale.
    """

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self.device = checked_type("autocast", device_type)
        if not (dtype is None or isinstance(dtype, dtypes.dtype)):
            raise TypeError(f"autocast: got dtype={dtype!r}; use bfloat16 or float16.")
        self.fast_dtype = dtype or get_autocast_dtype(self.device)
        obstacle = _obstacle(self.device, self.fast_dtype) if enabled else None
        if obstacle is not None:
            warnings.warn(f"autocast: {obstacle}. Disabling autocast.", stacklevel=2)
        self._enabled = bool(enabled) and obstacle is None

    def __enter__(self) -> Self:
        choice = Choice(self.fast_dtype, self._enabled)
        region = (state.autocast or OUTSIDE)._replace(**{self.device: choice})
        _entered.outer_regions.append(state.autocast)
        state.autocast = _regions.setdefault(region, region)
        return self

    def __exit__(self, *_: object) -> None:
        state.autocast = _entered.outer_regions.pop()

    def __call__(self, function: F) -> F:
        if not callable(function):
            raise TypeError(
                f"autocast: can decorate a function, but got {type(function).__name__}; "
                "for a block, write `with autocast(...):`."
            )

        @functools.wraps(function)
        def decorated(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(F, decorated)


def _obstacle(device_type: str, dtype: dtypes.dtype) -> str | None:
    if dtype not in _DTYPES[device_type]:
        return f"{dtype.name} is not supported on {device_type}; use bfloat16 or float16"
    if device_type == "cuda" and (problem := availability.problem()) is not None:
        return f"CUDA is not available: {problem}"
    return None

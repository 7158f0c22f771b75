"""Checks of values that neither wait for a GPU nor stop `compile` and `vmap`."""

from __future__ import annotations

from collections.abc import Callable

from autograd_core import Tensor
from autograd_core._state import state
from autograd_core.ops.indexing import refuse_if_any


def require(
    valid: Tensor,
    summary: str,
    details: Callable[[], str] = str,
    error: type[Exception] = ValueError,
) -> None:
    """Raise `error` unless all of `valid` holds, or RuntimeError where it cannot be read now."""
    if state.mode is not None or not valid.is_cpu:
        refuse_if_any(~valid, summary)
    elif not valid._array.all():
        raise error(f"{summary} {details()}".rstrip())


def require_dimensions(owner: str, name: str, value: object, count: int) -> None:
    if not isinstance(value, Tensor) or value.ndim < count:
        raise ValueError(
            f"{owner}: {name} is {value!r}; pass a tensor of {count} or more dimensions."
        )

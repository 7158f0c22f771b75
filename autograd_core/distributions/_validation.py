"""Checks of values that neither wait for a GPU nor stop `compile` and `vmap`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from autograd_core import Tensor
from autograd_core._state import state
from autograd_core.ops.indexing import refuse_if_any


def require(
    conditions: Sequence[Tensor],
    summary: str,
    details: Callable[[], str] = str,
    error: type[Exception] = ValueError,
) -> None:
    """Raise `error` unless every element is true, or RuntimeError where they cannot be read now."""
    if state.mode is not None or not conditions[0].is_cpu:
        refuse_if_any(~functools.reduce(operator.and_, conditions), summary)
    elif not all(each._array.all() for each in conditions):
        raise error(f"{summary} {details()}".rstrip())


def require_dimensions(owner: str, name: str, value: object, count: int) -> None:
    if not isinstance(value, Tensor) or value.ndim < count:
        raise ValueError(
            f"{owner}: {name} is {value!r}; pass a tensor of {count} or more dimensions."
        )

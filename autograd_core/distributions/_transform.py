"""What a transform is, its inverse, and chains of them."""

from __future__ import annotations

import copy
import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, cast

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import sum_last
from autograd_core.distributions.constraints import Constraint


def with_event_dim(constraint: Constraint, event_dim: int) -> Constraint:
    """Widen the events of a constraint to at least so many dimensions."""
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


class Transform:
    """An invertible map. A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1` the latest pair is kept, so the inverse of a result is its exact input.
    """

    bijective = False
    domain: Constraint
    codomain: Constraint

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"{type(self).__name__}: {cache_size=} must be 0 or 1.")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None
        super().__init__()

    @property
    def event_dim(self) -> int:
        """The number of dimensions that the map takes as one event."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError(
                f"{type(self).__name__}: changes the event's dimensions; ask domain or codomain."
            )
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        """The inverse map."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Tensor | int:
        """The sign of the slope, for a monotone map of single numbers."""
        raise self._lacks("sign")

    def with_cache(self, cache_size: int = 1) -> Transform:
        """Return the same map with this cache size."""
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return cast(Tensor, self._cached_x_y[1])

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return cast(Tensor, self._cached_x_y[0])

    def _call(self, x: Tensor) -> Tensor:
        raise self._lacks("_call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise self._lacks("_inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return `log |det dy/dx|` for each event, given an input and its result."""
        raise self._lacks("log_abs_det_jacobian")

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Return the shape of the result, for an input of this shape."""
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Return the shape of the input, for a result of this shape."""
        return shape

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__}: does not implement {name}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    domain = constraints.dependent_property(lambda self: self._inv.codomain)
    codomain = constraints.dependent_property(lambda self: self._inv.domain)

    @property
    def bijective(self) -> bool:  # type: ignore[override]
        return self._inv.bijective

    @property
    def inv(self) -> Transform:
        return self._inv

    @property
    def sign(self) -> Tensor | int:
        return self._inv.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._inv.forward_shape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _InverseTransform) and self._inv == other._inv

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv})"


class ComposeTransform(Transform):
    """Applies its parts in order."""

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) if cache_size else part for part in parts]

    def _event_dims(self) -> list[int]:
        """Return the event dimensions before each part and after the last, as few as suit all."""
        changes = [part.codomain.event_dim - part.domain.event_dim for part in self.parts]
        offsets = list(itertools.accumulate(changes, initial=0))
        pairs = zip(self.parts, offsets, strict=False)
        first = max((part.domain.event_dim - offset for part, offset in pairs), default=0)
        return [first + offset for offset in offsets]

    @constraints.dependent_property
    def domain(self) -> Constraint:
        """The first part's domain, with as many event dimensions as the whole chain needs."""
        first = self.parts[0].domain if self.parts else constraints.real
        return with_event_dim(first, self._event_dims()[0])

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        """The last part's codomain, with as many event dimensions as the whole chain gives."""
        last = self.parts[-1].codomain if self.parts else constraints.real
        return with_event_dim(last, self._event_dims()[-1])

    @property
    def bijective(self) -> bool:  # type: ignore[override]
        """Whether every part is bijective."""
        return all(part.bijective for part in self.parts)

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    @property
    def sign(self) -> Tensor | int:
        return functools.reduce(operator.mul, [part.sign for part in self.parts], 1)

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        if not self.parts:
            return ag.zeros_like(x)
        points = [*itertools.accumulate(self.parts[:-1], lambda at, part: part(at), initial=x), y]
        steps = zip(self.parts, points, points[1:], self._event_dims(), strict=False)
        terms = [
            sum_last(part.log_abs_det_jacobian(start, end), event_dim - part.domain.event_dim)
            for part, start, end, event_dim in steps
        ]
        return sum(terms[1:], terms[0])

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.inv.forward_shape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComposeTransform) and self.parts == other.parts

    def __repr__(self) -> str:
        listed = ",\n    ".join(map(repr, self.parts))
        return f"{type(self).__name__}(\n    {listed}\n)"

"""Sets of values, for the parameters and the support of a distribution."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import autograd_core as ag
from autograd_core import Tensor
from autograd_core._missing import explain_missing
from autograd_core.distributions._maths import limits


class Constraint:
    """A set of events, each of which spans the last `event_dim` dimensions."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Tell of each event whether it is in the set."""
        raise NotImplementedError(f"{type(self).__name__}: define check().")

    def _conditions(self, value: Tensor) -> list[Tensor]:
        """Return masks that are all true if `check` is, without the ops that would join them."""
        return [self.check(value)]

    def __repr__(self) -> str:
        bounds = [name for name in ("lower_bound", "upper_bound") if name in vars(self)]
        listed = ", ".join(f"{name}={vars(self)[name]}" for name in bounds)
        return f"{type(self).__name__.removeprefix('_')}({listed})"


class _Dependent(Constraint):
    """Stands for a set that depends on other values."""

    def __init__(self, *, is_discrete: bool = False, event_dim: int = 0) -> None:
        self.is_discrete, self.event_dim = is_discrete, event_dim

    def __call__(self, **known: Any) -> _Dependent:
        return _Dependent(**{**vars(self), **known})

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("check: a dependent constraint has no set of its own; ask an instance.")


class _DependentProperty(property, _Dependent):
    """A property that gives a constraint, and is a dependent constraint on its class."""

    def __init__(self, fn: Callable[[Any], Any] | None = None, **known: Any) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, **known)

    def __call__(self, fn: Callable[[Any], Any]) -> _DependentProperty:  # type: ignore[override]
        return _DependentProperty(fn, is_discrete=self.is_discrete, event_dim=self.event_dim)


def is_dependent(constraint: Constraint) -> bool:
    """Tell whether this only stands for a set that depends on other values."""
    return isinstance(constraint, _Dependent)


class _IndependentConstraint(Constraint):
    """Takes more dimensions as one event, all of whose parts must be in the base set."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        if reinterpreted_batch_ndims < 0:
            raise ValueError(f"independent: {reinterpreted_batch_ndims=} must not be negative.")
        self.base_constraint = base_constraint
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.is_discrete = base_constraint.is_discrete
        self.event_dim = base_constraint.event_dim + reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Tensor:
        [parts], count = self._conditions(value), self.reinterpreted_batch_ndims
        return parts.flatten(-count).all(-1) if count else parts

    def _conditions(self, value: Tensor) -> list[Tensor]:
        if value.ndim < self.event_dim:
            raise ValueError(
                f"independent: an event has {self.event_dim} dimensions, but the value has "
                f"shape {tuple(value.shape)}."
            )
        return [self.base_constraint.check(value)]

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self.reinterpreted_batch_ndims})"


class MixtureSameFamilyConstraint(Constraint):
    """The values that are in the support of every component of a mixture."""

    def __init__(self, base_constraint: Constraint) -> None:
        self.base_constraint = base_constraint
        self.is_discrete, self.event_dim = base_constraint.is_discrete, base_constraint.event_dim

    def check(self, value: Tensor) -> Tensor:
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _GreaterThan(Constraint):
    """Values above a bound."""

    def __init__(self, lower_bound: Tensor | float) -> None:
        self.lower_bound = lower_bound

    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


class _GreaterThanEq(_GreaterThan):
    """Values at or above a bound."""

    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


class _LessThan(Constraint):
    """Values below a bound."""

    def __init__(self, upper_bound: Tensor | float) -> None:
        self.upper_bound = upper_bound

    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Interval(Constraint):
    """Values between two bounds, both included."""

    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _HalfOpenInterval(_Interval):
    """Values from the lower bound up to, but not including, the upper one."""

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerInterval(_Interval):
    """Whole numbers between two bounds, both included."""

    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return functools.reduce(Tensor.logical_and, self._conditions(value))

    def _conditions(self, value: Tensor) -> list[Tensor]:
        wide = value.double()  # Floats take the dispatcher's short path.
        bounds = [wide >= self.lower_bound, wide <= self.upper_bound]
        return [*bounds, wide.frac() == 0] if value.dtype.is_floating_point else bounds


class _IntegerGreaterThan(_GreaterThanEq):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value % 1 == 0)


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


class _OneHot(_Boolean):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return super().check(value).all(-1) & (value.sum(-1) == 1)


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return Tensor.logical_and(*self._conditions(value)).all(-1)

    def _conditions(self, value: Tensor) -> list[Tensor]:
        value = value.detach()
        tolerance = 2 * limits(value.dtype).eps if value.dtype.is_half else 1e-6
        return [value >= 0, (value.sum(-1, keepdim=True) - 1).abs() < tolerance]


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return (value == value.tril()).flatten(-2).all(-1)


class _LowerCholesky(_LowerTriangular):
    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        is_square = value.size(-2) == value.size(-1)
        return value.new_full(value.shape[:-2], is_square, dtype=ag.bool)


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if value.size(-2) != value.size(-1):
            return super().check(value)
        return self._check_square(value.detach())

    def _check_square(self, value: Tensor) -> Tensor:
        return value.isclose(value.mT, atol=1e-6).flatten(-2).all(-1)


class _PositiveDefinite(_Symmetric):
    def _check_square(self, value: Tensor) -> Tensor:
        return super()._check_square(value) & (ag.linalg.cholesky_ex(value).info == 0)


class _PositiveSemidefinite(_Symmetric):
    def _check_square(self, value: Tensor) -> Tensor:
        return super()._check_square(value) & (ag.linalg.eigvalsh(value) >= 0).all(-1)


dependent = _Dependent()
dependent_property = _DependentProperty
independent = _IndependentConstraint
greater_than = _GreaterThan
greater_than_eq = _GreaterThanEq
less_than = _LessThan
interval = _Interval
half_open_interval = _HalfOpenInterval
integer_interval = _IntegerInterval

real = _Real()
real_vector = independent(real, 1)
positive = greater_than(0.0)
nonnegative = greater_than_eq(0.0)
unit_interval = interval(0.0, 1.0)
nonnegative_integer = _IntegerGreaterThan(0)
positive_integer = _IntegerGreaterThan(1)
boolean = _Boolean()
one_hot = _OneHot()
simplex = _Simplex()
lower_triangular = _LowerTriangular()
lower_cholesky = _LowerCholesky()
square = _Square()
symmetric = _Symmetric()
positive_definite = _PositiveDefinite()
positive_semidefinite = _PositiveSemidefinite()

__all__ = [
    "Constraint",
    "MixtureSameFamilyConstraint",
    "boolean",
    "dependent",
    "dependent_property",
    "greater_than",
    "greater_than_eq",
    "half_open_interval",
    "independent",
    "integer_interval",
    "interval",
    "is_dependent",
    "less_than",
    "lower_cholesky",
    "lower_triangular",
    "nonnegative",
    "nonnegative_integer",
    "one_hot",
    "positive",
    "positive_definite",
    "positive_integer",
    "positive_semidefinite",
    "real",
    "real_vector",
    "simplex",
    "square",
    "symmetric",
    "unit_interval",
]


explain_missing(globals())

"""The base of all distributions: shapes, validation and expansion."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import autograd_core as ag
from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._validation import require
from autograd_core.distributions.constraints import Constraint
from autograd_core.distributions.utils import lazy_property


class Distribution:
    """A batch of distributions. Draws have the shape `sample_shape + batch_shape + event_shape`."""

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__
    # For `expand`: the tensors and distributions that start with the batch shape, and the
    # attributes that stay as they are. A class that names the first vouches for its `__init__`.
    _batched: ClassVar[tuple[str, ...]]
    _unbatched: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()
        super().__init__()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose whether distributions check their parameters and values, unless told."""
        if value not in (True, False):
            raise ValueError(f"set_default_validate_args: got {value!r}; pass True or False.")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one distribution."""
        return self._event_shape

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        """The set that each parameter must be in."""
        raise self._lacks("arg_constraints")

    @property
    def support(self) -> Constraint:
        """The set that draws are in."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The most likely value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element of a draw."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The square root of the variance."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return draws with no gradient."""
        with ag.no_grad():
            return self.rsample(sample_shape).detach()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return draws that are differentiable by the parameters."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """The deprecated spelling of `sample((n,))`."""
        warnings.warn("sample_n: is deprecated; use sample((n,)).", FutureWarning, stacklevel=2)
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density, or of the probability, of each event."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of a draw that is at most `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """Return the quantile at each probability."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Return every possible event along dimension 0, repeated over the batch if `expand`."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """Return the entropy of each distribution, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """Return the exponential of the entropy."""
        return self.entropy().exp()

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """Return the distribution with a larger batch shape, without copying its parameters."""
        shape = Size(batch_shape)
        new = self._blank(shape, _instance)
        for name in filter(vars(self).__contains__, self._batched):
            part = vars(self)[name]
            own = part.batch_shape if isinstance(part, Distribution) else part.shape
            setattr(new, name, part.expand(shape + own[len(self._batch_shape) :]))
        return new

    def _blank(self, batch_shape: Size, instance: Self | None) -> Self:
        """Return an instance with another batch shape, and all but the batched attributes."""
        owner = next((kind for kind in type(self).__mro__ if "_batched" in vars(kind)), None)
        if owner is None:
            raise self._lacks("expand")
        if min(batch_shape, default=0) < 0:
            raise ValueError(f"expand: the batch_shape {tuple(batch_shape)} has a negative size.")
        new = self._get_checked_instance(owner, instance)
        new._batch_shape, new._event_shape = batch_shape, self._event_shape
        for name in ("_validate_args", *self._unbatched):
            setattr(new, name, getattr(self, name))
        return new

    def _get_checked_instance(self, cls: Any, _instance: Self | None = None) -> Self:
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:
            raise NotImplementedError(
                f"{type(self).__name__}: has an __init__ of its own, so it must define expand()."
            )
        return self.__new__(type(self))

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _enumerated(self, events: Tensor, expand: bool) -> Tensor:
        """Put the batch dimensions after the first of `events`."""
        events = events.view(len(events), *[1] * len(self._batch_shape), *self._event_shape)
        return events.expand(self._extended_shape([len(events)])) if expand else events

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__}: does not implement {name}.")

    def _warn_unchecked(self, name: str) -> None:
        message = f"{type(self).__name__}: has no {name}; define it, or pass validate_args=False."
        warnings.warn(message, stacklevel=4)

    def _validate_parameters(self) -> None:
        try:
            wanted = self.arg_constraints
        except NotImplementedError:
            return self._warn_unchecked("arg_constraints")
        for name, constraint in wanted.items():
            is_pending = name not in vars(self) and isinstance(
                getattr(type(self), name, None), lazy_property
            )
            if not (is_pending or constraints.is_dependent(constraint)):
                self._require(getattr(self, name), constraint, f"parameter {name}")

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(
                f"{type(self).__name__}: the value is a {type(value).__name__}; pass a tensor."
            )
        given, event = value._array.shape, self._event_shape
        own = (*self._batch_shape, *event)
        if given != own and (
            given[len(given) - len(event) :] != event
            or any(a != b and 1 not in (a, b) for a, b in zip(given[::-1], own[::-1], strict=False))
        ):
            raise ValueError(
                f"{type(self).__name__}: a value of shape {given} must end with the event_shape "
                f"{tuple(event)}, and broadcast with the batch_shape {tuple(self._batch_shape)}."
            )
        try:
            support = self.support
        except NotImplementedError:
            return self._warn_unchecked("support")
        self._require(value, support, "value")

    def _validated(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _require(self, value: Tensor, constraint: Constraint, role: str) -> None:
        require(
            constraint._conditions(value),
            f"{type(self).__name__}: the {role} has invalid values.",
            lambda: f"It must satisfy {constraint}, but is:\n{value}",
        )

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        listed = [f"{name}: {x if x.numel() == 1 else x.shape}" for name, x in given.items()]
        return f"{type(self).__name__}({', '.join(listed)})"

"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._chances import Chances
from autograd_core.distributions._maths import float_dtype
from autograd_core.distributions._validation import require, require_dimensions
from autograd_core.distributions.constraints import Constraint
from autograd_core.ops.random import draw


class Categorical(Chances):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True
    _is_binary = False
    _batched = ("probs", "logits")
    _unbatched = ("_is_logits", "_num_events")

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._keep(probs, logits)
        *batch_shape, self._num_events = self._param._array.shape
        super().__init__(batch_shape, validate_args=validate_args)

    def _prepared(self, given: Tensor) -> Tensor:
        require_dimensions("Categorical", "logits" if self._is_logits else "probs", given, 1)
        if self._is_logits:
            return given.to(float_dtype(given)).log_softmax(-1)
        return given / given.sum(-1, keepdim=True)

    @constraints.dependent_property(is_discrete=True)
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self._param.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self._param.new_full(self._batch_shape, math.nan)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        probs, count = self.probs.detach(), math.prod(sample_shape)
        shape = self._extended_shape(sample_shape)
        if 0 in shape:
            return probs.new_zeros(shape, dtype=ag.int64)
        if count > 1:
            return probs.reshape(-1, self._num_events).multinomial(count, True).T.reshape(shape)
        # For one draw, a race of exponential clocks takes far fewer ops than a search.
        if not self._validate_args:
            require(
                [probs >= 0], "Categorical: a probability is negative or NaN.", error=RuntimeError
            )
        # It is run in float64, where even the rarest class can win.
        chances = draw(probs._backend, ag.float64, (*shape, self._num_events), None)
        return (chances.log() / probs.double().abs()).argmax(-1)  # -0.0 must lose too.

    def log_prob(self, value: Tensor) -> Tensor:
        index, logits = self._validated(value).long(), self.logits
        if index._array.shape != self._batch_shape:
            shape = ag.broadcast_shapes(index.shape, self._batch_shape)
            index, logits = index.expand(shape), logits.expand(*shape, self._num_events)
        return logits.gather(-1, index.unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        logits = self.logits
        return -(self.probs * ag.where(logits == -math.inf, 0.0, logits)).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(ag.arange(self._num_events, device=self._param.device), expand)

"""A softmax that spends little on rare classes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from autograd_core import Tensor, cat, dtype, where
from autograd_core._state import state
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn.modules.container import ModuleList, Sequential
from autograd_core.nn.modules.linear import Linear
from autograd_core.nn.modules.module import Module
from autograd_core.ops.indexing import refuse_if_any


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """A softmax in two levels, for classes that are numbered from the most frequent.

    The head scores the classes below the first cutoff, and one cluster for each later range. Each
    cluster scores its own classes through a projection `div_value` times narrower than the last.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        ends = [*cutoffs, n_classes]
        ranges = list(itertools.pairwise([0, *ends]))
        if len(ends) < 2 or any(low >= high or high != int(high) for low, high in ranges):
            raise ValueError(
                f"AdaptiveLogSoftmaxWithLoss: cutoffs={ends[:-1]} must be one or more increasing "
                f"integers from 1 to {n_classes - 1}."
            )
        self.in_features, self.n_classes = in_features, n_classes
        self.cutoffs, self.div_value, self.head_bias = list(map(int, ends)), div_value, head_bias
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(ends) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(self.cutoffs), 1):
            sizes = itertools.pairwise(
                [in_features, int(in_features // div_value**depth), high - low]
            )
            self.tail.append(Sequential(*(Linear(*pair, False, device, dtype) for pair in sizes)))

    def reset_parameters(self) -> None:
        """Draw new weights for the head and for each cluster's layers."""
        for layer in (self.head, *itertools.chain(*self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """Return the log-probability of each target, and minus their mean."""
        name = type(self).__name__
        if input_.ndim not in (1, 2) or target_.shape != input_.shape[:-1]:
            raise RuntimeError(
                f"{name}: the input is {tuple(input_.shape)} and the target "
                f"{tuple(target_.shape)}; use ([batch,] features) and ([batch])."
            )
        input, target = (input_, target_) if target_.ndim else (input_[None], target_[None])
        refuse_if_any(
            (target < 0) | (target >= self.n_classes),
            f"{name}: a target is out of range; use 0 to {self.n_classes - 1}.",
        )
        in_head, within = target, []
        for place, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            is_member = (low <= target) & (target < high)
            in_head = in_head.masked_fill(is_member, self.shortlist_size + place)
            within.append(_within(self.tail[place], input, target - low, is_member))
        output = sum(within, _log_probability(self.head(input), in_head))
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """Return the log-probability of every class."""
        head = self.head(input).log_softmax(-1)
        shortlist, *clusters = head.split([self.shortlist_size, *[1] * self.n_clusters], -1)
        pairs = zip(clusters, self.tail, strict=True)
        return cat([shortlist, *(share + tail(input).log_softmax(-1) for share, tail in pairs)], -1)

    def predict(self, input: Tensor) -> Tensor:
        """Return the most probable class."""
        if not _shapes_may_vary() or input.ndim != 2:
            return self.log_prob(input).argmax(-1)
        best: Tensor = self.head(input).argmax(-1)
        rows = (best >= self.shortlist_size).nonzero()[:, 0]  # Only these can be won by a tail.
        return best.index_copy(0, rows, self.log_prob(input[rows]).argmax(-1))


def _shapes_may_vary() -> bool:
    """Tell whether rows can be selected by their values, as they cannot in `compile` or `vmap`."""
    return state.mode is None


def _log_probability(scores: Tensor, labels: Tensor) -> Tensor:
    return -F.cross_entropy(scores, labels, reduction="none")


def _within(cluster: Module, input: Tensor, labels: Tensor, is_member: Tensor) -> Tensor:
    """Return the log-probability of each member's label within a cluster, and 0 for other rows."""
    if not _shapes_may_vary():
        return where(is_member, _log_probability(cluster(input), labels * is_member), 0)
    rows = is_member.nonzero()[:, 0]
    found = _log_probability(cluster(input[rows]), labels[rows])
    return found.new_zeros(len(input)).index_copy(0, rows, found)

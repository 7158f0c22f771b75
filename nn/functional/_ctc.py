"""Connectionist temporal classification.

A path through the frames visits states in order: a blank, the first label, a blank, the second
label, and so on. At each frame it stays, moves on by one, or skips a blank between unequal labels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

from autograd_core import Tensor, arange, cat, full_like, stack, tensor, where
from autograd_core.backends import dtypes
from autograd_core.nn.functional._pointwise import Pointwise
from autograd_core.nn.functional._reduction import check_pair, reduced, rounded
from autograd_core.ops._arguments import check_floating, integers
from autograd_core.ops._promotion import widened
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, refuse_if_any, take_along

_OP = "ctc_loss"
Lengths: TypeAlias = Tensor | Sequence[int] | int


def _finite(x: Tensor) -> Tensor:
    return where(x.isinf(), 0, x)


def _log_sum(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    shift = _finite(x.maximum(y).maximum(z))
    return ((x - shift).exp() + (y - shift).exp() + (z - shift).exp()).log() + shift


# A state that no path reaches passes on no gradient, where logsumexp would pass on NaN.
_either = Pointwise(
    "log_sum_of_three",
    "x y z",
    _log_sum,
    lambda g, x, out: g * (x - _finite(out)).exp(),
    lambda g, y, out: g * (y - _finite(out)).exp(),
    lambda g, z, out: g * (z - _finite(out)).exp(),
)


def _checked_lengths(name: str, given: Lengths, log_probs: Tensor, limit: int) -> Tensor:
    """Return one length for each sequence, held in range even while an error is on its way."""
    if not isinstance(given, Tensor):
        given = tensor(integers(_OP, [given]), dtype=dtypes.int64, device=log_probs.device)
    if given.dtype.kind is not dtypes.Kind.INTEGER or given.numel() != log_probs.size(1):
        raise RuntimeError(
            f"{_OP}: {name} is {given.dtype.name} of shape {tuple(given.shape)}, but must hold an "
            f"integer for each of the {log_probs.size(1)} sequences."
        )
    lengths = given.to(log_probs.device, dtypes.int64).reshape(-1)
    refuse_if_any(
        (lengths < 0) | (lengths > limit), f"{_OP}: {name} must be between 0 and {limit}."
    )
    return lengths.clamp(0, limit)


def _padded_labels(targets: Tensor, lengths: Tensor, width: int, blank: int) -> Tensor:
    """Return `width` labels for each sequence, with blanks after its end."""
    places = arange(width, device=lengths.device)
    if targets.ndim == 1:
        total = len(targets)
        refuse_if_any(
            lengths.sum() != total,
            f"{_OP}: target_lengths must add up to the {total} concatenated targets.",
        )
        index = ((lengths.cumsum(0) - lengths)[:, None] + places).clamp_max(total - 1)
        targets = take_along(targets, index.flatten(), -1).view(index.shape)
    return where(places < lengths[:, None], targets[:, :width], blank)


def _log_likelihood(log_probs: Tensor, states: Tensor, frames: Tensor, last: Tensor) -> Tensor:
    """Sum the paths that are in state `last`, or the one before it, after so many frames."""
    (steps, count, _), device = log_probs.shape, log_probs.device
    emissions = gather_checked(log_probs, 2, states.expand(steps, -1, -1))
    # Frames past the end may hold anything, and even NaN must not reach the gradient.
    emissions = where((arange(steps, device=device)[:, None] < frames)[..., None], emissions, 0)
    two_back = cat([states[:, :2], states[:, :-2]], 1)
    skip_cost = where(states == two_back, -math.inf, emissions.new_zeros(()))

    # Two unreachable states come first, so that each real one has two before it.
    wall = emissions.new_full((count, 2), -math.inf)
    is_first = arange(states.size(1), device=device) == 0
    history = [cat([wall, where(is_first, 0, wall[:, :1])], 1)]
    for emission in emissions.unbind(0):
        reach = history[-1]
        reach = _either(reach[:, 2:], reach[:, 1:-1], reach[:, :-2] + skip_cost) + emission
        history.append(cat([wall, reach], 1))

    ends = (frames * (states.size(1) + 2) + last)[:, None] + arange(1, 3, device=device)
    on_label, on_blank = gather_checked(stack(history, 1).flatten(1), 1, ends).unbind(1)
    return _either(on_label, on_blank, wall[:, 0])


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Return minus the log-probability of the targets, summed over their alignments to the frames.

    `log_probs` is (frames, [batch,] classes). The targets are padded rows, or concatenated. "mean"
    first divides each loss by its target's length.

    The gradient is the true one. PyTorch's has `exp(log_probs)` added to it, which the
    `log_softmax` that it assumes then removes, so the scores get the same gradient from both.
    """
    check_pair(_OP, log_probs, targets, reduction)
    check_floating(_OP, log_probs)
    x = widened(log_probs.unsqueeze(1) if log_probs.ndim == 2 else log_probs)
    if (
        x.ndim != 3
        or 0 in x.shape
        or targets.shape[:-1] not in ((), (x.size(1),))
        or not targets.ndim
    ):
        raise RuntimeError(
            f"{_OP}: log_probs has shape {tuple(log_probs.shape)} and targets "
            f"{tuple(targets.shape)}; use (frames, [batch,] classes), not empty, and "
            "([batch,] labels)."
        )
    steps, _, classes = x.shape
    if not 0 <= blank < classes:
        raise RuntimeError(f"{_OP}: blank={blank} is not one of the {classes} classes.")
    frames = _checked_lengths("input_lengths", input_lengths, x, steps)
    lengths = _checked_lengths("target_lengths", target_lengths, x, targets.size(-1))

    # A target with more labels than there are frames is impossible, so no more are needed to tell.
    width = min(targets.size(-1), steps + 1)
    if not isinstance(target_lengths, Tensor):
        width = min(width, max(0, *integers(_OP, [target_lengths])))
    targets = targets.to(x.device, dtypes.int64)
    labels = checked_index(_OP, _padded_labels(targets, lengths, width, blank), classes)
    blanks = full_like(labels, blank)
    states = cat(
        [stack([blanks, labels], 2).flatten(1), labels.new_full((len(labels), 1), blank)], 1
    )

    losses = -_log_likelihood(x, states, frames, 2 * lengths.clamp_max(width))
    if zero_infinity:
        losses = where(losses == math.inf, 0, losses)
    if reduction == "mean":
        losses = losses / lengths.clamp_min(1)
    return rounded(reduced(losses.view(log_probs.shape[1:-1]), reduction), log_probs)

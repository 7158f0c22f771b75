"""Looking up rows of a table."""

from __future__ import annotations

import functools
import math
import warnings

from autograd_core import Tensor, arange, cat, no_grad, ones_like, where
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    check_floating,
    check_same_device,
    check_same_dtype,
    check_tensors,
)
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, refuse_if_any, take_along

_MODES = ("sum", "mean", "max")


def _check_table(
    op: str, input: Tensor, weight: Tensor, padding_idx: int | None, sparse: bool
) -> int | None:
    """Return the padding row, counted from the start."""
    check_tensors(op, input, weight)
    check_same_device(op, input, weight)
    if sparse:
        raise NotImplementedError(f"{op}: there are no sparse gradients; pass sparse=False.")
    if weight.ndim != 2:
        error = RuntimeError if op == "embedding" else ValueError
        raise error(f"{op}: the weight has shape {tuple(weight.shape)}; use a matrix.")
    if padding_idx is None:
        return None
    count = len(weight)
    if not -count <= padding_idx < count:
        raise IndexError(f"{op}: padding_idx={padding_idx} is not one of the {count} rows.")
    return int(padding_idx) % count


def _limit_norms(op: str, input: Tensor, weight: Tensor, max_norm: float, p: float) -> None:
    index = checked_index(op, input.reshape(-1), len(weight))
    with no_grad():
        rows = widened(take_along(weight, index, -2))
        norms = rows.norm(p, 1, keepdim=True)
        limited = where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
        weight[index] = limited.to(weight.dtype)


def _counts(index: Tensor, size: int) -> Tensor:
    return index.new_zeros(size).index_add(0, index, ones_like(index))


def _rows_at(
    op: str, weight: Tensor, input: Tensor, padding: int | None = None, shares: bool = False
) -> Tensor:
    """With `shares`, the uses of a row average their gradients, in place of adding them."""
    count, width = weight.shape
    index = checked_index(op, input.reshape(-1), count)
    rows = take_along(weight, index, -2)
    if shares:
        uses = _counts(index, count)
        fixed = rows.detach()
        shared = fixed + (rows - fixed) / take_along(uses, index, -1)[:, None]
        rows = where(fixed.isfinite(), shared, rows)
    if padding is not None:
        rows = where((index == padding)[:, None], rows.detach(), rows)
    return rows.view(*input.shape, width)


_embedding = Fused("embedding", functools.partial(_rows_at, "embedding"), reads=[[1]])


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the rows of `weight` at these indices. The row `padding_idx` gets no gradient.

    With `max_norm`, the rows that are used are first scaled down to that norm, in place.
    """
    op = "embedding"
    padding = _check_table(op, input, weight, padding_idx, sparse)
    if max_norm is not None:
        _limit_norms(op, input, weight, max_norm, norm_type)
    if scale_grad_by_freq or weight.dtype.is_half:  # A fused op would widen the whole table.
        return _rows_at(op, weight, input, padding, scale_grad_by_freq)
    out: Tensor = _embedding(weight, input, padding)
    return out


def _bags_of(input: Tensor, offsets: Tensor | None, has_end: bool) -> tuple[Tensor, int]:
    """Return the bag of each index, and how many bags there are. An index in none gets that."""
    op = "embedding_bag"
    if input.ndim == 2 and offsets is None:
        count = len(input)
        return arange(count, device=input.device)[:, None].expand(input.shape).flatten(), count
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        given = "no offsets" if offsets is None else f"offsets of shape {tuple(offsets.shape)}"
        raise ValueError(
            f"{op}: got an input of shape {tuple(input.shape)} and {given}; pass a matrix with a "
            "bag in each row, or a vector with a vector of offsets."
        )
    check_same_device(op, input, offsets)
    if offsets.dtype.kind is not dtypes.Kind.INTEGER or len(offsets) < has_end:
        raise RuntimeError(
            f"{op}: offsets is {offsets.dtype.name} of length {len(offsets)}, but must be "
            "integers, and with include_last_offset at least one."
        )
    length, starts = len(input), offsets.long()
    refuse_if_any(
        cat([starts[:1] != 0, starts[1:] < starts[:-1], starts[-1:] > length]),
        f"{op}: offsets must start at 0, and ascend to at most the input's length, {length}.",
    )
    begun = _counts(starts.clamp(0, length), length + 1)[:length].cumsum(0)
    return (begun - 1).clamp_min(0), len(starts) - has_end


def _winners_by_ops(bags: Tensor, values: Tensor, count: int) -> Tensor:
    """Return the row of each bag's first largest value in each column, or if none their number."""
    length, width = values.shape
    places = bags[:, None].expand(length, width)
    peaks = values.new_full((count, width), -math.inf).scatter_reduce(0, places, values, "amax")
    wins = (values == take_along(peaks, bags, -2)) | values.isnan()
    entries = where(wins, arange(length, device=values.device)[:, None], length)
    return bags.new_full((count, width), length).scatter_reduce(0, places, entries, "amin")


_winners = Fused("winners_of_bags", _winners_by_ops)  # The bags go first, to give their dtype.


def _largest_in_bags(rows: Tensor, bags: Tensor, count: int) -> Tensor:
    winners = _winners(bags, rows.detach(), count)
    return gather_checked(cat([rows, rows.new_zeros(1, rows.size(1))]), 0, winners)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Return the sum, mean or maximum of `embedding` over each bag of indices.

    A bag is a row of a matrix, or the part of a vector that starts at one of `offsets`. An index of
    `padding_idx` is left out, and an empty bag gives zeros.
    """
    op = "embedding_bag"
    check_tensors(op, input, weight)
    if input.dtype.is_floating_point and weight.dtype is dtypes.int64:
        warnings.warn(
            f"{op}: the weight first is deprecated; pass the indices first.", stacklevel=2
        )
        input, weight = weight, input
    padding = _check_table(op, input, weight, padding_idx, sparse)
    check_floating(op, weight)
    if mode not in _MODES or (mode == "max" and scale_grad_by_freq):
        raise ValueError(
            f"{op}: mode={mode!r}; use one of {_MODES}, and not 'max' with scale_grad_by_freq."
        )
    if per_sample_weights is not None:
        _check_sample_weights(per_sample_weights, input, weight, mode)
    bags, count = _bags_of(input, offsets, bool(include_last_offset))
    if max_norm is not None:
        _limit_norms(op, input, weight, max_norm, norm_type)

    index = input.reshape(-1)
    if padding is not None:  # What is left out goes into one more bag, which is dropped.
        bags = where(index == padding, count, bags)
    rows = widened(_rows_at(op, weight, index, shares=scale_grad_by_freq))
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape(-1, 1)
    if mode == "max":
        out = _largest_in_bags(rows, bags, count + 1)
    else:
        out = rows.new_zeros(count + 1, rows.size(1)).index_add(0, bags, rows)
    if mode == "mean":
        out = out / _counts(bags, count + 1).clamp_min(1)[:, None]
    return out[:count].to(weight.dtype)


def _check_sample_weights(factors: Tensor, input: Tensor, weight: Tensor, mode: str) -> None:
    op = "embedding_bag"
    check_tensors(op, factors)
    check_same_dtype(op, weight, factors)
    if factors.shape != input.shape:
        raise ValueError(
            f"{op}: per_sample_weights has shape {tuple(factors.shape)} and the input "
            f"{tuple(input.shape)}; give them the same shape."
        )
    if mode != "sum":
        raise NotImplementedError(f"{op}: per_sample_weights needs mode='sum', not {mode!r}.")


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Return a last dimension that is 1 at each label. By default it fits the largest label."""
    count = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    labels = checked_index("one_hot", tensor, count)
    return (labels[..., None] == arange(count, device=tensor.device)).to(dtypes.int64)

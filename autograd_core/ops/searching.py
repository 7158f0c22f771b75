"""Finding values among others. NaN counts as largest, as it does in sorting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Operand, check_real, check_same_device, check_tensor
from autograd_core.ops._primitive import Primitive, apply, with_batch
from autograd_core.ops._promotion import as_number, common_dtype
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, take_along
from autograd_core.ops.sorting import sort

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _batch_search(
    batched: Sequence[bool], size: int, rows: Tensor, values: Tensor, right: bool
) -> Tensor:
    if not batched[0] and rows.ndim == 1:
        return apply(_searchsorted, rows, values, right)
    rows, values = with_batch(rows, batched[0], size), with_batch(values, batched[1], size)
    by_row = values.reshape(*rows.shape[:-1], -1)
    return apply(_searchsorted, rows, by_row, right).view(values.shape)


_searchsorted: Primitive = Primitive(
    "searchsorted",
    "rows values",
    "right",
    batch=_batch_search,
    result_dtype=dtypes.int64,
    widens=True,
)


def _comparable(op: str, x: Tensor, other: Operand) -> tuple[Tensor, Tensor]:
    """Return a tensor, and a tensor or number, in one ordered dtype."""
    check_tensor(op, x)
    if is_tensor(other):
        check_same_device(op, x, other)
        dtype = common_dtype([x, other])
    else:
        number = as_number(op, other)
        dtype = common_dtype([x, number])
        if not dtype.is_inexact:  # The number need not fit a narrow tensor.
            dtype = dtypes.uint64 if dtype is dtypes.uint64 else dtypes.int64
        other = x.new_full((), number, dtype=dtype)
    dtype = dtypes.uint8 if dtype is dtypes.bool else dtype
    x, other = x.detach().to(dtype), other.detach().to(dtype)
    check_real(op, x)
    return x, other


def _search(op: str, rows: Tensor, values: Operand, right: bool, out_int32: bool) -> Tensor:
    rows, values = _comparable(op, rows, values)
    if rows.ndim == 0 or (rows.ndim > 1 and rows.shape[:-1] != values.shape[:-1]):
        raise RuntimeError(
            f"{op}: cannot look up values of shape {values._array.shape} in sequences of shape "
            f"{rows._array.shape}; give one vector, or let all dimensions but the last match."
        )
    dtype = dtypes.int32 if out_int32 else dtypes.int64
    if not (rows.numel() and values.numel()):
        return values.new_zeros(values.shape, dtype=dtype)
    return apply(_searchsorted, rows, values, bool(right)).to(dtype)


def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Return where in the last dimension each value would go, before its equals or after them."""
    check_tensor("searchsorted", sorted_sequence)
    if side not in (None, "left", "right"):
        raise RuntimeError(f"searchsorted: side={side!r} is unknown; use 'left' or 'right'.")
    if side == "left" and right:
        raise RuntimeError("searchsorted: side='left' contradicts right=True; pass only one.")
    rows = sorted_sequence
    if sorter is not None and rows.ndim:
        check_tensor("searchsorted", sorter)
        check_same_device("searchsorted", rows, sorter)
        if sorter.shape != rows.shape:
            raise RuntimeError(
                f"searchsorted: sorter has shape {sorter._array.shape}, but must have the "
                f"sequence's, {rows._array.shape}."
            )
        rows = gather_checked(rows, -1, checked_index("searchsorted", sorter, rows.size(-1)))
    return _search("searchsorted", rows, input, right or side == "right", out_int32)


def bucketize(
    input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """Return the number of boundaries below each value, or with `right` not above it."""
    check_tensor("bucketize", boundaries)
    if boundaries.ndim != 1:
        raise RuntimeError(
            f"bucketize: boundaries has shape {boundaries._array.shape}, but must be a vector; "
            "searchsorted takes several."
        )
    return _search("bucketize", boundaries, input, right, out_int32)


def isin(
    elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """Return whether each of `elements` equals any of `test_elements`."""
    if is_tensor(elements):
        values, known = _comparable("isin", elements, test_elements)
    else:
        known, values = _comparable("isin", test_elements, elements)  # type: ignore[arg-type]
    if known.numel() and values.numel():
        known = sort(known.reshape(-1)).values
        places = apply(_searchsorted, known[:-1], values, False) if len(known) > 1 else None
        nearest = known if places is None else take_along(known, places.reshape(-1), -1)
        found = (nearest == values.reshape(-1)).view(values.shape)
    else:
        found = values.new_zeros(values.shape, dtype=dtypes.bool)
    return ~found if invert else found

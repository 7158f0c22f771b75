"""NumPy's ways to split a tensor into views."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Sizes, check_tensor, integers, wrap_dim
from autograd_core.ops.joining import split

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Return views of these lengths along a dimension."""
    check_tensor("split_with_sizes", input)
    return split(input, tuple(split_sizes), dim)


def tensor_split(
    input: Tensor,
    indices_or_sections: Sizes | Tensor | None = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Split at these indices of a dimension, or into this many views of nearly equal length."""
    op = "tensor_split"
    check_tensor(op, input)
    wanted = _only_one(op, indices_or_sections, sections, indices)
    if not input.ndim:
        raise RuntimeError(f"{op}: a 0-d tensor has no dimension to split; unsqueeze() it.")
    dim = wrap_dim(op, dim, input.ndim)
    if isinstance(wanted, Sequence):
        bounds = itertools.pairwise([None, *integers(op, wanted), None])
        return tuple(input[(*[slice(None)] * dim, slice(*pair))] for pair in bounds)
    if wanted < 1:
        raise RuntimeError(f"{op}: cannot split into {wanted} sections; ask for at least 1.")
    length, longer = divmod(input.size(dim), wanted)
    return split(input, [length + 1] * longer + [length] * (wanted - longer), dim)


def _only_one(op: str, *choices: Sizes | Tensor | None) -> Sizes:
    given = [each for each in choices if each is not None]
    if len(given) != 1:
        raise TypeError(f"{op}: pass either a number of sections or indices.")
    (wanted,) = given
    if not is_tensor(wanted):
        return wanted if isinstance(wanted, Sequence) else integers(op, [wanted])[0]
    if wanted.ndim > 1 or wanted.dtype is not dtypes.int64:
        raise RuntimeError(
            f"{op}: got {wanted.dtype.name} of shape {wanted._array.shape}; a tensor of sections "
            "or indices must be int64, with 0 or 1 dimensions."
        )
    listed: Sizes = wanted.tolist()
    return listed


def _split_evenly(
    op: str, x: Tensor, *choices: Sizes | None, dim: int, rank: int
) -> tuple[Tensor, ...]:
    check_tensor(op, x)
    if x.ndim < rank:
        raise RuntimeError(f"{op}: needs {rank} or more dimensions, but got {x._array.shape}.")
    wanted, dim = _only_one(op, *choices), min(dim, x.ndim - 1)
    if not isinstance(wanted, Sequence) and (wanted < 1 or x.size(dim) % wanted):
        raise RuntimeError(
            f"{op}: dimension {dim} of size {x.size(dim)} does not divide into {wanted} equal "
            "sections; use tensor_split()."
        )
    return tensor_split(x, wanted, dim)


def hsplit(
    input: Tensor,
    indices_or_sections: Sizes | None = None,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Split a vector, or else dimension 1, at indices or into equal sections."""
    return _split_evenly("hsplit", input, indices_or_sections, sections, indices, dim=1, rank=1)


def vsplit(
    input: Tensor,
    indices_or_sections: Sizes | None = None,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Split dimension 0 at indices or into equal sections."""
    return _split_evenly("vsplit", input, indices_or_sections, sections, indices, dim=0, rank=2)


def dsplit(
    input: Tensor,
    indices_or_sections: Sizes | None = None,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Split dimension 2 at indices or into equal sections."""
    return _split_evenly("dsplit", input, indices_or_sections, sections, indices, dim=2, rank=3)

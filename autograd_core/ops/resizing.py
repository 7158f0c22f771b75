"""Giving a tensor another shape in place, as older programs do to reuse its memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core._state import transform
from autograd_core.backends import layout
from autograd_core.ops import _layout
from autograd_core.ops._arguments import check_tensor, new_shape
from autograd_core.ops._layout import contiguous_format, memory_format

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def resize_(
    input: Tensor, *sizes: int | Sequence[int], memory_format: memory_format = contiguous_format
) -> Tensor:
    """Lay a new shape over the elements as they lie in memory. To grow, it moves to new memory."""
    op = "resize_"
    shape = new_shape(op, sizes)
    if shape == input.shape and memory_format is contiguous_format:
        return input
    if input.requires_grad:
        raise RuntimeError(f"{op}: cannot resize a tensor that requires grad; use reshape().")
    if mode := transform():
        raise RuntimeError(f"{op}: cannot run inside {mode.name}; use reshape().")
    count, strides = math.prod(shape), _layout.strides(input)
    span = input.numel() and layout.extent(input._array.shape, strides)[1] + 1
    memory = input.detach().as_strided((min(count, span),), (1,))
    if count > span:
        kept, memory = memory, input.new_zeros(count)
        memory[:span] = kept
    dims = tuple(range(len(shape)))
    order = _layout.order_for(op, memory.view(shape), memory_format) or dims
    input.data = memory.view([shape[dim] for dim in order]).movedim(dims, order)
    return input


def resize_as_(
    input: Tensor, the_template: Tensor, *, memory_format: memory_format = contiguous_format
) -> Tensor:
    """Like `resize_`, to the shape of another tensor."""
    check_tensor("resize_as_", the_template)
    return resize_(input, the_template.shape, memory_format=memory_format)

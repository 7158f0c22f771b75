"""Linear maps and lookups."""

from __future__ import annotations

from autograd_core import Tensor, arange, no_grad, where
from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_same_device, check_same_dtype, check_tensor
from autograd_core.ops._autocast import run_autocast
from autograd_core.ops._fused import Fused
from autograd_core.ops.indexing import checked_index, take_along


def _linear_by_ops(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.ndim not in (1, 2) or x.shape[-1:] != weight.shape[-1:]:
        raise RuntimeError(
            f"linear: the input has shape {tuple(x.shape)} but the weight, of shape "
            f"{tuple(weight.shape)}, expects its last dimension to be {weight.size(-1)}; "
            "flatten the input or change in_features."
        )
    for other in (weight,) if bias is None else (weight, bias):
        check_same_device("linear", x, other)
        check_same_dtype("linear", x, other)
    product = x @ weight.t()
    return product if bias is None else product + bias.expand(product.shape)


_linear = Fused("linear", _linear_by_ops, reads=[[1], [0], []])


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input @ weight.T + bias`, over the last dimension of `input`."""
    if state.autocast is not None:
        return run_autocast(linear, input, weight, bias)
    if not (
        isinstance(input, Tensor) and isinstance(weight, Tensor) and input.dtype is weight.dtype
    ):
        check_tensor("linear", input)
        check_tensor("linear", weight)
        check_same_dtype("linear", input, weight)
    out: Tensor = _linear(input, weight, bias)
    return out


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
    check_tensor("embedding", input)
    check_same_device("embedding", input, weight)
    if sparse:
        raise NotImplementedError("embedding: there are no sparse gradients; pass sparse=False.")
    if weight.ndim != 2:
        raise RuntimeError(f"embedding: the weight has shape {tuple(weight.shape)}; use a matrix.")
    count, width = weight.shape
    if padding_idx is not None and not -count <= padding_idx < count:
        raise IndexError(f"embedding: padding_idx={padding_idx} is not one of the {count} rows.")
    index = checked_index("embedding", input.reshape(-1), count)
    if max_norm is not None:
        with no_grad():
            rows = take_along(weight, index, -2)
            norms = rows.norm(norm_type, 1, keepdim=True)
            weight[index] = where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    rows = take_along(weight, index, -2)
    if scale_grad_by_freq:
        uses = index.new_zeros(count).index_add(0, index, index.new_ones(index.shape))
        fixed = rows.detach()
        rows = fixed + (rows - fixed) / take_along(uses, index, -1)[:, None]
    if padding_idx is not None:
        rows = where((index == padding_idx % count)[:, None], rows.detach(), rows)
    return rows.view(*input.shape, width)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Return a last dimension that is 1 at each label. By default it fits the largest label."""
    count = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    labels = checked_index("one_hot", tensor, count)
    return (labels[..., None] == arange(count, device=tensor.device)).to(dtypes.int64)

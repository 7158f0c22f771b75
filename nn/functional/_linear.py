"""Linear and bilinear maps."""

from __future__ import annotations

from autograd_core import Tensor
from autograd_core._state import state
from autograd_core.ops._arguments import check_same_device, check_same_dtype, check_tensor
from autograd_core.ops._autocast import autocasts, run_autocast
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened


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


@autocasts
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input1 @ weight[k] @ input2 + bias[k]` for each k, over the last dimensions."""
    op = "bilinear"
    for operand in (input1, input2, weight) if bias is None else (input1, input2, weight, bias):
        check_tensor(op, operand)
        check_same_device(op, input1, operand)
        check_same_dtype(op, input1, operand)
    if (
        weight.ndim != 3
        or input1.shape[:-1] != input2.shape[:-1]
        or weight.shape[1:] != (*input1.shape[-1:], *input2.shape[-1:])
        or (bias is not None and bias.shape != weight.shape[:1])
    ):
        given = (input1, input2, weight, bias)
        shapes = ", ".join(str(tuple(each.shape)) for each in given if each is not None)
        raise RuntimeError(
            f"{op}: got shapes {shapes}; they must be (..., in1), (..., in2), (out, in1, in2) and "
            "for a bias (out,)."
        )
    halfway = linear(widened(input2), widened(weight).flatten(0, 1)).unflatten(-1, weight.shape[:2])
    out = (halfway * input1.unsqueeze(-2)).sum(-1)
    return (out if bias is None else out + bias).to(input1.dtype)

"""Recurrent layers, one layer in one direction at a time."""

from __future__ import annotations

from typing import Any, NamedTuple

from autograd_core import Tensor, is_grad_enabled, stack
from autograd_core.nn.functional._linear import linear
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened


class LayerWeights(NamedTuple):
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


def _lstm_steps(
    x: Tensor,
    hidden: Tensor,
    cell: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias: Tensor | None,
    reverse: bool,
    projection: Tensor | None = None,
) -> tuple[list[Tensor], Tensor]:
    """Return the hidden state at each time, and the cell state that was computed last."""
    direction = -1 if reverse else 1
    outputs = []
    for from_input in linear(x, weight_ih, bias).unbind()[::direction]:
        admit, retain, candidate, emit = (from_input + linear(hidden, weight_hh)).chunk(4, -1)
        cell = retain.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        hidden = emit.sigmoid() * cell.tanh()
        if projection is not None:
            hidden = linear(hidden, projection)
        outputs.append(hidden)
    return outputs[::direction], cell


def _lstm_by_ops(
    x: Tensor,
    hidden: Tensor,
    cell: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias: Tensor | None,
    reverse: bool,
    is_recorded: bool,
) -> Tensor:
    """Return the final cell state as one more step. Only a kernel has a use for `is_recorded`."""
    outputs, cell = _lstm_steps(x, hidden, cell, weight_ih, weight_hh, bias, reverse)
    return stack([*outputs, cell])


_lstm = Fused("lstm", _lstm_by_ops, reads=[range(6)] * 6)


@autocasts
def lstm_layer(
    x: Tensor, hidden: Tensor, cell: Tensor, weights: LayerWeights, reverse: bool = False
) -> tuple[Tensor, Tensor]:
    """Run over (steps, batch, features). Return every hidden state, and the final cell state."""
    biases = [widened(each) for each in (weights.bias_ih, weights.bias_hh) if each is not None]
    bias = sum(biases[1:], biases[0]) if biases else None
    inputs = x, hidden, cell, weights.weight_ih, weights.weight_hh, bias
    if weights.weight_hr is None:
        is_tracked = any(each is not None and each.requires_grad for each in inputs)
        states = _lstm(*inputs, reverse, is_tracked and is_grad_enabled())
        return states[:-1], states[-1]
    wide: list[Any] = [*map(widened, inputs), reverse, widened(weights.weight_hr)]
    outputs, cell = _lstm_steps(*wide)
    return stack(outputs).to(x.dtype), cell.to(x.dtype)

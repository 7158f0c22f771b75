"""Recurrent layers, one layer in one direction at a time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from autograd_core import Tensor, cat, is_grad_enabled, stack
from autograd_core.backends.recurrent import CELLS
from autograd_core.nn.functional._linear import linear
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened

State: TypeAlias = Sequence[Tensor]
"""The hidden state, and for an LSTM the cell state."""

Step: TypeAlias = Callable[..., State]
"""Gives the next state from the products of the input and the hidden state, and the last state."""


class LayerWeights(NamedTuple):
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


def _lstm_step(from_input: Tensor, from_hidden: Tensor, _: Tensor, cell: Tensor) -> State:
    admit, retain, candidate, emit = (from_input + from_hidden).chunk(4, -1)
    cell = retain.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


def _gru_step(from_input: Tensor, from_hidden: Tensor, hidden: Tensor) -> State:
    sizes = [2 * hidden.size(-1), hidden.size(-1)]
    (gates, fresh), (more, recalled) = from_input.split(sizes, -1), from_hidden.split(sizes, -1)
    reset, retain = (gates + more).sigmoid().chunk(2, -1)
    candidate = (fresh + reset * recalled).tanh()
    return [candidate + retain * (hidden - candidate)]


class Recurrence:
    """A kind of cell, run over a sequence. Its name is that of its kernels."""

    def __init__(self, name: str, step: Step) -> None:
        self.cell, self._step = CELLS[name], step
        self._fused = Fused(name, self._by_ops, reads=[range(6)] * 6)

    @autocasts
    def over_steps(
        self, x: Tensor, state: State, weights: LayerWeights, reverse: bool = False
    ) -> tuple[Tensor, State]:
        """Run over (steps, batch, features). Return every hidden state, and the final state."""
        return self._run(x, state, weights, self._bias(weights), reverse)

    @autocasts
    def over_packed(
        self, x: Tensor, state: State, weights: LayerWeights, reverse: bool, sizes: Sequence[int]
    ) -> tuple[Tensor, State]:
        """Run over the rows of a PackedSequence. Steps of one batch size go together."""
        shapes = [(len(list(steps)), batch) for batch, steps in itertools.groupby(sizes)]
        runs = zip(shapes, x.split([steps * batch for steps, batch in shapes]), strict=True)
        direction, bias, outputs = -1 if reverse else 1, self._bias(weights), []
        for (steps, batch), rows in list(runs)[::direction]:
            active = [part[:batch] for part in state]
            output, ends = self._run(
                rows.unflatten(0, (steps, batch)), active, weights, bias, reverse
            )
            outputs.append(output.flatten(0, 1))
            # The other sequences have ended or, in reverse, have yet to begin.
            state = [cat([end, part[batch:]]) for end, part in zip(ends, state, strict=True)]
        return cat(outputs[::direction]), state

    def _run(
        self, x: Tensor, state: State, weights: LayerWeights, bias: Tensor | None, reverse: bool
    ) -> tuple[Tensor, State]:
        cell = state[1] if self.cell.has_cell_state else None
        inputs = x, state[0], cell, weights.weight_ih, weights.weight_hh, bias
        if weights.weight_hr is None:
            is_tracked = any(each is not None and each.requires_grad for each in inputs)
            states = self._fused(*inputs, reverse, is_tracked and is_grad_enabled())
            output, others = (states, []) if cell is None else (states[:-1], [states[-1]])
        else:
            wide: list[Any] = [*map(widened, inputs), reverse, widened(weights.weight_hr)]
            outputs, others = self._steps(*wide)
            output, others = stack(outputs).to(x.dtype), [each.to(x.dtype) for each in others]
        return output, [output[0 if reverse else -1], *others]

    def _bias(self, weights: LayerWeights) -> Tensor | None:
        biases = [weights.bias_ih, weights.bias_hh]
        given = [widened(each) for each in biases if each is not None]
        if not given:
            return None
        if not self.cell.separates_products:
            return sum(given[1:], given[0])
        absent = given[0].new_zeros
        return stack([absent(given[0].shape) if each is None else widened(each) for each in biases])

    def _steps(
        self,
        x: Tensor,
        hidden: Tensor,
        cell: Tensor | None,
        weight_ih: Tensor,
        weight_hh: Tensor,
        bias: Any,
        reverse: bool,
        projection: Tensor | None = None,
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Return the hidden state at each time, and any cell state that was computed last."""
        is_pair = self.cell.separates_products and bias is not None
        bias_ih, bias_hh = bias.unbind() if is_pair else (bias, None)
        direction, outputs, others = -1 if reverse else 1, [], [] if cell is None else [cell]
        for from_input in linear(x, weight_ih, bias_ih).unbind()[::direction]:
            from_hidden = linear(hidden, weight_hh, bias_hh)
            hidden, *others = self._step(from_input, from_hidden, hidden, *others)
            if projection is not None:
                hidden = linear(hidden, projection)
            outputs.append(hidden)
        return outputs[::direction], others

    def _by_ops(self, *args: Any) -> Tensor:
        """Return any cell state as one more step. The last argument tells a kernel to record."""
        outputs, others = self._steps(*args[:-1])
        return stack([*outputs, *others])


RECURRENCES = {
    "LSTM": Recurrence("lstm", _lstm_step),
    "GRU": Recurrence("gru", _gru_step),
    "RNN_TANH": Recurrence("rnn_tanh", lambda x, hidden, _: [(x + hidden).tanh()]),
    "RNN_RELU": Recurrence("rnn_relu", lambda x, hidden, _: [(x + hidden).relu()]),
}
"""By the `mode` of a layer."""

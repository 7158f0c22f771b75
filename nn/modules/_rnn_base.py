"""What all recurrent layers share, and what all their cells do."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from autograd_core import Tensor, cat, dtype, stack
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn import init
from autograd_core.nn.functional._recurrent import RECURRENCES, LayerWeights, State
from autograd_core.nn.modules._weights import add_weights
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.nn.utils.rnn import PackedSequence, batch_sizes_of
from autograd_core.ops._arguments import check_same_device, check_same_dtype, check_tensor
from autograd_core.ops._autocast import cast_for


class RNNBase(Module):
    """Layers and directions of a recurrence whose `mode` is LSTM, GRU, RNN_TANH or RNN_RELU."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        self._check_settings(dropout)
        gates, width = RECURRENCES[mode].cell.gates * hidden_size, proj_size or hidden_size
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            features = width * (2 if bidirectional else 1) if layer else input_size
            shapes: dict[str, tuple[int, ...]]
            shapes = {"weight_ih": (gates, features), "weight_hh": (gates, width)}
            if bias:
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
            if proj_size:
                shapes["weight_hr"] = (proj_size, hidden_size)
            for suffix in ("", "_reverse") if bidirectional else ("",):
                named = {f"{role}_l{layer}{suffix}": shape for role, shape in shapes.items()}
                add_weights(self, device, dtype, **named)
                self._all_weights.append(list(named))
        self.reset_parameters()

    def _check_settings(self, dropout: Any) -> None:
        mode = self.mode
        if mode not in RECURRENCES:
            raise ValueError(f"RNNBase: unknown mode {mode!r}; choose from {list(RECURRENCES)}.")
        is_number = isinstance(dropout, numbers.Number) and not isinstance(dropout, bool)
        if not (is_number and 0 <= self.dropout <= 1):
            raise ValueError(f"{mode}: dropout={dropout!r} must be a number between 0 and 1.")
        kinds = {"bias": bool, "batch_first": bool, "input_size": int, "hidden_size": int}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{mode}: {name}={value!r} must be of type {kind.__name__}.")
        for name in ("input_size", "hidden_size", "num_layers"):
            if (value := getattr(self, name)) <= 0:
                raise ValueError(f"{mode}: {name}={value} must be greater than zero.")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(
                f"{mode}: proj_size={self.proj_size} must be positive and smaller than "
                f"hidden_size={self.hidden_size}, or 0 for no projection."
            )
        if self.proj_size and mode != "LSTM":
            raise ValueError(f"{mode}: got proj_size={self.proj_size}, which only an LSTM has.")
        if self.dropout and self.num_layers == 1:
            warnings.warn(
                f"{mode}: dropout={dropout} acts between layers, so it has no effect with "
                "num_layers=1.",
                stacklevel=4,
            )

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly within `1 / sqrt(hidden_size)` of zero."""
        _reset_by_hidden_size(self, self.hidden_size)

    def flatten_parameters(self) -> None:
        """Do nothing: the kernels read the parameters wherever they are."""

    def _run(self, input: Tensor | PackedSequence, state: State | None) -> tuple[Any, State]:
        """Return the last layer's output, and each part of the final state of all layers."""
        x = input.data if isinstance(input, PackedSequence) else input
        all_weights = [self._weights_named(names) for names in self._all_weights]
        x, state, all_weights = cast_for(self.mode.lower(), (x, state, all_weights))
        self._check_input(x, all_weights[0].weight_ih)
        if isinstance(input, PackedSequence):
            return self._run_packed(input._replace(data=x), state, all_weights)
        return self._run_padded(x, state, all_weights)

    def _run_padded(
        self, input: Tensor, state: State | None, all_weights: Sequence[LayerWeights]
    ) -> tuple[Tensor, State]:
        is_batched = input.ndim == 3
        x = input.transpose(0, 1) if is_batched and self.batch_first else input
        if len(x) == 0:
            raise RuntimeError(f"{self.mode}: input of shape {tuple(input.shape)} has no steps.")
        state = _initial_state(self.mode, x, state, self._state_shapes(*x.shape[1:-1]))
        if not is_batched:
            x, state = x.unsqueeze(1), [part.unsqueeze(1) for part in state]
        x, state = self._run_layers(RECURRENCES[self.mode].over_steps, x, state, all_weights)
        if not is_batched:
            return x.squeeze(1), [part.squeeze(1) for part in state]
        return x.transpose(0, 1) if self.batch_first else x, state

    def _run_packed(
        self, input: PackedSequence, state: State | None, all_weights: Sequence[LayerWeights]
    ) -> tuple[PackedSequence, State]:
        x, sizes = input.data, batch_sizes_of(self.mode, input).tolist()
        if x.ndim != 2:
            raise RuntimeError(
                f"{self.mode}: the packed data has shape {tuple(x.shape)}, but must be 2D."
            )
        state = _initial_state(self.mode, x, state, self._state_shapes(sizes[0]))
        run = partial(RECURRENCES[self.mode].over_packed, sizes=sizes)
        x, state = self._run_layers(run, x, _reordered(state, input.sorted_indices), all_weights)
        return input._replace(data=x), _reordered(state, input.unsorted_indices)

    def _run_layers(
        self,
        run: Callable[..., tuple[Tensor, State]],
        x: Tensor,
        state: State,
        all_weights: Sequence[LayerWeights],
    ) -> tuple[Tensor, State]:
        finals: list[State] = []
        for layer in range(self.num_layers):
            if layer:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for reverse in (False, True) if self.bidirectional else (False,):
                place = len(finals)
                start, weights = [part[place] for part in state], all_weights[place]
                _check_weights(self.mode, x, weights)
                output, final = run(x, start, weights, reverse)
                outputs.append(output)
                finals.append(final)
            x = cat(outputs, -1) if self.bidirectional else outputs[0]
        return x, [stack(parts) for parts in zip(*finals, strict=True)]

    def _state_shapes(self, *batch: int) -> list[tuple[int, ...]]:
        widths = [self.proj_size or self.hidden_size]
        if RECURRENCES[self.mode].cell.has_cell_state:
            widths.append(self.hidden_size)
        return [(len(self._all_weights), *batch, width) for width in widths]

    def _weights_named(self, names: Sequence[str]) -> LayerWeights:
        return LayerWeights(**{name.rpartition("_l")[0]: getattr(self, name) for name in names})

    def _check_input(self, input: Tensor, weight: Tensor) -> None:
        _check_rank(self.mode, "the input", input, 2)
        if input.dtype is not weight.dtype:
            raise ValueError(
                f"{self.mode}: the input is {input.dtype.name} but the weights are "
                f"{weight.dtype.name}; convert the input with .to({weight.dtype})."
            )

    def extra_repr(self) -> str:
        unusual = self._unusual(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *unusual])


class RNNCellBase(Module):
    """The parameters of one step of a recurrence that has `num_chunks` gates."""

    weight_ih: Parameter
    weight_hh: Parameter
    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        gates = num_chunks * hidden_size
        add_weights(
            self,
            device,
            dtype,
            weight_ih=(gates, input_size),
            weight_hh=(gates, hidden_size),
            bias_ih=(gates,) if bias else None,
            bias_hh=(gates,) if bias else None,
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly within `1 / sqrt(hidden_size)` of zero."""
        _reset_by_hidden_size(self, self.hidden_size)

    def _step(self, mode: str, input: Tensor, state: State | None) -> State:
        op, recurrence = type(self).__name__, RECURRENCES[mode]
        _check_rank(op, "the input", input, 1)
        for part in () if state is None else state:
            _check_rank(op, "hx", part, 1)
        weights = LayerWeights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        input, state, weights = cast_for(f"{mode.lower()}_cell", (input, state, weights))
        shape = (*input.shape[:-1], self.hidden_size)
        state = _initial_state(op, input, state, [shape] * (1 + recurrence.cell.has_cell_state))
        _check_weights(op, input, weights)
        x, *state = (each if input.ndim == 2 else each[None] for each in (input, *state))
        # Copies, because the parts may be views of one tensor, and a write would outdate them all.
        return [
            part.view(shape).clone() for part in recurrence.over_steps(x[None], state, weights)[1]
        ]

    def extra_repr(self) -> str:
        sizes = f"{self.input_size}, {self.hidden_size}"
        return sizes if self.bias is True else f"{sizes}, {self._settings('bias')}"


def _reordered(state: State, order: Tensor | None) -> State:
    return state if order is None else [part.index_select(1, order) for part in state]


def _reset_by_hidden_size(module: Module, hidden_size: int) -> None:
    bound = 1 / math.sqrt(hidden_size) if hidden_size else 0
    for param in module.parameters():
        init.uniform_(param, -bound, bound)


def _check_rank(op: str, name: str, x: Tensor, unbatched: int) -> None:
    check_tensor(op, x)
    if x.ndim not in (unbatched, unbatched + 1):
        raise ValueError(
            f"{op}: {name} has shape {tuple(x.shape)}, but must be {unbatched}D, or "
            f"{unbatched + 1}D with a batch."
        )


def _initial_state(
    op: str, x: Tensor, state: State | None, shapes: Sequence[tuple[int, ...]]
) -> State:
    if state is None:
        return [x.new_zeros(shape) for shape in shapes]
    for part in state:
        if not isinstance(part, Tensor):
            if isinstance(part, tuple) and len(shapes) == 1:
                raise TypeError(f"{op}: hx is a tuple, as only an LSTM's is; pass one tensor.")
            check_tensor(op, part)
        check_same_device(op, x, part)
        check_same_dtype(op, x, part)
    given = [tuple(part.shape) for part in state]
    if given != shapes:
        if isinstance(state, Tensor):
            raise RuntimeError(f"{op}: hx is one tensor; pass a pair (h, c) of shapes {shapes}.")
        raise RuntimeError(
            f"{op}: hx holds shapes {given}, but this input needs {shapes}. Size it by this batch, "
            "whose place in hx does not depend on batch_first, or leave it out to start from zeros."
        )
    return state


def _check_weights(op: str, x: Tensor, weights: LayerWeights) -> None:
    for weight in weights:
        if weight is not None:
            check_same_device(op, x, weight)
            check_same_dtype(op, x, weight)
    if x.size(-1) != weights.weight_ih.size(-1):
        raise RuntimeError(
            f"{op}: the input has {x.size(-1)} features but the layer expects "
            f"{weights.weight_ih.size(-1)}; change input_size."
        )

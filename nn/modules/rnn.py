"""Recurrent layers."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

from autograd_core import Tensor, cat, dtype, stack
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn import init
from autograd_core.nn.functional._recurrent import LayerWeights, lstm_layer
from autograd_core.nn.modules._weights import add_weights
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.ops._arguments import check_same_device, check_same_dtype, check_tensor
from autograd_core.ops._autocast import cast_for

_GATES = {"LSTM": 4}


class RNNBase(Module):
    """Layers and directions of a recurrence. A subclass says how to run one of them."""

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
        gates, width = _GATES[mode] * hidden_size, proj_size or hidden_size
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
        if mode not in _GATES:
            raise ValueError(f"RNNBase: unknown mode {mode!r}; choose from {list(_GATES)}.")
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
        _reset_by_hidden_size(self, self.hidden_size)

    def flatten_parameters(self) -> None:
        """Do nothing: the kernels read the parameters wherever they are."""

    def _state_widths(self) -> tuple[int, ...]:
        return (self.hidden_size,)

    def _run_layer(
        self, x: Tensor, state: Sequence[Tensor], weights: LayerWeights, reverse: bool
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """Return the output for (steps, batch, features), and the final state."""
        raise NotImplementedError

    def _run(self, input: Tensor, state: Sequence[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
        """Return the last layer's output, and each part of the final state of all layers."""
        all_weights = [self._weights_named(names) for names in self._all_weights]
        input, state, all_weights = cast_for("lstm", (input, state, all_weights))
        self._check_input(input, all_weights[0].weight_ih)
        is_batched = input.ndim == 3
        x = input.transpose(0, 1) if is_batched and self.batch_first else input
        if len(x) == 0:
            raise RuntimeError(f"{self.mode}: input of shape {tuple(input.shape)} has no steps.")
        shapes = [(len(all_weights), *x.shape[1:-1], width) for width in self._state_widths()]
        state = _initial_state(self.mode, x, state, shapes)
        if not is_batched:
            x, state = x.unsqueeze(1), [part.unsqueeze(1) for part in state]

        finals: list[Sequence[Tensor]] = []
        for layer in range(self.num_layers):
            if layer:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for reverse in (False, True) if self.bidirectional else (False,):
                place = len(finals)
                start, weights = [part[place] for part in state], all_weights[place]
                _check_weights(self.mode, x, weights)
                output, final = self._run_layer(x, start, weights, reverse)
                outputs.append(output)
                finals.append(final)
            x = cat(outputs, -1) if self.bidirectional else outputs[0]

        state = [stack(parts) for parts in zip(*finals, strict=True)]
        if not is_batched:
            return x.squeeze(1), [part.squeeze(1) for part in state]
        return x.transpose(0, 1) if self.batch_first else x, state

    def _weights_named(self, names: Sequence[str]) -> LayerWeights:
        return LayerWeights(**{name.rpartition("_l")[0]: getattr(self, name) for name in names})

    def _check_input(self, input: Tensor, weight: Tensor) -> None:
        _check_rank(self.mode, "the input", input, 2)
        if input.dtype is not weight.dtype:
            raise ValueError(
                f"{self.mode}: the input is {input.dtype.name} but the weights are "
                f"{weight.dtype.name}; convert one of them with .to()."
            )

    def extra_repr(self) -> str:
        defaults = {
            "proj_size": 0,
            "num_layers": 1,
            "bias": True,
            "batch_first": False,
            "dropout": 0,
            "bidirectional": False,
        }
        changed = [name for name, default in defaults.items() if getattr(self, name) != default]
        sizes = f"{self.input_size}, {self.hidden_size}"
        return f"{sizes}, {self._settings(*changed)}" if changed else sizes


class LSTM(RNNBase):
    """Long short-term memory. The gates are stacked as input, forget, cell and output.

    The input is (steps, [batch,] features), or with `batch_first` ([batch,] steps, features). The
    state is a pair (hidden, cell), each (layers * directions, [batch,] width), by default zeros.
    """

    def __init__(
        self,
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
        settings = num_layers, bias, batch_first, dropout, bidirectional, proj_size
        super().__init__("LSTM", input_size, hidden_size, *settings, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Return the last layer's hidden state at each step, and the final state."""
        output, (hidden, cell) = self._run(input, hx)
        return output, (hidden, cell)

    def _state_widths(self) -> tuple[int, ...]:
        return self.proj_size or self.hidden_size, self.hidden_size

    def _run_layer(
        self, x: Tensor, state: Sequence[Tensor], weights: LayerWeights, reverse: bool
    ) -> tuple[Tensor, Sequence[Tensor]]:
        output, cell = lstm_layer(x, state[0], state[1], weights, reverse)
        return output, (output[0 if reverse else -1], cell)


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
        _reset_by_hidden_size(self, self.hidden_size)

    def extra_repr(self) -> str:
        sizes = f"{self.input_size}, {self.hidden_size}"
        return sizes if self.bias is True else f"{sizes}, {self._settings('bias')}"


class LSTMCell(RNNCellBase):
    """One step of `LSTM`, on ([batch,] features) and a pair of ([batch,] hidden_size)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["LSTM"], device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        op = "LSTMCell"
        _check_rank(op, "the input", input, 1)
        for place, part in enumerate(() if hx is None else hx):
            _check_rank(op, f"hx[{place}]", part, 1)
        weights = LayerWeights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        input, hx, weights = cast_for("lstm_cell", (input, hx, weights))
        state = _initial_state(op, input, hx, [(*input.shape[:-1], self.hidden_size)] * 2)
        _check_weights(op, input, weights)
        x, hidden, cell = (each if input.ndim == 2 else each[None] for each in (input, *state))
        output, cell = lstm_layer(x[None], hidden, cell, weights)
        # Copies, because the two may be views of one tensor, and a write to one would outdate both.
        return output.view(state[0].shape).clone(), cell.view(state[1].shape).clone()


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
    op: str, x: Tensor, state: Sequence[Tensor] | None, shapes: Sequence[tuple[int, ...]]
) -> Sequence[Tensor]:
    if state is None:
        return [x.new_zeros(shape) for shape in shapes]
    for part in state:
        check_tensor(op, part)
        check_same_device(op, x, part)
        check_same_dtype(op, x, part)
    given = [tuple(part.shape) for part in state]
    if given != shapes:
        raise RuntimeError(f"{op}: hx holds shapes {given}, but this input needs {shapes}.")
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

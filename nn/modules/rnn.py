"""Recurrent layers, and their single steps.

A layer takes (steps, [batch,] features), with `batch_first` ([batch,] steps, features), or a
PackedSequence. It returns the last layer's hidden state at each step in the same form, and the
final state. A state is (layers * directions, [batch,] width), and by default zeros.
"""

from __future__ import annotations

from typing import TypeVar

from autograd_core import Tensor, dtype
from autograd_core.backends.devices import DeviceLike
from autograd_core.backends.recurrent import CELLS
from autograd_core.nn.modules._rnn_base import RNNBase, RNNCellBase
from autograd_core.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

Steps = TypeVar("Steps", Tensor, PackedSequence)

_ELMAN_MODES = {"tanh": "RNN_TANH", "relu": "RNN_RELU"}


class RNN(RNNBase):
    """Elman's recurrence: tanh or relu of a linear map of the input and the hidden state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        settings = num_layers, bias, batch_first, dropout, bidirectional, proj_size
        mode = _elman_mode("RNN", nonlinearity, ValueError)
        super().__init__(mode, input_size, hidden_size, *settings, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Steps, hx: Tensor | None = None) -> tuple[Steps, Tensor]:
        output, (hidden,) = self._run(input, None if hx is None else [hx])
        return output, hidden


class GRU(RNNBase):
    """Gated recurrent units. The gates are stacked as reset, update and new."""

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
        super().__init__("GRU", input_size, hidden_size, *settings, device, dtype)

    def forward(self, input: Steps, hx: Tensor | None = None) -> tuple[Steps, Tensor]:
        output, (hidden,) = self._run(input, None if hx is None else [hx])
        return output, hidden


class LSTM(RNNBase):
    """Long short-term memory, whose state is a pair (hidden, cell).

    The gates are stacked as input, forget, cell and output.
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
        self, input: Steps, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Steps, tuple[Tensor, Tensor]]:
        output, (hidden, cell) = self._run(input, hx)
        return output, (hidden, cell)


class RNNCell(RNNCellBase):
    """One step of `RNN`, on ([batch,] features) and ([batch,] hidden_size)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, CELLS["rnn_tanh"].gates, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        mode = _elman_mode("RNNCell", self.nonlinearity, RuntimeError)
        return self._step(mode, input, None if hx is None else [hx])[0]

    def extra_repr(self) -> str:
        sizes = super().extra_repr()
        return (
            sizes if self.nonlinearity == "tanh" else f"{sizes}, nonlinearity={self.nonlinearity}"
        )


class GRUCell(RNNCellBase):
    """One step of `GRU`, on ([batch,] features) and ([batch,] hidden_size)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, CELLS["gru"].gates, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, None if hx is None else [hx])[0]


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
        super().__init__(input_size, hidden_size, bias, CELLS["lstm"].gates, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        hidden, cell = self._step("LSTM", input, hx)
        return hidden, cell


def _elman_mode(op: str, nonlinearity: str, error: type[Exception]) -> str:
    if nonlinearity not in _ELMAN_MODES:
        raise error(f"{op}: nonlinearity={nonlinearity!r} must be 'tanh' or 'relu'.")
    return _ELMAN_MODES[nonlinearity]

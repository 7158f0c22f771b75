"""The kinds of recurrent cell, as layers and kernels both see them.

The fused op of each takes (x, hidden, cell, weight_ih, weight_hh, bias, reverse, is_recorded). It
gives the hidden state at each time and then, as one more step, any final cell state.
"""

from __future__ import annotations

from typing import Any, NamedTuple


class Cell(NamedTuple):
    number: int  # By which kernels know it.
    gates: int
    has_cell_state: bool = False
    # The products of the input and of the hidden state are not just added, so each has its bias.
    separates_products: bool = False

    def fits(
        self, x: Any, hidden: Any, cell: Any, weight_ih: Any, weight_hh: Any, bias: Any
    ) -> bool:
        """Tell whether shapes agree, as a parameter can be replaced by one of any shape."""
        features, units = x.shape[2], hidden.shape[1]
        rows = self.gates * units
        return bool(
            weight_ih.shape == (rows, features)
            and weight_hh.shape == (rows, units)
            and (cell is None or cell.shape == hidden.shape)
            and (bias is None or bias.shape == ((2, rows) if self.separates_products else (rows,)))
        )


CELLS = {
    "lstm": Cell(0, gates=4, has_cell_state=True),
    "gru": Cell(1, gates=3, separates_products=True),
    "rnn_tanh": Cell(2, gates=1),
    "rnn_relu": Cell(3, gates=1),
}

"""Recurrent layers."""

from __future__ import annotations

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array

_library = Library("lstm")
_WIDEST_VECTOR = 16
_KEPT_PER_UNIT = 5  # Four gates and the cell state.


def _lstm(
    x: Array,
    hidden: Array,
    cell: Array,
    weight_ih: Array,
    weight_hh: Array,
    bias: Array | None,
    reverse: bool,
    is_recorded: bool,
) -> tuple[Array, Array | None] | None:
    (steps, batch, features), units = x.shape, cell.shape[1]
    gates = 4 * units
    shapes_agree = (  # A parameter can be replaced by one of any shape.
        weight_ih.shape == (gates, features)
        and weight_hh.shape == (gates, units)
        and (bias is None or bias.shape == (gates,))
    )
    if not (takes(x) and units and shapes_agree):
        return None
    out = empty((steps + 1, batch, units))
    padded = units + -units % _WIDEST_VECTOR
    kept = empty((steps * batch * padded * _KEPT_PER_UNIT,)) if is_recorded else None
    done = _library.lstm(
        dense(x), dense(hidden), dense(cell), weight_ih, weight_hh, dense(bias), reverse, out, kept
    )
    return (out, kept) if done else None


def _lstm_backward(
    grad: Array,
    wanted: list[bool],
    kept: Array,
    x: Array,
    hidden: Array,
    cell: Array,
    weight_ih: Array,
    weight_hh: Array,
    bias: Array,
    reverse: bool,
    _: bool,
) -> list[Array | None] | None:
    inputs = zip(wanted, (x, hidden, cell, weight_ih, weight_hh, bias), strict=True)
    grads = [empty(each.shape) if is_wanted else None for is_wanted, each in inputs]
    done = _library.lstm_backward(
        grad, x, dense(hidden), dense(cell), weight_ih, weight_hh, reverse, kept, *grads
    )
    return grads if done else None


FUSED = {"lstm": FusedKernel(_lstm, _lstm_backward)}

"""Recurrent layers."""

from __future__ import annotations

from functools import partial

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.recurrent import CELLS, Cell

_library = Library("recurrent")
_WIDEST_VECTOR = 16
_KEPT_PER_UNIT = (5, 6, 1, 1)  # The length of each cell's record, as in cells.h.


def _recur(
    kind: Cell,
    x: Array,
    hidden: Array,
    cell: Array | None,
    weight_ih: Array,
    weight_hh: Array,
    bias: Array | None,
    reverse: bool,
    is_recorded: bool,
) -> tuple[Array, Array | None] | None:
    (steps, batch, _), units = x.shape, hidden.shape[1]
    if not (takes(x) and units and kind.fits(x, hidden, cell, weight_ih, weight_hh, bias)):
        return None
    out = empty((steps + kind.has_cell_state, batch, units))
    padded = units + -units % _WIDEST_VECTOR
    kept = empty((steps * batch * padded * _KEPT_PER_UNIT[kind.number],)) if is_recorded else None
    inputs = dense(x), dense(hidden), dense(cell), weight_ih, weight_hh, dense(bias)
    return (out, kept) if _library.recur(kind.number, *inputs, reverse, out, kept) else None


def _recur_backward(
    kind: Cell,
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
    read = x, dense(hidden), dense(cell), weight_ih, weight_hh
    done = _library.recur_backward(kind.number, grad, *read, reverse, kept, *grads)
    return grads if done else None


FUSED = {
    name: FusedKernel(partial(_recur, kind), partial(_recur_backward, kind))
    for name, kind in CELLS.items()
}

"""One direction of an LSTM layer: a product and a kernel for each step.

Products take their factors in the layer's dtype. What they sum to, and the cell state, are float32.
"""

from __future__ import annotations

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm
from autograd_core.backends.cuda.arrays import FLOAT32
from autograd_core.backends.cuda.kernels.products import as_rows
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("lstm")
_THREADS = 256


def _times(steps: int, reverse: bool) -> range:
    return range(steps)[:: -1 if reverse else 1]


def _wide(bias: Placeholder | None) -> Placeholder | None:
    return None if bias is None else arrays.dense(bias, FLOAT32)


def _lstm(
    x: Placeholder,
    hidden: Placeholder,
    cell: Placeholder,
    weight_ih: Placeholder,
    weight_hh: Placeholder,
    bias: Placeholder | None,
    reverse: bool,
    is_recorded: bool,
) -> tuple[Placeholder, tuple[Placeholder, ...] | None] | None:
    """Keep each step's products, and the cell states that steps start from, in the order met."""
    (steps, batch, features), units = x.shape, cell.shape[1]
    gates = 4 * units
    operands_agree = (  # A parameter can be replaced by one of any shape.
        weight_ih.shape == (gates, features)
        and weight_hh.shape == (gates, units)
        and (bias is None or bias.shape == (gates,))
        and x.dtype == hidden.dtype == weight_ih.dtype == weight_hh.dtype
    )
    if not (arrays.takes(x) and arrays.takes(cell) and operands_agree):
        return None
    out = arrays.empty((steps + 1, batch, units), x.dtype)
    products = arrays.empty((steps, batch, gates))
    cells = arrays.empty((steps if is_recorded else 1, batch, units))
    weight_hh, bias = gemm.readable(weight_hh), _wide(bias)
    gemm.multiply(as_rows(x), weight_ih.T, as_rows(products))
    arrays.copy_into(cells[0], cell)
    for done, time in enumerate(_times(steps, reverse)):
        gemm.multiply(hidden, weight_hh.T, products[time], beta=1)
        hidden, before = out[time], cells[done % len(cells)]
        after = (None, out[steps]) if done + 1 == steps else (cells[(done + 1) % len(cells)], None)
        arguments = products[time], bias, before, hidden, *after, cell.size, units
        _kernels.lstm_step(blocks_for(cell.size, _THREADS), _THREADS, *arguments)
    return out, (products, cells) if is_recorded else None


def _lstm_backward(
    grad: Placeholder,
    wanted: list[bool],
    kept: tuple[Placeholder, Placeholder],
    x: Placeholder,
    hidden: Placeholder,
    cell: Placeholder,
    weight_ih: Placeholder,
    weight_hh: Placeholder,
    bias: Placeholder | None,
    reverse: bool,
    _: bool,
) -> list[Placeholder | None]:
    (products, cells), units = kept, cell.shape[1]
    times, grad = _times(len(x), reverse), arrays.dense(grad)
    weight_hh, bias = gemm.readable(weight_hh), _wide(bias)
    for_products, for_cell = arrays.empty(products.shape, x.dtype), arrays.empty(cell.shape)
    arrays.copy_into(for_cell, grad[-1])
    # The hidden state that each step read is made again, as the output may have been written to.
    read = arrays.empty(cells.shape, x.dtype) if wanted[4] else None
    carried, following = None, None
    for done, time in reversed(list(enumerate(times))):
        if following is not None:
            carried = arrays.empty(cell.shape) if carried is None else carried
            gemm.multiply(for_products[following], weight_hh, carried)
        inputs = grad[time], carried, products[time], bias, cells[done]
        remade = None if read is None or following is None else read[following]
        arguments = *inputs, for_cell, for_products[time], remade, cell.size, units
        _kernels.lstm_step_backward(blocks_for(cell.size, _THREADS), _THREADS, *arguments)
        following = time

    rows = as_rows(for_products)
    grads: list[Placeholder | None] = [None] * len(wanted)
    if wanted[0]:
        grads[0] = _product(rows, weight_ih).reshape(x.shape)
    if wanted[1]:
        grads[1] = _product(for_products[times[0]], weight_hh)
    if wanted[2]:
        grads[2] = for_cell
    if wanted[3]:
        grads[3] = _product(rows.T, as_rows(x))
    if read is not None:
        arrays.copy_into(read[times[0]], hidden)
        grads[4] = _product(rows.T, as_rows(read))
    if wanted[5]:
        grads[5] = for_bias = arrays.empty(rows.shape[1:])
        arrays.add_up(for_bias, rows)
    return grads


def _product(x: Placeholder, y: Placeholder) -> Placeholder:
    out = arrays.empty((len(x), y.shape[1]), x.dtype)
    gemm.multiply(x, y, out)
    return out


FUSED = {"lstm": FusedKernel(gemm.as_cudnn_op(_lstm), gemm.as_cudnn_op(_lstm_backward))}

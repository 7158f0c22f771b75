"""One direction of a recurrent layer: a product and a kernel for each step.

Products take their factors in the layer's dtype. What they sum to is float32, as is the "memory"
that goes round them: an LSTM's cell state, or a GRU's hidden state.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm
from autograd_core.backends.cuda.arrays import FLOAT32
from autograd_core.backends.cuda.kernels.products import as_rows
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.recurrent import CELLS, Cell

_kernels = Kernels("recurrent")
_THREADS = 256


def _times(steps: int, reverse: bool) -> range:
    return range(steps)[:: -1 if reverse else 1]


def _wide(bias: Placeholder | None) -> Placeholder | None:
    return None if bias is None else arrays.dense(bias, FLOAT32)


def _at(steps: Placeholder | None, place: int) -> Placeholder | None:
    return None if steps is None else steps[place % len(steps)]


def _recur(
    kind: Cell,
    x: Placeholder,
    hidden: Placeholder,
    cell: Placeholder | None,
    weight_ih: Placeholder,
    weight_hh: Placeholder,
    bias: Placeholder | None,
    reverse: bool,
    is_recorded: bool,
) -> tuple[Placeholder, tuple[Placeholder | None, ...] | None] | None:
    """Keep each step's products, and the memories that steps start from, in the order met."""
    (steps, batch, _), units = x.shape, hidden.shape[1]
    operands_agree = (
        kind.fits(x, hidden, cell, weight_ih, weight_hh, bias)
        and x.dtype == hidden.dtype == weight_ih.dtype == weight_hh.dtype
    )
    if not (arrays.takes(x) and arrays.takes(hidden) and operands_agree):
        return None
    out = arrays.empty((steps + kind.has_cell_state, batch, units), x.dtype)
    products = arrays.empty((steps, batch, kind.gates * units))
    apart = arrays.empty(products.shape) if kind.separates_products else None
    weight_hh, bias = gemm.readable(weight_hh), _wide(bias)
    gemm.multiply(as_rows(x), weight_ih.T, as_rows(products))
    memories, first = None, hidden if kind.separates_products else cell
    if first is not None:
        memories = arrays.empty((steps if is_recorded else 1, batch, units))
        arrays.copy_into(memories[0], first)
    for done, time in enumerate(_times(steps, reverse)):
        if apart is None:
            gemm.multiply(hidden, weight_hh.T, products[time], beta=1)
        else:
            gemm.multiply(hidden, weight_hh.T, apart[time])
        hidden, final_cell = out[time], out[steps] if kind.has_cell_state else None
        after = (None, final_cell) if done + 1 == steps else (_at(memories, done + 1), None)
        inputs = kind.number, products[time], _at(apart, time), bias, _at(memories, done)
        arguments = *inputs, hidden, *after, hidden.size, units
        _kernels.recurrent_step(blocks_for(hidden.size, _THREADS), _THREADS, *arguments)
    return out, (products, apart, memories) if is_recorded else None


def _recur_backward(
    kind: Cell,
    grad: Placeholder,
    wanted: list[bool],
    kept: tuple[Placeholder, Placeholder | None, Placeholder | None],
    x: Placeholder,
    hidden: Placeholder,
    _cell: Placeholder | None,
    weight_ih: Placeholder,
    weight_hh: Placeholder,
    bias: Any,
    reverse: bool,
    _is_recorded: bool,
) -> list[Placeholder | None]:
    (products, apart, memories), units = kept, hidden.shape[1]
    times, grad = _times(len(x), reverse), arrays.dense(grad)
    weight_hh, bias = gemm.readable(weight_hh), _wide(bias)
    for_products = arrays.empty(products.shape, x.dtype)
    for_apart = None if apart is None else arrays.empty(products.shape, x.dtype)
    for_recalled = for_products if for_apart is None else for_apart
    for_memory = None if memories is None else arrays.empty(hidden.shape)
    if for_memory is not None and kind.has_cell_state:
        arrays.copy_into(for_memory, grad[-1])
    elif for_memory is not None:
        arrays.fill(for_memory, 0)
    # The hidden state that each step read is made again, as the output may have been written to.
    read = arrays.empty((len(x), *hidden.shape), x.dtype) if wanted[4] else None
    carried, following = None, None
    for done, time in reversed(list(enumerate(times))):
        if following is not None:
            carried = arrays.empty(hidden.shape) if carried is None else carried
            gemm.multiply(for_recalled[following], weight_hh, carried)
        inputs = grad[time], carried, products[time], _at(apart, time), bias, _at(memories, done)
        remade = None if following is None else _at(read, following)
        outputs = for_memory, for_products[time], _at(for_apart, time), remade
        arguments = kind.number, *inputs, *outputs, hidden.size, units
        _kernels.recurrent_step_backward(blocks_for(hidden.size, _THREADS), _THREADS, *arguments)
        following = time

    rows = as_rows(for_products)
    grads: list[Placeholder | None] = [None] * len(wanted)
    if wanted[0]:
        grads[0] = _product(rows, weight_ih).reshape(x.shape)
    if wanted[1] and for_memory is not None and kind.separates_products:
        gemm.multiply(for_recalled[times[0]], weight_hh, for_memory, beta=1)
        grads[1] = for_memory
    elif wanted[1]:
        grads[1] = _product(for_recalled[times[0]], weight_hh)
    if wanted[2]:
        grads[2] = for_memory
    if wanted[3]:
        grads[3] = _product(rows.T, as_rows(x))
    if read is not None:
        arrays.copy_into(read[times[0]], hidden)
        grads[4] = _product(as_rows(for_recalled).T, as_rows(read))
    if wanted[5]:
        grads[5] = for_bias = arrays.empty(bias.shape)
        arrays.add_up(for_bias if for_apart is None else for_bias[0], rows)
        if for_apart is not None:
            arrays.add_up(for_bias[1], as_rows(for_apart))
    return grads


def _product(x: Placeholder, y: Placeholder) -> Placeholder:
    out = arrays.empty((len(x), y.shape[1]), x.dtype)
    gemm.multiply(x, y, out)
    return out


FUSED = {
    name: FusedKernel(
        *(gemm.as_cudnn_op(partial(glue, kind)) for glue in (_recur, _recur_backward))
    )
    for name, kind in CELLS.items()
}

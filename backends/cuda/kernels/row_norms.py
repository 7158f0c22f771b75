"""Layer and RMS normalisation."""

from __future__ import annotations

import functools
import math
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, calls
from autograd_core.backends.cuda.kernels import norms
from autograd_core.backends.cuda.kernels.rows import over_rows
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("row_norm")
# For the backward kernel that holds rows, and sums for the parameters, in registers.
_HOLDING_TEAMS = (4, 32, 64, 128, 256, 512)
_HELD_ELEMENTS, _HELD_PACKS = 16, 4
_RESIDENT_THREADS = 512  # On one processor, with up to 128 registers each.


def _flat(x: Any, *shape: int) -> Any:
    return arrays.dense(x).reshape(shape) if arrays.is_array(x) else None


def _forward(centres: bool, x: Placeholder, *rest: Any) -> tuple[Placeholder, Placeholder] | None:
    *affine, rank, eps = rest
    if not norms.takes(x, *affine):
        return None
    rows, columns = math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])
    weight, bias = _flat(affine[0], columns), _flat(affine[1], columns) if centres else None
    out, statistics = arrays.empty((rows, columns), x.dtype), arrays.empty((rows, 2))
    arguments = _flat(x, rows, columns), weight, bias, eps, out, statistics
    over_rows(_kernels.row_norm, rows, columns, *arguments, kCentres=centres)
    return out.reshape(x.shape), statistics


def _backward(
    centres: bool,
    grad: Placeholder,
    wanted: list[bool],
    statistics: Placeholder,
    x: Any,
    *rest: Any,
) -> list[Placeholder | None]:
    shape, rank = grad.shape, rest[-2]
    rows, columns = len(statistics), math.prod(shape[-rank:])
    grad, x = _flat(grad, rows, columns), _flat(x, rows, columns)
    sums = arrays.empty((1 + centres, 1, columns))
    x_grad, lacks_sums = None, any(wanted[1:])
    if wanted[0]:
        x_grad = arrays.empty(shape, grad.dtype)
        operands = grad, x, _flat(rest[0], columns), statistics, x_grad.reshape(rows, columns)
        if lacks_sums and _try_in_one_pass(centres, sums, *operands):
            lacks_sums = False
        else:
            over_rows(_kernels.row_norm_backward, rows, columns, *operands, kCentres=centres)
    if lacks_sums and wanted[1]:
        centre = (x[:, :1], statistics[:, :1]) if centres else (0, 0)
        norms.add_up_pair(sums, grad, "({1} - {2} - {3}) * {4}", x, *centre, statistics[:, 1:])
    elif lacks_sums:
        arrays.add_up(sums[1], grad)
    parameters = enumerate(wanted[1:])
    return [x_grad, *[sums[n].reshape(shape[-rank:]) if want else None for n, want in parameters]]


def _try_in_one_pass(
    centres: bool,
    sums: Placeholder,
    grad: Placeholder,
    x: Placeholder,
    weight: Placeholder | None,
    statistics: Placeholder,
    x_grad: Placeholder,
) -> bool:
    rows, columns = x.shape
    width = arrays.width_for(columns, grad, x, weight)
    packs = min(_HELD_PACKS, _HELD_ELEMENTS // width)
    team = next((team for team in _HOLDING_TEAMS if columns <= team * packs * width), None)
    if team is None:
        return False
    threads = max(team, 256)
    resident = calls.current_card().processors * _RESIDENT_THREADS // threads
    blocks = min(blocks_for(rows, threads // team), resident)
    parts = sums if blocks == 1 else arrays.empty((len(sums), blocks, columns))
    arguments = grad, x, weight, statistics, x_grad, parts, rows, columns
    _kernels.row_norm_backward_and_sums(
        blocks, threads, *arguments, kTeam=team, kWidth=width, kPacks=packs, kCentres=centres
    )
    if parts is not sums:
        arrays.add_up(sums, parts)
    return True


FUSED = {
    name: FusedKernel(functools.partial(_forward, centres), functools.partial(_backward, centres))
    for name, centres in (("layer_norm", True), ("rms_norm", False))
}

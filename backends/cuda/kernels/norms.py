"""What the normalisation kernels share."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends import dtypes
from autograd_core.backends.cuda import arrays, loops
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.planning import Loop, Term


def takes(x: Placeholder, *parameters: Placeholder | None) -> bool:
    return all(arrays.takes(each) for each in (x, *parameters) if each is not None)


def add_up_pair(sums: Placeholder, grad: Placeholder, standardised: str, *operands: Any) -> None:
    """In one pass, sum `grad * standardised` into `sums[0]`, and `grad` into any `sums[1]`.

    `standardised` is a C expression in {1}, {2}..., which are the operands.
    """
    if sums[0].size == grad.size:
        arrays.compute(sums[0], f"{{0}} * ({standardised})", grad, *operands)
        arrays.copy_into(sums[1:], grad)
        return
    loads: list[Any] = [grad] + [
        arrays.broadcast(each, grad.shape) if arrays.is_array(each) else np.float32(each)
        for each in operands
    ]
    product = Term("map", f"{{0}} * ({standardised})", (), dtypes.float32)
    values = (len(loads), 0)[: len(sums)]
    totals = [(value, arrays.broadcast(sums[n], grad.shape)) for n, value in enumerate(values)]
    loop = Loop(loads, [(product, tuple(range(len(loads))))], [], totals)
    loops.run(loops.in_memory_order(loop, grad))

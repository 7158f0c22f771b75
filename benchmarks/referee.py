"""A process that counts the least work in a step, and measures how fast this machine can work.

On the CPU it runs on NumPy alone, so that its figures do not move when our kernels do.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from autograd_core.benchmarks import holdings
from autograd_core.benchmarks.contenders import Contender
from autograd_core.benchmarks.gpu_timer import GpuTimer
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.worker import serve, time_steps
from autograd_core.benchmarks.workloads import HALF_TYPES

# Rows, columns and depth of products. BLAS libraries differ in which of them they do best.
_PRODUCTS = {
    "cpu": [(2048, 512, 128), (1024, 1024, 256), (2048, 2048, 512)],
    "cuda": [(4096, 4096, 4096), (8192, 8192, 4096)],
}
_STREAMED_SIDE = {"cpu": 8192, "cuda": 16384}  # 256 MiB and 1 GiB, which no cache holds.
_TRIAL_SECONDS = 0.03


class Referee:
    def __init__(self, contender: Contender) -> None:
        self._device = contender.device

    def write_start(self, task: list[Any], path: str) -> tuple[Any, ...]:
        return Task.from_json(task).write_start(path, self._device)

    def count_work(self, task: list[Any]) -> tuple[float, float]:
        """Return the floating-point operations and the bytes of one unit of a workload."""
        chosen = Task.from_json(task)
        workload = chosen.build(ag, self._device)
        step = workload.make_step(ag, self._device)
        flops, moved = count_work(step, self._device, reads_all=not chosen.is_users)
        return flops / workload.units_per_step, moved / workload.units_per_step

    def choose_probes(self, dtype_name: str) -> None:
        is_widened = self._device == "cpu" and dtype_name in HALF_TYPES
        dtype = ag.float32 if is_widened else getattr(ag, dtype_name)
        products = [self._product(*sizes, dtype) for sizes in _PRODUCTS[self._device]]
        self._multiply = max(products, key=lambda rate: rate(_TRIAL_SECONDS))
        side = _STREAMED_SIDE[self._device]
        matrix, vector = (self._ones(side, width, ag.float32) for width in (side, 1))
        self._stream = self._rate(matrix.nbytes, lambda: matrix @ vector)

    def time_slot(self, seconds: float) -> tuple[float, float]:
        """Return the operations and the bytes that the machine gets through in a second."""
        return self._multiply(seconds / 2), self._stream(seconds / 2)

    def _product(self, rows: int, columns: int, depth: int, dtype: Any) -> Callable[[float], float]:
        left, right = self._ones(rows, depth, dtype), self._ones(columns, depth, dtype).T
        return self._rate(2 * rows * columns * depth, lambda: left @ right)

    def _ones(self, rows: int, columns: int, dtype: Any) -> ag.Tensor:
        return ag.ones(rows, columns, dtype=dtype, device=self._device)

    def _rate(self, amount: int, call: Callable[[], object]) -> Callable[[float], float]:
        if self._device == "cuda":
            timer = GpuTimer(ag.cuda, call)
            return lambda seconds: amount / timer.time_slot(seconds)
        return lambda seconds: amount / time_steps(call, seconds)


def count_work(step: Callable[[], object], device: str, reads_all: bool = True) -> tuple[int, int]:
    """Return the operations in a step's matrix products, and the least bytes that it moves.

    Those bytes are one read of each tensor that it holds, and one write of each that it changes
    and of each gradient. A table that is only looked up in is left out. Without `reads_all` it
    may hold a whole data set, so a tensor that it leaves alone counts only as a factor.
    """
    backend, factors, flops = backend_for(device), dict[int, int](), 0
    compute, fused = backend.compute, backend.fused

    def counting(name: str, *args: Any) -> Any:
        nonlocal flops
        if name == "matmul":
            left, right = (each.shape for each in args)
            stacks = math.prod(np.broadcast_shapes(left[:-2], right[:-2]))
            flops += 2 * stacks * math.prod(left[-2:]) * right[-1]
            factors.update((backend.address(each), each.nbytes) for each in args)
        return compute(name, *args)

    versions = {id(x): x._version[0] for x in holdings.tensors(step, ag).values()}
    # With no fused kernel, convolution, attention and the rest are made of products.
    vars(backend).update(compute=counting, compute_half=lambda *_: None, fused={})
    try:
        step()
    finally:
        del backend.compute, backend.compute_half
        backend.fused = fused

    reached = [each for _, each in holdings.reach(step, ag)]
    tables = {id(x.weight) for x in reached if isinstance(x, ag.nn.Embedding | ag.nn.EmbeddingBag)}
    moved = 0
    for tensor in filter(ag.is_tensor, reached):
        is_written = tensor._version[0] != versions.get(id(tensor))
        if not (reads_all or is_written or tensor._grad is not None):
            moved += min(tensor.nbytes, factors.get(backend.address(tensor._array), 0))
            continue
        is_read = id(tensor) not in tables or backend.address(tensor._array) in factors
        moved += tensor.nbytes * ((is_read or is_written) + is_written + (tensor._grad is not None))
    return flops, moved


if __name__ == "__main__":
    serve(Referee)

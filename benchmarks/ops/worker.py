"""One contender on each operator in turn, in a process of its own."""

from __future__ import annotations

import importlib

from autograd_core.benchmarks.agreement import fingerprint
from autograd_core.benchmarks.contenders import Contender
from autograd_core.benchmarks.gpu_timer import GpuTimer
from autograd_core.benchmarks.ops.cases import CASES, SIZES, Inputs
from autograd_core.benchmarks.worker import serve, time_steps


class OpWorker:
    def __init__(self, contender: Contender) -> None:
        self._device, self._lib = contender.device, importlib.import_module(contender.library)
        if contender.threads is not None:
            self._lib.set_num_threads(contender.threads)

    def get_ready(self, op: str, size: str) -> list[float]:
        """Take one step, and return figures that depend on every value and on where it is."""
        inputs = Inputs(self._lib, self._device, SIZES[size])
        call, leaves = CASES[op](inputs), inputs.leaves
        out = call()
        seed = inputs.noise(tuple(out.shape))

        def step() -> None:
            for leaf in leaves:
                leaf.grad = None
            call().backward(seed)

        step()
        self._step = step
        self._gpu = GpuTimer(self._lib.cuda, step) if self._device == "cuda" else None
        results = out, *(leaf.grad for leaf in leaves)
        return [fingerprint([each.numpy(force=True)]) for each in results]

    def time_slot(self, seconds: float) -> float:
        return self._gpu.time_slot(seconds) if self._gpu else time_steps(self._step, seconds)

    def threads(self) -> int | None:
        return None if self._device == "cuda" else int(self._lib.get_num_threads())


if __name__ == "__main__":
    serve(OpWorker)

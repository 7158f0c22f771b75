"""The twin of the CPU, on which its native kernels are compared with the generic path."""

from __future__ import annotations

import functools
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native import runtime
from autograd_core.backends.cpu.native.backend import NativeBackend
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.planning import Planner
from autograd_core.backends.trials import LOOPS, PLANS, Trial, make_private, reference


@functools.cache
def trial() -> Trial:
    return _NativeTrial()


class _NativeTrial(Trial):
    takes_many_dtypes = False

    def __init__(self) -> None:
        super().__init__()
        twin = _Twin(self)
        self.backend = make_private(twin, "cpu_trial")
        self.names = [*twin.replaced, *twin.fused, LOOPS, PLANS]
        for name in twin.replaced:
            twin.kernels[name] = self._guarded(name, twin.kernels[name], reference().kernels[name])
        for name, pair in twin.fused.items():
            twin.fused[name] = FusedKernel(*[self._guarded(name, f, lambda *_: None) for f in pair])

    def _guarded(self, name: str, glue: Kernel, otherwise: Kernel) -> Kernel:
        def kernel(*args: Any) -> Any:
            if name not in self.admitted:
                return otherwise(*args)
            with runtime.watching() as libraries:  # Some glue falls back on NumPy by itself.
                result = glue(*args)
            self.note(name, bool(libraries - {"copies"}))
            return result

        return kernel


class _Twin(NativeBackend):
    def __init__(self, trial: Trial) -> None:
        super().__init__(device("cpu"))
        self._trial = trial

    def map_code(self, code: str, *operands: Any) -> Array | None:
        result = super().map_code(code, *operands) if LOOPS in self._trial.admitted else None
        self._trial.note(LOOPS, result is not None)
        return result

    def planner(self) -> Planner | None:
        return self._trial.watched(super().planner())

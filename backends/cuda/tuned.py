"""The CUDA backend with its own kernels. Whatever they decline runs on CuPy's."""

from __future__ import annotations

import functools
from typing import Any

from autograd_core.backends import dtypes
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import kernels
from autograd_core.backends.cuda.backend import CudaBackend
from autograd_core.backends.cuda.eager import Tracer, Varying
from autograd_core.backends.cuda.eager_lists import ListKernel
from autograd_core.backends.cuda.kernels import draws, generated, lookups
from autograd_core.backends.cuda.planner import CudaPlanner
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import PLANNER, Unplannable
from autograd_core.backends.planning import Planner
from autograd_core.backends.trials import LOOPS, PLANS, Trial

_COMPUTED = frozenset({dtypes.float32, dtypes.float16, dtypes.bfloat16})


class TunedBackend(CudaBackend):
    kernel_family = "cuda"
    takes_half = draws_masks = plans_lists = True

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.tracer = self._new_tracer()
        self._call = call = self.tracer.call
        self._own: dict[str, Kernel] = {
            name: functools.partial(call, LOOPS, getattr(generated, name))
            for name in ("sum", "cat")
        }
        self.op_names = {LOOPS, PLANS, "copy", "random"}  # Under which its kernels are trusted.
        for family in kernels.families():
            self.op_names.update(getattr(family, "KERNELS", {}), getattr(family, "FUSED", {}))
            for name, glue in getattr(family, "KERNELS", {}).items():
                self._own[name] = functools.partial(call, name, glue)
            for name, pair in getattr(family, "FUSED", {}).items():
                self.fused[name] = FusedKernel(*[functools.partial(call, name, f) for f in pair])
                if getattr(family, "ON_LISTS", False):
                    polls = getattr(family, "POLLS_ERRORS", False)
                    forward = ListKernel(self.card, self.fused[name].forward, polls)
                    self.fused[name] = FusedKernel(forward)
        self._own |= {"random": self._random, "assign": self._own_assign}
        self._own |= {"accumulate": self._own_accumulate, "put": self._own_put}
        for name, own in self._own.items():
            self.kernels[name] = _first_of(own, self.kernels[name])

    def _new_tracer(self) -> Tracer:
        return Tracer(self.card, self.run)

    def planner(self) -> Planner | None:
        is_trusted = all(self.card.trust.allows(name, "float32") for name in (LOOPS, PLANS))
        return CudaPlanner(self.card, self.run) if is_trusted else None

    def trial(self) -> Trial:
        from autograd_core.backends.cuda.trial import trial_of

        return trial_of(self.card)

    def compute_half(self, name: str, *args: Any) -> Array | None:
        return self.run(self._own[name], *args) if name in self._own else None

    def copy(self, array: Array, dtype: dtypes.dtype, order: Order = None) -> Array:
        out = self.run(self._call, "copy", generated.copy, array, dtype.numpy, order)
        return super().copy(array, dtype, order) if out is None else out

    def map(self, name: str, code: str | None, dtype: dtypes.dtype, *operands: Any) -> Array:
        out = self._map(name, code, dtype, operands) if code and dtype in _COMPUTED else None
        return super().map(name, code, dtype, *operands) if out is None else out

    def would_fuse(self, array: Array) -> bool:
        return True

    def map_code(self, code: str, *operands: Any) -> Array | None:
        return self._map("formula", code, dtypes.float32, operands)

    def map_half(self, code: str, dtype: dtypes.dtype, *operands: Any) -> Array | None:
        return self._map("formula", code, dtype, operands)

    def _map(self, name: str, code: str, dtype: dtypes.dtype, operands: Any) -> Array | None:
        array_type = self.xp.ndarray
        given = [each if type(each) is array_type else Varying(float(each)) for each in operands]
        return self.run(self._call, LOOPS, generated.map_code, name, code, dtype.numpy, *given)

    def _random(self, shape: Shape, seed: int, counter: int, dtype: Any, *threshold: float) -> Any:
        numbers = map(Varying, (seed, counter, *threshold))
        return self._call("random", draws.random, shape, dtype, *numbers)

    def _own_assign(self, target: Array, source: Array) -> Any:
        return self._call("copy", generated.assign, target, self._apart_from(target, source))

    def _own_accumulate(self, target: Array, source: Array) -> Any:
        return self._call(LOOPS, generated.accumulate, target, self._apart_from(target, source))

    def _own_put(self, target: Array, index: Array, values: Array, *rest: Any) -> Any:
        if PLANNER.get() is None:  # A plan has already copied what overlaps.
            values = self._apart_from(target, values)
        return self._call("put", lookups.put, target, index, values, *rest)


def _first_of(own: Kernel, generic: Kernel) -> Kernel:
    def kernel(*args: Any) -> Any:
        result = own(*args)
        if result is None and PLANNER.get() is not None:
            raise Unplannable("the kernel declines")
        return generic(*args) if result is None else result

    return kernel

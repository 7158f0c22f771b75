"""What a probe is, and the seeded inputs that it is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core._state import wrap
from autograd_core.backends import dtypes, trials
from autograd_core.backends.base import Backend, HostArray

FLOATS = (ag.float32, ag.float16, ag.bfloat16)

Layout: TypeAlias = Literal["dense", "shifted", "transposed", "channels_last"]


class Given:
    """Makes a case's inputs. Every device gets the same values, which `dtype` holds exactly."""

    def __init__(self, backend: Backend, dtype: dtypes.dtype) -> None:
        self.backend, self.device, self.dtype = backend, backend.device, dtype
        self.generator = ag.Generator().manual_seed(7)
        self.leaves: list[Tensor] = []
        self._numbers = np.random.default_rng(7)
        self._is_reference = backend is trials.reference()

    def values(
        self, *shape: int, layout: Layout = "dense", scale: float = 1, held: ag.dtype | None = None
    ) -> Tensor:
        """Return normal numbers, or small integers. `held` is a wider dtype to store them in."""
        numbers: HostArray = self._numbers.standard_normal(shape) * scale
        if self.dtype.is_complex:
            numbers = numbers + 1j * self._numbers.standard_normal(shape)
        elif not self.dtype.is_inexact:
            numbers = self._numbers.integers(2 if self.dtype is ag.bool else 100, size=shape)
        held = held or self.dtype
        if self._is_reference and held.is_inexact:
            held = ag.promote_types(held, ag.float64)
        rounded = np.asarray(numbers).astype(self.dtype.numpy)
        return self._laid_out(rounded.astype(held.numpy), layout)

    def leaf(self, *shape: int, **options: Any) -> Tensor:
        """Like `values`, for an input whose gradient is compared too."""
        self.leaves.append(self.values(*shape, **options).requires_grad_())
        return self.leaves[-1]

    def indices(self, size: int, *shape: int) -> Tensor:
        return self.tensor(self._numbers.integers(size, size=shape))

    def mask(self, *shape: int) -> Tensor:
        """Return bools, of which three in four are true."""
        return self.tensor(self._numbers.random(shape) < 0.75)

    def tensor(self, numbers: Any) -> Tensor:
        array = np.array(numbers, order="C")
        return wrap(self.backend.from_host(array), dtypes.from_numpy(array.dtype), self.backend)

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function if self._is_reference else ag.compile(function, fullgraph=True)

    def _laid_out(self, array: HostArray, layout: Layout) -> Tensor:
        """The host does the copying, so that no kernel but the one on trial is needed."""
        if layout == "shifted":  # No pack of elements is aligned.
            return self.tensor(np.insert(array.ravel(), 0, 0))[1:].view(array.shape).detach()
        if layout == "transposed":
            return self.tensor(array.swapaxes(-1, -2)).mT.detach()
        if layout == "channels_last":
            return self.tensor(np.moveaxis(array, 1, -1)).movedim(-1, 1).detach()
        return self.tensor(array)


Case: TypeAlias = Callable[[Given], Tensor | Sequence[Tensor]]


class Probe(NamedTuple):
    """Cases that reach the kernels of the op `name`.

    Every user waits for the `first` cases once, so they are few and tiny. `check` runs all.
    """

    name: str
    first: Sequence[Case]
    more: Sequence[Case] = ()
    dtypes: Sequence[ag.dtype] = FLOATS  # The first stands for any that is not listed.
    is_exact: bool = False
    has_routes: bool = False  # Whether half types may go by cuBLAS or by `mma`.
    needs: Sequence[str] | None = ()  # The other ops that keep their fast kernels; None is all.
    title: str | None = None  # For a probe that is not the op's main one.

"""A workload made ready to step in one contender's library."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from autograd_core.backends.devices import backend_for
from autograd_core.benchmarks.contenders import OURS, Contender
from autograd_core.benchmarks.workloads import Workload


class Trainer(Protocol):
    step: Callable[[], Any]
    """Takes one step, and gives a loss that has `item`."""

    def gradients(self) -> Iterable[Any]:
        """Return those of the first step as NumPy arrays, before a second is taken."""

    def synchronize(self) -> None:
        """Wait for the steps taken so far."""

    def threads(self) -> int | None: ...


class TorchStyleTrainer:
    """Trains with this library or with PyTorch."""

    def __init__(self, contender: Contender, workload: Workload) -> None:
        self._library = library = importlib.import_module(contender.library)
        self._model, self._on_gpu = workload.model, contender.device == "cuda"
        is_ours = contender.library == OURS
        if self._on_gpu and contender.fused:
            library.backends.cudnn.benchmark = True
        self.step = workload.training_step(
            library if contender.mode is None else _compiling_in(contender.mode, library),
            contender.device,
            fused=contender.fused,
            channels_last=contender.channels_last,
            compile_forward=contender.compiled and not is_ours,
        )
        if is_ours:
            family = backend_for(contender.device).kernel_family
            if family != contender.kernel_family:
                raise RuntimeError(f"it got {family} kernels")
            if contender.compiled:
                self.step = library.compile(self.step, fullgraph=True)

    def gradients(self) -> Iterable[Any]:
        return (each.grad.numpy(force=True) for each in self._model.parameters())

    def synchronize(self) -> None:
        """On the CPU a step is over when it returns, and a GPU is timed by its events."""

    def threads(self) -> int | None:
        return None if self._on_gpu else int(self._library.get_num_threads())


def _compiling_in(mode: str, library: Any) -> Any:
    """Return the library with another default for the mode of its `compile`."""
    own = {"compile": functools.partial(library.compile, mode=mode)}
    return SimpleNamespace(**vars(library) | own)


def norm(arrays: Iterable[Any]) -> float:
    # `einsum` needs neither a temporary nor BLAS, which would count as the contender's memory.
    flat = (each.ravel("K") for each in arrays)
    return math.sqrt(sum(np.einsum("i,i", each, each, dtype=float) for each in flat))

"""A workload made ready to step in one contender's library."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from autograd_core._trees import leaves
from autograd_core.backends.devices import backend_for
from autograd_core.benchmarks.contenders import OURS, BenchmarkError, Contender
from autograd_core.benchmarks.tasks import as_array
from autograd_core.benchmarks.user_step import UserStep
from autograd_core.benchmarks.workloads import Workload


class Trainer(Protocol):
    step: Callable[[], Any]

    def outcome(self, result: Any) -> list[Any]:
        """Return, as NumPy arrays, what shows that a step with this result was right."""

    def gradients(self) -> Iterable[Any]:
        """Return those of the first step as NumPy arrays, before a second is taken."""

    def synchronize(self) -> None:
        """Wait for the steps taken so far."""

    def threads(self) -> int | None: ...


class TorchStyleTrainer:
    """Steps with this library or with PyTorch."""

    def __init__(self, contender: Contender, workload: Workload | UserStep) -> None:
        self._library = library = importlib.import_module(contender.library)
        self._device, is_ours = contender.device, contender.library == OURS
        if self._device == "cuda" and contender.fused:
            library.backends.cudnn.benchmark = True
        if contender.threads is not None and not is_ours:
            library.set_num_threads(contender.threads)  # By itself it stops at the cores.
        self.step = workload.make_step(
            _tuned(library, contender, workload),
            contender.device,
            fused=contender.fused,
            channels_last=contender.channels_last,
            compile_forward=contender.compiled and not is_ours,
        )
        self._workload = workload
        if is_ours:
            family = backend_for(contender.device).kernel_family
            if family != contender.backend:
                raise RuntimeError(f"it got {family} kernels")
            if contender.compiled:
                self.step = library.compile(self.step, fullgraph=True)

    def outcome(self, result: Any) -> list[Any]:
        """That is the result, or for a step that returns no numbers, the tensors that it holds."""
        parts = leaves(result)
        tensors = [each for each in parts if isinstance(each, self._library.Tensor)]
        numbers = [np.array(each) for each in parts if isinstance(each, float | np.ndarray)]
        if not (tensors or numbers):
            tensors = self._workload.weights()
        if not (tensors or numbers):
            raise BenchmarkError("its step gives nothing to check; return the loss from it.")
        devices = {each.device.type for each in [*tensors, *self._workload.weights()]}
        if devices and self._device not in devices:
            raise BenchmarkError(
                f"its step did not run on {self._device}; leave the device to the default, or "
                "give the function a `device` parameter."
            )
        return [*map(as_array, tensors), *numbers]

    def gradients(self) -> Iterable[Any]:
        return (as_array(each.grad) for each in self._workload.weights() if each.grad is not None)

    def synchronize(self) -> None:
        """On the CPU a step is over when it returns, and a GPU is timed by its events."""

    def threads(self) -> int | None:
        return None if self._device == "cuda" else int(self._library.get_num_threads())


def _tuned(library: Any, contender: Contender, workload: Workload | UserStep) -> Any:
    """Return the library, with the settings under which `torch.compile` does best."""
    if contender.library == OURS or not contender.compiled:
        return library
    if isinstance(workload, Workload) and workload.loss is None:
        # It then takes the weights for constants, folds batch norm and packs them once.
        importlib.import_module(f"{contender.library}._inductor.config").freezing = True  # type: ignore[attr-defined]
    own = {"compile": functools.partial(library.compile, mode=contender.mode)}
    return SimpleNamespace(**vars(library) | own)

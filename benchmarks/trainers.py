"""A workload made ready to step in one contender's library."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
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

    def outcome(self, result: Any) -> list[list[Any]]:
        """Return what shows that a step with this result was right, as groups of NumPy arrays.

        Each group is checked by itself, so that large values cannot hide a fault in small ones.
        """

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
        self._workload, self._is_double = workload, workload.traits.dtype == "float64"
        if is_ours:
            family = backend_for(contender.device).kernel_family
            if family != contender.backend:
                raise RuntimeError(f"it got {family} kernels")
            if contender.compiled:
                self.step = library.compile(self.step, fullgraph=True)

    def outcome(self, result: Any) -> list[list[Any]]:
        """That is each part of the result, or if none is more than a count, the weights too."""
        parts, weights = list(_parts(result)), self._workload.weights()
        tensors = [each for each in parts if isinstance(each, self._library.Tensor)]
        self._check_placement([*tensors, *weights])
        plain = (np.asarray(x) for x in parts if isinstance(x, Number | np.generic | np.ndarray))
        numbers = [each for each in plain if each.dtype.kind in "biufc"]
        groups = [[each] for each in (*map(as_array, tensors), *numbers)]
        if weights and not (tensors or any(each.dtype.kind in "fc" for each in numbers)):
            groups.append(list(map(as_array, weights)))
        if not groups:
            raise BenchmarkError("its step gives nothing to check; return the loss from it.")
        return groups

    def _check_placement(self, tensors: list[Any]) -> None:
        """A user's step may name a device or a dtype of its own."""
        if tensors and all(each.device.type != self._device for each in tensors):
            raise BenchmarkError(
                f"its step did not run on {self._device}; leave the device to the default, or "
                "give the function a `device` parameter."
            )
        dtypes = {each.dtype for each in tensors if each.is_floating_point()}
        if self._is_double and dtypes and self._library.float64 not in dtypes:
            raise BenchmarkError(
                "its step did not run in float64; leave the dtype to the default, or give the "
                "function a `dtype` parameter."
            )

    def gradients(self) -> Iterable[Any]:
        return (as_array(each.grad) for each in self._workload.weights() if each.grad is not None)

    def synchronize(self) -> None:
        """On the CPU a step is over when it returns, and a GPU is timed by its events."""

    def threads(self) -> int | None:
        return None if self._device == "cuda" else int(self._library.get_num_threads())


def _parts(result: Any) -> Iterator[Any]:
    for leaf in leaves(result):
        if dataclasses.is_dataclass(leaf):
            yield from _parts([getattr(leaf, each.name) for each in dataclasses.fields(leaf)])
        else:
            yield leaf


def _tuned(library: Any, contender: Contender, workload: Workload | UserStep) -> Any:
    """Return the library, with the settings under which `torch.compile` does best."""
    if contender.library == OURS or not contender.compiled:
        return library
    if isinstance(workload, Workload) and workload.loss is None:
        # It then takes the weights for constants, folds batch norm and packs them once.
        importlib.import_module(f"{contender.library}._inductor.config").freezing = True  # type: ignore[attr-defined]
    own = {"compile": functools.partial(library.compile, mode=contender.mode)}
    return SimpleNamespace(**vars(library) | own)

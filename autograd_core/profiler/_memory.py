"""Following the memory of tensors: who allocates it, and how much of it is alive."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd_core._sites import SURVEYING
from autograd_core._tensor import Tensor
from autograd_core.backends.base import Allocation, Backend
from autograd_core.backends.devices import backend_for
from autograd_core.backends.strided import StridedBackend
from autograd_core.profiler._spans import Span, now


class Change(NamedTuple):
    time: int
    device: str
    nbytes: int  # Negative when memory is freed.


class Ledger:
    """It holds no array, so that each is freed and reused just when it would be unobserved."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self._host = backend_for("cpu")
        # For each allocation, the arrays that are known to keep it, by their ids.
        self._holders: dict[tuple[Backend, int], dict[int, weakref.ref[Any]]] = {}
        self._is_open = True

    def survey(self) -> None:
        """Enter the tensors that were made unobserved."""
        with SURVEYING:
            self._enter_all()

    def _enter_all(self) -> None:
        kinds = [Tensor]
        for kind in kinds:
            kinds += kind.__subclasses__()
        for each in gc.get_referrers(*kinds):
            # `isinstance` would ask proxies for their class. Another thread may be inside `wrap`.
            if issubclass(type(each), Tensor) and hasattr(each, "_hooks"):
                for owner, allocation in self._allocations(each._backend, each._array):
                    self._enter(owner, allocation)

    def close(self) -> None:
        self._is_open, self._holders = False, {}

    def charge(self, span: Span, backend: Backend, results: Any, operands: Any) -> None:
        """Enter a kernel's results, and charge it for those that are no views of older memory."""
        for owner, allocation in self._allocations(backend, results):
            if self._enter(owner, allocation) and not any(
                (other, each.key) == (owner, allocation.key)
                for other, each in self._allocations(backend, operands)
            ):
                self._add(span, owner, allocation.nbytes)

    def charge_arena(self, span: Span, backend: Backend, arena: Any) -> None:
        """Charge a replay for its arena, even if that is the one from the last replay."""
        for owner, allocation in self._allocations(backend, arena):
            self._enter(owner, allocation)
            self._add(span, owner, allocation.nbytes)

    def _add(self, span: Span, owner: Backend, nbytes: int) -> None:
        if owner.xp is np:
            span.host_bytes += nbytes
        else:
            span.device_bytes += nbytes

    def _allocations(self, backend: Backend, tree: Any) -> Iterator[tuple[Backend, Allocation]]:
        if isinstance(tree, list | tuple):
            for item in tree:
                yield from self._allocations(backend, item)
        elif (is_own := _is_array_of(backend, tree)) or isinstance(tree, np.ndarray):
            owner = backend if is_own else self._host
            if (allocation := owner.allocation_of(tree)) is not None and allocation.nbytes:
                yield owner, allocation

    def _enter(self, backend: Backend, allocation: Allocation) -> bool:
        """Note one more holder of some memory, and tell whether it is the first."""
        if not self._is_open:
            return False
        key, nbytes, number = (backend, allocation.key), allocation.nbytes, id(allocation.holder)
        holders = self._holders.setdefault(key, {})
        if number in holders:
            return False
        is_first, device = not holders, str(backend.device)

        def release(_: object) -> None:  # On any thread and at any time, so it takes no lock.
            del holders[number]
            if not holders and self._holders.pop(key, None) is not None:
                self.changes.append(Change(now(), device, -nbytes))

        holders[number] = weakref.ref(allocation.holder, release)
        if is_first:
            self.changes.append(Change(now(), device, nbytes))
        return is_first


def _is_array_of(backend: Backend, value: Any) -> bool:
    return isinstance(backend, StridedBackend) and isinstance(value, backend.xp.ndarray)

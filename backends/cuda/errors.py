"""Indices out of range, which kernels report so that no step has to wait for the device.

The first kernel to find one sets a flag on the device, which stops the optimizers' kernels, and
describes it in pinned host memory, which the host can read at any time without a copy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autograd_core.backends.cuda import calls
from autograd_core.backends.generic.indexing import out_of_range

_RECORD_WORDS = 4


class Reporter(NamedTuple):
    """The `Errors` of errors.cuh."""

    flag: int
    record: int
    op: int


def of(op: str) -> Reporter:
    """Return the argument by which a kernel reports an index of this op."""
    return calls.current_card().errors.reporter(op)


class ErrorFlag:
    """Made with its device current."""

    def __init__(self, synchronize: Callable[[], None]) -> None:
        import cupy

        self._cuda, self._synchronize = cupy.cuda, synchronize
        self._ops = [""]
        self._flag = cupy.cuda.Memory(4)
        # With unified addressing, kernels reach pinned memory at its host address.
        self._pinned = cupy.cuda.alloc_pinned_memory(8 * _RECORD_WORDS)
        self._record = np.frombuffer(self._pinned, np.int64, _RECORD_WORDS)
        self._clear()

    def reporter(self, op: str) -> Reporter:
        if op not in self._ops:
            self._ops.append(op)
        return Reporter(self._flag.ptr, self._pinned.ptr, self._ops.index(op))

    def poll(self) -> None:
        """Raise the error of any kernel that has run so far. It waits only if there is one."""
        if not self._record[0]:
            return
        with self._cuda.Device(self._flag.device_id):
            self._synchronize()  # What is queued must still see the flag.
            op, value, size, lowest = self._record.tolist()
            self._clear()
        if op:
            error = out_of_range(self._ops[op], value, size, lowest)
            error.add_note(
                "The GPU found this in an earlier call. No optimizer has changed a weight since."
            )
            raise error

    def _clear(self) -> None:
        self._record[:] = 0
        self._cuda.runtime.memset(self._flag.ptr, 0, self._flag.size)
        self._synchronize()

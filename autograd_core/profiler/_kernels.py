"""Reporting a backend's calls. Ops choose their kernels just as they do unobserved."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from autograd_core._sites import Profiling
from autograd_core.backends.base import Backend, FusedKernel
from autograd_core.backends.generic import Kernel
from autograd_core.backends.placeholders import PLANNER
from autograd_core.ops._tracing import name_of_code


class _Entry(NamedTuple):
    name: str | Callable[[str], str]  # The event's, or what gives it from the first argument.
    skip: int = 0  # The arguments before the operands.
    may_decline: bool = False


# Every method by which an op reaches a backend. It has the table of fused kernels besides.
_ENTRIES = {
    "call": _Entry(str, skip=1),
    "compute": _Entry(str, skip=1),
    "compute_half": _Entry(str, skip=1, may_decline=True),
    "map": _Entry(str, skip=3),
    "map_pair": _Entry(str, skip=3),
    "map_code": _Entry(name_of_code, skip=1, may_decline=True),
    "map_half": _Entry(name_of_code, skip=2, may_decline=True),
    "copy": _Entry("copy"),
    "try_adding_into": _Entry("accumulate", may_decline=True),
    "transfer": _Entry("transfer", may_decline=True),
    "transfer_into": _Entry("transfer", may_decline=True),
    "from_host": _Entry("from_host"),
    "to_host": _Entry("to_host"),
}


def _method(plain: Kernel, entry: _Entry) -> Kernel:
    name, skip, may_decline = entry

    def report(backend: Backend, *args: Any, **kwargs: Any) -> Any:
        session = Profiling.session  # A plan or a node may keep this beyond the session.
        if session is None:
            return plain(backend, *args, **kwargs)
        shown = name if isinstance(name, str) else name(args[0])
        run = functools.partial(plain, backend, **kwargs)
        return session.kernel(backend, shown, run, args, skip, may_decline)

    return report


@functools.cache
def _observed_class(kind: type) -> type:
    methods = {name: _method(getattr(kind, name), entry) for name, entry in _ENTRIES.items()}
    return type(kind.__name__, (kind,), methods)


def _fused(backend: Backend, name: str, kernel: Kernel) -> Kernel:
    def report(*args: Any) -> Any:
        session = Profiling.session
        if session is None or PLANNER.get() is not None:  # A planner only rehearses the call.
            return kernel(*args)
        return session.kernel(backend, name, kernel, args, 0, True)

    return report


@contextlib.contextmanager
def observed(backend: Backend) -> Iterator[None]:
    """Swap a backend's class and its fused kernels, so that nothing is tested for otherwise."""
    kind: type = type(backend)
    fused = backend.fused
    backend.fused = {
        name: FusedKernel(
            _fused(backend, name, forward), _fused(backend, f"{name}_backward", backward)
        )
        for name, (forward, backward) in fused.items()
    }
    backend.__class__ = _observed_class(kind)
    try:
        yield
    finally:
        backend.__class__, backend.fused = kind, fused

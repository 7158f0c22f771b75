"""One command as several processes under mpiexec, of which the first speaks for all."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar

from autograd_core import distributed
from autograd_core._text import printable
from autograd_core.backends.collectives.launch import abort, announced_size
from autograd_core.cli._errors import DEFERENCE_SECONDS, CommandError, explained

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def share() -> slice:
    """Return this rank's part of any sequence."""
    return slice(rank(), None, count())


def gather(value: T) -> list[T]:
    values: list[Any] = [value]
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


@contextlib.contextmanager
def job() -> Iterator[None]:
    """Join any other ranks. A CommandError is then shown once, and ends them all."""
    if announced_size() is None:
        yield
        return
    with explained(RuntimeError):
        distributed.init_process_group()
    try:
        yield
    except CommandError as error:
        if not error.on_every_rank:  # The others may be waiting for this one.
            time.sleep(DEFERENCE_SECONDS if rank() else 0)
            abort(printable(f"{error.label}: {error}\n"))
        if rank():
            raise SystemExit(error.exit_code) from None
        raise


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Wait for every rank to do the same work, and fail on all of them if it failed on any."""
    failure = None
    try:
        with warnings.catch_warnings(action="ignore") if rank() else contextlib.nullcontext():
            yield
    except CommandError as error:
        failure = str(error)
    if first := next(filter(None, gather(failure)), None):
        raise CommandError(first, on_every_rank=True)

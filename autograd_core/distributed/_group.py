"""Joining and leaving the job, and ending all of it when one rank fails."""

from __future__ import annotations

import atexit
import datetime
import os
import sys
import traceback
from typing import Any

from autograd_core import cuda
from autograd_core._extras import require
from autograd_core.backends.collectives.launch import (
    TORCHRUN,
    abort,
    announce_as_torchrun,
    announced_size,
)
from autograd_core.backends.collectives.world import World
from autograd_core.backends.cpu import threads
from autograd_core.backends.devices import DeviceLike, backend_for

_DEFAULT_TIMEOUT = datetime.timedelta(minutes=30)
_BACKENDS = ("mpi", "gloo", "nccl", "cpu:gloo,cuda:nccl")

announce_as_torchrun()


class group:
    """There is one group, of all the ranks."""

    WORLD = None


class _Job:
    world: World | None = None
    to_leave: World | None = None  # It may outlast `world`, when an error is on its way up.
    backend = ""


def current(op: str, given: Any = None) -> World:
    """Return the world, for a function that was given this `group`."""
    if given is not None:
        raise ValueError(f"{op}: there are no groups but the whole world; leave group out.")
    if _Job.world is None:
        raise ValueError(f"{op}: call distributed.init_process_group() first.")
    return _Job.world


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: datetime.timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    *,
    device_id: DeviceLike | None = None,
) -> None:
    """Join the ranks that were started together, take a share of the cores, and choose a GPU.

    Whatever the `backend`, CPU tensors go by MPI and CUDA tensors by NCCL. `world_size` and `rank`
    come from the launcher, and are only checked. `timeout` bounds each wait for another rank.
    """
    op = "init_process_group"
    if _Job.world is not None:
        raise ValueError(f"{op}: it has already been called; see is_initialized().")
    if backend is not None and backend.lower() not in _BACKENDS:
        raise ValueError(f"{op}: backend={backend!r}; use one of {_BACKENDS}, or leave it out.")
    if init_method not in (None, "env://"):
        raise ValueError(f"{op}: the ranks find each other by mpiexec; leave init_method out.")
    if not isinstance(timeout, datetime.timedelta | None):
        raise TypeError(f"{op}: timeout={timeout!r}; use a datetime.timedelta.")
    if timeout is not None and timeout.total_seconds() <= 0:
        raise ValueError(
            f"{op}: timeout={timeout!r} must be positive; leave it out for 30 minutes."
        )
    _leave()
    world = World(_start_mpi(), (timeout or _DEFAULT_TIMEOUT).total_seconds())
    if world_size not in (-1, world.size) or rank not in (-1, world.rank):
        raise ValueError(
            f"{op}: got rank={rank} and world_size={world_size}, but this is rank {world.rank} of "
            f"{world.size}; start the program with `mpiexec -n N`, and leave both out."
        )
    if world.mpi is not None:
        threads.share_cpus(world.mpi.ranks_on_my_cores)
    if backend is not None and backend.lower() == "nccl":
        backend_for("cuda")  # Raises the reason, if there is none.
    if device_id is not None:
        cuda.set_device(device_id)
    elif world.mpi is not None and cuda.is_available():
        cuda.set_device(world.local_rank % cuda.device_count())  # Slurm may show each rank one.
    places = world.size, world.rank, world.local_rank
    os.environ.update(zip(TORCHRUN, map(str, places), strict=True))
    _Job.world, _Job.to_leave, _Job.backend = world, world, backend or "mpi"
    atexit.register(_leave_at_exit)  # It runs before mpi4py's own.


def _start_mpi() -> Any:
    announced = announced_size()
    if announced is None:
        return None
    require("mpi4py.MPI", "distributed")
    from autograd_core.backends.collectives.mpi import Mpi

    mpi = Mpi()
    if mpi.size != announced[1]:
        raise RuntimeError(
            f"init_process_group: {announced[0]} is {announced[1]}, but MPI has {mpi.size} ranks. "
            "Start the program with the mpiexec of the MPI that mpi4py uses, and not by torchrun."
        )

    def abort_after(*error: Any) -> None:
        abort(
            f"rank {mpi.rank} of {mpi.size} failed:\n{''.join(traceback.format_exception(*error))}"
        )

    sys.excepthook = abort_after
    return mpi


def destroy_process_group(group: None = None) -> None:
    """Wait for every rank to leave. It is called at exit, if the program has not done so."""
    current("destroy_process_group", group)
    _Job.world = None
    # In a `finally`, an error must go on and end the job. If it does not, the rank leaves at exit.
    if sys.exception() is None:
        _leave()


def _leave() -> None:
    if _Job.to_leave is not None:
        _Job.to_leave.leave()
    _Job.world = _Job.to_leave = None
    atexit.unregister(_leave_at_exit)


def _leave_at_exit() -> None:
    try:
        _leave()
    except BaseException:  # MPI's own ending would wait for the others for ever.
        abort(traceback.format_exc())


def is_available() -> bool:
    """Return True: without a launcher, there is still a world of one."""
    return True


def is_initialized() -> bool:
    """Tell whether `init_process_group` has made a group that is still there."""
    return _Job.world is not None


def get_rank(group: None = None) -> int:
    """Return this process's number, from 0."""
    return current("get_rank", group).rank


def get_world_size(group: None = None) -> int:
    """Return the number of ranks."""
    return current("get_world_size", group).size


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """Return the rank among those of this machine."""
    if _Job.world is None and fallback_rank is not None:
        return fallback_rank
    return current("get_node_local_rank").local_rank


def get_backend(group: None = None) -> str:
    """Return the name that `init_process_group` was given."""
    current("get_backend", group)
    return _Job.backend

"""The launcher: what its environment says, which needs no MPI, and ending all that it started."""

from __future__ import annotations

import os
import sys
import time

# The size, the rank and the local rank: of torchrun, and of the launchers that can start MPI.
TORCHRUN = "WORLD_SIZE", "RANK", "LOCAL_RANK"
_LAUNCHERS = (
    ("PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"),
)
# For the launcher to pass on what was printed, before it is told to stop.
_FORWARDING_SECONDS = 0.3


def announced_size() -> tuple[str, int] | None:
    """Return the variable by which a launcher says that it started several ranks, and how many."""
    for name, *_ in (*_LAUNCHERS, TORCHRUN):
        if os.environ.get(name, "").isdecimal():
            return (name, int(os.environ[name])) if int(os.environ[name]) > 1 else None
    return None


def announce_as_torchrun() -> None:
    """Many scripts look for RANK first, and without it would each train alone."""
    names = next((each for each in _LAUNCHERS if set(each) <= os.environ.keys()), None)
    if names is not None and announced_size() is not None:
        for name, source in zip(TORCHRUN, names, strict=True):
            os.environ.setdefault(name, os.environ[source])


def abort(message: str) -> None:
    """Show why, and end every rank: the others may be waiting in a kernel, or far from a call."""
    from autograd_core.backends.collectives.mpi import Mpi

    sys.stdout.flush()
    sys.stderr.write(message)  # In one piece, as the ranks share a terminal.
    sys.stderr.flush()
    if Mpi.is_running():
        time.sleep(_FORWARDING_SECONDS)
        Mpi.abort()

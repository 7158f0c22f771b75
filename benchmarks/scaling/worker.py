"""One rank of a contender's job. Rank 0 hears each request, passes it on, and answers."""

from __future__ import annotations

import os
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mpi4py import MPI

from autograd_core.benchmarks.contenders import PEER, Contender
from autograd_core.benchmarks.scaling.timing import ONE, TOGETHER
from autograd_core.benchmarks.trainers import Trainer
from autograd_core.benchmarks.worker import Worker, serve
from autograd_core.benchmarks.workloads import Workload

_RANKS = MPI.COMM_WORLD
_NAP_SECONDS = 0.05


class _Replica(Worker):
    def _trainer_for(self, workload: Workload) -> Trainer:
        library, model = sys.modules[self._contender.library], workload.model
        if self._contender.channels_last or workload.channels_last:
            model.to(memory_format=library.channels_last)  # PyTorch's buckets copy the layout.
        workload.model = library.nn.parallel.DistributedDataParallel(model)
        return super()._trainer_for(workload)


class Rank:
    def __init__(self, contender: Contender) -> None:
        self._plain, self._replica = Worker(contender), _Replica(contender)
        self._library = sys.modules[contender.library]
        self._library.set_num_threads(contender.threads or 1)

    def get_ready(self, task: list[Any], start_file: str) -> list[list[float]]:
        """Return what the first steps gave, without the wrapper and with it."""
        options = {}
        if self._library.__name__ == PEER:
            interfaces = (name for _, name in socket.if_nameindex())
            os.environ["GLOO_SOCKET_IFNAME"] = next(x for x in interfaces if x in ("lo", "lo0"))
            meeting = Path(start_file).with_name(f"meeting-{_RANKS.bcast(os.getpid())}")
            options = {"init_method": meeting.as_uri()}
        self._library.distributed.init_process_group(
            "gloo", rank=_RANKS.rank, world_size=_RANKS.size, **options
        )
        for worker in (self._plain, self._replica):
            worker.get_ready(task, start_file)
        return [self._plain.first_steps(), self._replica.first_steps()]

    def time_steps(self, way: str, count: int) -> float:
        """Return the seconds for a step, on the slower rank."""
        if way == ONE and _RANKS.rank:
            return 0.0
        step = (self._replica if way == TOGETHER else self._plain).step
        step()  # Refills the caches that other contenders have used.
        if way != ONE:
            _RANKS.Barrier()
        start = time.perf_counter()
        for _ in range(count):
            step()
        seconds = (time.perf_counter() - start) / count
        return seconds if way == ONE else max(_RANKS.allgather(seconds))


def _requests() -> Iterator[str]:
    while True:
        line = "" if _RANKS.rank else sys.stdin.readline()
        arrival = _RANKS.Ibarrier()
        while not arrival.Test():  # MPI's own wait spins, on a core that others are timed on.
            time.sleep(_NAP_SECONDS)
        if not (line := _RANKS.bcast(line)):
            return
        yield line


if __name__ == "__main__":
    if _RANKS.rank:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        serve(Rank, _requests())
    except Exception:
        traceback.print_exc()
        os._exit(1)  # An orderly exit would wait for the other rank.

"""The loader's side of its worker processes."""

from __future__ import annotations

import collections
import math
import multiprocessing
import multiprocessing.util
import os
import signal
import socket
import time
import weakref
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any, TypeVar

from autograd_core.utils.data._channel import Channel, Message
from autograd_core.utils.data._fetch import Signal
from autograd_core.utils.data._worker import GRACE_SECONDS, Failure, Job, Task, serve

T = TypeVar("T")

_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def _disown_pools() -> None:
    """Drop a forked child's copies of the channels: workers leave only when the last one closes."""
    for pool in _pools:
        pool.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_pools)


class Pool:
    """Worker processes, which stop when this is closed or collected, or its process dies."""

    def __init__(self, job: Job, context: Any, timeout: float) -> None:
        self.size = job.num_workers
        self.epoch = 0
        self._timeout = timeout
        self._channels: list[Channel] = []
        self._processes: list[BaseProcess] = []
        # At exit this runs before multiprocessing waits for SIGTERM to end the workers.
        self._finalizer = multiprocessing.util.Finalize(
            self, _stop, (self._channels, self._processes), exitpriority=0
        )
        _pools.add(self)
        context = context or multiprocessing.get_context()
        try:
            parcels = [self._start(context, worker, job) for worker in range(self.size)]
            for worker, parcel in enumerate(parcels):
                if parcel is not None:
                    self._send(worker, Message(0, [parcel.pickled]))
        except BaseException:
            self.close()
            raise

    def _start(self, context: Any, worker: int, job: Job) -> _Parcel | None:
        parcel = None if context.get_start_method() == "fork" else _Parcel(job)
        ours, theirs = socket.socketpair()
        self._channels.append(Channel(ours))
        with theirs:
            args = theirs, worker, parcel or job, callable(signal.getsignal(signal.SIGTERM))
            process = context.Process(target=serve, args=args, daemon=True)
            process.start()
        self._processes.append(process)
        return parcel

    @property
    def is_open(self) -> bool:
        return self._finalizer.still_active()

    def close(self) -> None:
        self._finalizer()

    def disown(self) -> None:
        self._finalizer.cancel()
        for channel in self._channels:
            channel.close()

    def submit(self, worker: int, task: Task) -> None:
        self._send(worker, Message.of(self.epoch, task))

    def _send(self, worker: int, message: Message) -> None:
        self._talk_to(worker, lambda check: self._channels[worker].send(message, check))

    def collect(self, worker: int) -> Message:
        """Return a worker's next answer, passing over those for an abandoned epoch."""

        def receive(check: Callable[[], None]) -> Message:
            while (message := self._channels[worker].receive(check)).epoch != self.epoch:
                pass
            return message

        return self._talk_to(worker, receive)

    def _talk_to(self, worker: int, exchange: Callable[[Callable[[], None]], T]) -> T:
        # No context manager: from Python 3.12 an error that passes through one ends up in a
        # reference cycle, which would keep the loader and its workers alive.
        deadline = time.monotonic() + (self._timeout or math.inf)

        def check() -> None:
            for number, process in enumerate(self._processes):
                if not process.is_alive():
                    raise _death(number, process)
            if time.monotonic() > deadline:
                raise RuntimeError(
                    f"DataLoader timed out after {self._timeout} seconds, waiting for worker "
                    f"{worker}; raise timeout, or use num_workers=0 to see where it is stuck."
                )

        try:
            try:
                return exchange(check)
            except EOFError:
                self._processes[worker].join(GRACE_SECONDS)
                raise _death(worker, self._processes[worker]) from None
        except BaseException:  # A message may have been cut short.
            self.close()
            raise


class _Parcel:
    """A job that is pickled while a process starts, as locks require, but is sent afterwards.

    `Process.start` never returns if the child dies before it has read a large argument.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.pickled: Any = b""

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            self.pickled = ForkingPickler.dumps(self._job)
        except Exception as error:
            error.add_note(
                "DataLoader: workers that are not forked need a dataset, collate_fn and "
                "worker_init_fn that can be pickled; define them at the top level of a module."
            )
            raise
        return type(None), ()


def _stop(channels: list[Channel], processes: list[BaseProcess]) -> None:
    for channel in channels:
        channel.close()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
    processes.clear()


def _death(worker: int, process: BaseProcess) -> RuntimeError:
    code = process.exitcode
    if code is None:
        how = "its connection closed"
    elif code >= 0:
        how = f"exit code {code}"
    else:
        how = f"signal {-code}, {signal.strsignal(-code)}"
    return RuntimeError(
        f"DataLoader worker {worker} (pid {process.pid}) exited unexpectedly ({how}). It may have "
        "crashed or run out of memory; use num_workers=0 to see the cause. Workers that are not "
        "forked also need the script's work to be under `if __name__ == '__main__':`."
    )


class PoolEpoch(Iterator[Any]):
    """One pass through a pool. Workers take turns, and each answers in order."""

    def __init__(
        self, pool: Pool, keys: Iterator[Any], base_seed: int, prefetch: int, keep_pool: bool
    ) -> None:
        pool.epoch += 1
        self._pool, self._number, self._keep_pool = pool, pool.epoch, keep_pool
        self._keys, self._base_seed = enumerate(keys), base_seed
        self._turns: collections.deque[int] = collections.deque()
        for _ in range(prefetch):
            for worker in range(pool.size):
                self._submit(worker)

    def _submit(self, worker: int) -> None:
        try:
            for number, keys in self._keys:
                self._pool.submit(worker, Task(self._base_seed, number, keys))
                self._turns.append(worker)
                break
        except BaseException:  # Going on would leave out a batch.
            self._pool.close()
            raise

    def __next__(self) -> Any:
        while self._turns:
            self._check_is_current()
            worker = self._turns[0]
            message = self._pool.collect(worker)
            try:
                answer = message.value()
            except Exception as error:  # Its turn must pass, or the last wait would never end.
                answer = Failure.of(error)
            if answer is not Signal.END_OF_STREAM:
                self._submit(worker)
            self._turns.popleft()
            if isinstance(answer, Failure):
                raise answer.rebuild(worker)
            if answer is not Signal.END_OF_STREAM:
                return answer
        if not self._keep_pool:
            self._pool.close()
        raise StopIteration

    def _check_is_current(self) -> None:
        if not self._pool.is_open:
            raise RuntimeError("DataLoader: this iterator's workers have stopped; start a new one.")
        if self._number != self._pool.epoch:
            raise RuntimeError(
                "DataLoader: a newer iterator has taken over the persistent workers; "
                "use persistent_workers=False to run two passes at once."
            )

"""How many threads the CPU kernels use."""

from __future__ import annotations

import math
import operator
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_THREADS = 256

_chosen: int | None = None
_is_set = False
_listeners: list[Callable[[int], None]] = []


def get_num_threads() -> int:
    """Return the number of threads that CPU kernels use."""
    global _chosen
    if _chosen is None:
        requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        wanted = int(requested) if requested.isdecimal() else 0
        _chosen = min(wanted or usable_cpus(), MAX_THREADS)
        if requested and not wanted:
            warnings.warn(
                f"OMP_NUM_THREADS={requested!r} is taken as {_chosen}; use 1 to {MAX_THREADS}.",
                stacklevel=1,
            )
    return _chosen


def set_num_threads(count: int, /) -> None:
    """Set the number of threads that CPU kernels use, NumPy's BLAS among them."""
    global _chosen, _is_set
    if not 1 <= operator.index(count) <= MAX_THREADS:
        raise RuntimeError(f"set_num_threads: got {count}; use 1 to {MAX_THREADS}.")
    import threadpoolctl

    _chosen, _is_set = int(count), True
    threadpoolctl.threadpool_limits(_chosen, user_api="blas")
    for listener in _listeners:
        listener(_chosen)


def follow(listener: Callable[[int], None]) -> None:
    """Call `listener` with the number of threads, now and whenever it changes."""
    _listeners.append(listener)
    listener(get_num_threads())


def share_cpus(processes: int) -> None:
    """Use a share of the CPUs, unless OMP_NUM_THREADS or the program has chosen a number."""
    if not os.environ.get("OMP_NUM_THREADS") and not _is_set:
        set_num_threads(max(min(usable_cpus() // processes, MAX_THREADS), 1))


def allowed_cpus() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def usable_cpus(root: Path = Path("/")) -> int:
    """Return how many CPUs the process may use, by its affinity and its cgroup quotas."""
    return min([len(allowed_cpus()), *(max(math.floor(quota), 1) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """Yield the limit, in CPUs, of each cgroup that the process is in or below."""
    mount = root / "sys/fs/cgroup"
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:
                fields = _read(mount / level / "cpu.max").split()
            elif "cpu" in controllers.split(","):
                folder = mount / "cpu" / level
                fields = [
                    _read(folder / f"cpu.cfs_{part}_us").strip() for part in ("quota", "period")
                ]
            else:
                break
            if len(fields) == 2 and all(field.isdecimal() for field in fields):
                yield int(fields[0]) / int(fields[1])


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""

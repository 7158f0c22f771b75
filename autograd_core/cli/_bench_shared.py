"""What the kinds of `bench` have in common: choosing what to time."""

from __future__ import annotations

import contextlib
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence

from autograd_core.backends import plugins
from autograd_core.benchmarks import report
from autograd_core.benchmarks.contenders import Contender
from autograd_core.cli._errors import CommandError


def check_device(device: str | None) -> None:
    if device not in (None, "cpu", "cuda") and device not in plugins.names():
        raise CommandError(
            f"--device is {device!r}; use cpu or cuda, or a plug-in: {', '.join(plugins.names())}. "
            "CUDA_VISIBLE_DEVICES chooses among GPUs."
        )


def warn_if_busy() -> None:
    if report.machine_is_busy():
        warnings.warn(
            "the machine has been busy in the last minute; if it still is, thread pools will "
            "stall and the figures will mislead.",
            stacklevel=1,
        )


@contextlib.contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Unwind when a job is cancelled or a terminal closed, since no worker gets that signal."""
    with contextlib.ExitStack() as stack:
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            if number is not None and signal.getsignal(number) == signal.SIG_DFL:
                with contextlib.suppress(ValueError):  # Only the main thread may.
                    signal.signal(number, lambda caught, _: sys.exit(128 + caught))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def chosen(
    kind: str, given: Sequence[str], known: Sequence[str], groups: Mapping[str, Iterable[str]]
) -> list[str]:
    words = [word.strip().lower() for each in given for word in each.split(",")]
    names = list(dict.fromkeys(name for word in words for name in groups.get(word, [word])))
    if unknown := [name for name in names if name not in known]:
        raise CommandError(
            f"there is no {kind} {unknown[0]!r}; choose from {', '.join([*known, *groups])}."
        )
    return names


def usable(wanted: Sequence[Contender]) -> tuple[list[Contender], dict[str, str]]:
    """Return the contenders that can run, and why each of the others cannot."""
    unavailable = {each.name: problem for each in wanted if (problem := each.problem())}
    contenders = [each for each in wanted if each.name not in unavailable]
    if not contenders:
        excuses = (f"{name} was not timed: {problem}" for name, problem in unavailable.items())
        raise CommandError("\n".join(excuses))
    return contenders, unavailable

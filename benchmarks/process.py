"""The near end of a `worker.Worker`."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from autograd_core.benchmarks.contenders import BenchmarkError, Contender, cause


class Process:
    def __init__(
        self,
        contender: Contender,
        workload: str,
        folder: Path,
        own_cache: bool,
        module: str = f"{__package__}.worker",
        launcher: Sequence[str] = (),
    ) -> None:
        self.contender, self._workload = contender, workload
        self.deadline: float | None = None  # By `perf_counter`. A call that passes it is killed.
        self._started = perf_counter()
        self._log = folder / f"{contender.name}.log"
        cache = folder / f"{contender.name}-cache" if own_cache else None
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [*launcher, sys.executable, "-P", "-m", module, json.dumps(contender)],
                env=contender.environment(cache),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,  # So that its compilers can be killed with it.
            )

    def call(self, *request: object) -> Any:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        with contextlib.suppress(OSError):  # A process that has died gives no answer, below.
            process.stdin.write(json.dumps(request).encode() + b"\n")
        with contextlib.ExitStack() as stack:
            if self.deadline is not None:
                alarm = threading.Timer(self.deadline - perf_counter(), self._kill)
                stack.callback(alarm.cancel)
                alarm.start()
            if answer := process.stdout.readline():
                return json.loads(answer)
        why = cause(exit_code=process.wait(), stderr=self._log.read_text(errors="replace"))
        if self.deadline is not None and perf_counter() >= self.deadline:
            doing = "was not ready" if request[0] == "get_ready" else "had not finished"
            why = f"it {doing} when its {max(self.deadline - self._started, 0):.0f} s were up"
        raise BenchmarkError(f"{self.contender.name} failed on {self._workload}: {why}")

    def finish(self) -> None:
        """Let it exit by itself, and so end any compiler that it has started."""
        self._process.communicate()

    def _kill(self) -> None:
        if self._process.returncode is None and hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._kill()


Start = Callable[..., Process]
"""Takes a contender, and optionally the `module` to run."""

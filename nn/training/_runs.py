"""A named folder that holds the checkpoints, the log and a summary of one training run."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import os
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import autograd_core as ag
from autograd_core._text import read_text
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn.training._callbacks import Monitor
from autograd_core.nn.training._checks import check_count
from autograd_core.nn.training._json_log import for_json
from autograd_core.serialization._api import LaterFormatError
from autograd_core.serialization._files import replacing

if TYPE_CHECKING:
    from autograd_core.nn.training._trainer import Trainer

FORMAT = 1
SUMMARY, LOG, LOCK = "run.json", "log.jsonl", ".lock"
MAX_SUMMARY_BYTES = 2**20
_LOCK_SECONDS = 3  # The workers of a process that was killed hold its lock for a moment longer.
_CHECKPOINT = re.compile(r"step-([0-9]{1,18})\.safetensors")


class Run:
    """The folder `root/name`. Making a Run touches no file.

    A checkpoint is written after each epoch, every `every_steps` or `every_seconds`, and when
    training is interrupted. The last `keep_last` are kept, and with `monitor` also the `keep_best`
    epochs by that value. `config` is a dataclass or a dict to keep in the summary.
    """

    def __init__(
        self,
        name: str,
        root: str | os.PathLike[str] = "runs",
        *,
        keep_last: int = 2,
        monitor: str | None = None,
        mode: str | None = None,
        keep_best: int = 1,
        every_steps: int | None = None,
        every_seconds: float | None = 600,
        config: Any = None,
    ) -> None:
        if name in ("", ".", "..") or Path(name).name != name:
            raise ValueError(
                f"Run: {name!r} is not a folder's name; pass the path above it as root."
            )
        check_count("Run", "keep_last", keep_last)
        check_count("Run", "keep_best", keep_best)
        check_count("Run", "every_steps", 1 if every_steps is None else every_steps)
        if not (every_seconds is None or (isinstance(every_seconds, Real) and every_seconds >= 0)):
            raise ValueError(f"Run: every_seconds={every_seconds!r} must be at least 0, or None.")
        if monitor is None and (mode is not None or keep_best != 1):
            raise ValueError(
                "Run: mode and keep_best need a value to monitor, as monitor='val_loss'."
            )
        self.name, self.path = name, Path(root, name)
        self._keep_last, self._keep_best = keep_last, keep_best
        self._monitor = None if monitor is None else Monitor("Run", monitor, mode)
        self._every_steps, self._every_seconds = every_steps, every_seconds
        written = json.dumps(config, indent=2, default=_for_config)
        if len(written) > MAX_SUMMARY_BYTES // 2:
            raise ValueError("Run: the config is over 512 KiB as JSON; keep data in tracked=.")
        self._config = json.loads(written, parse_constant=str)  # JSON has no NaN or infinity.
        self._saved_at = 0.0

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {str(self.path.parent)!r})"

    # Reading

    def checkpoints(self) -> list[Path]:
        """Return the checkpoints, oldest first."""
        return list(self._by_step().values())

    def summary(self) -> dict[str, Any]:
        """Return `status`, `epoch`, `step`, the last epoch's `record`, `best` and `config`."""
        path = self.path / SUMMARY
        try:
            summary = json.loads(read_text(path, MAX_SUMMARY_BYTES))
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{path} is damaged ({error}); resume the run to renew it.") from None
        if not isinstance(summary, dict) or summary.get("format") != FORMAT:
            raise ValueError(f"{path} is not a run's summary in format {FORMAT}; upgrade if newer.")
        return summary

    def load(self, which: str = "last", map_location: Any = None) -> dict[str, Any]:
        """Return the "last" or the "best" checkpoint. Its "model" is the model's state dict."""
        if which not in ("last", "best"):
            raise ValueError(f"Run.load: which={which!r}; use 'last' or 'best'.")
        paths = self.checkpoints()
        if which == "best" and paths:
            best = self.summary().get("best")
            paths = [path for path in paths if path.name == best]
        if not paths:
            hint = "; a run has a best one only with monitor=" if which == "best" else ""
            raise FileNotFoundError(f"{self.path} has no {which} checkpoint{hint}.")
        return ag.load(paths[-1], map_location)  # type: ignore[no-any-return]

    def _by_step(self) -> dict[int, Path]:
        found = [(_CHECKPOINT.fullmatch(path.name), path) for path in self.path.glob("step-*")]
        return dict(sorted((int(match[1]), path) for match, path in found if match))

    # What the Trainer calls

    @contextlib.contextmanager
    def _held(self) -> Iterator[None]:
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(timeout=_LOCK_SECONDS)
        except filelock.Timeout:
            raise RuntimeError(
                f"Another process is training in {self.path}; wait for it, or use another name."
            ) from None
        with lock:
            for name in ("step-*", SUMMARY):
                for unfinished in self.path.glob(f".{name}.*.tmp"):  # Of a save that was killed.
                    unfinished.unlink()
            self._saved_at = time.monotonic()
            yield

    def _open(
        self, stack: contextlib.ExitStack, step: int, resume: bool, device: DeviceLike
    ) -> Mapping[str, Any] | None:
        """Hold the folder for a Trainer at this step, and return any checkpoint to go on from."""
        stack.enter_context(self._held())
        if resume:
            if not (step or self.checkpoints()):  # All that it tells of will be done again.
                (self.path / LOG).unlink(missing_ok=True)
            return self._latest_whole(device)
        if max(self._by_step(), default=0) > step:
            raise FileExistsError(
                f"{self.path} holds the checkpoints of an earlier run; pass resume=True, or use "
                "another name."
            )
        return None

    def _latest_whole(self, device: DeviceLike) -> Mapping[str, Any] | None:
        """Return the newest checkpoint that loads, and set newer ones aside."""

        def placed(tensor: ag.Tensor, was_on: str) -> ag.Tensor:
            return tensor if was_on == "cpu" else tensor.to(device)

        errors: dict[Path, RuntimeError] = {}
        for path in reversed(self.checkpoints()):
            try:
                state: Mapping[str, Any] = ag.load(path, placed)
            except LaterFormatError:
                raise
            except RuntimeError as error:
                errors[path] = error
                continue
            for damaged, cause in errors.items():
                warnings.warn(f"{cause} Resuming from {path.name}.", stacklevel=6)
                damaged.replace(damaged.with_suffix(".damaged"))
            return state
        if errors:
            raise next(iter(errors.values()))
        return None

    def _is_due(self, step: int) -> bool:
        if self._every_steps is not None and step % self._every_steps == 0:
            return True
        seconds = self._every_seconds
        return seconds is not None and time.monotonic() - self._saved_at >= seconds

    def _save(self, trainer: Trainer, state: Mapping[str, Any]) -> None:
        ag.save(state, self.path / f"step-{trainer.step:08}.safetensors")
        self._saved_at = time.monotonic()
        self._write_summary(trainer)  # First, so that it never names a file that has gone.
        if self._monitor is not None and not state["position"]["batch"] and trainer.history:
            self._monitor.require(trainer.history[-1])
        paths = self.checkpoints()
        for path in {*paths} - {*paths[-self._keep_last :], *self._best(trainer)}:
            path.unlink()

    def _best(self, trainer: Trainer) -> list[Path]:
        if self._monitor is None:
            return []
        paths, ranked = self._by_step(), sorted(self._monitor.costs(trainer))
        return [paths[step] for _, step in ranked if step in paths][: self._keep_best]

    def _write_summary(self, trainer: Trainer) -> None:
        summary = {
            "format": FORMAT,
            "status": trainer.status,
            "epoch": trainer.epoch,
            "step": trainer.step,
            "record": for_json(trainer.history[-1]) if trainer.history else {},
            "best": next((path.name for path in self._best(trainer)), None),
            "config": self._config,
        }
        with replacing(str(self.path / SUMMARY)) as file:
            file.write(f"{json.dumps(summary, indent=2)}\n".encode())


def _for_config(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"Run: the config holds a {type(value).__name__}; use what JSON can write.")


def list_runs(root: str | os.PathLike[str] = "runs") -> list[Run]:
    """Return the runs in a folder, the one that trained last at the end."""
    summaries = sorted(Path(root).glob(f"*/{SUMMARY}"), key=lambda path: path.stat().st_mtime_ns)
    return [Run(path.parent.name, root) for path in summaries]

"""The training loop."""

from __future__ import annotations

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, TypeVar

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import Module
from autograd_core.nn.training import _checkpoints, _checks, _step
from autograd_core.nn.training._callbacks import EVENTS, Callback, Record, make_plain
from autograd_core.nn.training._feed import (
    Feed,
    Position,
    each_sample_once,
    sharing_sampler,
    steps_in_epoch,
)
from autograd_core.nn.training._interrupts import HeldSignals, deliver
from autograd_core.nn.training._json_log import JsonLog
from autograd_core.nn.training._metrics import Metric
from autograd_core.nn.training._progress import progress
from autograd_core.nn.training._runs import LOG, Run
from autograd_core.nn.training._samples import count_samples
from autograd_core.nn.training._tally import Tally
from autograd_core.nn.training._team import Team
from autograd_core.optim import Optimizer
from autograd_core.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from autograd_core.utils.data._collate import move_batch
from autograd_core.utils.data._identity import length_of

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., None])


def _listed(given: T | Sequence[T] | None) -> list[T]:
    return [] if given is None else list(given) if isinstance(given, Sequence) else [given]


class Trainer:
    """Fits and evaluates a model. docs/training.md describes each argument.

    Give either `loss(output, target)`, or a `step(batch, update)` that calls `update(loss)` and
    returns the loss or a dict of one-element tensors.
    """

    def __init__(
        self,
        model: Module,
        optimizer: Optimizer | Sequence[Optimizer] | None = None,
        loss: Callable[..., Tensor] | None = None,
        *,
        step: _step.StepFunction | None = None,
        metrics: Iterable[Metric] = (),
        step_scheduler: LRScheduler | Sequence[LRScheduler] | None = None,
        epoch_scheduler: LRScheduler | Sequence[LRScheduler] | None = None,
        device: DeviceLike | None = None,
        compile: bool = False,
        amp: ag.dtype | None = None,
        accumulate: int = 1,
        max_grad_norm: float | None = None,
        run: Run | None = None,
        tracked: MutableMapping[str, Any] | None = None,
        callbacks: Iterable[Callback] = (),
        log_every: int = 50,
        show_progress: bool = True,
    ) -> None:
        self.optimizers, self.metrics = _listed(optimizer), tuple(metrics)
        self._step_schedulers: list[LRScheduler] = _listed(step_scheduler)
        self._epoch_schedulers: list[LRScheduler] = _listed(epoch_scheduler)
        _checks.check_step(loss, step, amp, max_grad_norm)
        _checks.check_optimizers(self.optimizers, self._step_schedulers, self._epoch_schedulers)
        _checks.check_count("Trainer", "accumulate", accumulate)
        _checks.check_count("Trainer", "log_every", log_every)
        self._first_rates = _checkpoints.first_rates(self.optimizers)
        self._team = Team()
        parallel = self._team.in_parallel(
            model if device is None else model.to(device), self.optimizers
        )
        self.model = model = model if parallel is None else parallel.module
        self.device = ag.device(device or next(iter(model.parameters()), ag.empty(())).device)
        if isinstance(loss, Module):  # It may hold the classes' weights.
            loss.to(self.device)
        self.scaler = ag.amp.GradScaler(self.device.type, enabled=amp is ag.float16)
        # It makes its state now: a first step that did so would not round as a compiled one does.
        self.scaler.scale(ag.zeros((), device=self.device))
        self.run, self.tracked = run, {} if tracked is None else tracked
        self.callbacks = list(callbacks)
        self._own_log = [JsonLog(run.path / LOG)] if run else []  # Last, to see what others add.
        self.status = "new"

        work = _step.Work(
            step or _step.supervised(parallel or model, loss),  # type: ignore[arg-type]
            *(self.optimizers, self.metrics, self.device, amp, self.scaler, max_grad_norm),
            accumulates=accumulate > 1,
            parallel=parallel,
        )
        prepared = _step.compiled if compile else lambda function: function
        self._train, self._evaluate = prepared(work.train), prepared(work.evaluate)
        self._apply_accumulated = ag.compile(work.apply_accumulated, disable=not compile)
        self._accumulate, self._log_every = accumulate, log_every
        self._shows_progress, self._is_stopping = show_progress, False
        self._at, self._feed, self._tally = Position(), Feed(), Tally(self.metrics)
        self._signals, self._agreed_signal = HeldSignals(is_active=False), 0
        self._clock = time.monotonic()
        self._pace: dict[str, int | None] | None = None  # Of the epochs so far.

    @property
    def epoch(self) -> int:
        """How many epochs have ended."""
        return self._at.epoch

    @property
    def step(self) -> int:
        """How often the optimizers have stepped."""
        return self._at.step

    @property
    def history(self) -> list[Record]:
        """The record of each epoch."""
        return self._at.history

    # Events

    def on(self, event: str) -> Callable[[F], F]:
        """Return a decorator that makes a function a callback for one event, such as "log"."""
        if event not in EVENTS:
            raise ValueError(f"Trainer.on: there is no event {event!r}; use one of {EVENTS}.")

        def add(function: F) -> F:
            self.callbacks.append(Callback())
            setattr(self.callbacks[-1], f"on_{event}", function)
            return function

        return add

    def stop(self) -> None:
        """End `fit` after this step."""
        self._is_stopping = True

    def _active_callbacks(self) -> list[Callback]:
        callbacks = (*self.callbacks, *self._own_log)
        return [each for each in callbacks if each.runs_on_every_rank or self._team.rank == 0]

    def _emit(self, event: str, *records: Record) -> None:
        for callback in self._active_callbacks():
            getattr(callback, event)(self, *records)
            for record in records:
                make_plain(record)

    # Running

    def evaluate(self, loader: Iterable[Any]) -> Record:
        """Return the step's means and the metrics over a loader, in evaluation mode."""
        tally = Tally(self.metrics)
        with _evaluating(self.model), each_sample_once(loader):
            for batch in progress(loader, "evaluating") if self._shows_progress else loader:
                tally._add(self._evaluate(move_batch(batch, self.device)), count_samples(batch))
        if not (scores := self._of_all_ranks(tally).compute()):
            raise _no_batches("evaluate")
        return scores

    def fit(
        self,
        loader: Iterable[Any],
        epochs: int = 1,
        *,
        validation: Iterable[Any] | None = None,
        resume: bool = False,
    ) -> list[Record]:
        """Train until `epochs` have ended in all, and return `history`.

        With `resume`, go on from the run's last checkpoint if it has one.
        """
        if not self.optimizers or (resume and self.run is None):
            raise ValueError("Trainer.fit: needs an optimizer, and to resume, a Trainer with run=.")
        _checks.check_count("Trainer.fit", "epochs", epochs, least=0)
        with contextlib.ExitStack() as stack:
            if self.run is not None:
                self._open(self.run, stack, resume)
            self._signals = stack.enter_context(HeldSignals(is_active=self.run is not None))
            self._get_ready(loader)
            stack.callback(self._announce)
            endings = stack.enter_context(contextlib.ExitStack())
            stack.push(self._conclude)
            self._start_callbacks(endings)
            self._announce()
            self._vote()
            while self.epoch < epochs and not (self._is_stopping or self._agreed_signal):
                try:
                    if self._train_epoch(loader, epochs):
                        self._end_epoch(validation)
                except BaseException:  # A step may be half done, so another `fit` starts afresh.
                    self._start_epoch(self.epoch)
                    self._feed = Feed()
                    raise
                self._checkpoint()
                self._vote()
            deliver(self._agreed_signal)
        deliver(self._signals.received)  # One that came after the last vote.
        return self.history

    def _open(self, run: Run, stack: contextlib.ExitStack, resume: bool) -> None:
        device = self.device if self._team.size == 1 else "cpu"  # Each rank has its own.
        if (state := self._team.on_first(run._open, stack, self.step, resume, device)) is not None:
            self.load_state_dict(state)
        _checkpoints.check_savable(self)

    def _start_callbacks(self, endings: contextlib.ExitStack) -> None:
        """Each one that has started will be ended, in the same order, even if another raises."""
        started = []
        try:
            for callback in self._active_callbacks():
                callback.on_fit_start(self)
                started.append(callback)
        finally:
            for callback in reversed(started):
                endings.callback(callback.on_fit_end, self)

    def _get_ready(self, loader: Iterable[Any]) -> None:
        if self._at.earlier_samples and sharing_sampler(loader) is None:
            warnings.warn(
                "Trainer.fit: the number of ranks has changed, and without a DistributedSampler "
                "the epoch has to begin again.",
                stacklevel=3,
            )
            self._start_epoch(self.epoch)
        steps = steps_in_epoch(loader, self._accumulate)
        pace = {"steps": steps, "ranks": self._team.size, "accumulate": self._accumulate}
        if self._step_schedulers and self.step and self._pace and self._team.rank == 0:
            _checks.warn_of_new_pace(self._pace, pace)
        self._pace = pace
        if not self.model.training:  # Otherwise a part that the user has frozen stays so.
            self.model.train()
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        self.status, self._is_stopping = "training", False

    def _vote(self) -> bool:
        """Let a stop or a signal on any rank count for all. Tell whether a checkpoint is due."""
        is_due = self._team.rank == 0 and self.run is not None and self.run._is_due(self.step)
        votes = self._team.highest(self._is_stopping, self._signals.received, is_due)
        self._is_stopping, self._agreed_signal = bool(votes[0]), votes[1]
        return bool(votes[2])

    def _conclude(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is None:
            self.status = "stopped" if self._is_stopping else "finished"
        elif issubclass(kind, Exception):
            self.status = "diverged" if issubclass(kind, _checks.Diverged) else "failed"
        else:
            self.status = "interrupted"

    def _announce(self) -> None:
        if self.run is not None and self._team.rank == 0:
            self.run._write_summary(self)

    def _train_epoch(self, loader: Iterable[Any], epochs: int) -> bool:
        """Train on the rest of an epoch, and tell whether that came to its end."""
        at, self._clock = self._at, time.monotonic()
        if not at.has_begun:
            self._emit("on_epoch_start")
        batches = self._team.while_all_have_one(self._feed.rest_of_epoch(loader, at))

        def ending_on_the_means() -> Iterator[Any]:
            yield from batches
            bar.show(**self._tally._own_means())

        bar = progress(
            ending_on_the_means(),
            f"epoch {at.epoch + 1}/{epochs}",
            total=length_of(loader),
            done=at.batch,
        )
        samples = 0
        for batch in bar if self._shows_progress else batches:
            size = count_samples(batch)
            self._tally._add(self._train(move_batch(batch, self.device)), size)
            at.batch, at.samples, samples = at.batch + 1, at.samples + size, samples + size
            if at.batch % self._accumulate == 0:
                self._end_step(samples, bar)
                samples, is_due = 0, self._vote()
                if self._is_stopping or self._agreed_signal:
                    self._feed.pause()
                    return False
                if is_due:
                    self._checkpoint()
        if samples:
            self._end_step(samples, bar)
        if not at.has_begun:
            raise _no_batches("fit")
        return True

    def _end_step(self, samples: int, bar: progress[Any]) -> None:
        if self._accumulate > 1:
            self._apply_accumulated(ag.full((), samples, dtype=ag.float32, device=self.device))
        self._at.step += 1
        if self._at.step % self._log_every == 0:
            self._log(bar)
        for scheduler in self._step_schedulers:
            scheduler.step()
        self._emit("on_step_end")

    def _log(self, bar: progress[Any]) -> None:
        means = self._recent_losses()
        self._tally._recent.clear()
        bar.show(**means)
        self._emit("on_log", self._record(means))

    def _record(self, scores: Record) -> Record:
        rate = float(self.optimizers[0].param_groups[0].get("lr", math.nan))
        return {"epoch": self.epoch + 1, "step": self.step, **scores, "lr": rate}

    def _end_epoch(self, validation: Iterable[Any] | None) -> None:
        self._feed.end_epoch()
        scores = self._of_all_ranks(self._tally).compute()
        self._refuse(_checks.spoilt_loss(scores))
        if validation is not None:
            scores |= {f"val_{name}": value for name, value in self.evaluate(validation).items()}
            self._refuse(_checks.spoilt_loss(scores))
        record = self._record(scores) | {"seconds": self._seconds()}
        self.history.append(record)
        self._start_epoch(self.epoch + 1)
        for scheduler in self._epoch_schedulers:
            if not isinstance(scheduler, ReduceLROnPlateau):
                scheduler.step()
            elif (loss := record.get("val_loss", record.get("loss"))) is not None:
                scheduler.step(loss)
            else:
                raise _checks.cannot_follow()
        self._emit("on_epoch_end", record)

    def _start_epoch(self, epoch: int) -> None:
        self._at = Position(epoch, self.step, self.history)
        self._tally.reset()

    def _seconds(self) -> float:
        return self._at.seconds + time.monotonic() - self._clock

    def _of_all_ranks(self, tally: Tally, with_metrics: bool = True) -> Tally:
        if self._team.size == 1:
            return tally
        state = tally.state_dict()
        if not with_metrics:
            state["measured"] = {}
        return Tally._joined(self.metrics, self._team.gather(state))

    def _recent_losses(self) -> Record:
        """Return the step's means since the last record, unless training has diverged."""
        means = self._of_all_ranks(self._tally, with_metrics=False)._recent_means()
        self._refuse(_checks.spoilt_loss(means))
        return means

    def _refuse(self, divergence: _checks.Spoilt | None) -> None:
        if divergence is not None:
            saved = self.run.checkpoints() if self.run else []
            spared = f" The last good checkpoint is {saved[-1]}." if saved else ""
            raise _checks.Diverged(
                f"Trainer: {divergence} by step {self.step}. Lower the learning rate, set "
                f"max_grad_norm, or look for NaN in the data.{spared}",
                step=self.step,
                name=divergence.name,
                value=divergence.value,
            )

    # Checkpoints

    def _checkpoint(self) -> None:
        """Save, unless the last step has spoilt the weights, which no loss has shown yet."""
        self._recent_losses()
        weights = [*self.model.parameters(), *_checkpoints.other_parameters(self)]
        self._refuse(_checks.spoilt_weights(weights, self.device))
        if self.run is not None:
            self._team.on_first(self.run._save, self, self.state_dict())

    def state_dict(self) -> dict[str, Any]:
        """Return all that decides the rest of training. Call it between steps, on every rank."""
        return _checkpoints.capture(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take up a checkpoint, so that the next `fit` goes on from it."""
        _checkpoints.restore(self, state_dict)


@contextlib.contextmanager
def _evaluating(model: Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, was_training in modes:  # Parents come first, so a child has the last word.
            if module.training != was_training:
                module.train(was_training)


def _no_batches(method: str) -> ValueError:
    return ValueError(
        f"Trainer.{method}: the loader gave no batches. A generator serves only one pass; use a "
        "DataLoader or a list."
    )

"""The twin of a GPU, on which its kernels are compared with the generic path."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy

from autograd_core.backends.cpu.threads import usable_cpus
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.cublas import Cublas
from autograd_core.backends.cuda.eager import Tracer
from autograd_core.backends.cuda.errors import ErrorFlag
from autograd_core.backends.cuda.launch import Launch
from autograd_core.backends.cuda.memory import OutOfMemoryError, is_exhaustion
from autograd_core.backends.cuda.source import Instance
from autograd_core.backends.cuda.trust import Trust
from autograd_core.backends.cuda.tuned import TunedBackend
from autograd_core.backends.generic import Kernel
from autograd_core.backends.placeholders import PLANNER
from autograd_core.backends.planning import Planner
from autograd_core.backends.trials import Trial, make_private

_MOST_BUILDERS = 16


@functools.cache
def trial_of(card: Card) -> Trial:
    return _CudaTrial(card)


class _CudaTrial(Trial):
    backend: TunedBackend
    routes = ("cublas", "mma")

    def __init__(self, card: Card) -> None:
        super().__init__()
        self._card = card
        self.rehearsed: set[Instance] | None = None  # While it is a set, calls are not made.
        with card.lock, cupy.cuda.Device(card.index):
            _refuse_capture(card)
            self.backend = _Twin(self, card)
        make_private(self.backend, "cuda_trial")
        self.names = self.backend.op_names

    @contextlib.contextmanager
    def admitting(self, names: Collection[str], route: str | None = None) -> Iterator[None]:
        with self._card.lock, super().admitting(names, route):
            self.backend.run(_refuse_capture, self._card)
            # A fault that was there before is raised here, where no op is blamed for it.
            with contextlib.suppress(IndexError):  # An earlier probe's.
                self.backend.synchronize()
            self.backend.tracer.traces.clear()
            self.note("cublas", True)  # It is the route of all that asks for no other.
            yield

    def build_ahead(self, rehearse: Callable[[], None]) -> None:
        with self._card.lock:
            self.rehearsed = wanted = set[Instance]()
            try:
                rehearse()
            finally:
                self.rehearsed = None

        def build(instance: Instance) -> None:
            with contextlib.suppress(Exception):  # The op that needs it will meet that again.
                self.backend.run(instance.function, self._card.index, 0)

        pool = ThreadPoolExecutor(min(usable_cpus(), _MOST_BUILDERS))  # NVRTC runs without the GIL.
        try:
            list(pool.map(build, wanted))
        finally:
            pool.shutdown(cancel_futures=True)

    def is_inconclusive(self, error: Exception) -> bool:
        is_exhausted = is_exhaustion(error) or isinstance(error, OutOfMemoryError)
        return is_exhausted or super().is_inconclusive(error)


def _refuse_capture(card: Card) -> None:
    if card.is_capturing():
        raise RuntimeError(
            "a kernel is compared with the generic path on its first use, which cannot be done "
            "while the stream is capturing; run the same calls once before the capture."
        )


class _Twin(TunedBackend):
    def __init__(self, trial: _CudaTrial, original: Card) -> None:
        self._trial, self._original = trial, original
        super().__init__(original.index)

    def _new_card(self) -> Card:
        return _TwinCard(self._trial, self._original)

    def _new_tracer(self) -> Tracer:
        return _NotingTracer(self._trial, self)

    def planner(self) -> Planner | None:
        return self._trial.watched(super().planner())


class _TwinCard(Card):
    """It has its own error flag, so that a user's pending error is neither seen nor cleared."""

    def __init__(self, trial: Trial, original: Card) -> None:
        self._original, self.trust = original, _Admission(trial, self)
        self.errors = ErrorFlag(original.synchronize)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    @property
    def cublas(self) -> Cublas:
        return self._original.cublas


class _Admission(Trust):
    def __init__(self, trial: Trial, card: Card) -> None:
        super().__init__(card)
        self._trial = trial

    def allows(self, name: str, dtype_name: str) -> bool:
        return name in self._trial.admitted

    def route(self, chosen: str) -> str:
        # Left to measuring, an `mma` kernel is compared with the other route before it is used.
        route = self._trial.route or ("mma" if chosen == "mma" else "cublas")
        self._trial.note("mma", route == "mma" and self._card.has_mma)
        return route


class _NotingTracer(Tracer):
    def __init__(self, trial: _CudaTrial, backend: TunedBackend) -> None:
        super().__init__(backend.card, backend.run)
        self._trial = trial

    def call(self, name: str | None, glue: Kernel, *args: Any) -> Any:
        result = super().call(name, glue, *args)
        if name is not None:
            self._trial.note(name, result is not None)
        return result

    def _trace(self, glue: Kernel, args: Sequence[Any]) -> Any:
        rehearsed = self._trial.rehearsed
        if rehearsed is None:
            return super()._trace(glue, args)

        def without_calls(*given: Any) -> Any:
            result, calls = glue(*given), PLANNER.get().calls
            rehearsed.update(call.instance for call in calls if isinstance(call, Launch))
            calls.clear()
            return result

        return super()._trace(without_calls, args)

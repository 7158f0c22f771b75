"""Choosing between cuBLAS and a hand-written tensor-core kernel, by trying both on the card."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from autograd_core.backends import settings
from autograd_core.backends.base import quiet_context
from autograd_core.backends.cuda import arrays, calls, verdicts
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.kernels import draws
from autograd_core.backends.placeholders import Placeholder

Route: TypeAlias = Callable[..., Sequence[Placeholder | None]]

_VARIABLE = "AUTOGRAD_CORE_TUNING"
_CHOICES = ("measure", "cublas", "mma")
_TIMED_RUNS = 3
# As shares of a result's largest value: a few roundings of the samples' type.
_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}
_LEAST_SCALE = 0.1  # A smaller result has come by cancellation, and has the error of its terms.


def size_class(size: int) -> int:
    """Return the power of four that stands for a size in a description of work."""
    return 1 << (size.bit_length() - 1) // 2 * 2


def prefers_mma(work: str, with_cublas: Route, with_mma: Route, *samples: Any) -> bool:
    """Tell glue whether to take its `mma` route: if that agrees with the other, and is faster.

    `work` names the op, the dtype and a coarse class of shapes; each is measured once on a card.
    The routes are glue that takes `samples` and returns arrays. A placeholder among the samples
    stands for random numbers of its shape, dtype and strides. It must be gapless and should be of
    bounded size, and the first is of a half type. Deterministic mode asks only for agreement.
    """
    card = calls.current_card()
    route = card.trust.route(choice())
    if not card.has_mma or route == "cublas":
        return False
    if route == "mma":
        return True
    is_timed = not settings.deterministic

    def decide() -> bool:
        contest = _Contest(card, samples)
        if not contest.agree(with_cublas, with_mma):
            warnings.warn(
                f"{work}: the mma kernel disagrees with cuBLAS on {card.name}, so it is not used.",
                RuntimeWarning,
                stacklevel=2,
            )
            return False
        return not is_timed or contest.milliseconds(with_mma) < contest.milliseconds(with_cublas)

    question = f"{work}: mma {'is faster' if is_timed else 'agrees'}"
    try:
        # In a new context, the contest's calls run at once and do not join those being planned.
        return quiet_context().run(verdicts.remembered, card, question, decide)
    except (card.memory.exhausted, _Capturing):
        return False


def choice() -> str:
    chosen = os.environ.get(_VARIABLE, "").strip().lower() or _CHOICES[0]
    if chosen not in _CHOICES:
        raise ValueError(f"{_VARIABLE} is {chosen!r}; use 'measure', 'cublas' or 'mma'.")
    return chosen


class _Capturing(Exception):
    """Nothing can be measured now, as the stream is recording a graph."""


class _Contest:
    """Sample arrays, and routes run on them."""

    def __init__(self, card: Card, samples: Sequence[Any]) -> None:
        import cupy

        from autograd_core.backends.cuda.eager import Tracer

        self._cuda = cupy.cuda
        if card.is_capturing():
            raise _Capturing
        self._tracer = Tracer(card, lambda function, *args: function(*args))
        self._samples = self._tracer.call(
            None, lambda: [_drawn(*pair) for pair in enumerate(samples)]
        )
        self._tolerance = _TOLERANCES[next(filter(arrays.is_array, samples)).dtype.name]

    def _run(self, route: Route) -> Any:
        return self._tracer.call(None, route, *self._samples)

    def agree(self, first: Route, second: Route) -> bool:
        expected, got = (
            [each.get().astype(np.float32) for each in self._run(route) if each is not None]
            for route in (first, second)
        )
        return all(
            np.abs(x - y).max() <= self._tolerance * max(np.abs(x).max(), _LEAST_SCALE)
            for x, y in zip(expected, got, strict=True)
        )

    def milliseconds(self, route: Route) -> float:
        """Runs are queued back to back, so that the host's delays hide behind earlier work."""
        marks = [self._cuda.Event() for _ in range(_TIMED_RUNS + 1)]
        for mark in marks:
            self._run(route)
            mark.record()
        marks[-1].synchronize()
        return float(min(itertools.starmap(self._cuda.get_elapsed_time, itertools.pairwise(marks))))


def _drawn(seed: int, sample: Any) -> Any:
    """Floats are uniform in [-1, 1), three in four bools are true, and integers are small."""
    if not arrays.is_array(sample):
        return sample
    flat = arrays.empty((sample.size,), sample.dtype)
    if flat.dtype.kind in "iu":
        arrays.fill(flat, seed)
        return flat.reshape(sample.shape)
    uniform = draws.random(flat.shape, arrays.FLOAT32, seed, 0)
    arrays.compute(flat, "{0} < 0.75f" if flat.dtype.kind == "b" else "2 * {0} - 1", uniform)
    return flat.restrided(sample.shape, sample.strides)

"""Whether a hand-written kernel may be used: it must first agree with the generic path."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from autograd_core.backends import settings
from autograd_core.backends.base import quiet_context
from autograd_core.backends.cuda import verdicts
from autograd_core.backends.trials import Examiner

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card


class Trust:
    def __init__(self, card: Card) -> None:
        self._card = card
        self.epoch = 0  # Moves on when a kernel is turned off, so that no trace of it is reused.
        self._passed: set[tuple[object, ...]] = set()
        self._off: set[str] = set()

    def allows(self, name: str, dtype_name: str) -> bool:
        """Tell whether the kernels of an op may run on arrays of this dtype.

        An error that is no verdict, such as a lack of memory, is raised. The next call asks again.
        """
        # Each of these may send glue another way.
        modes = settings.allows_tf32(False), settings.allows_tf32(True), settings.deterministic
        question = name, dtype_name, modes
        if question not in self._passed and name not in self._off:
            with self._card.lock:  # There is one twin, and no graph may be captured meanwhile.
                # In a new context, a probe's calls do not join those being planned.
                fault = quiet_context().run(self._find_fault, name, dtype_name, modes)
                if fault is None:
                    self._passed.add(question)
                elif name not in self._off:
                    self._turn_off(name, dtype_name, fault)
        return name not in self._off

    def route(self, chosen: str) -> str:
        """Return how glue is to choose between cuBLAS and `mma`, given the user's choice."""
        return chosen

    def _find_fault(self, name: str, dtype_name: str, modes: tuple[bool, ...]) -> str | None:
        from autograd_core.backends.cuda import trial, tuning

        exam = Examiner.exam_for(name, dtype_name)
        if exam is None:
            return None
        fault: str | None = "an earlier process found them wrong"

        def passes() -> bool:
            nonlocal fault
            fault = exam.find_fault(trial.trial_of(self._card))
            return fault is None

        key = f"{exam.key} {modes} {tuning.choice() == 'mma'}"
        return None if verdicts.remembered(self._card, key, passes) else fault

    def _turn_off(self, name: str, dtype_name: str, fault: str) -> None:
        self._off.add(name)
        self.epoch += 1
        warnings.warn(
            f"{name}: its CUDA kernels are turned off on {self._card.name}, because in "
            f"{dtype_name} {fault}. The generic path takes over, which is slower; "
            "`autograd-core check` shows more.",
            RuntimeWarning,
            stacklevel=1,
        )

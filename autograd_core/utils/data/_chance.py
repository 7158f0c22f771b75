"""Saving the random numbers that an epoch's order may depend on."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_core import _trees
from autograd_core._generator import Generator
from autograd_core.ops.from_data import from_numpy


def generator_states(generators: Sequence[Generator]) -> list[str]:
    return [each.get_state().numpy().tobytes().hex() for each in generators]


def set_generator_states(generators: Sequence[Generator], states: Sequence[str]) -> None:
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(from_numpy(np.array(bytearray.fromhex(state), np.uint8)))


class Chance:
    """Some of our generators, and with `is_global` the shared ones of Python and NumPy."""

    def __init__(self, generators: Sequence[Generator], is_global: bool) -> None:
        self._generators, self._is_global = generators, is_global

    def get_state(self) -> dict[str, Any]:
        """Return the states as plain values."""
        state: dict[str, Any] = {"ours": generator_states(self._generators)}
        if self._is_global:
            state["python"] = random.getstate()
            state["numpy"] = _trees.map_leaves(_as_plain, np.random.get_state(legacy=False))
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        set_generator_states(self._generators, state["ours"])
        if self._is_global:
            version, words, spare = state["python"]
            random.setstate((version, tuple(words), spare))
            np.random.set_state(state["numpy"])


def _as_plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value

"""The state of random numbers: a seed and a counter, the same for every device."""

from __future__ import annotations

import operator
import os
import struct
from typing import TYPE_CHECKING, Self

import numpy as np

from autograd_core._state import refuse_replay
from autograd_core.backends import devices
from autograd_core.backends.locks import fork_safe_lock
from autograd_core.ops.from_data import from_numpy

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_STATE = struct.Struct("<QQ")
_USES_STATE = "it seeds a generator or reads its state"
_lock = fork_safe_lock()


class Generator:
    """A Philox4x64-10 stream, as `numpy.random.Philox(key=seed)` gives. It serves any device."""

    def __init__(self, device: devices.DeviceLike = "cpu") -> None:
        self.device = devices.device(device)
        self._seed = self._counter = 0

    def manual_seed(self, seed: int) -> Self:
        """Restart the stream from a seed."""
        seed = operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"manual_seed: {seed} does not fit in 64 bits.")
        refuse_replay(_USES_STATE)
        self._seed, self._counter = seed % 2**64, 0
        return self

    def seed(self) -> int:
        """Restart the stream from an unpredictable seed, and return that."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """Return the seed that the stream last started from."""
        refuse_replay(_USES_STATE)
        return self._seed

    def get_state(self) -> Tensor:
        """Return the seed and counter as bytes, for `set_state`."""
        refuse_replay(_USES_STATE)
        return from_numpy(np.frombuffer(_STATE.pack(self._seed, self._counter), np.uint8).copy())

    def set_state(self, new_state: Tensor) -> Self:
        """Go on from where `get_state` was called."""
        refuse_replay(_USES_STATE)
        packed = new_state.numpy(force=True)
        if packed.dtype != np.uint8 or packed.shape != (_STATE.size,):
            raise RuntimeError(
                f"set_state: got {packed.dtype} of shape {packed.shape}, but a state is "
                f"{_STATE.size} uint8 values from get_state()."
            )
        self._seed, self._counter = _STATE.unpack(packed.tobytes())
        return self

    def _reserve(self, blocks: int) -> tuple[int, int]:
        """Return the seed and counter for a draw, and move past it."""
        with _lock:
            start = self._counter
            self._counter += blocks
        return self._seed, start


default_generator = Generator()
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Seed the default generator, for every device."""
    return default_generator.manual_seed(seed)


def seed(n: int | None = None) -> int:
    """Seed the default generator with `n`, or else unpredictably, and return the seed."""
    return default_generator.seed() if n is None else manual_seed(n).initial_seed()


def initial_seed() -> int:
    """Return the default generator's seed."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """Return the default generator's state."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Restore the default generator's state."""
    default_generator.set_state(new_state)

"""PyTorch's names for the generator of a GPU. Here the CPU and every GPU share one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from autograd_core._generator import default_generator
from autograd_core.backends.cuda.availability import device_count
from autograd_core.backends.devices import DeviceLike

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def manual_seed(seed: int) -> None:
    """Seed the default generator."""
    default_generator.manual_seed(seed)


def seed() -> None:
    """Seed the default generator unpredictably."""
    default_generator.seed()


def get_rng_state(device: DeviceLike = "cuda") -> Tensor:
    """Return the default generator's state."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor, device: DeviceLike = "cuda") -> None:
    """Restore the default generator's state."""
    default_generator.set_state(new_state)


def get_rng_state_all() -> list[Tensor]:
    """Return that state once for each GPU."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """Restore what `get_rng_state_all` returned."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)

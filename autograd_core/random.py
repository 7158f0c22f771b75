"""The default generator, under the names that PyTorch also keeps in a module."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from autograd_core._generator import get_rng_state, initial_seed, manual_seed, seed, set_rng_state
from autograd_core._missing import explain_missing
from autograd_core.backends.devices import DeviceLike

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


@contextlib.contextmanager
def fork_rng(
    devices: Iterable[DeviceLike] | None = None, enabled: bool = True, *, device_type: str = "cuda"
) -> Iterator[None]:
    """Put the generator back as it was, after this block. That one serves every device."""
    with contextlib.ExitStack() as afterwards:
        if enabled:
            afterwards.callback(set_rng_state, get_rng_state())
        yield


explain_missing(globals())

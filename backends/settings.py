"""Choices that hold for every device in the process."""

deterministic = False
"""Whether kernels must keep each result independent of its neighbours, as Winograd does not."""

_warns_only = False


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Make each result of a convolution depend only on its own window, by not using Winograd.

    CPU kernels repeat exactly at a given number of threads in either mode. No op refuses to run in
    this mode, so `warn_only` is only remembered.
    """
    global deterministic, _warns_only
    for name, value in (("mode", mode), ("warn_only", warn_only)):
        if not isinstance(value, bool):
            raise TypeError(f"use_deterministic_algorithms: got {name}={value!r}; use a bool.")
    deterministic, _warns_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """Return the mode that `use_deterministic_algorithms` last set."""
    return deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return the `warn_only` that `use_deterministic_algorithms` last set."""
    return _warns_only

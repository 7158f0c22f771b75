"""Choices that hold for every device in the process."""

import os

deterministic = False
"""Whether kernels must keep each result independent of its neighbours, as Winograd does not."""

matmul_precision = "highest"
"""With any other value, a GPU may round the factors of a float32 product to TF32."""

_warns_only = False


def is_native_off() -> bool:
    """Tell whether the user has turned off the project's own kernels, on every device."""
    return os.environ.get("AUTOGRAD_CORE_NATIVE", "").strip().lower() in ("0", "false", "no", "off")


def set_float32_matmul_precision(precision: str) -> None:
    """With "high" or "medium", let a GPU multiply float32 matrices in TF32, on tensor cores.

    The factors then keep 11 significant bits. It holds for convolutions and attention too. The
    default is "highest", which a CPU always uses.
    """
    global matmul_precision
    if precision not in ("highest", "high", "medium"):
        raise ValueError(
            f"set_float32_matmul_precision: got {precision!r}; use 'highest', 'high' or 'medium'."
        )
    matmul_precision = precision


def get_float32_matmul_precision() -> str:
    """Return what `set_float32_matmul_precision` last set."""
    return matmul_precision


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

"""Choices that hold for every device in the process."""

import os
import warnings

deterministic_algorithms = False
"""Whether CPU kernels must keep each result independent of its neighbours, unlike Winograd."""

cudnn_deterministic = False

deterministic = False
"""Whether a GPU's results must repeat exactly, as they must under either of those two."""

matmul_precision = "highest"
"""With any other value, a GPU may round the factors of a float32 product to TF32."""

cudnn_tf32: bool | None = None
"""Once set, it overrides `matmul_precision` for convolutions and recurrent layers."""

GUARDED = {
    "deterministic_algorithms": "deterministic mode",
    "deterministic": "cudnn.deterministic",
    "matmul_precision": "matmul precision",
    "cudnn_tf32": "cudnn.allow_tf32",
}
"""The settings that a compiled plan depends on, and what users know them as."""

_warns_only = False


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{name}: got {value!r}; use a bool.")


def allows_tf32(is_cudnn_op: bool) -> bool:
    return matmul_precision != "highest" if cudnn_tf32 is None or not is_cudnn_op else cudnn_tf32


def set_cudnn_deterministic(mode: bool) -> None:
    global cudnn_deterministic, deterministic
    check_flag("backends.cudnn.deterministic", mode)
    cudnn_deterministic, deterministic = mode, mode or deterministic_algorithms


def is_native_off() -> bool:
    """Tell whether the user has turned off the project's own kernels, on every device."""
    given = os.environ.get("AUTOGRAD_CORE_NATIVE", "").strip().lower()
    is_off = given in ("0", "false", "no", "off")
    if not is_off and given not in ("", "1", "true", "yes", "on"):
        warnings.warn(f"AUTOGRAD_CORE_NATIVE={given!r} is taken as 1; use 0 or 1.", stacklevel=1)
    return is_off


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
    global deterministic, deterministic_algorithms, _warns_only
    for name, value in (("mode", mode), ("warn_only", warn_only)):
        if not isinstance(value, bool):
            raise TypeError(f"use_deterministic_algorithms: got {name}={value!r}; use a bool.")
    deterministic_algorithms, _warns_only = mode, warn_only
    deterministic = mode or cudnn_deterministic


def are_deterministic_algorithms_enabled() -> bool:
    """Return the mode that `use_deterministic_algorithms` last set."""
    return deterministic_algorithms


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return the `warn_only` that `use_deterministic_algorithms` last set."""
    return _warns_only

"""PyTorch's switches for cuDNN, which here steer the GPU kernels that do its work.

`allow_tf32` decides for convolutions and recurrent layers; until it is set, they follow
`set_float32_matmul_precision`. `deterministic` does on a GPU what `use_deterministic_algorithms`
does. `benchmark` and `enabled` are hints, as cuDNN itself is never used.
"""

import contextlib
import sys
import types
from collections.abc import Iterator

from autograd_core.backends import settings

__all__ = [
    "allow_tf32",
    "benchmark",
    "deterministic",
    "enabled",
    "flags",
    "is_available",
    "version",
]

allow_tf32: bool
deterministic: bool
benchmark = False
enabled = True


def is_available() -> bool:
    """Return False: convolutions run on the project's own kernels and cuBLAS."""
    return False


def version() -> None:
    """Return None, as PyTorch does without cuDNN."""


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
) -> Iterator[None]:
    """Set every switch for a block. `benchmark_limit` is a hint."""
    hints = globals()
    old_hints = {name: hints[name] for name in ("enabled", "benchmark")}
    old_tf32, was_deterministic = settings.cudnn_tf32, settings.cudnn_deterministic
    settings.check_flag("backends.cudnn.allow_tf32", allow_tf32)
    settings.set_cudnn_deterministic(deterministic)
    settings.cudnn_tf32 = allow_tf32
    hints.update(enabled=enabled, benchmark=benchmark)
    try:
        yield
    finally:
        hints.update(old_hints)
        settings.cudnn_tf32 = old_tf32
        settings.set_cudnn_deterministic(was_deterministic)


class _Flags(types.ModuleType):
    @property
    def allow_tf32(self) -> bool:
        return settings.allows_tf32(is_cudnn_op=True)

    @allow_tf32.setter
    def allow_tf32(self, value: bool) -> None:
        settings.check_flag("backends.cudnn.allow_tf32", value)
        settings.cudnn_tf32 = value

    @property
    def deterministic(self) -> bool:
        return settings.cudnn_deterministic

    @deterministic.setter
    def deterministic(self, value: bool) -> None:
        settings.set_cudnn_deterministic(value)


sys.modules[__name__].__class__ = _Flags


def __dir__() -> list[str]:
    return __all__

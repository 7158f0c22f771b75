"""Arrays, devices and kernels. Nothing here knows about Tensors or the tape.

Internal, but for what `__all__` lists here and in `cuda`, `cudnn` and `mps`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from autograd_core.backends import cuda, cudnn, mps

if TYPE_CHECKING:
    from autograd_core.backends.array_api.backend import ArrayApiBackend

__all__ = ["ArrayApiBackend", "cuda", "cudnn", "mps"]


if not TYPE_CHECKING:  # Type checkers would accept every name.

    def __getattr__(name: str) -> Any:
        if name == "ArrayApiBackend":
            return importlib.import_module(f"{__name__}.array_api.backend").ArrayApiBackend
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""CUDA through CuPy. Importing this package does not import CuPy."""

import importlib.util

from autograd_core.backends import settings

__all__ = ["is_built", "matmul"]


class _MatmulFlags:
    """PyTorch's switches for cuBLAS. Sums are always in float32, whatever is allowed."""

    __slots__ = ("allow_bf16_reduced_precision_reduction", "allow_fp16_reduced_precision_reduction")

    def __init__(self) -> None:
        self.allow_bf16_reduced_precision_reduction = True
        self.allow_fp16_reduced_precision_reduction = True

    @property
    def allow_tf32(self) -> bool:
        """Whether `set_float32_matmul_precision` is below "highest"."""
        return settings.matmul_precision != "highest"

    @allow_tf32.setter
    def allow_tf32(self, value: bool) -> None:
        settings.check_flag("backends.cuda.matmul.allow_tf32", value)
        settings.set_float32_matmul_precision("high" if value else "highest")


matmul = _MatmulFlags()


def is_built() -> bool:
    """Tell whether CuPy is installed, whether or not there is a GPU."""
    return importlib.util.find_spec("cupy") is not None


def __dir__() -> list[str]:
    return __all__

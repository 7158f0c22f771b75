"""cuBLAS through ctypes. CuPy's wrappers copy strided operands, and refuse to be captured."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable, Sequence
from ctypes import c_int, c_longlong, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any

from autograd_core.backends.cuda.memory import OutOfMemoryError

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

# From cublas_api.h and library_types.h.
DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "complex64": 4, "complex128": 5}
DATA_TYPES["bfloat16"] = 14
COMPUTE_FLOAT32, COMPUTE_FLOAT64, COMPUTE_TF32 = 68, 70, 77
DEFAULT_ALGORITHM = -1
_NO_REDUCED_PRECISION_REDUCTION = 16
_ALLOCATION_FAILED = 3
_STATUSES = {1: "NOT_INITIALIZED", 7: "INVALID_VALUE", 8: "ARCH_MISMATCH", 11: "MAPPING_ERROR"}
_STATUSES |= {13: "EXECUTION_FAILED", 14: "INTERNAL_ERROR", 15: "NOT_SUPPORTED"}

GEMM, BATCHED_GEMM = "cublasGemmEx", "cublasGemmStridedBatchedEx"

_PROBLEM = (c_void_p, c_int, c_int, c_int, c_int, c_int)  # Handle, two operations, m, n, k.
_MATRIX = (c_void_p, c_int, c_int)  # Address, type, leading dimension.
_STACK = (*_MATRIX, c_longlong)  # And the batch's stride.
_PROTOTYPES = {
    "cublasCreate_v2": (c_void_p,),
    "cublasSetMathMode": (c_void_p, c_int),
    "cublasSetStream_v2": (c_void_p, c_void_p),
    "cublasSetWorkspace_v2": (c_void_p, c_void_p, c_size_t),
    # Then alpha, A, B, beta, C, any batch's count, the compute type and the algorithm.
    GEMM: (*_PROBLEM, c_void_p, *_MATRIX, *_MATRIX, c_void_p, *_MATRIX, c_int, c_int),
    BATCHED_GEMM: (*_PROBLEM, c_void_p, *_STACK, *_STACK, c_void_p, *_STACK, c_int, c_int, c_int),
}
_MAX_WORKSPACES = 8


class Cublas:
    """The handle of one card. Each stream has a workspace, as a graph cannot allocate its own."""

    def __init__(self, card: Card) -> None:
        import cupy
        from cuda import pathfinder

        self._card, self._current_stream = card, cupy.cuda.get_current_stream
        library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
        self._functions = {name: library[name] for name in _PROTOTYPES}
        for name, function in self._functions.items():
            function.argtypes, function.restype = _PROTOTYPES[name], c_int
        # The sizes that the manual recommends.
        self._workspace_bytes = (32 if card.architecture >= 90 else 4) << 20
        self._workspaces: dict[Hashable, Any] = {}
        self._bound: tuple[int, int] | None = None
        self.lent_workspace: Any = None  # To a stream that is capturing for another.
        self._handle = c_void_p()
        self._call("cublasCreate_v2", ctypes.byref(self._handle))
        self._call("cublasSetMathMode", self._handle, _NO_REDUCED_PRECISION_REDUCTION)

    def workspace(self) -> Any:
        """Return the current stream's."""
        key = self._card.stream_key()
        if key not in self._workspaces:
            if len(self._workspaces) == _MAX_WORKSPACES:
                del self._workspaces[next(iter(self._workspaces))]
            self._workspaces[key] = self._card.memory.allocate(self._workspace_bytes)
        return self._workspaces[key]

    def gemm(self, routine: str, arguments: Sequence[Any]) -> None:
        """Call `GEMM` or `BATCHED_GEMM` on the current stream."""
        with self._card.lock:
            stream, workspace = self._current_stream().ptr, self.lent_workspace or self.workspace()
            if self._bound != (stream, workspace.ptr):
                self._bound = None
                self._call("cublasSetStream_v2", self._handle, stream)  # It resets the workspace.
                self._call(
                    "cublasSetWorkspace_v2", self._handle, workspace.ptr, self._workspace_bytes
                )
                self._bound = stream, workspace.ptr
            self._call(routine, self._handle, *arguments)

    def _call(self, name: str, *arguments: Any) -> None:
        status = self._functions[name](*arguments)
        if status == _ALLOCATION_FAILED:
            raise OutOfMemoryError(
                f"CUDA out of memory: {name} failed on cuda:{self._card.index}; call "
                "cuda.empty_cache(), or use a smaller batch."
            )
        if status:
            raise RuntimeError(
                f"{name} failed on cuda:{self._card.index} with CUBLAS_STATUS_"
                f"{_STATUSES.get(status, status)}; AUTOGRAD_CORE_NATIVE=0 uses CuPy's products."
            )

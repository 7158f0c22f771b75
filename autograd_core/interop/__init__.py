"""NumPy's functions and methods, with NumPy's meaning, on tensors.

Internal: use `autograd_core.Array` and `autograd_core.array_api`.
"""

from autograd_core.interop._array import Array

__all__ = ["Array"]

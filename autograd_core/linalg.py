"""Linear algebra on matrices and stacks of them, real or complex, with derivatives."""

from autograd_core.ops.linalg.vector_norms import vector_norm

__all__ = ["vector_norm"]

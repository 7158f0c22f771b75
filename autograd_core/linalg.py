"""Linear algebra on matrices and stacks of them, real or complex, with derivatives."""

from autograd_core.ops._spellings import publish as _publish
from autograd_core.ops.linalg.vector_norms import vector_norm

__all__ = ["vector_norm"]
_publish(globals())

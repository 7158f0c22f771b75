"""Tools around training."""

from autograd_core.utils import checkpoint, data

__all__ = ["checkpoint", "data"]

"""Tools around training."""

from autograd_core._missing import explain_missing
from autograd_core.utils import checkpoint, data

__all__ = ["checkpoint", "data"]
explain_missing(globals())

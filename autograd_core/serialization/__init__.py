"""Checkpoints: nested tensors and plain values in one safetensors file.

Internal, but for `save` and `load`.
"""

from autograd_core.serialization._api import load, save

__all__ = ["load", "save"]

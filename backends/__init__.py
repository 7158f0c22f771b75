"""Arrays, devices and kernels. Nothing here knows about Tensors or the tape."""

from autograd_core.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]

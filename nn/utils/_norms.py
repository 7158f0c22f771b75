"""The maths of weight and spectral normalisation, which have two interfaces each."""

from __future__ import annotations

from autograd_core import Tensor, linalg, no_grad
from autograd_core.nn import functional as F
from autograd_core.nn.modules.module import Module
from autograd_core.ops._arguments import wrap_dim
from autograd_core.ops._promotion import widened


def tensor_named(op: str, module: Module, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor):
        raise ValueError(f"{op}: {type(module).__name__} has no parameter or buffer {name!r}.")
    return tensor


def _lengths(v: Tensor, dim: int | None) -> Tensor:
    v = widened(v)
    if dim is None or dim == -1:  # PyTorch's checkpoints have one length for -1 too.
        return linalg.vector_norm(v)
    kept = wrap_dim("weight_norm", dim, v.ndim)
    others = [each for each in range(v.ndim) if each != kept]
    return linalg.vector_norm(v, dim=others, keepdim=True) if others else v.abs()


def lengths(v: Tensor, dim: int | None) -> Tensor:
    """Return the norm of each slice along `dim`, or with None that of the whole."""
    return _lengths(v, dim).to(v.dtype.to_real())


def with_lengths(g: Tensor, v: Tensor, dim: int | None) -> Tensor:
    """Return `v`, scaled so that its `lengths` are `g`."""
    return (v * (g / _lengths(v, dim))).to(v.dtype)


def output_dim(module: Module, weight: Tensor, dim: int | None) -> int:
    """Return `dim`, or by default the dimension of the weight that counts the layer's outputs."""
    if dim is None:
        dim = 1 if getattr(module, "transposed", False) is True else 0
    return wrap_dim("spectral_norm", dim, weight.ndim)


def check_iterations(count: int) -> None:
    if count <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations={count} must be positive.")


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


@no_grad()
def random_directions(matrix: Tensor, eps: float) -> list[Tensor]:
    """Return first guesses at the left and right singular vectors."""
    return [F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


@no_grad()
def iterate(matrix: Tensor, u: Tensor, v: Tensor, count: int, eps: float) -> None:
    """Turn `u` and then `v`, in place, towards the matrix's first singular vectors."""
    matrix = matrix.detach()
    for _ in range(count):
        u.copy_(F.normalize(matrix.mv(v), dim=0, eps=eps))
        v.copy_(F.normalize(matrix.mH.mv(u), dim=0, eps=eps))


def largest_singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    # Copies, since a GAN calls its discriminator again before backward.
    return u.clone().vdot(matrix.mv(v.clone()))

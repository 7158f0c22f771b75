"""All the parameters of a model as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from autograd_core import Tensor, cat
from autograd_core.ops._arguments import check_tensor


def _listed(op: str, parameters: Iterable[Tensor]) -> list[Tensor]:
    listed = list(parameters)
    if len(devices := {str(param.device) for param in listed}) > 1:
        raise TypeError(f"{op}: the parameters are on {sorted(devices)}; move them to one device.")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Return the elements of the parameters, one after another. Gradients flow through it."""
    return cat([param.reshape(-1) for param in _listed("parameters_to_vector", parameters)])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter's data its piece of the vector, whose memory it then shares."""
    op = "vector_to_parameters"
    check_tensor(op, vec)
    listed = _listed(op, parameters)
    sizes = [param.numel() for param in listed]
    if vec.shape[:1] != (sum(sizes),) or vec.numel() != sum(sizes):
        raise RuntimeError(
            f"{op}: the vector has shape {tuple(vec.shape)}, but the parameters have "
            f"{sum(sizes)} elements."
        )
    for param, piece in zip(listed, vec.detach().split(sizes), strict=True):
        param.data = piece.view_as(param)

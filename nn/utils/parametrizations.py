"""Constraints on a Module's weights, made with `parametrize`."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from autograd_core import Tensor
from autograd_core._missing import explain_missing
from autograd_core.nn import functional as F
from autograd_core.nn.modules.module import Module
from autograd_core.nn.utils import _norms
from autograd_core.nn.utils._orthogonal import MAPS, _Orthogonal
from autograd_core.nn.utils.parametrize import is_parametrized, register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

M = TypeVar("M", bound=Module)

_WARM_UP_ITERATIONS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return _norms.with_lengths(weight_g, weight_v, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _norms.lengths(weight, self.dim), weight


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train the length of each slice along `dim`, or of the whole, apart from its direction."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module.register_load_state_dict_pre_hook(functools.partial(_rename_older_keys, name))
    return module


def _rename_older_keys(
    name: str, module: Module, state: dict[str, Any], prefix: str, *_: Any
) -> None:
    """Accept what was saved under `nn.utils.weight_norm`."""
    older = f"{prefix}{name}_g", f"{prefix}{name}_v"
    if is_parametrized(module, name) and all(key in state for key in older):
        for number, key in enumerate(older):
            state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(key)


class _SpectralNorm(Module):
    _u: Tensor
    _v: Tensor

    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        if weight.ndim > 1:
            matrix = _norms.as_matrix(weight, dim)
            u, v = _norms.random_directions(matrix, eps)
            _norms.iterate(matrix, u, v, _WARM_UP_ITERATIONS, eps)
            self.register_buffer("_u", u)
            self.register_buffer("_v", v)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = _norms.as_matrix(weight, self.dim)
        if self.training:
            _norms.iterate(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / _norms.largest_singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide a weight by its largest singular value. Each read in training refines the estimate."""
    weight = _norms.tensor_named("spectral_norm", module, name)
    _norms.check_iterations(n_power_iterations)
    norm = _SpectralNorm(weight, n_power_iterations, _norms.output_dim(module, weight, dim), eps)
    return register_parametrization(module, name, norm)


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Keep the columns of a matrix, or of each in a batch, orthonormal; or its rows, if wide."""
    weight = _norms.tensor_named("orthogonal", module, name)
    if weight.ndim < 2:
        raise ValueError(f"orthogonal: {name!r} has shape {tuple(weight.shape)}, so is no matrix.")
    if orthogonal_map is None:
        is_square = weight.size(-2) == weight.size(-1)
        orthogonal_map = "matrix_exp" if is_square or weight.is_complex() else "householder"
    if orthogonal_map not in MAPS:
        raise ValueError(f"orthogonal: {orthogonal_map=} is unknown; use one of {list(MAPS)}.")
    if orthogonal_map == "householder" and weight.is_complex():
        raise ValueError("orthogonal: 'householder' takes no complex weight; use 'matrix_exp'.")
    constraint = _Orthogonal(weight, orthogonal_map, use_trivialization)
    return register_parametrization(module, name, constraint, unsafe=True)


explain_missing(globals())

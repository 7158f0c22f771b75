"""How variables vary together. Each row is a variable, and each column an observation."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING

from autograd_core._defaults import get_default_dtype
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_same_device, check_tensor
from autograd_core.ops._promotion import common_dtype, rounded_once, widened
from autograd_core.ops.complex_numbers import complex
from autograd_core.ops.indexing import refuse_if_any

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _variables(op: str, x: Tensor) -> Tensor:
    check_tensor(op, x)
    if x.ndim > 2 or x.dtype is dtypes.bool:
        raise RuntimeError(
            f"{op}: needs a matrix or vector of numbers, but got {x.dtype.name} of shape "
            f"{x._array.shape}; give each variable a row."
        )
    rows = x if x.ndim == 2 else x.reshape(1, -1)
    return rows if rows.dtype.is_inexact else rows.to(get_default_dtype())


def _weights(name: str, given: Tensor | None, kind: dtypes.Kind, rows: Tensor) -> list[Tensor]:
    """Return a vector of checked weights in a list, which is empty if there are none."""
    if given is None:
        return []
    check_tensor("cov", given)
    check_same_device("cov", rows, given)
    if given.ndim > 1 or given.numel() != rows.size(1) or given.dtype.kind is not kind:
        raise RuntimeError(
            f"cov: {name} is {given.dtype.name} of shape {given._array.shape}; give one "
            f"{kind.name.lower()} for each of the {rows.size(1)} observations."
        )
    refuse_if_any(given < 0, f"cov: {name} has a negative element; weights must be 0 or more.")
    return [widened(given).reshape(-1)]


def _weighted(
    rows: Tensor, correction: int, frequencies: list[Tensor], importances: list[Tensor]
) -> Tensor:
    weights = functools.reduce(operator.mul, frequencies + importances)
    total = weights.sum()
    refuse_if_any(total == 0, "cov: the weights add up to 0; some must be positive.")
    lost = correction * (weights * importances[0]).sum() / total if importances else correction
    is_lone = rows.size(1) == 1  # Rounding must not give it any spread.
    centred = rows - (rows if is_lone else (rows * weights).sum(1, keepdim=True) / total)
    return centred @ (centred * weights).mH / (total - lost).clamp(min=0)


def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """Return the covariance of each two rows. Columns may have frequencies and importances."""
    variables = _variables("cov", input)
    frequencies = _weights("fweights", fweights, dtypes.Kind.INTEGER, variables)
    importances = _weights("aweights", aweights, dtypes.Kind.FLOAT, variables)

    dtype = common_dtype([variables, *importances])
    rows = widened(variables.to(dtype))
    if frequencies or importances:
        out = _weighted(rows, correction, frequencies, importances)
    else:
        centred = rows - rows.mean(1, keepdim=True)
        out = centred @ centred.mH / max(rows.size(1) - correction, 0)
    return out.to(dtype).squeeze()


def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlation of each two rows."""

    def correlation(rows: Tensor) -> Tensor:
        covariance = cov(rows)
        if covariance.ndim == 0:
            return covariance / covariance  # NaN if it does not vary.
        deviations = covariance.diagonal().real.sqrt()
        out = covariance / deviations[:, None] / deviations
        if out.dtype.is_complex:
            return complex(out.real.clamp(-1, 1), out.imag.clamp(-1, 1))
        return out.clamp(-1, 1)

    return rounded_once(correlation, _variables("corrcoef", input))

"""Checking that contenders compute the same, from a few numbers that each of them reports."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from autograd_core.benchmarks.contenders import OURS, BenchmarkError, Contender
from autograd_core.benchmarks.workloads import Traits

TOLERANCE = 1e-3
GPU_TOLERANCE = 1e-2  # By default, PyTorch's convolutions and LSTMs round their factors to TF32.
AUTOCAST_TOLERANCE = 5e-2
_VALUES_SHOWN = 8
_NORMS_ADDED = 5  # A random projection is about as large as the norm, and of either sign.


def norm(arrays: Iterable[Any]) -> float:
    # `einsum` needs neither a temporary nor BLAS, which would count as the contender's memory.
    flat = (each.ravel("K") for each in map(_real, arrays))
    return math.sqrt(sum(np.einsum("i,i", each, each, dtype=float) for each in flat))


def fingerprint(arrays: Sequence[Any]) -> float:
    """Return a lone number as it is, or else one that depends on each value and on its place."""
    arrays = list(map(_real, arrays))
    if [each.size for each in arrays] == [1]:
        return float(arrays[0].item())
    draws = np.random.default_rng(0)
    signs = (draws.integers(2, size=each.size, dtype=np.int8) * 2 - 1 for each in arrays)
    pairs = zip(arrays, signs, strict=True)
    projection = sum(np.einsum("i,i", each.ravel(), sign, dtype=float) for each, sign in pairs)
    return _NORMS_ADDED * norm(arrays) + float(projection)


def _real(array: Any) -> Any:
    return np.stack([array.real, array.imag]) if array.dtype.kind == "c" else array


def tolerance_for(workload: Traits, contenders: Sequence[Contender]) -> float:
    if workload.is_mixed:
        return AUTOCAST_TOLERANCE
    has_cudnn = any(each.device == "cuda" and each.library != OURS for each in contenders)
    return GPU_TOLERANCE if has_cudnn else TOLERANCE


def check_agreement(
    workload: str,
    values: Mapping[str, Sequence[float]],
    tolerance: float = TOLERANCE,
    compared: str = "the first results and the gradient's norm",
    remedy: str = "",
) -> None:
    """Refuse to go on unless every contender has the same finite values."""
    rows = list(values.values())
    if not all(math.isfinite(value) for row in rows for value in row):
        fault, remedy = "are not all finite", ""
    elif not all(_are_close(row, rows[0], tolerance) for row in rows):
        fault = "differ between contenders"
    else:
        return
    found = "; ".join(f"{name} {_abridged(row)}" for name, row in values.items())
    raise BenchmarkError(
        f"{workload} was not timed, because {compared} {fault}: {found}. {remedy}".rstrip()
    )


def _are_close(row: Sequence[float], other: Sequence[float], tolerance: float) -> bool:
    pairs = zip(row, other, strict=False)
    return len(row) == len(other) and all(math.isclose(*x, rel_tol=tolerance) for x in pairs)


def _abridged(row: Sequence[float]) -> str:
    shown = [f"{value:.6g}" for value in row]
    if len(shown) > _VALUES_SHOWN:
        shown[_VALUES_SHOWN - 1 : -1] = ["..."]
    return f"[{', '.join(shown)}]"

"""An operator's samples through both libraries, and the verdict on each."""

import collections
import random
import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db

import autograd_core as ag
from tests.parity.opinfo import evaluation
from tests.parity.opinfo.evaluation import dtype_name, evaluate, resolve
from tests.parity.opinfo.scope import OUT_OF_SCOPE, TIE_AMBIGUOUS

DTYPES = {
    "grad": [torch.float64, torch.float32, torch.int64],
    "complex": [torch.complex128],
    "compiled": [torch.float32],
}
TOLERANCES = {"float32": 1e-3, "complex64": 1e-3, "float16": 1e-2, "bfloat16": 5e-2}
DOUBLE_TOLERANCE = 1e-6


class Wrong(Exception):
    """A different answer, with no error."""


class Verdict(NamedTuple):
    kind: str  # "ok", "WRONG", "ERROR" or "MISSING".
    detail: str = ""


def operators():
    """Return the records of the operators in scope, by name. A name may have several variants."""
    found = collections.defaultdict(list)
    for op in op_db:
        if not OUT_OF_SCOPE.search(op.name) and resolve(torch, op.name):
            found[op.name].append(op)
    return found


def compare(got, expected, input_dtype):
    if len(got) != len(expected):
        raise Wrong(f"{len(got)} results, expected {len(expected)}")
    floor = TOLERANCES.get(dtype_name(input_dtype), DOUBLE_TOLERANCE)
    for place, ((kind, ours), (wanted, theirs)) in enumerate(zip(got, expected, strict=True)):
        if (kind, ours.shape) != (wanted, theirs.shape):
            raise Wrong(f"result {place}: {kind}{ours.shape}, expected {wanted}{theirs.shape}")
        if theirs.dtype.kind in "fc":
            tolerance = max(floor, TOLERANCES.get(kind, 0))
            scale = min(np.abs(theirs[np.isfinite(theirs)]).max(initial=1.0), 1e3)
            is_same = np.allclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)
        else:
            is_same = np.array_equal(ours, theirs)
        if not is_same:
            raise Wrong(f"result {place}: {ours.ravel()[:4]}, expected {theirs.ravel()[:4]}")


def _route(op, mode, dtype):
    """Return how samples of this dtype are evaluated and whether they are tracked, or None."""
    is_inexact = dtype != torch.int64
    if dtype not in op.supported_dtypes("cpu") or (not is_inexact and op.name in TIE_AMBIGUOUS):
        return None
    is_tracked = (
        is_inexact and op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    )
    if mode not in ("grad", "complex"):
        return (getattr(evaluation, mode), True) if is_tracked else None
    has_gradients = is_tracked and dtype in (torch.float64, torch.complex128)
    return evaluation.grad if has_gradients else evaluation.values, is_tracked


def _samples(op, mode, seed, most):
    """Yield the samples that PyTorch answers repeatably, with their answers."""
    for dtype in DTYPES.get(mode, [torch.float64]):
        if (found := _route(op, mode, dtype)) is None:
            continue
        route, is_tracked = found
        torch.manual_seed(seed)
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=is_tracked, set_seed=False))
        if most is not None and len(samples) > most:
            samples = random.Random(f"{seed} {op.name} {mode} {dtype}").sample(samples, most)
        for sample in samples:
            try:
                expected = evaluate(torch, op.name, sample, route)
                compare(evaluate(torch, op.name, sample, route), expected, dtype)
            except Exception:
                continue
            if not sample.kwargs.get("dropout_p"):
                yield dtype, sample, route, expected


def verdicts(variants, mode, seed=0, most=None):
    """Return one verdict for each sample of an operator, or for `most` of each dtype."""
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for op in variants:
            for dtype, sample, route, expected in _samples(op, mode, seed, most):
                if not resolve(ag, op.name):
                    return [Verdict("MISSING", op.name)]
                try:
                    compare(evaluate(ag, op.name, sample, route), expected, dtype)
                    found.append(Verdict("ok"))
                except Exception as error:
                    detail = f"{op.name} {dtype}: {error!r:.200}\n    {sample.summary():.300}"
                    found.append(Verdict("WRONG" if isinstance(error, Wrong) else "ERROR", detail))
    return found

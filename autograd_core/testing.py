"""Assertions for tests of numerical code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from autograd_core._missing import explain_missing
from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.ops._promotion import promote_types
from autograd_core.ops.from_data import tensor

__all__ = ["assert_close"]
explain_missing(globals())

# (rtol, atol) by the dtype of the real part. Integers and booleans must be equal.
_TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `abs(actual - expected) <= atol + rtol * abs(expected)`.

    It takes tensors, arrays and numbers, also in sequences and mappings. The default tolerances
    depend on the dtype. `msg` replaces the message, or is a function that rewrites it.
    """
    __tracebackhide__ = True
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close: give both rtol and atol, or neither.")
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    checks = {"device": check_device, "dtype": check_dtype, "layout": check_layout}
    attributes = ["shape", *(name for name, is_checked in checks.items() if is_checked)]
    for path, left, right in _leaves(actual, expected, ""):
        fault = _structural_fault(left, right)
        if fault is None and left is not None:
            _check_related(left, right, allow_subclasses, path)
            x, y = _as_tensor(left), _as_tensor(right)
            fault = _attribute_fault(x, y, attributes, check_stride) or _value_fault(
                x, y, tolerances, equal_nan
            )
        if fault is not None:
            text = f"{fault}\n\nThe failure occurred for item {path}" if path else fault
            raise AssertionError(msg(text) if callable(msg) else text if msg is None else msg)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _leaves(actual: Any, expected: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield the pairs to compare. Containers that do not match are such a pair themselves."""
    keys: Any = None
    if _is_sequence(actual) and _is_sequence(expected) and len(actual) == len(expected):
        keys = range(len(actual))
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        keys = actual.keys() if actual.keys() == expected.keys() else None
    if keys is None:
        yield path, actual, expected
    for key in keys or ():
        yield from _leaves(actual[key], expected[key], f"{path}[{key!r}]")


def _structural_fault(actual: Any, expected: Any) -> str | None:
    if _is_sequence(actual) and _is_sequence(expected):
        return f"The lengths of the sequences do not match: {len(actual)} != {len(expected)}."
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        missing = [key for key in expected if key not in actual]
        extra = [key for key in actual if key not in expected]
        return f"The keys of the mappings do not match: {missing} are missing, {extra} are extra."
    if (actual is None) != (expected is None):
        return f"Only one value is None: {actual!r} and {expected!r}."
    return None


def _family(value: Any) -> type | None:
    if isinstance(value, bool | np.bool_):
        return bool
    if isinstance(value, int | float | complex | np.number):
        return complex
    return Tensor if is_tensor(value) else np.ndarray if isinstance(value, np.ndarray) else None


def _check_related(actual: Any, expected: Any, allow_subclasses: bool, path: str) -> None:
    family = _family(actual)
    is_exact = allow_subclasses or family in (bool, complex) or type(actual) is type(expected)
    if family is None or family is not _family(expected) or not is_exact:
        raise TypeError(
            f"assert_close: cannot compare {type(actual).__name__} with {type(expected).__name__}"
            f"{path and f' at {path}'}; pass two tensors, two arrays or two numbers."
        )


def _as_tensor(value: Any) -> Tensor:
    if is_tensor(value):
        return value
    return tensor(
        np.asarray(value.item() if isinstance(value, np.generic) else value), device="cpu"
    )


def _attribute_fault(x: Tensor, y: Tensor, names: list[str], check_stride: bool) -> str | None:
    pairs = {name: (getattr(x, name), getattr(y, name)) for name in names}
    if check_stride:
        pairs["stride()"] = x.stride(), y.stride()
    for name, (left, right) in pairs.items():
        if left != right:
            return f"The values for attribute {name!r} do not match: {left} != {right}."
    return None


def _value_fault(
    x: Tensor, y: Tensor, tolerances: tuple[float, float] | None, equal_nan: bool
) -> str | None:
    if tolerances is None:
        left, right = (_TOLERANCES.get(each.dtype.to_real(), (0, 0)) for each in (x, y))
        tolerances = max(left[0], right[0]), max(left[1], right[1])
    rtol, atol = tolerances
    dtype = promote_types(x.dtype, y.dtype)
    actual, expected = (each.numpy(force=True).astype(dtype.numpy).ravel() for each in (x, y))
    with np.errstate(all="ignore"):
        gaps, sizes = _gaps_and_sizes(actual, expected, dtype)
        is_close = (actual == expected) | (np.isfinite(gaps) & (gaps <= atol + rtol * sizes))
        if equal_nan:
            is_close |= (actual != actual) & (expected != expected)
        places = np.flatnonzero(~is_close)
        ratios = gaps[places] / sizes[places]
    if not places.size:
        return None

    def greatest(kind: str, errors: HostArray, allowed: float) -> str:
        index = tuple(map(int, np.unravel_index(places[errors.argmax()], x.shape)))
        where = f" at index {index}" if x.ndim else ""
        return f"Greatest {kind} difference: {errors.max()}{where} (up to {allowed} allowed)"

    share = places.size / actual.size
    subject, relation = (
        "Tensor-likes" if x.ndim else "Scalars",
        "close" if rtol or atol else "equal",
    )
    summary = f"Mismatched elements: {places.size} / {actual.size} ({share:.1%})"
    return "\n".join(
        [
            f"{subject} are not {relation}!\n",
            summary if x.ndim else f"Expected {expected[0]} but got {actual[0]}.",
            greatest("absolute", gaps[places], atol),
            greatest("relative", ratios, rtol),
        ]
    )


def _gaps_and_sizes(
    actual: HostArray, expected: HostArray, dtype: dtypes.dtype
) -> tuple[HostArray, HostArray]:
    wide = expected.astype(np.complex128 if dtype.is_complex else np.float64)
    if dtype.is_inexact:
        return np.abs(actual.astype(wide.dtype) - wide), np.abs(wide)
    # In uint64 the difference of any two integers is exact.
    high, low = (pick(actual, expected).astype(np.uint64) for pick in (np.maximum, np.minimum))
    return high - low, np.abs(wide)

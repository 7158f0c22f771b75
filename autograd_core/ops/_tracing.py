"""Elementwise formulas turned into one C expression, so that they take one pass over memory."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core import _tensor
from autograd_core._state import Mode, is_tensor, state, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.devices import backend_for
from autograd_core.ops._primitive import Args, Formula, Primitive
from autograd_core.ops._promotion import widened

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

FORMULA_NAMES: dict[Formula | None, str] = {}
_formulas: dict[int, Formula] = {}


def evaluate_in_one_pass(formula: Formula, *operands: Any) -> Tensor:
    """Return `formula(*operands)`, from one kernel if the first operand's backend can make it."""
    first = operands[0]
    if (
        not state.grad_enabled
        and first.dtype is dtypes.float32
        and state.mode is None
        and first._backend.would_fuse(first._array)
        and (result := try_one_pass(formula, operands)) is not None
    ):
        return result
    out: Tensor = formula(*operands)
    return out


def try_one_pass(formula: Formula, operands: Sequence[Any]) -> Tensor | None:
    """Return a float32 formula from one kernel, with no history, or None if there is no kernel."""
    backend = operands[0]._backend
    if (
        (arrays := _float32_arrays(operands)) is not None
        and (code := _trace(formula, (False,) * len(operands))) is not None
        and (result := backend.map_code(code, *arrays)) is not None
    ):
        return wrap(result, dtypes.float32, backend)
    return None


def evaluate_widened(formula: Formula, *operands: Any) -> Tensor:
    """Evaluate a formula with half types in float32. The result may be rounded to the first's."""
    first = operands[0]
    backend = first._backend
    if first.dtype.is_half and backend.takes_half and not state.grad_enabled and state.mode is None:
        masks = tuple([is_tensor(each) and each.dtype is dtypes.bool for each in operands])
        code = _trace(formula, masks)
        arrays = [each._array if is_tensor(each) else each for each in operands]
        if code and (result := backend.map_half(code, first.dtype, *arrays)) is not None:
            return wrap(result, first.dtype, backend)
    return evaluate_in_one_pass(formula, *map(widened, operands))


def _float32_arrays(operands: Sequence[Any]) -> list[Any] | None:
    """Return the operands for a kernel, or None if a tensor has another dtype, as a mask does."""
    arrays = []
    for operand in operands:
        if isinstance(operand, _tensor.Tensor):
            if operand.dtype is not dtypes.float32:
                return None
            operand = operand._array
        arrays.append(operand)
    return arrays


class _Untraceable(Exception):
    pass


class _Tracer(Mode):
    """Runs a formula on stand-ins, and keeps the C expression of each value."""

    name = "tracing"

    def __init__(self) -> None:
        self.expressions: dict[Tensor, str] = {}

    def stand_in(self, expression: str, dtype: dtypes.dtype) -> Tensor:
        tensor = wrap(np.zeros(1, dtype.numpy), dtype, backend_for("cpu"))
        self.expressions[tensor] = expression
        return tensor

    def apply(self, op: Primitive, args: Args) -> Tensor:
        code_for = getattr(op, "code_for", None)
        code = code_for and code_for(*map(self._expression_of, args))
        if code is None:
            raise _Untraceable
        return self.stand_in(f"({code})", op.result_dtype or dtypes.float32)

    def _expression_of(self, operand: Any) -> str:
        if is_tensor(operand) and operand in self.expressions:
            return self.expressions[operand]
        if type(operand) in (int, float) and math.isfinite(operand):
            return f"constant({float(operand)!r})"
        raise _Untraceable


@functools.cache
def _trace(formula: Formula, masks: tuple[bool, ...]) -> str | None:
    """Return the formula over operands x[0], x[1]..., or None if an op in it has no C.

    `masks` tells of each operand whether it is boolean.
    """
    tracer = _Tracer()
    operands = [
        tracer.stand_in(f"x[{place}]", dtypes.bool if is_mask else dtypes.float32)
        for place, is_mask in enumerate(masks)
    ]
    try:
        code = tracer.expressions[tracer.run(formula, *operands)]
    except _Untraceable:
        return None
    _formulas[id(code)] = formula  # Formulas of two ops may give equal text.
    return code


def name_of_code(code: str) -> str:
    """Return the op whose formula a backend has been given."""
    return FORMULA_NAMES.get(_formulas.get(id(code)), "formula")

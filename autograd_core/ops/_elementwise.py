"""The elementwise family: promotion, broadcasting, and one derivative for both modes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core import _tensor
from autograd_core._defaults import get_default_dtype
from autograd_core._state import is_tensor, state, wrap
from autograd_core.autograd._tape import edge_of
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.backends import dtypes
from autograd_core.backends.devices import backend_for
from autograd_core.backends.dtypes import Kind
from autograd_core.ops import _promotion
from autograd_core.ops._arguments import (
    Operand,
    broadcast_shapes,
    check_same_device,
    check_tensor,
    not_a_tensor,
)
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._host import from_host
from autograd_core.ops._primitive import Args, Formula, Primitive, Rule, align_batched, apply
from autograd_core.ops._tracing import FORMULA_NAMES, evaluate_in_one_pass, evaluate_widened

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor
    from autograd_core.backends.base import Backend
    from autograd_core.backends.generic import Array

_ALL = frozenset(Kind)
_INT64 = _promotion.integer_range(dtypes.int64)


@dataclasses.dataclass(frozen=True)
class Policy:
    """Which dtypes an op takes, which it computes in, and which it gives."""

    kinds: frozenset[Kind] = _ALL
    to_float: bool = False
    gives_bool: bool = False
    takes_bool_as_is: bool = False  # Otherwise the kernel sees uint8.

    def without(self, *kinds: Kind) -> Policy:
        return dataclasses.replace(self, kinds=self.kinds - set(kinds))


ARITHMETIC = Policy()
NUMERIC = ARITHMETIC.without(Kind.BOOL)
ORDERED = ARITHMETIC.without(Kind.COMPLEX)
REAL_NUMERIC = NUMERIC.without(Kind.COMPLEX)
INT_TO_FLOAT = Policy(to_float=True)
REAL_TO_FLOAT = INT_TO_FLOAT.without(Kind.COMPLEX)
FLOATING = Policy(frozenset({Kind.FLOAT}))
PREDICATE = Policy(gives_bool=True)
ORDERING = PREDICATE.without(Kind.COMPLEX)
SELECTION = Policy(takes_bool_as_is=True)
BITWISE = SELECTION.without(Kind.FLOAT, Kind.COMPLEX)


class UnsupportedOperand(TypeError):
    """An operand is neither a tensor nor a number."""


class Elementwise(Primitive):
    """An op on each element of its broadcast operands, which are tensors or Python numbers.

    `derivatives` has one formula per input, for both reverse and forward mode. `scalar_code` is the
    op in C, from which backends make kernels for it and for chains of ops.
    """

    def __init__(
        self,
        name: str,
        inputs: str = "x",
        *,
        promotion: Policy,
        derivatives: Sequence[Formula | None] = (),
        scalar_code: str | None = None,
        kernel: str | None = None,
        retype: Callable[[dtypes.dtype], dtypes.dtype] | None = None,
    ) -> None:
        result_dtype = dtypes.bool if promotion.gives_bool else None
        super().__init__(
            name, inputs, pullbacks=derivatives, pushforwards=derivatives, result_dtype=result_dtype
        )
        FORMULA_NAMES.update(dict.fromkeys(filter(None, derivatives), f"{name}_backward"))
        self.promotion = promotion
        self.retype = retype
        self.kernel = kernel or name
        self.input_names = inputs.split()
        self.scalar_code = scalar_code
        # The kernel's own C, which backends take only for floating results.
        self.code = self.code_for(*[f"x[{place}]" for place in range(self.arity)])
        if promotion.gives_bool:
            self.code = None
        is_direct = Kind.FLOAT in promotion.kinds and retype is None
        # The dtypes that need no promotion, even beside a Python float.
        self.direct = {dtypes.float32, dtypes.float64} if is_direct else set()
        # Those of indices and masks, if it computes in them as they are.
        plain = (dtypes.int64, dtypes.bool) if promotion.takes_bool_as_is else (dtypes.int64,)
        self.exact = {x for x in plain if x.kind in promotion.kinds and not promotion.to_float}

    def code_for(self, *operands: str) -> str | None:
        names = dict(zip(self.input_names, operands, strict=True))
        return self.scalar_code and self.scalar_code.format(**names)

    def evaluate(self, args: Args) -> Tensor:
        operands = []
        for arg in args:
            if isinstance(arg, _tensor.Tensor):
                backend, dtype, arg = arg._backend, arg.dtype, arg._array
            operands.append(arg)
        result_dtype = self.retype(dtype) if self.retype else self.result_dtype or dtype
        try:
            if dtype.is_half:
                result = self._compute_half(backend, result_dtype, args, operands)
            else:
                result = backend.map(self.kernel, self.code, dtype, *operands)
        except ValueError:
            broadcast_shapes(self.name, [arg._array.shape for arg in args if is_tensor(arg)])
            raise
        return wrap(result, result_dtype, backend)

    def _compute_half(
        self, backend: Backend, result_dtype: dtypes.dtype, args: Args, operands: list[Any]
    ) -> Array:
        code = self.code if result_dtype.is_half else None
        if code and (result := backend.map_half(code, result_dtype, *operands)) is not None:
            return result
        wide = [
            backend.cast(operand, dtypes.float32)
            if is_tensor(arg) and arg.dtype.is_half
            else operand
            for arg, operand in zip(args, operands, strict=True)
        ]
        result = backend.map(self.kernel, self.code, dtypes.float32, *wide)
        return backend.cast(result, result_dtype) if result_dtype.is_half else result

    def pull_back(self, rule: Rule, grad: Tensor, values: dict[int, Any]) -> Any:
        operands: list[Any] = [grad]
        is_complex = grad.dtype.is_complex
        for place in rule.reads:
            value = values[place]
            operands.append(value)
            if value.dtype.is_complex if is_tensor(value) else type(value) is complex:
                is_complex = True
        if is_complex:
            return rule.formula(grad.conj(), *operands[1:]).conj()
        if grad.dtype.is_half:  # So that a formula of several steps rounds once.
            return evaluate_widened(rule.formula, *operands)
        return evaluate_in_one_pass(rule.formula, *operands)

    def batch(self, args: Args, batched: Sequence[bool], size: int) -> Tensor:
        return apply(self, *align_batched(args, batched))


class Defined(Elementwise):
    """An op on floating tensors, defined by other ops but with one node and its own derivatives."""

    def __init__(
        self,
        name: str,
        inputs: str,
        formula: Formula,
        *derivatives: Formula,
        promotion: Policy = FLOATING,
    ) -> None:
        super().__init__(name, inputs, promotion=promotion, derivatives=derivatives)
        self.formula, FORMULA_NAMES[formula] = formula, name
        self.direct = set()

    def evaluate(self, args: Args) -> Tensor:
        with no_grad():
            return evaluate_widened(self.formula, *args).to(args[0].dtype)


def apply_unary(op: Elementwise, x: Tensor) -> Tensor:
    """Promote the operand and run the op."""
    if not (isinstance(x, _tensor.Tensor) and x.dtype in op.direct and state.mode is None):
        check_tensor(op.name, x)
        return apply_promoted(op, cast_for(op.name, x))
    backend, dtype = x._backend, x.dtype
    out = wrap(backend.map(op.kernel, op.code, dtype, x._array), op.result_dtype or dtype, backend)
    if op.pullbacks and state.grad_enabled and (edge := edge_of(x)) is not None:
        op.attach((edge,), (x,), out)
    return out


def apply_binary(op: Elementwise, x: Operand, y: Operand) -> Tensor:
    """Promote the operands and run the op. The usual case is spelled out, to cost little."""
    tensor_type = _tensor.Tensor
    if isinstance(x, tensor_type) and x.dtype in op.direct and state.mode is None:
        backend, dtype = x._backend, x.dtype
        if isinstance(y, tensor_type):
            if y.dtype is not dtype or y._backend is not backend:
                return apply_promoted(op, x, y)
            other = y._array
            second = edge_of(y) if y._requires_grad or y._view is not None else None
        elif type(y) is float or type(y) is int:
            other, second = y, None
        else:
            return apply_promoted(op, x, y)
        try:
            result = backend.map_pair(op.kernel, op.code, dtype, x._array, other)
        except ValueError:
            return apply_promoted(op, x, y)  # To word the error.
        out = wrap(result, op.result_dtype or dtype, backend)
        if op.pullbacks and state.grad_enabled:
            first = x._node if x._view is None and x._node is not None else edge_of(x)
            if first is not None or second is not None:
                op.attach((first, second), (x, y), out)
        return out
    return apply_promoted(op, x, y)


def apply_to_tensors(op: Elementwise, x: Operand, y: Operand) -> Tensor:
    """Like `apply_binary`, for an op whose kernel or formulas cannot take a number."""
    if is_tensor(x) and is_tensor(y):
        return apply_binary(op, x, y)
    operands = [as_operand(op.name, each) for each in (x, y)]
    anchor, dtype = _device_anchor(op.name, operands), _promotion.common_dtype(operands)
    dtype = dtype if dtype.is_inexact else get_default_dtype()
    wide = dtypes.float32 if dtype.is_half else dtype
    x, y = (each if is_tensor(each) else anchor.new_full((), each, dtype=wide) for each in operands)
    return apply_binary(op, x, y).to(dtype)


def apply_promoted(op: Elementwise, *given: Any, condition: Tensor | None = None) -> Tensor:
    """Bring the operands to one device and dtype by ordinary casts, then run the op.

    A `condition` goes first and keeps its dtype.
    """
    if (ready := _needing_no_promotion(op, given, condition)) is not None:
        return apply(op, *ready)
    policy = op.promotion
    operands = [as_operand(op.name, operand) for operand in given]
    dtype = _promotion.common_dtype(operands)
    if dtype.kind not in policy.kinds:
        allowed = " or ".join(kind.name.lower() for kind in sorted(policy.kinds))
        raise RuntimeError(
            f"{op.name}: is not defined for {dtype.name}; convert it with .to() to a dtype that "
            f"is {allowed}."
        )
    if policy.to_float and not dtype.is_inexact:
        dtype = get_default_dtype()
    compute_dtype = _compute_dtype(policy, dtype, operands)

    leading = [] if condition is None else [condition]
    anchor = _device_anchor(op.name, [*leading, *operands])
    operands = [
        operand.to(anchor.device, compute_dtype)
        if is_tensor(operand)
        else _promotion.wrap_number(operand, compute_dtype)
        for operand in operands
    ]
    if dtype.is_half and policy.gives_bool:  # Compare with the number as the tensor would hold it.
        operands = [
            each if is_tensor(each) else anchor.new_full((), each, dtype=dtype) for each in operands
        ]
    if not any(map(is_tensor, operands)):
        operands[-1] = anchor.new_full((), operands[-1], dtype=compute_dtype)
    out = apply(op, *[each.to(anchor.device) for each in leading], *operands)
    return out if compute_dtype is dtype or policy.gives_bool else out.to(dtype)


def _needing_no_promotion(
    op: Elementwise, given: Args, condition: Tensor | None
) -> list[Any] | None:
    """Return the op's arguments, if they are tensors of one dtype, and numbers that it holds."""
    first = None
    for operand in given:
        if isinstance(operand, _tensor.Tensor):
            first = operand if first is None else first
            if operand.dtype is not first.dtype or operand._backend is not first._backend:
                return None
    if first is None or (condition is not None and condition._backend is not first._backend):
        return None
    is_float = first.dtype in op.direct
    if not (is_float or first.dtype in op.exact):
        return None
    ready: list[Any] = [] if condition is None else [condition]
    for operand in given:
        if is_float and type(operand) in (int, float):
            operand = float(operand)
        elif not isinstance(operand, _tensor.Tensor) and not (
            type(operand) is int and first.dtype is dtypes.int64 and operand in _INT64
        ):
            return None
        ready.append(operand)
    return ready


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """Evaluate a polynomial of degree 1 or more, given from its constant term upwards."""
    total = x * coefficients[-1]
    for coefficient in reversed(coefficients[1:-1]):
        total = x * (total + coefficient)
    return total + coefficients[0]


def as_operand(op: str, value: Any) -> Operand:
    if is_tensor(value) or type(value) in dtypes.PYTHON_TYPES:
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.ndarray):
        copy = np.array(value, value.dtype.newbyteorder("="))
        return from_host(copy, is_shared=False)
    try:
        return _promotion.as_number(op, value)
    except TypeError:
        raise UnsupportedOperand(
            f"{op}: expected a Tensor or a number, but got {not_a_tensor(value)}."
        ) from None


def _compute_dtype(policy: Policy, dtype: dtypes.dtype, operands: list[Operand]) -> dtypes.dtype:
    if dtype is dtypes.bool and not policy.takes_bool_as_is:
        return dtypes.uint8
    if dtype.is_half and not policy.gives_bool:
        if any(is_tensor(each) and each.dtype is not dtype for each in operands):
            return dtypes.float32  # A 0-d loss scale of 65536 does not fit float16.
    elif dtype.kind is Kind.INTEGER and policy.gives_bool:
        values = _promotion.integer_range(dtype)
        if any(type(each) is int and each not in values for each in operands):
            return dtypes.float64 if dtype.itemsize == 8 else dtypes.int64  # 300 is not 44.
    return dtype


def _device_anchor(op: str, operands: list[Any]) -> Tensor:
    """Return a tensor on the result's device. As in PyTorch, a 0-d CPU tensor goes anywhere."""
    tensors = [each for each in operands if is_tensor(each)]
    pinned = [each for each in tensors if each._array.ndim or not each.is_cpu]
    for other in pinned[1:]:
        check_same_device(op, pinned[0], other)
    return (pinned or tensors or [_cpu_anchor()])[0]


@functools.cache
def _cpu_anchor() -> Tensor:
    return wrap(np.zeros((), bool), dtypes.bool, backend_for("cpu"))

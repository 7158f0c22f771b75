"""What each kind of node does to arrays, when no generated loop stands in for it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

from autograd_core._state import wrap
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.backends import dtypes
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.planning import Term
from autograd_core.compiler._graph import Node, Ref
from autograd_core.ops._autocast import without_autocast
from autograd_core.ops._fused import Fused
from autograd_core.ops._lists import ListOp
from autograd_core.ops._primitive import Primitive

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Function: TypeAlias = Callable[..., Sequence[Any]]
"""Takes a node's arguments with arrays in place of refs, and gives a result for each output."""

_MOVES = ("copy", "update")


class FusedCall(NamedTuple):
    op: Fused
    kernel: FusedKernel
    is_backward: bool


def term_of(node: Node) -> Term | None:
    """Return an elementwise node as a step of a loop."""
    if node.kind in _MOVES:
        dtype = node.args[0].dtype if node.kind == "update" else node.result.dtype
        return Term("copy", None, (node.args[-1].dtype,), dtype)
    if node.kind == "row_sum":
        return row_sum_term(node.result.shape[-1])
    if node.kind != "map":
        return None
    computed_in = [ref.dtype for ref in node.refs()][-1]
    computed_in = dtypes.float32 if computed_in.is_half else computed_in
    operands = tuple([arg.dtype if type(arg) is Ref else computed_in for arg in node.args])
    return Term(node.op.name, _template(node.op), operands, node.result.dtype)


def row_sum_term(length: int) -> Term:
    return Term("row_sum", None, (dtypes.float32,), dtypes.float32, length)


@functools.cache
def _template(op: Any) -> str | None:
    code: str | None = op.code_for(*[f"{{{place}}}" for place in range(op.arity)])
    return code


def label_of(node: Node) -> str:
    return str(node.op.name) if node.kind == "map" else node.kind


def is_list_op(node: Node) -> bool:
    return isinstance(node.op, ListOp)


def is_taken(ref: Ref) -> bool:
    """Tell whether a backend's kernels may be given this operand as it is."""
    return ref.value.backend.takes_half or not ref.dtype.is_half


def is_single_or_half(ref: Ref) -> bool:
    return ref.dtype is dtypes.float32 or (ref.dtype.is_half and is_taken(ref))


def glue_of(node: Node) -> Function | None:
    """Return the backend's own code for a node, which a planner may be able to follow."""
    backend, op = node.backend, node.op
    if isinstance(op, FusedCall):
        return op.kernel.backward if op.is_backward else op.kernel.forward
    if node.kind == "put_":
        return _in_place(backend.kernels["put"])
    if node.kind == "arange":
        return lambda: [backend.kernels["arange"](node.result.shape, node.result.dtype.numpy)]
    if is_list_op(node):
        kernel = backend.fused.get(node.kind)
        return kernel and (lambda *args: kernel.forward(*args) and [])  # True, or None to decline.
    if isinstance(op, Primitive) and type(op).evaluate is Primitive.evaluate:
        return lambda *args: [backend.kernels[op.name](*args)]
    return None


def function_of(node: Node) -> Function:
    """Return what runs a node as the eager call did. It gives no results for work in place."""
    backend, op, kind = node.backend, node.op, node.kind
    call = backend.call
    if kind == "update" or kind == "put_":
        return _in_place(functools.partial(call, "assign" if kind == "update" else "put"))
    if isinstance(op, FusedCall):
        return _fused(node)
    if is_list_op(node):
        return _list_op(node)
    shape, dtype, order = node.result.shape, node.result.dtype, node.result.order
    if kind == "copy":
        return lambda x: [backend.copy(x, dtype, order)]
    if kind == "random":
        return lambda at, *rest: [call(kind, shape, *at.view("u8").tolist(), dtype.numpy, *rest)]
    if kind in ("empty", "full", "arange"):
        return lambda *args: [call(kind, shape, *args, dtype.numpy)]
    if kind == "map" and all(ref.dtype is dtype for ref in node.refs()) and dtype in op.direct:
        is_pair = op.arity == 2 and type(node.args[0]) is Ref
        mapper = backend.map_pair if is_pair else backend.map
        run = functools.partial(mapper, op.kernel, op.code, dtype)
        return lambda *args: [run(*args)]
    return lambda *args: [op.evaluate(_as_tensors(node.args, args))._array]


def _in_place(kernel: Kernel) -> Function:
    def write(*args: Any) -> list[Array]:
        kernel(*args)
        return []

    return write


def _as_tensors(recorded: Sequence[Any], args: Sequence[Any]) -> list[Any]:
    return [
        wrap(arg, ref.dtype, ref.value.backend)
        if type(ref) is Ref
        else _as_tensors(ref, arg)
        if type(ref) is list
        else arg
        for ref, arg in zip(recorded, args, strict=True)
    ]


def _fused(node: Node) -> Function:
    scope, kernel = node.backend.scope, glue_of(node)
    assert kernel is not None
    return lambda *args: scope().run(kernel, *args) or explain_decline(node, args)


def _list_op(node: Node) -> Function:
    count = sum(type(arg) is list for arg in node.args)
    scope, kernel = node.backend.scope, glue_of(node)

    def update(*args: Any) -> list[Array]:
        if kernel is None or scope().run(kernel, *args) is None:
            tensors: list[list[Tensor]] = _as_tensors(node.args[:count], args[:count])
            with no_grad():
                without_autocast(node.op.fall_back, tensors, args[count:])
        return []

    return update


def explain_decline(node: Node, args: Sequence[Any]) -> NoReturn:
    """Raise the error that the eager call would. Kernels decline values only if they are bad."""
    with no_grad():
        if not isinstance(node.op, FusedCall):
            function_of(node)(*args)
        elif not node.op.is_backward:
            without_autocast(node.op.op.by_ops, *_as_tensors(node.args, args))
    raise RuntimeError(
        f"compile: the kernel for {node.kind} declined a call that it took when it was recorded, "
        "and the call stopped there. Check that its indices are in range, or run without compile."
    )

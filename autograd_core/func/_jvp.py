"""Forward-mode differentiation."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Any

from autograd_core import _trees
from autograd_core._state import FORWARD_MODES, Mode, is_tensor
from autograd_core._tensor import Tensor
from autograd_core.autograd._function_node import among, as_gradients, as_tuple
from autograd_core.autograd._mutation import check_base_has_no_overlap, write, write_through
from autograd_core.autograd._tape import base_of, live_view, replay
from autograd_core.autograd.function import Function, FunctionCtx, call
from autograd_core.func._arrays import TransformCall
from autograd_core.func._selection import without_aux
from autograd_core.ops._autocast import without_autocast
from autograd_core.ops._primitive import Args, Primitive, apply
from autograd_core.ops._promotion import can_cast
from autograd_core.ops.creation import zeros_like
from autograd_core.ops.views import View

_NESTED_ALIKE = "jvp: primals and tangents must be tuples of tensors, nested alike."


class ForwardMode(Mode):
    """Keeps a tangent beside each tensor that depends on the inputs.

    A view has none of its own: it takes the same view of its base's, and so sees every write.
    A tangent is replaced, never changed, because rules may hand one tensor to several results.
    """

    name = "jvp"

    def __init__(self) -> None:
        self._tangents: dict[int, tuple[weakref.ref[Tensor], Tensor]] = {}

    def tangent_of(self, value: Any) -> Tensor | None:
        if not is_tensor(value):
            return None
        if id(value) in self._tangents:
            return self._tangents[id(value)][1]
        view = live_view(value)
        if view is None or id(view.base) not in self._tangents:
            return None
        return replay(self._tangents[id(view.base)][1], view.steps())

    def set_tangent(self, primal: Tensor, tangent: Tensor | None) -> None:
        table, key = self._tangents, id(primal)
        if tangent is None:
            table.pop(key, None)
            return
        if not primal.dtype.is_complex:
            tangent = tangent.real
        tangent = tangent.to(primal.dtype)
        if tangent.shape != primal.shape:
            tangent = tangent.expand(primal.shape)
        table[key] = weakref.ref(primal, lambda _: table.pop(key, None)), tangent

    def differentiates(self, tensor: Tensor) -> bool:
        return id(tensor) in self._tangents or id(base_of(tensor)) in self._tangents

    def forget(self) -> None:
        self._tangents.clear()

    def apply(self, op: Primitive, args: Args) -> Tensor:
        out = apply(op, *args)
        if out.dtype.is_inexact and not isinstance(op, View):
            tangents = [self.tangent_of(arg) for arg in op.inputs_of(args)]
            if any(tangent is not None for tangent in tangents):
                self.set_tangent(out, without_autocast(op.push_forward, args, out, tangents))
        return out

    def write(self, target: Tensor, source: Tensor) -> None:
        incoming = self.tangent_of(source)
        if incoming is not None and live_view(target):
            check_base_has_no_overlap(base_of(target))
        write(target, source)
        self._overwrite_tangent(target, incoming)

    def _overwrite_tangent(self, target: Tensor, incoming: Tensor | None) -> None:
        view, base = live_view(target), base_of(target)
        old = self.tangent_of(base)
        if view is None or (old is None and incoming is None):
            self.set_tangent(target, incoming)
            return
        incoming = target.new_zeros(()) if incoming is None else incoming
        # A sum rather than a copy, so that under vmap it is batched if either part is.
        zero = incoming.new_zeros((), dtype=base.dtype)
        updated = (zeros_like(base) if old is None else old) + zero
        write_through(updated, view.steps(), incoming)
        self.set_tangent(base, updated)

    def call_function(self, function: type[Function], args: Args) -> Any:
        tangents = [self.tangent_of(arg) for arg in args]
        if all(tangent is None for tangent in tangents):
            return call(function, args)
        name = function.__name__
        if function.jvp is None:
            raise RuntimeError(
                f"jvp: {name} has no rule for tangents; define the static method "
                "jvp(ctx, *tangents), or write it in Tensor ops."
            )
        if function.setup_context is None and self.below is not None:
            raise RuntimeError(
                f"jvp: inside another transform, {name} needs the static method setup_context."
            )
        versions = [arg._version[0] for arg in args if is_tensor(arg)]
        result, ctx = call(function, args)
        if versions != [arg._version[0] for arg in args if is_tensor(arg)]:
            raise RuntimeError(
                f"jvp: {name} changes an input in place; make its forward work on a clone()."
            )
        pushed = _push_forward(function, ctx, args, result, tangents)
        # An output may be an input or a view of one, whose tangent must stay as it is.
        outputs = [out.clone() if is_tensor(out) else out for out in as_tuple(result)]
        _check_tangents(name, outputs, pushed)
        for out, tangent in zip(outputs, pushed, strict=True):
            if is_tensor(out) and out.dtype.is_inexact:
                self.set_tangent(out, tangent)
        return tuple(outputs) if isinstance(result, tuple) else outputs[0], None


def _push_forward(
    function: Any, ctx: FunctionCtx | None, args: Args, result: Any, tangents: list[Tensor | None]
) -> tuple[Any, ...]:
    """Run a Function's rule on the outputs as the tape and the modes below know them."""
    if ctx is not None and function.setup_context is None:
        saved = tuple(_as_returned(each, args, result) for each in ctx._saved_for_forward)
    else:
        ctx = FunctionCtx(tuple(is_tensor(arg) and arg.requires_grad for arg in args))
        function.setup_context(ctx, args, result)
        saved = ctx._saved_for_forward
    # Copies, because the rule may write to what it is given.
    given = [tangent if tangent is None else tangent.clone() for tangent in tangents]
    if ctx._materialize_grads:
        given = [
            zeros_like(arg) if tangent is None and is_tensor(arg) else tangent
            for arg, tangent in zip(args, given, strict=True)
        ]
    for_backward, ctx._saved = ctx._saved, saved
    try:
        return as_gradients(function.jvp(ctx, *given))
    finally:
        ctx._saved, ctx._saved_for_forward = for_backward, ()


def _as_returned(saved: Tensor | None, args: Args, result: Any) -> Tensor | None:
    if saved is not None and not among(saved, args):
        for out in as_tuple(result):
            if is_tensor(out) and out._array is saved._array:
                return out
    return saved


def _check_tangents(name: str, outputs: list[Any], tangents: tuple[Any, ...]) -> None:
    if len(tangents) != len(outputs):
        raise RuntimeError(
            f"{name}.jvp returned {len(tangents)} tangents for {len(outputs)} outputs. "
            "Return one for each, with None for those that have no tangent."
        )
    for place, (out, tangent) in enumerate(zip(outputs, tangents, strict=True)):
        if tangent is None or not is_tensor(out):
            continue
        if not is_tensor(tangent) or (tangent.shape, tangent.device) != (out.shape, out.device):
            raise RuntimeError(
                f"{name}.jvp returned an invalid tangent for output {place}; return None, or a "
                f"tensor of shape {tuple(out.shape)} on {out.device}."
            )


def jvp(
    func: Callable[..., Any],
    primals: tuple[Any, ...],
    tangents: tuple[Any, ...],
    *,
    strict: bool = False,
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Return `func(*primals)`, and its derivative in the direction `tangents`.

    With `has_aux`, `func` returns a pair whose second item is passed through as a third result.
    With `strict`, an output that does not depend on the primals is an error.

    >>> from autograd_core import tensor
    >>> jvp(lambda x: x * x, (tensor(3.0),), (tensor(1.0),))
    (tensor(9.), tensor(6.))
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(_NESTED_ALIKE)
    call = TransformCall(primals, {}, range(len(primals))).along(tangents)

    def run(func: Callable[..., Any], *primals: Any) -> tuple[Any, ...]:
        return _jvp(func, primals, call.tensors_of(tangents), strict, has_aux)

    return call.on_tensors(run, func, has_aux)  # type: ignore[no-any-return]


def _jvp(
    func: Callable[..., Any], primals: tuple[Any, ...], tangents: Any, strict: bool, has_aux: bool
) -> tuple[Any, ...]:
    originals, directions = _checked_leaves(primals, tangents)
    mode = ForwardMode()
    # Copies, so that the same tensor passed twice, or also captured, has separate tangents.
    inputs = [original.clone() for original in originals]
    for x, direction in zip(inputs, directions, strict=True):
        mode.set_tangent(x, direction.clone())
    FORWARD_MODES[mode] = threading.get_ident()
    try:
        result = mode.run(func, *_trees.with_leaves(primals, inputs))
        output, aux = without_aux("jvp", result, has_aux)
        pushed = _trees.map_leaves(lambda out: _result_tangent(mode, out, strict), output)
    finally:
        del FORWARD_MODES[mode]
        mode.forget()
    for original, x in zip(originals, inputs, strict=True):
        if x._version[0]:
            original.copy_(x)
    return output, pushed, *aux


def _checked_leaves(primals: Any, tangents: Any) -> tuple[list[Tensor], list[Tensor]]:
    complaint = _NESTED_ALIKE
    if not isinstance(tangents, tuple):
        raise RuntimeError(complaint)
    try:
        originals, directions = _trees.leaves(primals), _trees.spread(tangents, primals, complaint)
    except ValueError:
        raise RuntimeError(complaint) from None
    if not originals or len(_trees.leaves(tangents)) != len(originals):
        raise RuntimeError(complaint)
    for x, direction in zip(originals, directions, strict=True):
        if not is_tensor(x) or not is_tensor(direction):
            raise RuntimeError(complaint)
        if (
            not (x.dtype.is_inexact and can_cast(direction.dtype, x.dtype))
            or x.shape != direction.shape
            or x.device != direction.device
        ):
            raise RuntimeError(
                f"jvp: a {x.dtype.name} primal of shape {tuple(x.shape)} on {x.device} has a "
                f"{direction.dtype.name} tangent of shape {tuple(direction.shape)} on "
                f"{direction.device}; pass floating tensors that match."
            )
    return originals, directions


def _result_tangent(mode: ForwardMode, out: Any, strict: bool) -> Tensor:
    if not is_tensor(out):
        raise RuntimeError(f"jvp: the function must return tensors, not {type(out).__name__}.")
    tangent = mode.tangent_of(out)
    if tangent is None and strict:
        raise RuntimeError("jvp: an output does not depend on the primals, and strict=True.")
    return zeros_like(out) if tangent is None else tangent.clone()

"""Reverse-mode differentiation."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from autograd_core import _trees
from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.autograd._api import checked_seed
from autograd_core.autograd.grad_mode import is_grad_enabled, set_grad_enabled
from autograd_core.func._arrays import TransformCall, transformed
from autograd_core.func._levels import Level
from autograd_core.func._selection import Argnums, inexact_leaves, of_chosen, without_aux


def linearized(
    op: str, func: Callable[[Any], Any], primal: Any, has_aux: bool
) -> tuple[Level, Any, tuple[Any, ...]]:
    """Record `func(primal)`. Return the record, the output, and the auxiliary value if any."""
    level = Level.over(inexact_leaves(op, "input", primal))
    result = level.run(func, _trees.with_leaves(primal, level.inputs))
    output, aux = without_aux(op, result, has_aux)
    outputs = inexact_leaves(op, "output", output)
    if not outputs:
        raise RuntimeError(f"{op}: the function returned no tensor.")
    level.mark_outputs(outputs)
    return level, _trees.map_leaves(level.released, output), _trees.map_leaves(level.released, aux)


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function from that result's gradient to those of `primals`.

    With `has_aux`, `func` returns a pair whose second item is passed through as a third result.

    >>> from autograd_core import tensor
    >>> square, pull_back = vjp(lambda x: x * x, tensor([1.0, 2.0]))
    >>> pull_back(tensor([1.0, 10.0]))
    (tensor([ 2., 40.]),)
    """
    call = TransformCall(primals, {}, range(len(primals)))
    output, pull_back, *aux = call.on_tensors(functools.partial(_vjp, has_aux), func, has_aux)

    @functools.wraps(pull_back)
    def from_arrays(cotangents: Any, *args: Any, **kwargs: Any) -> Any:
        return call.along(cotangents).giving(
            pull_back, call.tensors_of(cotangents), *args, **kwargs
        )

    return output, from_arrays, *aux


def _vjp(has_aux: bool, func: Callable[..., Any], *primals: Any) -> tuple[Any, ...]:
    level, output, aux = linearized("vjp", lambda args: func(*args), primals, has_aux)
    outputs = _trees.leaves(output)
    complaint = "vjp: the gradients must be tensors, nested as the function's output is."

    def pull_back(
        cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None
    ) -> Any:
        try:
            given = _trees.spread(cotangents, output, complaint)
        except ValueError:
            raise RuntimeError(complaint) from None
        if len(_trees.leaves(cotangents)) != len(outputs) or not all(map(is_tensor, given)):
            raise RuntimeError(complaint)
        with set_grad_enabled(is_grad_enabled() if create_graph is None else create_graph):
            seeds = [checked_seed("vjp", *pair) for pair in zip(outputs, given, strict=True)]
            return _trees.with_leaves(primals, level.pull_back(seeds, retain_graph))

    return output, pull_back, *aux


def grad_and_value(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the new function returns the gradient and what `func` returned."""
    run = functools.partial(_grad_and_value, argnums, has_aux)
    return transformed("grad", run, func, argnums, has_aux)


def _grad_and_value(
    argnums: Argnums, has_aux: bool, func: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    partial, primal = of_chosen("grad", func, argnums, args, kwargs)
    level, output, aux = linearized("grad", partial, primal, has_aux)
    seed = _one_for(output)
    grads = _trees.with_leaves(primal, level.pull_back([seed], retain_graph=False))
    return grads, (output, *aux) if has_aux else output


def _one_for(output: Any) -> Tensor:
    if not is_tensor(output):
        raise RuntimeError(
            f"grad: the function returned a {type(output).__name__}, not one tensor. Pass "
            "has_aux=True to return (loss, anything else)."
        )
    if output.ndim or output.dtype.is_complex:
        raise RuntimeError(
            f"grad: the function must return a real scalar, but returned {output.dtype.name} of "
            f"shape {tuple(output.shape)}. Reduce it with sum() or mean(), or use vjp or jacrev."
        )
    return output.new_ones(())


def grad(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `func`, whose result is a scalar.

    `argnums` chooses the arguments, which may be nested tuples, lists and dicts of tensors. With
    `has_aux`, `func` returns a pair, and the new function returns the gradient and its second item.

    >>> from autograd_core import tensor
    >>> grad(grad(lambda x: x**3))(tensor(2.0))
    tensor(12.)
    """

    def gradient(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        grads, value = _grad_and_value(argnums, has_aux, func, *args, **kwargs)
        return (grads, value[1]) if has_aux else grads

    return transformed("grad", gradient, func, argnums, has_aux)

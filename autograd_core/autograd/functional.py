"""Jacobians, Hessians and their products with a vector, for functions of some tensors.

Each takes one tensor or a tuple of them, and answers alike. The results have no history unless
`create_graph`. With `strict`, a derivative that is zero for want of any dependence is an error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from autograd_core._missing import explain_missing
from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core._trees import map_leaves
from autograd_core.autograd._api import checked_seed, grad
from autograd_core.autograd.grad_mode import enable_grad, set_grad_enabled
from autograd_core.func._jacobians import jacfwd, over_basis
from autograd_core.func._reverse import grad as func_grad
from autograd_core.ops.joining import stack

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors: TypeAlias = Tensor | tuple[Tensor, ...]


class _Call:
    """One call of the function, on the tape."""

    def __init__(
        self, op: str, func: Callable[..., Any], inputs: Tensors, create_graph: bool, strict: bool
    ) -> None:
        self.op, self.create_graph, self.strict = op, create_graph, strict
        self._given = inputs
        with enable_grad():
            self.inputs = [
                x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
                for x in _listed(op, "inputs", inputs)
            ]
            self._result = func(*self.inputs)
        self.outputs = _listed(op, "outputs", self._result)

    def pull_back(
        self,
        outputs: Sequence[Tensor],
        inputs: Sequence[Tensor],
        seeds: Sequence[Tensor],
        create_graph: bool,
    ) -> list[Tensor]:
        pairs = [pair for pair in zip(outputs, seeds, strict=True) if pair[0].requires_grad]
        grads: Sequence[Tensor | None] = [None] * len(inputs)
        if pairs:
            roots, given = zip(*pairs, strict=True)
            grads = grad(roots, inputs, given, True, create_graph, allow_unused=True)
        if self.strict and (len(pairs) < len(outputs) or any(each is None for each in grads)):
            raise RuntimeError(
                f"{self.op}: an output is independent of an input, which strict=True does not "
                "allow; pass strict=False to get zeros."
            )
        return [
            x.new_zeros(x.shape) if g is None else g for x, g in zip(inputs, grads, strict=True)
        ]

    def push_forward(self, outputs: Sequence[Tensor], tangents: Sequence[Tensor]) -> list[Tensor]:
        """Differentiate the backward pass by its seeds, which needs no forward-mode rules."""
        seeds = [out.new_zeros(out.shape, requires_grad=True) for out in outputs]
        grads = self.pull_back(outputs, self.inputs, seeds, create_graph=True)
        return self.pull_back(grads, seeds, tangents, self.create_graph)

    def gradient(self) -> list[Tensor]:
        if not (is_tensor(self._result) and self._result.numel() == 1):
            raise RuntimeError(f"{self.op}: the function must return one tensor of one element.")
        seed = checked_seed(self.op, self._result, None)
        return self.pull_back(self.outputs, self.inputs, [seed], create_graph=True)

    def vectors(self, v: Tensors | None, like: Sequence[Tensor]) -> list[Tensor]:
        given: list[Any] = [None] * len(like) if v is None else _listed(self.op, "v", v)
        if len(given) != len(like) or (v is None and len(like) > 1):
            raise RuntimeError(f"{self.op}: v must hold {len(like)} tensors.")
        return [checked_seed(self.op, *pair) for pair in zip(like, given, strict=True)]

    def rows(self, out: Tensor, vectorize: bool) -> list[Tensor]:
        """Return the Jacobian of one output for each input."""

        def row(seeds: list[Tensor]) -> list[Tensor]:
            return self.pull_back([out], self.inputs, seeds, self.create_graph)

        with set_grad_enabled(self.create_graph):
            if vectorize or not out.numel():
                stacked = over_basis(row, [out])
            else:
                rows = [row([_unit(out, place)]) for place in range(out.numel())]
                stacked = [stack(column) for column in zip(*rows, strict=True)]
            return [block.reshape(out.shape + block.shape[1:]) for block in stacked]

    def like_inputs(self, values: Sequence[Any]) -> Any:
        return values[0] if is_tensor(self._given) else tuple(values)

    def like_outputs(self, values: Sequence[Any]) -> Any:
        return values[0] if is_tensor(self._result) else tuple(values)

    def result(self) -> Any:
        return self._result if self.create_graph else map_leaves(Tensor.detach, self._result)


def _listed(op: str, role: str, value: Any) -> list[Tensor]:
    items = list(value) if isinstance(value, tuple) else [value]
    if not all(map(is_tensor, items)):
        kinds = [type(item).__name__ for item in items]
        raise TypeError(f"{op}: {role} must be a Tensor or a tuple of them, but got {kinds}.")
    return items


def _unit(like: Tensor, place: int) -> Tensor:
    unit = like.new_zeros(like.numel())
    unit[place] = 1
    return unit.view(like.shape)


def vjp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the function's result, and `v` times its Jacobian."""
    call = _Call("vjp", func, inputs, create_graph, strict)
    grads = call.pull_back(call.outputs, call.inputs, call.vectors(v, call.outputs), create_graph)
    return call.result(), call.like_inputs(grads)


def jvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the function's result, and its Jacobian times `v`. `func.jvp` is faster."""
    call = _Call("jvp", func, inputs, create_graph, strict)
    pushed = call.push_forward(call.outputs, call.vectors(v, call.inputs))
    return call.result(), call.like_outputs(pushed)


def vhp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return a scalar function's result, and `v` times its Hessian."""
    call = _Call("vhp", func, inputs, create_graph, strict)
    seeds = call.vectors(v, call.inputs)
    pulled = call.pull_back(call.gradient(), call.inputs, seeds, create_graph)
    return call.result(), call.like_inputs(pulled)


def hvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return a scalar function's result, and its Hessian times `v`."""
    call = _Call("hvp", func, inputs, create_graph, strict)
    pushed = call.push_forward(call.gradient(), call.vectors(v, call.inputs))
    return call.result(), call.like_inputs(pushed)


def _is_forward(op: str, strategy: str, strict: bool, vectorize: bool) -> bool:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise ValueError(
            f"{op}: the strategy {strategy!r} must be 'reverse-mode' or 'forward-mode'."
        )
    if strict and (vectorize or strategy == "forward-mode"):
        raise RuntimeError(f"{op}: strict=True needs vectorize=False and reverse mode.")
    return strategy == "forward-mode"


def _by_forward_mode(func: Callable[..., Any], inputs: Tensors, create_graph: bool) -> Any:
    given = _listed("jacobian", "inputs", inputs)
    with set_grad_enabled(create_graph):
        return jacfwd(func, 0 if is_tensor(inputs) else tuple(range(len(given))))(*given)


def jacobian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Return a block for each output and input, with the shape of the one and then the other.

    `vectorize` finds all the rows in one pass, for which a custom backward must work under `vmap`.
    """
    if _is_forward("jacobian", strategy, strict, vectorize):
        return _by_forward_mode(func, inputs, create_graph)
    call = _Call("jacobian", func, inputs, create_graph, strict)
    return call.like_outputs([call.like_inputs(call.rows(out, vectorize)) for out in call.outputs])


def hessian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Return the second derivatives of a scalar function: a block for each pair of inputs."""
    if _is_forward("hessian", outer_jacobian_strategy, strict, vectorize):

        def gradient(*args: Tensor) -> Any:
            numbers = 0 if is_tensor(inputs) else tuple(range(len(args)))
            return func_grad(lambda *x: func(*x).reshape(()), numbers)(*args)

        return _by_forward_mode(gradient, inputs, create_graph)
    call = _Call("hessian", func, inputs, create_graph, strict)
    return call.like_inputs([call.like_inputs(call.rows(g, vectorize)) for g in call.gradient()])


explain_missing(globals())

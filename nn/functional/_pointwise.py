"""Elementwise formulas that cost one node, and in float32 one kernel, at any size."""

from __future__ import annotations

from typing import Any

from autograd_core import Tensor, float32, float64
from autograd_core._state import state
from autograd_core.ops._arguments import check_inexact, check_tensor
from autograd_core.ops._elementwise import Defined, apply_promoted
from autograd_core.ops._primitive import Args, Rule, apply
from autograd_core.ops._tracing import try_one_pass


class Pointwise(Defined):
    """A formula of a tensor, and of further tensors or numbers. Calling it promotes them.

    Its kernel is built even for a small tensor, where the formula's steps would each cost more than
    the whole kernel does. A formula therefore cannot branch on its numbers: they come at run time.
    """

    def __call__(self, x: Tensor, *others: Any) -> Tensor:
        if isinstance(x, Tensor) and (x.dtype is float32 or x.dtype is float64):
            for other in others:
                if type(other) is not float:
                    break
            else:
                return apply(self, x, *others)
        check_tensor(self.name, x)
        check_inexact(self.name, x)
        return apply_promoted(self, x, *others)

    def on_any_dtype(self, x: Tensor, *others: Any) -> Tensor:
        """Like a call, but integers and complex numbers go through the formula step by step."""
        check_tensor(self.name, x)
        out: Tensor = (self if x.dtype.is_floating_point else self.formula)(x, *others)
        return out

    def evaluate(self, args: Args) -> Tensor:
        out = try_one_pass(self.formula, args) if state.mode is None else None
        return super().evaluate(args) if out is None else out

    def pull_back(self, rule: Rule, grad: Tensor, values: dict[int, Any]) -> Any:
        if not state.grad_enabled and state.mode is None:
            out = try_one_pass(rule.formula, [grad, *[values[place] for place in rule.reads]])
            if out is not None:
                return out
        return super().pull_back(rule, grad, values)

"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd_core import _trees
from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import enable_grad, no_grad
from autograd_core.ops._autocast import without_autocast
from autograd_core.ops.complex_numbers import view_as_real
from autograd_core.ops.joining import cat
from autograd_core.optim._line_search import Point, strong_wolfe
from autograd_core.optim.optimizer import Group, Optimizer, Params, State, defaults_from

_LEAST_CURVATURE = 1e-10


class LBFGS(Optimizer):
    """L-BFGS (Nocedal, 1980), for one group of parameters on one device.

    Each step takes up to `max_iter` iterations, and so needs a closure that computes the loss and
    its gradients again. It branches on their values, so `compile` the closure and not the step.
    """

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        super().__init__(params, defaults_from(locals()))

    def _check_group(self, group: Group) -> None:
        if self.param_groups:
            raise ValueError("LBFGS: doesn't support per-parameter options; pass one group.")
        if not group["lr"] >= 0 or group["history_size"] < 1:
            raise ValueError(
                f"LBFGS: lr={group['lr']} must not be negative, and "
                f"history_size={group['history_size']} must be at least 1."
            )
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise ValueError(
                f"LBFGS: line_search_fn={group['line_search_fn']!r}; use None or 'strong_wolfe'."
            )

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Iterate, and return what the closure gave the first time."""
        if closure is None:
            raise TypeError("LBFGS.step: needs a closure that returns the loss after backward().")
        (group,) = self.param_groups
        problem = _Problem(group["params"], closure)
        state = self.state[group["params"][0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        first_loss, grad = problem.evaluate()
        for leaf in filter(is_tensor, _trees.leaves(state)):
            if (leaf.device, leaf.dtype) != (grad.device, grad.dtype):
                leaf.data = leaf.to(grad)
        _iterate(problem, group, state, float(first_loss), grad)
        state["func_evals"] += problem.evaluations
        return first_loss


class _Problem:
    """The parameters as one real vector."""

    def __init__(self, params: list[Tensor], closure: Callable[[], Any]) -> None:
        self._params, self._closure = params, closure
        self.evaluations = 0

    def evaluate(self) -> tuple[Any, Tensor]:
        with enable_grad():
            loss = self._closure()
        self.evaluations += 1
        grads = [x.new_zeros(x.shape) if x.grad is None else x.grad for x in self._params]
        return loss, cat([_as_real(grad).reshape(-1) for grad in grads])

    def move(self, direction: Tensor, step: float) -> None:
        parts = list(map(_as_real, self._params))
        for part, change in zip(parts, direction.split([x.numel() for x in parts]), strict=True):
            part.add_(change.view(part.shape), alpha=step)

    def search(self, start: Point, direction: Tensor, step: float, budget: int) -> Point:
        origin = [param.clone() for param in self._params]

        def at(step: float) -> Point:
            self.move(direction, step)
            try:
                loss, grad = self.evaluate()
            finally:
                for param, value in zip(self._params, origin, strict=True):
                    param.copy_(value)
            return Point(step, float(loss), grad, float(_dot(grad, direction)))

        return strong_wolfe(at, start, step, _largest(direction), budget)


def _as_real(x: Tensor) -> Tensor:
    return view_as_real(x) if x.is_complex() else x


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return without_autocast(x.dot, y)


def _largest(x: Tensor) -> float:
    return float(x.abs().max())


def _iterate(problem: _Problem, group: Group, state: State, loss: float, grad: Tensor) -> None:
    tolerance = group["tolerance_change"]
    for iteration in range(1, group["max_iter"] + 1):
        if _largest(grad) <= group["tolerance_grad"]:
            return
        state["n_iter"] += 1
        step = float(group["lr"])
        if state["n_iter"] == 1:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            step *= min(1, 1 / float(grad.abs().sum()))
        else:
            _remember(state, grad, group["history_size"])
        direction = _direction(state, grad)
        state.update(d=direction, t=step, prev_flat_grad=grad, prev_loss=loss)
        slope = float(_dot(grad, direction))
        if slope > -tolerance:
            return

        is_last, is_searching = iteration == group["max_iter"], group["line_search_fn"] is not None
        if is_searching:
            budget = group["max_eval"] - problem.evaluations
            step, loss, grad, _ = problem.search(
                Point(0, loss, grad, slope), direction, step, budget
            )
            state["t"] = step
        problem.move(direction, step)
        if not (is_searching or is_last):
            result, grad = problem.evaluate()
            loss = float(result)
        if (
            problem.evaluations >= group["max_eval"]
            or _largest(direction) * abs(step) <= tolerance
            or abs(loss - state["prev_loss"]) < tolerance
        ):
            return


def _remember(state: State, grad: Tensor, history_size: int) -> None:
    """Add the last move and the gradient's change over it, if they show a positive curvature."""
    change, move = grad - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = _dot(change, move)
    if curvature > _LEAST_CURVATURE:
        for name, item in (("old_dirs", change), ("old_stps", move), ("ro", 1 / curvature)):
            state[name] = [*state[name], item][-history_size:]
        state["H_diag"] = curvature / _dot(change, change)


def _direction(state: State, grad: Tensor) -> Tensor:
    """Apply the estimate of the inverse Hessian to the descent, by the two-loop recursion."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True))
    direction: Tensor = -grad
    shares = []
    for change, move, weight in reversed(history):
        shares.append(_dot(move, direction) * weight)
        direction = direction - change * shares[-1]
    direction = direction.mul(state["H_diag"])
    for change, move, weight in history:
        direction = direction + move * (shares.pop() - _dot(change, direction) * weight)
    return direction

"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from autograd_core._tensor import Tensor
from autograd_core.ops.creation import zeros_like
from autograd_core.optim._elementwise import ElementwiseOptimizer, UpdateRule, step_count
from autograd_core.optim.optimizer import Group, Params


class SGD(ElementwiseOptimizer):
    """Gradient descent, optionally with momentum. `foreach` and `fused` are hints."""

    _buffers = ("momentum_buffer",)
    _not_negative = ("lr", "momentum", "weight_decay")
    _numbers = (*_not_negative, "dampening")
    _switches = ("momentum", "dampening")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        # The first gradient enters a buffer undamped. Steps that are skipped do not count.
        self._steps: dict[Tensor, Tensor] = {}

    def _check_group(self, group: Group) -> None:
        super()._check_group(group)
        if group["nesterov"] and (group["momentum"] <= 0 or group["dampening"] != 0):
            raise ValueError("SGD: Nesterov momentum requires a momentum and zero dampening.")

    def state_dict(self) -> dict[str, Any]:
        saved = super().state_dict()
        for position, param in enumerate(self._all_params()):
            if param in self._steps and not self._steps[param]:
                saved["state"].pop(position, None)
        return saved

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._steps.clear()

    def _update(self, group: Group, params: list[Tensor]) -> None:
        steps, buffers = [], []
        is_damped = bool(group["dampening"])
        for param in params if group["momentum"] else ():
            state = self.state[param]
            is_fresh = state.get("momentum_buffer") is None
            if is_fresh:
                state["momentum_buffer"] = zeros_like(param)
            buffers.append(state["momentum_buffer"])
            if is_damped:
                if is_fresh or param not in self._steps:
                    self._steps[param] = step_count(param, 0 if is_fresh else 1)
                steps.append(self._steps[param])
            elif self._steps:
                self._steps.pop(param, None)
        self._apply(_SGD, [params, steps, buffers], group, _settings)


def _settings(group: Group) -> tuple[Any, ...]:
    return (
        float(group["lr"]),
        float(group["momentum"]),
        float(group["dampening"]),
        float(group["weight_decay"]),
        bool(group["nesterov"]),
        bool(group["maximize"]),
    )


def _descend(
    params: list[Tensor],
    steps: list[Tensor],
    buffers: list[Tensor],
    grads: list[Tensor],
    lr: float,
    momentum: float,
    dampening: float,
    decay: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    for place, (param, grad) in enumerate(zip(params, grads, strict=True)):
        if maximize:
            grad = -grad
        if decay:
            grad = grad.add(param, alpha=decay)
        if buffers:
            share = 1 - dampening if steps and float(steps[place].add_(1)) > 1 else 1
            velocity = buffers[place].mul_(momentum).add_(grad, alpha=share)
            grad = grad.add(velocity, alpha=momentum) if nesterov else velocity
        param.sub_(grad, alpha=lr)


_SGD = UpdateRule("sgd", _descend, written=3)

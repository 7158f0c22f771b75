"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

from autograd_core._tensor import Tensor
from autograd_core.ops.creation import zeros_like
from autograd_core.optim._elementwise import ElementwiseOptimizer, UpdateRule
from autograd_core.optim.optimizer import Group, Params


class SGD(ElementwiseOptimizer):
    """Gradient descent, optionally with momentum. `foreach` and `fused` are hints."""

    _buffers = ("momentum_buffer",)
    _not_negative = ("lr", "momentum", "weight_decay")
    _numbers = (*_not_negative, "dampening")
    _switches = ("momentum",)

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

    def _check_group(self, group: Group) -> None:
        super()._check_group(group)
        if group["nesterov"] and (group["momentum"] <= 0 or group["dampening"] != 0):
            raise ValueError("SGD: Nesterov momentum requires a momentum and zero dampening.")

    def _update(self, group: Group, params: list[Tensor]) -> None:
        if not group["momentum"]:
            _SGD.apply([params, []], group, _settings)
            return
        fresh = [param for param in params if self.state[param].get("momentum_buffer") is None]
        for param in fresh:
            self.state[param]["momentum_buffer"] = zeros_like(param)
        started = set(params).difference(fresh)
        for chosen, settings in (
            (fresh, _first_settings),
            ([param for param in params if param in started], _settings),
        ):
            if chosen:
                buffers = [self.state[param]["momentum_buffer"] for param in chosen]
                _SGD.apply([chosen, buffers], group, settings)


def _settings(group: Group) -> tuple[Any, ...]:
    return (
        float(group["lr"]),
        float(group["momentum"]),
        float(group["dampening"]),
        float(group["weight_decay"]),
        bool(group["nesterov"]),
        bool(group["maximize"]),
    )


def _first_settings(group: Group) -> tuple[Any, ...]:
    """The first gradient goes into the buffer undamped."""
    return _settings(group | {"dampening": 0})


def _descend(
    grads: list[Tensor],
    params: list[Tensor],
    buffers: list[Tensor],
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
            velocity = buffers[place].mul_(momentum).add_(grad, alpha=1 - dampening)
            grad = grad.add(velocity, alpha=momentum) if nesterov else velocity
        param.sub_(grad, alpha=lr)


_SGD = UpdateRule("sgd", _descend)

"""Adam and AdamW."""

from __future__ import annotations

import math
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple

from autograd_core._tensor import Tensor
from autograd_core.ops._promotion import widened
from autograd_core.ops.creation import zeros_like
from autograd_core.optim._elementwise import ElementwiseOptimizer, UpdateRule, step_count
from autograd_core.optim.optimizer import Group, Params


class _Hyper(NamedTuple):
    lr: float
    beta1: float
    beta2: float
    eps: float
    decay: float
    decoupled: bool
    maximize: bool


class Adam(ElementwiseOptimizer):
    """Adam (Kingma and Ba, 2015). `foreach`, `fused` and `capturable` are hints."""

    _buffers = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
    _not_negative = ("lr", "eps", "weight_decay")
    _numbers = (*_not_negative, "betas")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _check_group(self, group: Group) -> None:
        super()._check_group(group)
        if len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"]):
            raise ValueError(
                f"{type(self).__name__}: invalid betas={group['betas']}; use two values in [0, 1)."
            )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for param in self._all_params():
            state = self.state.get(param, {})
            if "step" in state:  # Older checkpoints hold a number.
                state["step"] = step_count(param, float(state["step"]))

    def _update(self, group: Group, params: list[Tensor]) -> None:
        names = self._buffers if group["amsgrad"] else self._buffers[:2]
        states = list(map(self.state.__getitem__, params))
        for place, state in enumerate(states):
            if names[-1] not in state:
                state.setdefault("step", step_count(params[place], 0))
                state.update(
                    {name: zeros_like(params[place]) for name in names if name not in state}
                )
        columns = [params, *[list(map(itemgetter(name), states)) for name in ("step", *names)]]
        self._apply(_ADAM, columns if group["amsgrad"] else [*columns, []], group, _settings)


def _settings(group: Group) -> tuple[Any, ...]:
    beta1, beta2 = group["betas"]
    return (
        float(group["lr"]),
        float(beta1),
        float(beta2),
        float(group["eps"]),
        float(group["weight_decay"]),
        bool(group["decoupled_weight_decay"]),
        bool(group["maximize"]),
    )


def _move_all(params: list[Tensor], steps: list[Tensor], *rest: Any) -> None:
    buffers, grads, hyper = [column for column in rest[:3] if column], rest[3], _Hyper(*rest[4:])
    for step, *tensors in zip(steps, params, grads, *buffers, strict=True):
        count = float(step.add_(1))
        for part in ("real", "imag") if tensors[0].is_complex() else ("real",):
            _move(hyper, count, *(getattr(tensor, part) for tensor in tensors))


_ADAM = UpdateRule("adam", _move_all, written=5)


def _move(
    hyper: _Hyper,
    step: float,
    param: Tensor,
    grad: Tensor,
    mean: Tensor,
    mean_square: Tensor,
    largest: Tensor | None = None,
) -> None:
    grad = widened(-grad if hyper.maximize else grad)
    if hyper.decay and hyper.decoupled:
        param.mul_(1 - hyper.lr * hyper.decay)
    elif hyper.decay:
        grad = grad.add(param, alpha=hyper.decay)
    first = widened(mean).lerp(grad, 1 - hyper.beta1)
    second = (widened(mean_square) * hyper.beta2).addcmul(grad, grad, value=1 - hyper.beta2)
    mean.copy_(first)
    mean_square.copy_(second)
    if largest is not None:
        second = second.maximum(largest)
        largest.copy_(second)
    denominator = second.sqrt() / math.sqrt(1 - hyper.beta2**step) + hyper.eps
    param.addcdiv_(first, denominator, value=-hyper.lr / (1 - hyper.beta1**step))


class AdamW(Adam):
    """Adam with weight decay applied to the weights directly (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            *(params, lr, betas, eps, weight_decay, amsgrad),
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True  # Even if the state is a plain Adam's.

"""Adam and its variants. `foreach`, `fused` and `capturable` are hints."""

from __future__ import annotations

from autograd_core._tensor import Tensor
from autograd_core.optim import _rules
from autograd_core.optim._elementwise import ElementwiseOptimizer, new_counter
from autograd_core.optim.optimizer import Group, Params, defaults_from


class Adam(ElementwiseOptimizer):
    """Adam (Kingma and Ba, 2015)."""

    _rule = _rules.adam
    _buffers = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
    _optional = (("max_exp_avg_sq", "amsgrad"),)
    _numbers = ("lr", "betas", "eps", "weight_decay")
    _flags = ("maximize", "decoupled_weight_decay")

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
        super().__init__(params, defaults_from(locals()))


class Adamax(ElementwiseOptimizer):
    """Adam with the largest recent gradient in place of the root mean square."""

    _rule = _rules.adamax
    _buffers = ("exp_avg", "exp_inf")
    _numbers = ("lr", "betas", "eps", "weight_decay")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(params, defaults_from(locals()))


class NAdam(ElementwiseOptimizer):
    """Adam with Nesterov momentum (Dozat, 2016)."""

    _rule = _rules.nadam
    _buffers = ("exp_avg", "exp_avg_sq")
    _counters = ("step", "mu_product")
    _numbers = ("lr", "betas", "eps", "weight_decay", "momentum_decay")
    _flags = ("maximize", "decoupled_weight_decay")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, defaults_from(locals()))

    def _new_state(self, group: Group, param: Tensor, name: str) -> Tensor:
        if name == "mu_product":
            return new_counter(param, 1)
        return super()._new_state(group, param, name)


class RAdam(ElementwiseOptimizer):
    """Adam that adapts its rate only once the variance can be trusted (Liu et al., 2020)."""

    _rule = _rules.radam
    _buffers = ("exp_avg", "exp_avg_sq")
    _numbers = ("lr", "betas", "eps", "weight_decay")
    _flags = ("maximize", "decoupled_weight_decay")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, defaults_from(locals()))

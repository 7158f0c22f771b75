"""Folding a batch norm into the layer before it, for inference."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from autograd_core import Tensor, no_grad
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter

M = TypeVar("M", bound=Module)


def fuse_conv_bn_eval(conv: M, bn: Module, transpose: bool = False) -> M:
    """Return a copy of a convolution that computes `bn(conv(x))`, for both in evaluation mode."""
    if transpose != getattr(conv, "transposed", False):
        raise ValueError(
            f"fuse_conv_bn_eval: {type(conv).__name__} needs transpose={not transpose}."
        )
    fused: M = _fused("fuse_conv_bn_eval", conv, bn, transpose)
    return fused


def fuse_linear_bn_eval(linear: M, bn: Module) -> M:
    """Like `fuse_conv_bn_eval`, for a Linear."""
    fused: M = _fused("fuse_linear_bn_eval", linear, bn, transpose=False)
    return fused


def _fused(op: str, layer: Any, bn: Any, transpose: bool) -> Any:
    if layer.training or bn.training:
        raise AssertionError(f"{op}: both modules must be in evaluation mode; call eval() first.")
    if bn.running_mean is None or bn.running_var is None:
        raise AssertionError(f"{op}: the batch norm must have track_running_stats=True.")
    if "weight" not in layer._parameters:
        raise TypeError(f"{op}: the weight is computed; remove its norm or parametrization first.")
    statistics = bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias
    fused = copy.deepcopy(layer)
    groups = layer.groups if transpose else None
    fused.weight, fused.bias = _fold(layer.weight, layer.bias, *statistics, groups)
    return fused


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """Return the weight and bias that `fuse_conv_bn_eval` would give."""
    groups = len(bn_rm) // conv_w.size(1) if transpose else None
    return _fold(conv_w, conv_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b, groups)


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
) -> tuple[Parameter, Parameter]:
    """Return the weight and bias that `fuse_linear_bn_eval` would give."""
    return _fold(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b, None)


@no_grad()
def _fold(
    weight: Tensor,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    gain: Tensor | None,
    shift: Tensor | None,
    transposed_groups: int | None,
) -> tuple[Parameter, Parameter]:
    scale = (variance + eps).rsqrt() * (1 if gain is None else gain)
    if transposed_groups is None:
        outputs, rows, factors = len(weight), weight.reshape(len(weight), -1), scale[:, None]
    else:  # The weight is (groups * inputs, outputs of a group, ...).
        outputs = transposed_groups * weight.size(1)
        rows = weight.reshape(transposed_groups, -1, weight.size(1), weight[0, 0].numel())
        factors = scale.reshape(transposed_groups, 1, -1, 1)
    if len(mean) not in (1, outputs):
        raise AssertionError(
            f"Cannot fuse a layer of {outputs} outputs with a batch norm of {len(mean)} features."
        )
    offset = ((0 if bias is None else bias) - mean) * scale + (0 if shift is None else shift)
    like = weight if bias is None else bias
    return (
        Parameter((rows * factors).reshape(weight.shape).to(weight.dtype), weight.requires_grad),
        Parameter(offset.expand(outputs).to(like.dtype, copy=True), like.requires_grad),
    )

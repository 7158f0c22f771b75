"""A last layer and its loss in one Module."""

from __future__ import annotations

import math

from autograd_core import Tensor, dtype
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn.modules._loss_bases import _WeightedLoss
from autograd_core.nn.modules.linear import Linear
from autograd_core.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions


class LinearCrossEntropyLoss(_WeightedLoss):
    """`CrossEntropyLoss` of a `Linear` layer's scores, of shape (batch, classes, *out_features)."""

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        *,
        out_features: tuple[int, ...] = (),
        bias: bool = False,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
        reduction: str = "mean",
        weight: Tensor | None = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        options: LinearCrossEntropyOptions | None = None,
    ) -> None:
        super().__init__(weight, reduction=reduction)
        name = type(self).__name__
        if weight is not None and weight.shape != (num_classes,):
            raise RuntimeError(f"{name}: weight is {tuple(weight.shape)}, not ({num_classes},).")
        if not 0 <= label_smoothing <= 1:
            raise RuntimeError(f"{name}: label_smoothing={label_smoothing} must be from 0 to 1.")
        self.num_classes, self.out_features, self.options = num_classes, out_features, options
        self.ignore_index, self.label_smoothing = ignore_index, label_smoothing
        self.linear = Linear(
            in_features, num_classes * math.prod(out_features), bias, device, dtype
        )

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        name = type(self).__name__
        if input.ndim != 2 and (input.ndim != 1 or self.out_features):
            raise RuntimeError(f"{name}: the input is {tuple(input.shape)}; use (batch, features).")
        scores = self.linear(input).unflatten(-1, (self.num_classes, *self.out_features))
        if self.ignore_index is not None and target.shape == scores.shape:
            raise RuntimeError(f"{name}: the target holds probabilities; use ignore_index=None.")
        return F.cross_entropy(
            scores,
            target,
            self.weight,
            ignore_index=-100 if self.ignore_index is None else self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )

    def extra_repr(self) -> str:
        sizes = self._settings("num_classes", "out_features")
        rest = self._settings("reduction", "ignore_index", "label_smoothing", "options")
        return (
            f"in_features={self.linear.in_features}, {sizes}, "
            f"bias={self.linear.bias is not None}, {rest}"
        )

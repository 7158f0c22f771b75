"""Cases for the parts of a training step that follow backward, and for compiled steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.checks._probe import Case, Given
from autograd_core.nn import functional as F
from autograd_core.nn.utils import clip_grad_norm_

_STEPS = 3


def optimizer(name: str, sizes: Sequence[int], **options: Any) -> Case:
    def case(given: Given) -> list[Tensor]:
        weights = [given.values(size).requires_grad_() for size in sizes]
        stepper = getattr(ag.optim, name)(weights, lr=0.25, **options)
        for _ in range(_STEPS):
            for each in weights:
                each.grad = given.values(*each.shape)
            stepper.step()
        return weights

    return case


def _with_gradients(given: Given, sizes: Sequence[int]) -> tuple[list[Tensor], list[Tensor]]:
    weights, grads = ([given.values(size) for size in sizes] for _ in range(2))
    for weight, grad in zip(weights, grads, strict=True):
        weight.grad = grad
    return weights, grads


def clipping(sizes: Sequence[int], order: float = 2) -> Case:
    def case(given: Given) -> list[Tensor]:
        weights, grads = _with_gradients(given, sizes)
        return [clip_grad_norm_(weights, 1.5, order), *grads]

    return case


def unscaling(sizes: Sequence[int], last: float) -> Case:
    """The next scale shows whether the last element was found to have overflowed."""

    def case(given: Given) -> list[Tensor]:
        weights, grads = _with_gradients(given, sizes)
        grads[-1][-1] = last
        scaler = ag.GradScaler(given.device, init_scale=3)
        scaler.scale(weights[0])
        scaler.unscale_(ag.optim.SGD(weights))
        scaler.update()
        return [scaler.scale(weights[0]), *grads]

    return case


def replays(given: Given) -> list[Tensor]:
    """Inputs and results stay alive, so that each call finds them somewhere else."""
    scale = given.values(300)
    step = given.compiled(lambda x: x * scale + 1)
    return [step(x) for x in [given.values(300) for _ in range(_STEPS + 1)]]


def training(given: Given) -> list[Tensor]:
    shapes = [(8, 4, 3, 3), (32, 8), (32,), (32,), (10, 32)]
    weights = [given.values(*shape, scale=0.3).requires_grad_() for shape in shapes]
    filters, widening, gain, shift, head = weights
    stepper = ag.optim.SGD(weights, lr=0.05, momentum=0.9)

    def step(images: Tensor, labels: Tensor) -> Tensor:
        stepper.zero_grad()
        patches = F.avg_pool2d(F.conv2d(images, filters, padding=1).tanh(), 2).flatten(2).mT
        x = F.layer_norm(F.gelu(F.linear(patches, widening)), (32,), gain, shift)[:, None]
        x = x + F.scaled_dot_product_attention(x, x, x, is_causal=True)
        loss = F.cross_entropy(F.linear(x.mean((1, 2)), head), labels)
        loss.backward()
        stepper.step()
        return loss.detach()

    compiled, losses = given.compiled(step), []
    for _ in range(2 * _STEPS):
        losses.append(compiled(given.values(6, 4, 8, 8), given.indices(10, 6)))
        stepper.param_groups[0]["lr"] *= 0.5
    return [*losses, *weights]


def bad_step(optimizer: str, token: int, label: int) -> Case:
    """One of the two indices is out of range, so the weights must stay as they were."""

    def case(given: Given) -> Tensor:
        weights = given.values(4, 8).requires_grad_()
        try:
            scores = weights.index_select(0, given.tensor([0, 1]))
            scores = scores + F.embedding(given.tensor([2, token]), weights)
            F.cross_entropy(scores, given.tensor([label, 3])).backward()
            getattr(ag.optim, optimizer)([weights], lr=1).step()
            weights.tolist()
        except IndexError:
            return weights
        raise RuntimeError("an index out of range went unreported")

    return case

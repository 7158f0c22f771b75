"""A multi-layer perceptron's whole training step, with Adam, under `jax.jit`."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd_core.benchmarks.contenders import JAX
from autograd_core.benchmarks.workloads import Workload
from autograd_core.nn.functional import mse_loss

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


class JaxTrainer:
    """Takes the layers, weights and data from a workload built with this library."""

    def __init__(self, workload: Workload) -> None:
        self._jax = jax = importlib.import_module(JAX)
        self._workload = workload
        self._batch = [jax.numpy.array(each.numpy()) for each in (workload.input, workload.target)]
        self._update = jax.jit(self._updated, donate_argnums=0)
        self._state = self._initial_state()
        self.step: Callable[[], Any] = self._step

    def outcome(self, result: Any) -> list[list[Any]]:
        return [[np.asarray(result)]]

    def gradients(self) -> Iterable[Any]:
        # Returning them from the step would slow it, so they are computed again.
        weights = self._initial_state()[0]
        return map(np.asarray, self._jax.jit(self._jax.grad(self._loss))(weights, *self._batch))

    def synchronize(self) -> None:
        self._jax.block_until_ready(self._state)

    def threads(self) -> None:
        return None

    def _step(self) -> Any:
        self._state, loss = self._update(self._state, *self._batch)
        return loss.block_until_ready()

    def _initial_state(self) -> tuple[Any, ...]:
        """Return the weights as (inputs, outputs), Adam's two moments, and its count of steps."""
        xp = self._jax.numpy
        weights = [xp.array(each.numpy(force=True).T) for each in self._workload.model.parameters()]
        means, squares = ([xp.zeros_like(each) for each in weights] for _ in _BETAS)
        return weights, means, squares, xp.zeros((), xp.float32)

    def _loss(self, weights: list[Any], x: Any, target: Any) -> Any:
        jax, remaining = self._jax, iter(weights)
        activations = {"ReLU": jax.nn.relu, "Tanh": jax.numpy.tanh}
        for layer in self._workload.model:
            kind = type(layer).__name__
            x = x @ next(remaining) + next(remaining) if kind == "Linear" else activations[kind](x)
        if self._workload.loss is mse_loss:
            return ((x - target) ** 2).mean()
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(x), target[:, None], 1).mean()

    def _updated(self, state: tuple[Any, ...], x: Any, target: Any) -> tuple[Any, Any]:
        weights, means, squares, count = state
        loss, grads = self._jax.value_and_grad(self._loss)(weights, x, target)
        (first, second), count, each = _BETAS, count + 1, self._jax.tree.map
        means = each(lambda mean, g: first * mean + (1 - first) * g, means, grads)
        squares = each(lambda square, g: second * square + (1 - second) * g * g, squares, grads)
        rate = self._workload.optimizer_options["lr"] / (1 - first**count)
        unbias = 1 / (1 - second**count)

        def moved(weight: Any, mean: Any, square: Any) -> Any:
            return weight - rate * mean / (self._jax.numpy.sqrt(square * unbias) + _EPSILON)

        return (each(moved, weights, means, squares), means, squares, count), loss

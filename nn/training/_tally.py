"""Running means and metrics, which stay on the device until someone asks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.backends.base import HostArray
from autograd_core.nn.training._metrics import Metric
from autograd_core.nn.training._samples import count_samples

MAX_PENDING = 256  # Batches whose results may wait on the device.

Sums: TypeAlias = dict[str, tuple[float, float]]  # A value's weighted sum, and its weight.


class Tally:
    """Adds up metrics, and the means of other values, over batches.

    >>> from autograd_core.nn.training import Accuracy
    >>> tally = Tally([Accuracy()])
    >>> tally.update(ag.eye(2), ag.tensor([0, 0]), loss=ag.tensor(3.0))
    >>> tally.compute()
    {'loss': 3.0, 'accuracy': 0.5}
    """

    def __init__(self, metrics: Iterable[Metric] = ()) -> None:
        listed = list(metrics)
        self.metrics = {metric.name: metric for metric in listed}
        if len(self.metrics) < len(listed):
            names = [metric.name for metric in listed]
            raise ValueError(f"Two of the metrics {names} have the same name; give one name=.")
        self.reset()

    def reset(self) -> None:
        """Forget every batch counted so far."""
        self._pending: list[tuple[Mapping[str, Tensor], int]] = []
        self._sums: Sums = {}
        self._recent: Sums = {}  # Since a Trainer's last record.
        self._measured: dict[str, list[HostArray]] = {}

    def update(self, output: Tensor, target: Tensor, **values: Tensor | float) -> None:
        """Count a batch. `values` are means over it, such as its loss."""
        with ag.no_grad():
            results = {name: _one_mean(name, each, target) for name, each in values.items()}
            for name, metric in self.metrics.items():
                if name in results:
                    raise ValueError(f"Tally.update: a value and a metric are both {name!r}.")
                results[name] = metric.measure(output, target)
            self._add(results, count_samples(target))

    def _add(self, results: Mapping[str, Tensor], samples: int) -> None:
        self._pending.append((results, samples))
        if len(self._pending) >= MAX_PENDING:
            self._settle()

    def _settle(self) -> None:
        """Read what is pending. Batches are added one by one, so that no sum depends on when."""
        pending, self._pending = self._pending, []
        for name in dict.fromkeys(name for results, _ in pending for name in results):
            batches = [(results[name], samples) for results, samples in pending if name in results]
            tensors, metric = [tensor for tensor, _ in batches], self.metrics.get(name)
            if metric is None:
                for value, (_, samples) in zip(ag.stack(tensors).tolist(), batches, strict=True):
                    _count(self._sums, name, value * samples, samples)
                    _count(self._recent, name, value * samples, samples)
            elif metric.is_summed:
                self._extend(name, _on_host(ag.stack(tensors)))
            else:
                self._extend(name, [_on_host(ag.cat(tensors))])

    def _recent_means(self) -> dict[str, float]:
        self._settle()
        return _means(self._recent)

    def _own_means(self) -> dict[str, float]:
        self._settle()
        return _means(self._sums)

    def compute(self) -> dict[str, float]:
        """Return the means and the metrics so far. This waits for the device."""
        scores = self._own_means()
        for name, parts in self._measured.items():
            metric = self.metrics[name]
            scores[name] = metric.summarize(parts[0] if metric.is_summed else np.concatenate(parts))
        return scores

    @classmethod
    def _joined(cls, metrics: Iterable[Metric], states: Iterable[Mapping[str, Any]]) -> Tally:
        """Return the tally of all the batches that those with these states have seen."""
        whole = cls(metrics)
        for state in states:
            for sums, key in ((whole._sums, "sums"), (whole._recent, "recent")):
                for name, (total, weight) in state[key].items():
                    _count(sums, name, total, weight)
            for name, parts in state["measured"].items():
                whole._extend(name, parts)
        return whole

    def _extend(self, name: str, parts: Iterable[HostArray]) -> None:
        joined = [*self._measured.get(name, ()), *parts]
        self._measured[name] = [np.asarray(sum(joined))] if self.metrics[name].is_summed else joined

    def state_dict(self) -> dict[str, Any]:
        """Return what has been counted, so that a count can go on after a restart."""
        self._settle()
        measured = {name: list(parts) for name, parts in self._measured.items()}
        return {"sums": dict(self._sums), "recent": dict(self._recent), "measured": measured}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Replace what has been counted with what `state_dict` returned."""
        self.reset()
        self._sums = dict(state_dict["sums"])
        self._recent = dict(state_dict["recent"])
        saved = state_dict["measured"]
        self._measured = {name: list(saved[name]) for name in self.metrics if name in saved}


def _count(sums: Sums, name: str, total: float, weight: float) -> None:
    old_total, old_weight = sums.get(name, (0.0, 0.0))
    sums[name] = old_total + total, old_weight + weight


def _means(sums: Sums) -> dict[str, float]:
    return {name: total / weight for name, (total, weight) in sums.items()}


def _one_mean(name: str, value: Tensor | float, target: Tensor) -> Tensor:
    if not isinstance(value, Tensor):
        return ag.full((), float(value), dtype=ag.float64, device=target.device)
    if value.numel() != 1:
        raise ValueError(f"Tally.update: {name} has shape {tuple(value.shape)}; take its mean().")
    return value.reshape(()).clone()


def _on_host(tensor: Tensor) -> HostArray:
    return tensor.numpy(force=True).astype(np.float64)

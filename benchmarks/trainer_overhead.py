"""Times `Trainer.fit` against a bare loop over the same compiled step, in turns.

python -m autograd_core.benchmarks.trainer_overhead
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.benchmarks.agreement import check_agreement
from autograd_core.benchmarks.timing import interleave
from autograd_core.benchmarks.workloads import WORKLOADS, Workload
from autograd_core.nn.training import Accuracy, Metric, Trainer

Epoch = Callable[[], float]
"""Trains for one epoch, and gives its loss when the device has finished."""


def _optimizer(workload: Workload) -> Any:
    kind = getattr(ag.optim, str(workload.optimizer))
    return kind(workload.model.parameters(), **workload.optimizer_options)


def _bare(workload: Workload, batches: Sequence[tuple[Tensor, Tensor]]) -> Epoch:
    model, criterion, optimizer = workload.model, workload.loss, _optimizer(workload)
    assert criterion is not None

    @ag.compile(fullgraph=True)
    def step(x: Tensor, y: Tensor) -> Any:
        optimizer.zero_grad()
        loss = criterion(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return lambda: ag.stack([step(x, y) for x, y in batches]).mean().item()


def _fitting(
    workload: Workload, batches: Sequence[tuple[Tensor, Tensor]], metrics: Sequence[Metric] = ()
) -> Epoch:
    parts = workload.model, _optimizer(workload), workload.loss
    trainer = Trainer(*parts, metrics=metrics, compile=True)
    return lambda: trainer.fit(batches, trainer.epoch + 1)[-1]["loss"]


LOOPS: dict[str, Callable[..., Epoch]] = {
    "bare step": _bare,
    "Trainer": _fitting,
    "Trainer with Accuracy": partial(_fitting, metrics=[Accuracy()]),
}


def measure(name: str, rounds: int, steps: int, device: str = "cpu") -> dict[str, list[float]]:
    """Return each loop's seconds per step in each round, once their first losses have agreed."""
    epochs = {}
    for label, loop in LOOPS.items():
        ag.manual_seed(0)
        workload = WORKLOADS[name](ag)
        workload.model.to(device)
        batch = workload.input.to(device), workload.target.to(device)
        epochs[label] = loop(workload, [batch] * steps)
    first = {label: [epoch()] for label, epoch in epochs.items()}
    check_agreement(name, first, compared="the first epoch's losses")

    def seconds(epoch: Epoch) -> float:
        start = perf_counter()
        epoch()
        return (perf_counter() - start) / steps

    timers = [partial(seconds, epoch) for epoch in epochs.values()]
    return dict(zip(epochs, interleave(timers, rounds), strict=True))


def report(samples: dict[str, list[float]]) -> str:
    """Give the median of each round's own ratio, which a drift of the machine leaves alone."""
    (bare_label, bare), *others = samples.items()
    lines = [f"{bare_label}: {1e3 * statistics.median(bare):.3f} ms"]
    for label, times in others:
        added = [ours / theirs - 1 for ours, theirs in zip(times, bare, strict=True)]
        low, middle, high = statistics.quantiles(added, method="inclusive")
        lines.append(
            f"{label}: {1e3 * statistics.median(times):.3f} ms, {middle:+.1%} "
            f"(quartiles {low:+.1%} to {high:+.1%})"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="cnn", choices=["cnn", "mlp", "resnet"])
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--steps", type=int, default=50, help="in each epoch")
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    if given.rounds < 2 or given.steps < 1:
        parser.error("give at least 2 rounds and 1 step")
    print(report(measure(given.workload, given.rounds, given.steps, given.device)))


if __name__ == "__main__":
    main()

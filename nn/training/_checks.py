"""What a Trainer refuses before it begins, and how it tells that training has diverged."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.optim import LBFGS, Optimizer
from autograd_core.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau


class Diverged(FloatingPointError):
    """A loss or the weights are no longer finite.

    `name` is that of the loss, as in a record, or "weights". `value` is what the loss had become,
    or NaN for the weights. `step` is the Trainer's when that was seen, which may be a later one.
    """

    def __init__(self, message: str, *, step: int, name: str, value: float) -> None:
        super().__init__(message)
        self.step, self.name, self.value = step, name, value

    def __reduce__(self) -> tuple[Any, ...]:
        fields: dict[str, Any] = {"step": self.step, "name": self.name, "value": self.value}
        return functools.partial(type(self), **fields), self.args, vars(self)


class Spoilt(NamedTuple):
    name: str
    value: float

    def __str__(self) -> str:
        became = "NaN or infinite" if self.name == "weights" else self.value
        return f"the {self.name} became {became}"


def check_count(owner: str, name: str, count: Any, least: int = 1) -> None:
    if not (hasattr(count, "__index__") and count >= least):
        raise ValueError(f"{owner}: {name}={count!r} must be an integer of at least {least}.")


def check_step(loss: Any, step: Any, amp: Any, max_grad_norm: float | None) -> None:
    if (loss is None) == (step is None):
        raise TypeError("Trainer: pass either loss=, a function of output and target, or step=.")
    if amp not in (None, ag.float16, ag.bfloat16):
        raise ValueError(f"Trainer: amp={amp!r}; use autograd_core.bfloat16, float16 or None.")
    if max_grad_norm is not None and not max_grad_norm > 0:
        raise ValueError(f"Trainer: max_grad_norm={max_grad_norm} must be positive, or None.")


def check_optimizers(
    optimizers: Sequence[Optimizer],
    each_step: Sequence[LRScheduler],
    each_epoch: Sequence[LRScheduler],
) -> None:
    for optimizer in optimizers:
        if not isinstance(optimizer, Optimizer) or isinstance(optimizer, LBFGS):
            raise TypeError(
                f"Trainer: got a {type(optimizer).__name__}; pass an Optimizer with no closure."
            )
    if any(isinstance(each, ReduceLROnPlateau) for each in each_step):
        raise TypeError("Trainer: pass ReduceLROnPlateau as the epoch_scheduler.")
    for schedule in (*each_step, *each_epoch):
        if hasattr(schedule, "optimizer") and schedule.optimizer not in optimizers:
            raise ValueError(
                f"Trainer: the {type(schedule).__name__} drives another optimizer, so it would "
                "change nothing; build it on the Trainer's."
            )
        if isinstance(schedule, ReduceLROnPlateau) and schedule.mode != "min":
            raise cannot_follow()


def cannot_follow() -> ValueError:
    return ValueError(
        "Trainer: ReduceLROnPlateau follows val_loss or loss, with mode='min'. For another "
        'value, step it in an "epoch_end" callback and put it in tracked=.'
    )


def warn_of_new_pace(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """A pace has the `steps` of an epoch, or None if unknown, and the `ranks` and `accumulate`."""
    telling = ("ranks", "accumulate") if None in (before["steps"], now["steps"]) else ("steps",)
    if changes := [
        f"{key} from {before[key]} to {now[key]}" for key in telling if before[key] != now[key]
    ]:
        warnings.warn(
            f"Trainer.fit: an epoch has another length than before ({', '.join(changes)}), so the "
            "step_scheduler, which counts steps, no longer keeps pace with the epochs. Keep the "
            "number of steps in an epoch, or use an epoch_scheduler.",
            stacklevel=4,
        )


def spoilt_loss(means: Mapping[str, float]) -> Spoilt | None:
    """Say which loss is not finite, if any."""
    names = (name for name in means if "loss" in name and not math.isfinite(means[name]))
    return next((Spoilt(name, means[name]) for name in names), None)


def spoilt_weights(weights: Iterable[Tensor], device: ag.device) -> Spoilt | None:
    # Only an infinity or a NaN survives a product with 0.
    traces = [(each.detach() * 0).sum().to(device) for each in weights]
    is_spoilt = traces and ag.stack(traces).sum().isnan()
    return Spoilt("weights", math.nan) if is_spoilt else None

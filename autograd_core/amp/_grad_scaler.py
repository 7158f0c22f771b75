"""Scaling the loss, so that small gradients survive float16."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.backends import devices, dtypes
from autograd_core.backends.cuda import availability
from autograd_core.ops._lists import ListOp, beside
from autograd_core.ops.creation import zeros_like
from autograd_core.ops.logic import where
from autograd_core.optim._elementwise import ElementwiseOptimizer
from autograd_core.optim.optimizer import Optimizer

Outputs = TypeVar("Outputs", bound=Tensor | Iterable[Any])


class _Progress(NamedTuple):
    """Float32 numbers on the device, which are changed only in place."""

    scale: Tensor
    clean_steps: Tensor  # Since the scale last changed.


@dataclasses.dataclass
class _Verdict:
    """What this iteration has found out about one optimizer's gradients."""

    overflow: Tensor | None  # 0 or 1, or None if there were no gradients.
    has_stepped: bool = False


class GradScaler:
    """Multiplies the loss by as much as the gradients can bear, and skips steps that overflow.

    The scale grows by `growth_factor` after `growth_interval` clean steps in a row, and shrinks by
    `backoff_factor` after an overflow. With this library's optimizers nothing waits for the device.

    >>> from autograd_core import optim, tensor
    >>> weight = tensor(1.0, requires_grad=True)
    >>> optimizer, scaler = optim.SGD([weight], lr=0.25), GradScaler("cpu")
    >>> scaler.scale(weight * weight).backward()
    >>> scaler.step(optimizer)
    >>> scaler.update()
    >>> weight.item()
    0.5
    """

    def __init__(
        self,
        device: str | devices.device = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if not isinstance(device, str | devices.device):
            raise TypeError(
                f"GradScaler: got device={device!r}; pass 'cuda' or 'cpu', and then init_scale."
            )
        wants_cuda = enabled and str(device).partition(":")[0] == "cuda"
        problem = availability.problem() if wants_cuda else None
        if problem is not None:
            warnings.warn(f"GradScaler: CUDA is not available: {problem}. Disabling.", stacklevel=2)
        self._enabled = bool(enabled) and problem is None
        if self._enabled and not (growth_factor > 1 and 0 < backoff_factor < 1):
            raise AssertionError(
                f"GradScaler: got growth_factor={growth_factor} and backoff_factor="
                f"{backoff_factor}; the first must be > 1.0, and the second between 0 and 1.0."
            )
        if self._enabled and not 0 < init_scale < math.inf:
            raise ValueError(f"GradScaler: init_scale={init_scale} must be positive and finite.")
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        self._start = init_scale, 0  # The progress, until the first loss shows its device.
        self._progress: _Progress | None = None
        self._verdicts: dict[Optimizer, _Verdict] = {}

    def scale(self, outputs: Outputs) -> Outputs:
        """Multiply a tensor, or each tensor in nested lists, tuples or iterables, by the scale."""
        return cast(Outputs, self._scaled(outputs)) if self._enabled else outputs

    def _scaled(self, outputs: Any) -> Any:
        if is_tensor(outputs):
            if self._progress is None:
                numbers = [outputs.new_full((), n, dtype=dtypes.float32) for n in self._start]
                self._progress = _Progress(*numbers)
            return outputs * beside(self._progress.scale, outputs)
        if isinstance(outputs, str) or not isinstance(outputs, Iterable):
            raise ValueError(
                f"GradScaler.scale: got {type(outputs).__name__}, but outputs must be a Tensor or "
                "an iterable of Tensors."
            )
        scaled = map(self._scaled, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide an optimizer's gradients by the scale, so that they can be read or clipped."""
        if not self._enabled:
            return
        scale = self._started("unscale_").scale
        if optimizer in self._verdicts:
            done = "step()" if self._verdicts[optimizer].has_stepped else "unscale_()"
            raise RuntimeError(
                f"GradScaler.unscale_: {done} has already been called on this optimizer since the "
                "last update(); call unscale_() once, before step()."
            )
        params = [param for group in optimizer.param_groups for param in group["params"]]
        grads = list(dict.fromkeys([param._grad for param in params if param._grad is not None]))
        if any(grad.dtype is dtypes.float16 for grad in grads):
            raise ValueError(
                "GradScaler.unscale_: Attempting to unscale FP16 gradients, which would underflow; "
                "keep the parameters in float32, and use autocast."
            )
        overflow = zeros_like(scale)
        if grads:
            with no_grad():
                _UNSCALE([grads, [overflow], [scale]])
        self._verdicts[optimizer] = _Verdict(overflow if grads else None)

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients if that is still to do, and step unless one is not finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError(
                "GradScaler.step: Closure use is not supported; call backward() before step()."
            )
        self._started("step")
        if optimizer not in self._verdicts:
            self.unscale_(optimizer)
        verdict = self._verdicts[optimizer]
        if verdict.has_stepped:
            raise RuntimeError(
                "GradScaler.step: step() has already been called since the last update(); "
                "call update() at the end of each iteration."
            )
        if verdict.overflow is None:
            raise AssertionError(
                "GradScaler.step: No inf checks were recorded for this optimizer, as none of its "
                "parameters has a gradient; call scale(loss).backward() first."
            )
        result = None
        try:
            if isinstance(optimizer, ElementwiseOptimizer) and not (args or kwargs):
                result = optimizer._step_unless(verdict.overflow)
            elif not verdict.overflow:
                result = optimizer.step(*args, **kwargs)
        except IndexError:  # From the GPU's forward pass. The next batch starts a new iteration.
            self._verdicts.clear()
            raise
        verdict.has_stepped = True
        return result

    @no_grad()
    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End the iteration. Adjust the scale to what its steps found, or set it."""
        if not self._enabled:
            return
        progress = self._started("update")
        found = [each.overflow for each in self._verdicts.values() if each.overflow is not None]
        if is_tensor(new_scale):
            if new_scale.numel() != 1 or new_scale.requires_grad:
                raise AssertionError(
                    "GradScaler.update: new_scale should be a float or a 1-element tensor with "
                    f"requires_grad=False, but has shape {tuple(new_scale.shape)} and "
                    f"requires_grad={new_scale.requires_grad}."
                )
            progress.scale.copy_(new_scale.reshape(()))
        elif new_scale is not None:
            progress.scale.fill_(float(new_scale))
        elif found:
            self._adjust(*progress, sum(found[1:], found[0]) != 0)
        else:
            raise AssertionError(
                "GradScaler.update: No inf checks were recorded prior to update; call step() first."
            )
        self._verdicts.clear()

    def _adjust(self, scale: Tensor, clean_steps: Tensor, has_overflowed: Tensor) -> None:
        count = where(has_overflowed, 0, clean_steps + 1)
        is_due, grown = count == self._growth_interval, scale * self._growth_factor
        if_clean = where(is_due & grown.isfinite(), grown, scale)
        scale.copy_(where(has_overflowed, scale * self._backoff_factor, if_clean))
        clean_steps.copy_(where(is_due, 0, count))

    def _started(self, method: str) -> _Progress:
        if self._progress is None:
            raise AssertionError(
                f"GradScaler.{method}: nothing has been scaled; use scaler.scale(loss).backward()."
            )
        return self._progress

    def get_scale(self) -> float:
        """Return the scale, or 1.0 if disabled. This waits for the device."""
        return float((self._progress or self._start)[0]) if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """Return what the scale is multiplied by after `growth_interval` clean steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Set what the scale is multiplied by after `growth_interval` clean steps."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """Return what the scale is multiplied by after a step that overflowed."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Set what the scale is multiplied by after a step that overflowed."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """Return how many steps in a row must not overflow for the scale to grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Set how many steps in a row must not overflow for the scale to grow."""
        self._growth_interval = new_interval

    def is_enabled(self) -> bool:
        """Tell whether losses are scaled. If not, `step` only calls the optimizer's."""
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        """Return the scale, its progress and its settings as numbers, or nothing if disabled."""
        if not self._enabled:
            return {}
        return {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": int((self._progress or self._start)[1]),
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take up what `state_dict` returned. If a key is missing, nothing changes."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError(
                "GradScaler.load_state_dict: the state is empty, as a disabled scaler's is; "
                "leave it unloaded to start from init_scale."
            )
        start = state_dict["scale"], state_dict["_growth_tracker"]
        settings = [state_dict[k] for k in ("growth_factor", "backoff_factor", "growth_interval")]
        self._growth_factor, self._backoff_factor, self._growth_interval = settings
        if self._progress is None:
            self._start = start
            return
        for tensor, number in zip(self._progress, start, strict=True):
            tensor.fill_(number)

    def __getstate__(self) -> dict[str, Any]:
        if self._verdicts:
            raise AssertionError(
                "GradScaler: cannot pickle or copy it during an iteration; call update() first."
            )
        scale, clean_steps = self._progress or self._start
        start = float(scale), int(clean_steps)
        return vars(self) | {"_start": start, "_progress": None, "_verdicts": {}}


def _unscale(grads: list[Tensor], overflow: list[Tensor], scale: list[Tensor]) -> None:
    inverse = scale[0].reciprocal()
    # Only an infinity or a NaN survives a product with 0, and a sum fuses where `all` would not.
    traces = [beside((grad.mul_(beside(inverse, grad)) * 0).sum(), inverse) for grad in grads]
    overflow[0].copy_(sum(traces[1:], traces[0]).isnan())


_UNSCALE = ListOp("unscale", _unscale, written=2)

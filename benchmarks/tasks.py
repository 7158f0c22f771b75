"""What to time, in a form that passes between processes, and the start that all of them share."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

import autograd_core as ag
from autograd_core.benchmarks import user_step
from autograd_core.benchmarks.user_step import UserStep
from autograd_core.benchmarks.workloads import UNSCALED, WORKLOADS, Scale, Traits, Workload


class Task(NamedTuple):
    name: str
    scale: Scale = UNSCALED
    dtype: str | None = None  # By default, the workload's own.

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        name, scale, dtype = fields
        return cls(name, Scale(*scale), dtype)

    @property
    def is_users(self) -> bool:
        return user_step.is_named(self.name)

    def build(self, library: Any, device: str) -> Workload | UserStep:
        if self.is_users:
            return UserStep(self.name, library, device, self.dtype, self.scale)
        workload = WORKLOADS[self.name](library, self.scale)
        return dataclasses.replace(workload, dtype=self.dtype or workload.dtype)

    def write_start(self, path: Path | str, device: str = "cpu") -> Traits:
        """Save the weights and data that every contender starts from."""
        ag.manual_seed(0)
        workload = self.build(ag, device)
        arrays: dict[str, Any] = {name: as_array(x) for name, x in workload.tensors()}
        np.savez(path, **arrays)
        return workload.traits


def read_start(saved: Any, workload: Workload | UserStep, library: Any) -> None:
    """Give a workload the saved values. Whatever is missed will show in its results."""
    with library.no_grad():
        for name, tensor in workload.tensors():
            if name in saved and (array := saved[name]).shape == tuple(tensor.shape):
                with contextlib.suppress(RuntimeError):  # Such as an expanded one.
                    tensor.copy_(library.from_numpy(array))


def as_array(tensor: Any) -> Any:
    """Return a tensor of either library in NumPy, which has no bfloat16."""
    is_brain_float = str(tensor.dtype).endswith("bfloat16")
    return (tensor.detach().float() if is_brain_float else tensor).numpy(force=True)

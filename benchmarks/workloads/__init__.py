"""What is timed, written once for any library with PyTorch's API."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from autograd_core.benchmarks.workloads import (
    _convolutional,
    _dense,
    _elementwise,
    _inference,
    _large,
    _sequences,
)
from autograd_core.benchmarks.workloads._base import HALF_TYPES, UNSCALED, Scale, Traits, Workload

__all__ = [
    "HALF_TYPES",
    "INFERENCE",
    "LARGE",
    "STANDARD",
    "UNSCALED",
    "VARIANTS",
    "WORKLOADS",
    "Scale",
    "Traits",
    "Workload",
]

Builder = Callable[..., Workload]
"""Takes the library, and optionally a `Scale`."""

STANDARD: dict[str, Builder] = {
    "mlp": _dense.mlp,
    "tiny": _dense.tiny,
    "cnn": _convolutional.cnn,
    "resnet": _convolutional.resnet,
    "gpt": _sequences.gpt,
    "lstm": _sequences.lstm,
    "spectral": _elementwise.spectral,
    "add": _elementwise.add,
}

# Sizes that fill no whole number of vectors or tiles, and other kinds of convolution.
VARIANTS: dict[str, Builder] = {
    "mlp-odd": partial(_dense.mlp, batch=50, width=200),
    "cnn-odd": partial(_convolutional.cnn, batch=50, channels=24, width=200),
    "resnet-odd": partial(_convolutional.resnet, batch=50, channels=24),
    "gpt-odd": partial(_sequences.gpt, batch=10, length=100, width=200),
    "lstm-odd": partial(_sequences.lstm, batch=50, length=100, features=100, width=200),
    "conv-5x5": partial(_convolutional.cnn, size=5),
    "conv-1x1": _convolutional.pointwise,
    "conv-strided": _convolutional.strided,
    "conv-depthwise": _convolutional.depthwise,
}

INFERENCE: dict[str, Builder] = {
    "resnet18-infer": _inference.resnet18,
    "gpt2-generate": _inference.generation,
}

LARGE: dict[str, Builder] = {"gpt2": _large.gpt2, "resnet50": _large.resnet50}

WORKLOADS = STANDARD | VARIANTS | INFERENCE | LARGE

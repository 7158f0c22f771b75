"""Learning-rate schedules. Call `step()` on one after the optimizer's."""

from autograd_core._missing import explain_missing
from autograd_core.optim.lr_scheduler._base import LRScheduler
from autograd_core.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from autograd_core.optim.lr_scheduler._cosine import CosineAnnealingLR, CosineAnnealingWarmRestarts
from autograd_core.optim.lr_scheduler._cycles import CyclicLR, OneCycleLR
from autograd_core.optim.lr_scheduler._factors import (
    ConstantLR,
    ExponentialLR,
    LinearLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from autograd_core.optim.lr_scheduler._functions import LambdaLR, MultiplicativeLR
from autograd_core.optim.lr_scheduler._plateau import ReduceLROnPlateau

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]
explain_missing(globals())

_LRScheduler = LRScheduler  # The name that older code subclasses.

"""Automatic mixed precision."""

from autograd_core._missing import explain_missing
from autograd_core.amp._autocast import autocast, is_autocast_available
from autograd_core.amp._functions import custom_bwd, custom_fwd
from autograd_core.amp._grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
explain_missing(globals())

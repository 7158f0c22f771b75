"""Reverse-mode differentiation."""

import importlib
from typing import TYPE_CHECKING, Any

from autograd_core._missing import refuse_missing
from autograd_core.autograd._anomaly import detect_anomaly, set_detect_anomaly
from autograd_core.autograd._api import backward, grad
from autograd_core.autograd._gradcheck import GradcheckError, gradcheck, gradgradcheck
from autograd_core.autograd._variable import Variable
from autograd_core.autograd.function import Function
from autograd_core.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled

if TYPE_CHECKING:
    from autograd_core.autograd import functional, profiler
    from autograd_core.autograd._drawing import draw_graph


if not TYPE_CHECKING:  # Type checkers would accept every name.

    def __getattr__(name: str) -> Any:
        if name in ("functional", "profiler"):
            return importlib.import_module(f"{__name__}.{name}")
        if name == "draw_graph":
            return importlib.import_module(f"{__name__}._drawing").draw_graph
        refuse_missing(__name__, name)


__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "detect_anomaly",
    "draw_graph",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "no_grad",
    "profiler",
    "set_detect_anomaly",
    "set_grad_enabled",
]


def __dir__() -> list[str]:
    return __all__

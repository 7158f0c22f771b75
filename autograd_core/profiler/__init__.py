"""Time and memory by op and by Module, eager and compiled. See docs/profiler.md."""

from autograd_core._missing import explain_missing
from autograd_core.profiler._labels import record_function
from autograd_core.profiler._profile import ProfilerActivity, profile, supported_activities
from autograd_core.profiler._schedule import ProfilerAction, schedule
from autograd_core.profiler._trace import tensorboard_trace_handler

explain_missing(globals())

__all__ = [
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

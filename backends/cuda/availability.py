"""Whether CUDA can be used, and if not, why."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import warnings
from typing import Any, NoReturn


class Process:
    """Whether this process has started the driver, and whether it is a fork of one that had."""

    started_driver = inherited_driver = False


def _after_fork() -> None:
    Process.inherited_driver = Process.started_driver


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def is_started() -> bool:
    """Tell whether this process has a working driver of its own, without starting one."""
    return Process.started_driver and is_usable()


def current_index() -> int:
    """Return the GPU that `"cuda"` means to this thread, without starting the driver."""
    return int(sys.modules["cupy"].cuda.runtime.getDevice()) if is_started() else 0


def is_usable() -> bool:
    """Tell whether CUDA works in this process, which it does not in a fork of one that used it."""
    return not Process.inherited_driver and problem() is None


def refuse_inherited_driver() -> NoReturn:
    raise RuntimeError(
        "CUDA cannot be used in a forked process once its parent has used it. Keep the data on "
        "the CPU, or start the process with 'spawn' (DataLoader: multiprocessing_context='spawn')."
    )


@functools.cache
def problem() -> str | None:
    """Return what stops CUDA from working, with the remedy, or None if it works."""
    if importlib.util.find_spec("cupy") is None:
        return (
            "CuPy is not installed; install the extra that matches your driver, "
            "autograd-core[cuda13] or autograd-core[cuda12]"
        )
    try:
        cupy = _import_cupy()
    except Exception as error:
        return f"CuPy failed to import ({_summary(error)}); reinstall it"
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return (
            f"CuPy found no working NVIDIA driver and GPU ({_summary(error)}); "
            "check that nvidia-smi runs and that the driver suits this build of CuPy"
        )
    Process.started_driver = True
    if count == 0:
        return "the driver shows no GPU; check CUDA_VISIBLE_DEVICES"
    try:
        cupy.cuda.nvrtc.getVersion()
    except Exception as error:
        return (
            f"CuPy cannot load the CUDA compiler NVRTC ({_summary(error)}); "
            "install autograd-core[cuda13] or autograd-core[cuda12], which bring it"
        )
    return None


def _import_cupy() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About missing CUDA paths, which `problem` reports.
        import cupy
    return cupy


def _summary(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def runtime_version() -> str | None:
    """Return the version of CUDA that CuPy was built with, such as "13.0", if it is installed."""
    try:
        cupy = _import_cupy()
    except Exception:
        return None
    number = cupy.cuda.driver.get_build_version()
    return f"{number // 1000}.{number % 1000 // 10}"


def device_count() -> int:
    """Return the number of GPUs, or 0 if CUDA cannot be used."""
    if problem() is not None:
        return 0
    import cupy

    return int(cupy.cuda.runtime.getDeviceCount())

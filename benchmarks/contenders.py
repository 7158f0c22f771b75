"""The libraries and backends that can be timed, and why one cannot."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from autograd_core.backends import plugins, settings
from autograd_core.backends.cuda import availability
from autograd_core.benchmarks.workloads import Traits

OURS, PEER, JAX = "autograd_core", "torch", "jax"
_OUR_CACHES = {
    "native": ("XDG_CACHE_HOME",),
    "cuda": ("XDG_CACHE_HOME", "CUPY_CACHE_DIR"),
    "cupy": ("CUPY_CACHE_DIR",),
}
_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"


class Contender(NamedTuple):
    """A library on a device, used in one way."""

    name: str
    library: str
    device: str
    backend: str | None = None  # Ours: the family of kernels, or a plug-in's name.
    fused: bool = False  # The optimizer.
    channels_last: bool = False
    compiled: bool = False  # For PyTorch the model and loss, and otherwise the whole step.
    mode: str | None = None  # Of torch.compile.
    threads: int | None = None

    @property
    def is_plugin(self) -> bool:
        return self.device not in ("cpu", "cuda")

    @property
    def cache_variables(self) -> tuple[str, ...]:
        """Return the variables that say where it keeps the kernels it builds, if it keeps any."""
        if self.library == PEER and self.compiled:
            return ("TORCHINDUCTOR_CACHE_DIR",)
        return _OUR_CACHES.get(self.backend or "", ())

    @property
    def referee(self) -> Contender | None:
        """Return what measures the limits of its device. Nothing knows those of a plug-in."""
        if self.is_plugin:
            return None
        on_gpu = "cupy" if settings.is_native_off() else "cuda"
        backend = on_gpu if self.device == "cuda" else "numpy"
        return Contender(f"{self.device}-limits", OURS, self.device, backend, threads=self.threads)

    def environment(self, cache: Path | None = None) -> dict[str, str]:
        """Return the variables for a fresh interpreter that imports what this one does."""
        switches = {"AUTOGRAD_CORE_NATIVE": "0"} if self.backend in ("numpy", "cupy") else {}
        if self.library == JAX:
            switches["JAX_PLATFORMS"] = self.device
        if self.threads is not None:
            switches |= dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        if cache is not None:
            switches |= dict.fromkeys(self.cache_variables, str(cache))
        return {**os.environ, **switches, "PYTHONPATH": os.pathsep.join(sys.path)}

    def suits(self, workload: Traits) -> bool:
        """Tell whether it can run the workload, and would differ there from a plainer contender."""
        if self.library == JAX:
            return workload.runs_in_jax
        if self.is_plugin:
            return not workload.is_mixed
        if self.library == PEER and not workload.runs_in_torch:
            return False
        if self.compiled or not self.fused:
            return True
        return workload.has_layout_to_choose if self.channels_last else workload.has_optimizer

    @property
    def scope(self) -> str:
        """Say which workloads it suits, for one that has suited none."""
        if self.library == JAX:
            return "it runs only the built-in MLPs, in float32"
        if self.is_plugin:
            return "a plug-in's device has no mixed precision"
        feature = "convolutions in the default layout" if self.channels_last else "an optimizer"
        return f"it is only for built-in workloads with {feature}"

    def problem(self) -> str | None:
        """Return why it cannot run here, or None if it can."""
        if self.library != OURS:
            return _peer_problem(self)
        if self.is_plugin:
            cannot = "a plug-in's device runs only eagerly" if self.compiled else None
            return plugins.problem(self.device) or cannot
        if self.backend == "native":
            from autograd_core.backends.cpu.native import runtime

            return runtime.problem()
        if self.backend == "cuda" and settings.is_native_off():
            return "AUTOGRAD_CORE_NATIVE=0 is set"
        return availability.problem() if self.device == "cuda" else None


def _ours(backend: str, device: str, compiled_name: str | None = None) -> list[Contender]:
    """Return a backend's eager contender, which has its name, and its compiled one."""
    eager = Contender(backend, OURS, device, backend)
    return [eager, eager._replace(name=compiled_name or f"{backend}-compiled", compiled=True)]


def _pytorch(name: str, device: str) -> list[Contender]:
    """Return PyTorch with its defaults, and with each thing that speeds it added in turn."""
    plain = Contender(name, PEER, device)
    fused = plain._replace(name=f"{name}-fused", fused=True)
    reordered = fused._replace(name=f"{name}-channels-last", channels_last=True)
    compiled = reordered._replace(name=f"{name}-compile", compiled=True)
    graphed = compiled._replace(name=f"{name}-reduce-overhead", mode="reduce-overhead")
    return [plain, fused, reordered, compiled, *([graphed] if device == "cuda" else [])]


CONTENDERS = (
    *_ours("native", "cpu", "compiled"),
    *_ours("numpy", "cpu"),
    *_pytorch("torch", "cpu"),
    Contender("jax", JAX, "cpu", compiled=True),
    *_ours("cuda", "cuda"),
    *_ours("cupy", "cuda"),
    *_pytorch("torch-cuda", "cuda"),
)


def with_plugins() -> list[Contender]:
    """Return every contender: those above, and those of each plug-in's device."""
    return [*CONTENDERS, *(each for name in plugins.names() for each in _ours(name, name))]


class BenchmarkError(RuntimeError):
    """A contender failed, or computed something else than the others."""


def run_python(contender: Contender, code: str) -> str:
    """Run code in a fresh interpreter, and return the last line that it prints."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", code],
        env=contender.environment(),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BenchmarkError(f"{contender.name} failed: {cause(done.stderr, done.returncode)}")
    return done.stdout.splitlines()[-1]


def cause(stderr: str, exit_code: int) -> str:
    """Return the line that best says why a process ended."""
    lines = stderr.strip().splitlines()
    return lines[-1] if lines and exit_code > 0 else f"its process ended with code {exit_code}"


def _peer_problem(contender: Contender) -> str | None:
    if importlib.util.find_spec(contender.library) is None:
        return f"{'JAX' if contender.library == JAX else 'PyTorch'} is not installed"
    answer = _probe(contender.library)
    if isinstance(answer, str):
        return answer
    if contender.library == PEER and contender.compiled and contender.device == "cpu":
        compiler = os.environ.get("CXX") or ("clang++" if sys.platform == "darwin" else "g++")
        if shutil.which(compiler) is None:
            return f"torch.compile needs a C++ compiler, and {compiler!r} is no program"
    return "PyTorch finds no GPU" if contender.device == "cuda" and not answer else None


@functools.cache
def _probe(library: str) -> bool | str:
    """Return whether a peer could use CUDA here, or why it cannot even be imported."""
    has_cuda = f"{PEER}.cuda.is_available()" if library == PEER else "False"
    try:
        code = f"import {library}; print({has_cuda})"
        return run_python(Contender(library, library, "cpu"), code) == "True"
    except BenchmarkError as error:
        return str(error)

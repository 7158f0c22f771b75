"""Starting programs under the real mpiexec."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autograd_core.backends.cpu.native import runtime
from tests.interpreter import ROOT

MPIEXEC = shutil.which(
    "mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
)
needs_mpi = pytest.mark.skipif(MPIEXEC is None, reason="needs mpiexec: pip install mpi4py mpich")


def hide_cupy():
    """Looking for a GPU is half of a rank's start."""
    sys.modules["cupy"] = None


def run_ranks(count, *arguments, seconds=300):
    """Return the finished job of `python *arguments`. One that hangs is an error."""
    variables = {"PYTHONPATH": str(ROOT), "MPIEXEC_TIMEOUT": str(seconds)}
    if runtime.problem() is not None:
        variables["AUTOGRAD_CORE_NATIVE"] = "0"  # Or each rank adds a notice to the output.
    done = subprocess.run(
        [MPIEXEC, "-n", str(count), sys.executable, *map(str, arguments)],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "TIMED OUT" not in done.stdout, done.stdout[-4000:]
    return done

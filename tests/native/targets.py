"""Compile every kernel source for each instruction set: `python -m tests.native.targets [NAME...]`.

The tests run only what this machine's processor selects, and so miss the other branches.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import autograd_core as ag
from autograd_core.backends.cpu.native import build, toolchain
from autograd_core.backends.cpu.native.optimizers import source_of
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.cpu.threads import usable_cpus
from autograd_core.backends.updates import Update
from autograd_core.ops import (
    angles,
    arithmetic,
    clamping,
    divisors,
    exponentials,
    floats,
    gaussian,
    maths,
    rounding,
    trigonometry,
)
from autograd_core.optim import _rules

TARGETS = {
    "avx512": ["x86_64-linux-gnu-g++", "-march=x86-64-v4"],
    "avx2": ["x86_64-linux-gnu-g++", "-march=x86-64-v3"],
    "x86-64": ["x86_64-linux-gnu-g++", "-march=x86-64"],
    "aarch64": ["aarch64-linux-gnu-g++"],
}


RADAM = (
    ("exp_avg", "exp_avg_sq"),
    ("step",),
    ("lr", "eps", "weight_decay", "maximize", "decoupled_weight_decay", "beta1", "beta2"),
)


def every_function():
    """Return a source that calls them all, since an inline function is compiled only if used."""
    modules = angles, arithmetic, clamping, divisors, exponentials, floats, gaussian, maths
    modules += rounding, trigonometry
    declared = [each for module in modules for each in vars(module).values()]
    total = " + ".join(sorted({f"({op.code})" for op in declared if getattr(op, "code", None)}))
    return f'#include "formula.h"\n#include "maths.h"\nEXPORT_FORMULA(3, {total})\n'


def planned_loops():
    """Return the source that `compile` generates for a program with every kind of stream."""

    def program(x, counts, pixels):
        mask = (x.t() > 0) & (counts != 2)
        wide = ag.where(mask, x.double() * counts, pixels)
        return mask, wide.sum(0), (x * x).sum(1), counts.square().maximum(counts), pixels.clone()

    inputs = ag.ones(40, 40), ag.ones(40, dtype=ag.int64), ag.ones(40, 1, dtype=ag.uint8)
    with mock.patch.object(Library, "from_source", wraps=Library.from_source) as made:
        ag.compile(program, fullgraph=True)(*inputs)
    (source,) = [call.args[0] for call in made.call_args_list if "streams.h" in call.args[0]]
    return source


def why_not_compiled(target, source):
    with tempfile.TemporaryDirectory() as scratch:
        files = ["-I", build.SOURCES, "-xc++", "-", "-o", Path(scratch, "library.so")]
        command = [*TARGETS[target], *toolchain.PORTABLE_FLAGS, *files]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
    return f"for {target}:\n{done.stderr}" if done.returncode else None


def main(targets):
    if unknown := set(targets) - set(TARGETS):
        sys.exit(f"unknown targets {sorted(unknown)}; choose from {', '.join(TARGETS)}")
    sources = [f'#include "{path.name}"' for path in build.SOURCES.glob("*.cpp")]
    sources += [source_of(Update(_rules.radam, *RADAM))]
    sources += [every_function(), planned_loops(), '#define FILTER_SIZE 5\n#include "winograd.cpp"']
    jobs = [(target, source) for target in targets for source in sources]
    with ThreadPoolExecutor(usable_cpus()) as executor:
        failures = list(filter(None, executor.map(lambda job: why_not_compiled(*job), jobs)))
    print(*failures, f"{len(jobs) - len(failures)} of {len(jobs)} compiled", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(sys.argv[1:] or list(TARGETS))

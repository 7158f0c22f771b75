"""What ptxas makes of a kernel for each architecture. It needs NVRTC, but no GPU.

`python -m tests.cuda.registers` runs the CUDA tests, and then compiles every kernel that they made.
"""

import concurrent.futures
import os
import re
import sys
from typing import NamedTuple

import pytest

from autograd_core.backends.cuda import source

ARCHITECTURES = (75, 80, 90)
# CUDA's own reduction of a huge angle keeps a small array on the stack.
_TRIGONOMETRY = re.compile(r"\b(sin|cos|tan)\(")


class Usage(NamedTuple):
    registers: int
    spilled_bytes: int
    stack_bytes: int


def usage_of(instance, architecture):
    from cupy_backends.cuda.libs import nvrtc

    options = [f"-arch=sm_{architecture}", "--std=c++17", "-ftz=true", "--ptxas-options=-v"]
    options.append("--device-as-default-execution-space")  # As CuPy does. Lambdas need it.
    program = nvrtc.createProgram(instance.text, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*options, *instance.options])
    except nvrtc.NVRTCError:
        raise AssertionError(nvrtc.getProgramLog(program)) from None
    else:
        log = nvrtc.getProgramLog(program)
    finally:
        nvrtc.destroyProgram(program)

    def total(pattern):
        found = re.findall(pattern, log)
        assert found, log
        return sum(map(int, found))

    return Usage(
        total(r"Used (\d+) registers"), total(r"(\d+) bytes spill"), total(r"(\d+) bytes stack")
    )


def spills_among(instances):
    """Describe each build that uses local memory. sm_75 is never given a kernel with `mma`."""
    builds = [
        (instance, architecture)
        for instance in instances
        for architecture in ARCHITECTURES
        if architecture >= 80 or "mma.sync" not in instance.text
    ]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        usages = list(pool.map(lambda build: usage_of(*build), builds))
    return [
        f"{instance.name} on sm_{architecture}: {usage}\n{instance.text.partition('entry {')[2]}"
        for (instance, architecture), usage in zip(builds, usages, strict=True)
        if usage.spilled_bytes or (usage.stack_bytes and not _TRIGONOMETRY.search(instance.text))
    ]


def main():
    folder = os.path.dirname(__file__)
    spoilers = [f"--ignore={folder}/test_{name}.py" for name in ("check", "first_use")]
    if status := pytest.main(["-q", folder, *spoilers]):  # Those break kernels on purpose.
        sys.exit(status)
    instances = [each for each in source.INSTANCES.values() if "#define KERNEL" in each.text]
    written = {
        name
        for path in source.FOLDER.glob("*.cu")
        for name in source.signatures_in(source.read(path.name))
    }
    faults = [f"no test uses {name}" for name in written - {each.name for each in instances}]
    faults += spills_among(instances)
    print(f"{len(instances)} instances of {len(written)} kernels and of generated loops")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

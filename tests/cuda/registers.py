"""What ptxas makes of a kernel for each architecture. It needs NVRTC, but no GPU."""

import re
from typing import NamedTuple

ARCHITECTURES = (75, 80, 90)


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

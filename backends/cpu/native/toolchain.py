"""Finding a C++ compiler, and the options that kernels are built with."""

from __future__ import annotations

import functools
import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

_VERSION_SECONDS = 60

# Never -ffast-math: it drops NaN checks, and turns off subnormals for the whole process.
# -O3 takes a quarter longer to build, and the kernels run no faster.
PORTABLE_FLAGS = (
    *("-std=c++17", "-O2", "-ftree-vectorize", "-w"),
    *("-shared", "-fPIC", "-pthread", "-fvisibility=hidden"),
    *("-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast", "-fno-strict-aliasing"),
)


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str

    def with_flags(self, flags: Sequence[str]) -> list[str]:
        """Return the command that builds a library for this machine."""
        words = self.command
        split = next((at for at in range(1, len(words)) if words[at].startswith("-")), len(words))
        # The user's own options come last, so that they win.
        return [*words[:split], *PORTABLE_FLAGS, *_platform_flags(), *flags, *words[split:]]

    def flags_for_long_loops(self) -> list[str]:
        """Have GCC interleave independent chains of arithmetic, as Clang does by itself."""
        return [] if "clang" in self.version else ["-fschedule-insns"]


@functools.cache
def find_compiler() -> Compiler | None:
    """Return the compiler that `CXX` names, else the first usual one on the path, else Zig's."""
    for program, *options in _candidates():
        command = (shutil.which(program) or program, *options)
        try:
            reply = subprocess.run(
                [*command, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_VERSION_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            continue
        return Compiler(command, reply.stdout.partition("\n")[0])
    return None


def why_no_compiler() -> str:
    if named := _named():
        return f"CXX={named!r} does not run; name a C++17 compiler, or unset it"
    return (
        'no C++ compiler was found; run pip install "autograd-core[compiler]", '
        "install g++ or clang++, or set CXX"
    )


def zig_command() -> list[str] | None:
    """Return how to run the Clang that the `compiler` extra brings, if that is installed."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    zig = str(Path(package.origin).with_name("zig"))
    # `zig c++` first builds a C++ library and a runtime of its own. Kernels need only exceptions
    # from them, which the libraries that NumPy has loaded provide too.
    if loaded := _loaded_cpp_runtime():
        return [zig, "cc", "-g0", "-rtlib=none", *loaded]
    return [zig, "c++", "-g0"]


def _named() -> str:
    return os.environ.get("CXX", "").strip()


def _candidates() -> Iterator[list[str]]:
    if named := _named():
        try:
            yield shlex.split(named)
        except ValueError:  # An unclosed quote.
            return
    else:
        yield from (["c++"], ["g++"], ["clang++"])
        if zig := zig_command():
            yield zig


def _loaded_cpp_runtime() -> list[str]:
    try:
        mapped = Path("/proc/self/maps").read_text(errors="replace")
    except OSError:
        return []
    names = r"libstdc\+\+", "libgcc_s"
    found = [re.search(rf" (/.*/{name}\.so[.\d]*)$", mapped, re.MULTILINE) for name in names]
    return [each[1] for each in found if each] if all(found) else []


def _platform_flags() -> list[str]:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")  # Every aarch64 has NEON.
    flags = ["-march=native", "-mprefer-vector-width=512"] if is_x86 else []
    return [*flags, "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else flags

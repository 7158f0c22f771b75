"""Finding a compiler, and caching what it builds."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import hashlib
import os
import platform
import re
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).parent / "src"
CACHE_BYTES = 128 << 20
_BUILD_SECONDS = 600

# Never -ffast-math: it drops NaN checks, and turns off subnormals for the whole process.
_FLAGS = (
    *("-std=c++17", "-O3", "-shared", "-fPIC", "-pthread", "-fvisibility=hidden", "-w"),
    *("-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast", "-fno-strict-aliasing"),
)


class BuildError(RuntimeError):
    """A kernel library could not be built or loaded."""


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str


class Source(NamedTuple):
    """What a library is made from: the file `name`.cpp, unless generated `text` is given."""

    name: str
    defines: tuple[str, ...] = ()
    text: str | None = None


@functools.cache
def find_compiler() -> Compiler | None:
    """Return the compiler that `CXX` names, or else the first usual one on the path."""
    named = os.environ.get("CXX", "").strip()
    for candidate in [named] if named else ["c++", "g++", "clang++"]:
        try:
            program, *options = shlex.split(candidate)
            command = (shutil.which(program) or program, *options)
            reply = _run([*command, "--version"])
        except (OSError, ValueError, subprocess.SubprocessError):
            continue
        if reply.returncode == 0:
            return Compiler(command, reply.stdout.partition("\n")[0])
    return None


def cache_directory() -> Path:
    """Return the user's cache of built kernels. It may be deleted at any time."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():
        base = Path(os.path.expanduser("~/.cache"))
    return base / "autograd-core" / "native"


def load_library(source: Source) -> ctypes.PyDLL:
    """Load a library, building it if no cache has a sound copy."""
    compiler = find_compiler()
    if compiler is None:
        named = os.environ.get("CXX", "").strip()
        raise BuildError(
            f"CXX={named!r} does not run; name a C++17 compiler, or unset it"
            if named
            else "no C++ compiler was found; install g++ or clang++, or set CXX"
        )
    # The user's own options come last, so that they win.
    program, *options = compiler.command
    split = next(
        (place for place, word in enumerate(options) if word.startswith("-")), len(options)
    )
    defines = [f"-D{each}" for each in source.defines]
    command = [program, *options[:split], *_FLAGS, *_platform_flags(), *defines, *options[split:]]
    text = _read(f"{source.name}.cpp") if source.text is None else source.text
    identity = repr((command, compiler.version, _processor(), _digest(text)))
    file_name = f"{source.name}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}.so"

    failure: OSError | None = None
    for directory in _cache_candidates():
        try:
            library = directory / file_name
            if _is_sound(library):
                with contextlib.suppress(OSError):  # A read-only cache still serves.
                    os.utime(library)
            else:
                _build(command, text, library)
                _trim(directory)
            return ctypes.PyDLL(str(library))
        except OSError as error:  # Read-only, full, or mounted noexec.
            failure = error
    raise BuildError(f"no cache folder works ({failure}); point XDG_CACHE_HOME at one that does")


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_BUILD_SECONDS,
        check=False,
    )


def _platform_flags() -> list[str]:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")  # Every aarch64 has NEON.
    flags = ["-march=native", "-mprefer-vector-width=512"] if is_x86 else []
    return [*flags, "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else flags


@functools.cache
def _processor() -> str:
    """Describe the CPU, since one home folder may be mounted on many kinds of machine."""
    try:
        with open("/proc/cpuinfo") as file:
            first = iter(file.readline, "\n")
            wanted = ("vendor_id", "model", "cpu family", "flags", "Features", "CPU part")
            return "".join(
                line for line, _ in zip(first, range(64), strict=False) if line.startswith(wanted)
            )
    except OSError:
        return f"{platform.machine()} {platform.node()}"


@functools.cache
def _read(file_name: str) -> str:
    return (SOURCES / file_name).read_text("utf-8")


@functools.lru_cache(maxsize=256)
def _digest(text: str) -> str:
    """Hash source text, with all that it includes."""
    included = map(_read, re.findall(r'^\s*#include "(.+)"', text, re.MULTILINE))
    return hashlib.sha256("\0".join([text, *map(_digest, included)]).encode()).hexdigest()


def _cache_candidates() -> Iterator[Path]:
    """Yield the user's cache, then one among the temporary files, then one for this process."""
    if cache_directory().is_absolute():
        yield cache_directory()
    try:
        shared = Path(tempfile.gettempdir()) / f"autograd-core-{os.getuid()}"
        shared.mkdir(mode=0o700, exist_ok=True)
        status = shared.lstat()
        # Anyone can create this name, and what is in it gets run.
        if (
            stat.S_ISDIR(status.st_mode)
            and status.st_uid == os.getuid()
            and not status.st_mode & 0o077
        ):
            yield shared
        yield _private_directory()
    except OSError:
        return


@functools.cache
def _private_directory() -> Path:
    directory = tempfile.mkdtemp(prefix="autograd-core-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).hexdigest().encode()


def _is_sound(library: Path) -> bool:
    """Check before loading, because a truncated library kills the process."""
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except OSError:
        return False


def _build(command: list[str], text: str, library: Path) -> None:
    import filelock

    library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with filelock.FileLock(library.with_suffix(".lock"), timeout=_BUILD_SECONDS):
        if _is_sound(library):  # Another process built it while this one waited.
            return
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            built = Path(scratch, library.name)
            source = built.with_suffix(".cpp")
            source.write_text(text, "utf-8")
            try:
                reply = _run([*command, "-I", str(SOURCES), str(source), "-o", str(built)])
            except subprocess.TimeoutExpired:
                raise BuildError(f"{command[0]} took over {_BUILD_SECONDS} s") from None
            if "No space left" in reply.stderr:
                raise OSError(f"{library.parent} is full")
            if reply.returncode != 0 or not built.exists():
                lines = reply.stderr.splitlines() or [f"exit status {reply.returncode}"]
                cause = next((line for line in lines if "error" in line), lines[0])
                raise BuildError(f"{command[0]} failed ({cause}); set CXX to a C++17 compiler")
            built.with_suffix(".sha256").write_bytes(_checksum(built))
            for suffix in (".so", ".sha256"):
                built.with_suffix(suffix).replace(library.with_suffix(suffix))


def _trim(directory: Path) -> None:
    """Remove the libraries that were loaded least recently, until the rest fit CACHE_BYTES."""
    with contextlib.suppress(OSError):  # Another process may be doing the same.
        entries = [(library.stat(), library) for library in directory.glob("*.so")]
        entries.sort(key=lambda entry: entry[0].st_mtime_ns)
        excess = sum(status.st_size for status, _ in entries) - CACHE_BYTES
        for status, library in entries[:-1]:
            if excess <= 0:
                break
            excess -= status.st_size
            for suffix in (".so", ".sha256", ".lock"):
                library.with_suffix(suffix).unlink(missing_ok=True)

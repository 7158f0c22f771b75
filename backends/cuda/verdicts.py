"""Yes-or-no findings about a card, which hold until its software or our source changes."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from autograd_core.backends.caches import user_cache

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

_PACKAGES = ("autograd_core", "autograd_core.backends", "autograd_core.nn")
_SOURCE_SUFFIXES = (".py", ".cu", ".cuh")
_SPELLED = {True: b"yes\n", False: b"no\n"}
_known: dict[tuple[str, int, str], bool] = {}


def remembered(card: Card, key: str, decide: Callable[[], bool]) -> bool:
    """Return what `decide` answered for `key` on this kind of card, in any process, or ask it now.

    Nothing is remembered if it raises. No lock is held meanwhile, so it may ask other questions,
    and two threads or processes may both be asked. Within a process the answer never changes.
    """
    question = card.name, card.architecture, key
    if question not in _known:
        file = _file_for(question)
        verdict = _read(file)
        if verdict is None:
            verdict = bool(decide())
            _write(file, verdict)
        _known.setdefault(question, verdict)
    return _known[question]


def _file_for(question: tuple[str, int, str]) -> Path:
    identity = repr((question, _versions(), _source_digest()))
    return user_cache("cuda") / hashlib.sha256(identity.encode()).hexdigest()[:32]


@functools.cache
def _versions() -> tuple[object, ...]:
    import cupy

    driver, compiler = cupy.cuda.runtime.driverGetVersion(), cupy.cuda.nvrtc.getVersion()
    return driver, _driver_release(), compiler, cupy.__version__


def _driver_release() -> str:
    """Return the kernel module's release, as many releases report one version of CUDA."""
    try:
        return Path("/sys/module/nvidia/version").read_text("ascii", "replace")
    except OSError:
        return ""


@functools.cache
def _source_digest() -> str:
    """Hash the library: ops, plans and optimizers' rules all have a hand in what a kernel does."""
    # Each is asked for its own folder, as they are apart in a checkout and nested when installed.
    specs = filter(None, map(importlib.util.find_spec, _PACKAGES))
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    files = {
        file for folder in folders for file in folder.rglob("*") if file.suffix in _SOURCE_SUFFIXES
    }
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, sorted(files)))).hexdigest()


def _read(file: Path) -> bool | None:
    with contextlib.suppress(OSError):
        if file.is_absolute() and (text := file.read_bytes()) in _SPELLED.values():
            return text == _SPELLED[True]
    return None


def _write(file: Path, verdict: bool) -> None:
    if not file.is_absolute():
        return
    draft = file.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):  # With no cache, the next process decides again.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(_SPELLED[verdict])
            os.replace(draft, file)
        finally:
            draft.unlink(missing_ok=True)

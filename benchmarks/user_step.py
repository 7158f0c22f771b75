"""A workload from a user's file, named as `path/to/file.py:function`."""

from __future__ import annotations

import inspect
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import FunctionType, MethodType, ModuleType, TracebackType
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core.benchmarks import holdings
from autograd_core.benchmarks.contenders import BenchmarkError
from autograd_core.benchmarks.workloads import HALF_TYPES, UNSCALED, Scale, Traits
from autograd_core.compiler._function import Compiled
from autograd_core.compiler._refusal import Unreplayable

_MODULE = "__benchmark__"  # Not `__main__`, so that a script's own run stays off.
_PARAMETERS = "library", "device", "dtype", "batch_size"


def is_named(name: str) -> bool:
    return ":" in name or name.lower().endswith(".py")


def locate(name: str) -> tuple[Path, str]:
    """Return the file and the function's name, without running anything."""
    file, _, function = name.rpartition(":")
    if not file or name.lower().endswith(".py"):
        raise BenchmarkError(f"{name} names no function; write it as {name}:step.")
    if not all(word.isidentifier() for word in function.split(".")):
        raise BenchmarkError(f"{name} names no function; write it as {file}:step.")
    if not (path := Path(file).expanduser()).is_file():
        raise BenchmarkError(f"there is no file {file}; give a path from {Path.cwd()}.")
    return path.resolve(), function


class UserStep:
    """Runs the file and calls its function, which is a step or returns one.

    This sets the process's defaults and seeds, so it belongs in a process of its own.
    """

    units_per_step = 1

    def __init__(
        self, name: str, library: Any, device: str, dtype: str | None, scale: Scale
    ) -> None:
        path, function_name = locate(name)
        self._library = library
        sys.excepthook = lambda _, error, trace: _explain(path, error, trace)
        _set_defaults(library, device, dtype)
        function = _uncompiled(_function_in(path, function_name))
        dtype = dtype or _own_dtype(function)
        offered = library, library.device(device), getattr(library, dtype or "float32")
        given = _arguments(function, (*offered, scale.batch_size))
        if dtype in HALF_TYPES and "dtype" not in given:
            raise BenchmarkError(f"--dtype {dtype} needs a `dtype` parameter; add one to {name}.")
        if scale._replace(batch_size=None) != UNSCALED:
            raise BenchmarkError(f"{name} cannot be scaled; use --batch-size.")
        if scale.batch_size and "batch_size" not in given:
            raise BenchmarkError(f"--batch-size needs a `batch_size` parameter; add one to {name}.")

        made = function(**given)
        self._is_fresh = callable(made)
        if isinstance(made, library.nn.Module) and _needs_arguments(made.forward):
            raise BenchmarkError(
                "its function returns a model; return a step that calls it, as `lambda: model(x)`."
            )
        if isinstance(made, tuple | list) and any(map(_is_function, made)):
            raise BenchmarkError(
                "its function returns a step among other things; return the step alone."
            )
        if _is_function(made) and _needs_arguments(made):
            raise BenchmarkError(
                "the step that it returns takes arguments; return one that gives them, as "
                "`lambda: step(x, y)`."
            )
        self._step = _uncompiled(made) if self._is_fresh else lambda: function(**given)
        self.traits = Traits(dtype=dtype or "float32", runs_in_torch="library" in given)

    def tensors(self) -> Iterator[tuple[str, Any]]:
        """Yield what the step starts from, unless it has already been taken once."""
        if self._is_fresh:
            yield from holdings.tensors(self._step, self._library).items()

    def weights(self) -> list[Any]:
        held = holdings.tensors(self._step, self._library).values()
        return [each for each in held if each.is_leaf and each.requires_grad]

    def make_step(
        self, library: Any, device: str, *, compile_forward: bool = False, **_: bool
    ) -> Callable[[], Any]:
        return library.compile(self._step) if compile_forward else self._step


def _set_defaults(library: Any, device: str, dtype: str | None) -> None:
    os.environ["AUTOGRAD_CORE_DEVICE"] = device
    random.seed(0)
    np.random.seed(0)
    for each in (ag, library):
        each.manual_seed(0)
        if device != "cpu":  # PyTorch slows every op once it has been given a default.
            each.set_default_device(device)
        if dtype == "float64":
            each.set_default_dtype(each.float64)


def _function_in(path: Path, name: str) -> Any:
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    module.__package__ = _make_importable(path.parent)
    sys.argv = [str(path)]
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    function: Any = module
    for word in name.split("."):
        function = getattr(function, word, None)
    if not callable(function):
        defined = vars(module).items()
        own = [key for key, x in defined if callable(x) and getattr(x, "__module__", "") == _MODULE]
        raise BenchmarkError(
            f"{path.name} has no function {name}; it has: {', '.join(own) or 'none'}."
        )
    return function


def _make_importable(folder: Path) -> str:
    """Let a file here import what it could as a script or under `-m`; return its package."""
    root = folder
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    sys.path[:] = [str(root), *sys.path, str(folder), os.getcwd()]
    return ".".join(folder.relative_to(root).parts)


def _uncompiled(function: Any) -> Any:
    """Each contender decides whether the step is compiled."""
    if isinstance(function, MethodType):
        return MethodType(_uncompiled(function.__func__), function.__self__)
    return function.__wrapped__ if isinstance(function, Compiled) else function


def _own_dtype(function: Any) -> str | None:
    """Return the name of the default of its `dtype` parameter, which may be either library's."""
    parameter = inspect.signature(function).parameters.get("dtype")
    name = str(parameter.default).rpartition(".")[2] if parameter else None
    return name if name in ("float64", *HALF_TYPES) else None


def _is_function(value: Any) -> bool:
    return isinstance(value, FunctionType | MethodType | partial | Compiled)


def _needs_arguments(function: Any) -> bool:
    try:  # A decorator may supply the arguments of what it wraps.
        inspect.signature(_uncompiled(function), follow_wrapped=False).bind()
    except TypeError:
        return True
    return False


def _arguments(function: Any, values: tuple[Any, ...]) -> dict[str, Any]:
    offered = {name: x for name, x in zip(_PARAMETERS, values, strict=True) if x is not None}
    signature = inspect.signature(function)
    given = {name: x for name, x in offered.items() if name in signature.parameters}
    try:
        signature.bind(**given)
    except TypeError as error:
        raise BenchmarkError(
            f"its function is {error}; it can be given only {', '.join(_PARAMETERS[:-1])} and "
            "--batch-size, so give the rest defaults, or name a function that makes them and "
            "returns the step."
        ) from None
    return given


def _explain(path: Path, error: BaseException, trace: TracebackType | None) -> None:
    """Put the error, and the user's line, on the one line that the parent process reports."""
    lines = [each.lineno for each in traceback.extract_tb(trace) if each.filename == str(path)]
    text = " ".join(str(error).split())
    if isinstance(error, Unreplayable):  # Its remedy is for one who has asked for `fullgraph`.
        text = text.partition(" Change that")[0]
    elif not isinstance(error, BenchmarkError):
        text = f"{type(error).__name__}: {text}"
    place = f" (at {path.name}:{lines[-1]})" if lines and str(path) not in text else ""
    print(f"\n{text}{place}", file=sys.stderr)  # A progress bar may have left its line open.

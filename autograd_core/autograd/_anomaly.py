"""Finding the line of the forward pass behind a NaN, or an error, in backward."""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from autograd_core._state import is_tensor, state
from autograd_core.autograd import _tape
from autograd_core.autograd._tape import Node, Parents, Patch
from autograd_core.ops._layout import underlying

F = TypeVar("F", bound=Callable[..., Any])

_SHOWN_FRAMES = 8
_OWN_PACKAGE = f"{__name__.partition('.')[0]}."


class Anomalies:
    """The settings, which hold for every thread."""

    are_detected = False
    checks_nan = True


def is_anomaly_enabled() -> bool:
    """Tell whether `detect_anomaly` is on."""
    return Anomalies.are_detected


def _switch(mode: bool, check_nan: bool) -> tuple[bool, bool]:
    """Change the settings, and return the earlier ones."""
    earlier = Anomalies.are_detected, Anomalies.checks_nan
    Anomalies.are_detected, Anomalies.checks_nan = bool(mode), bool(check_nan)
    _tape.trace_nodes("describe", _user_stack if mode else None)
    return earlier


class detect_anomaly:
    """Make backward raise at the first NaN gradient, and show the forward line behind any error.

    The forward pass must be inside the `with` block too. It is slow: each op records a stack and
    each gradient is read, and compiled functions run eagerly.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan
        self._outer: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._outer.append(_switch(True, self._check_nan))

    def __exit__(self, *_: object) -> None:
        _switch(*self._outer.pop())

    def __call__(self, function: F) -> F:
        @functools.wraps(function)
        def decorated(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(F, decorated)


class set_detect_anomaly:
    """Turn `detect_anomaly` on or off now. As a context manager it restores the earlier mode."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outer = _switch(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        _switch(*self._outer)


def _user_stack() -> Callable[[], str]:
    """Return what describes the user's innermost frames. Their source is read only if it is."""
    frames = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith(_OWN_PACKAGE):
            code = frame.f_code
            frames.append((code.co_filename, line, code.co_name, None))
            if len(frames) == _SHOWN_FRAMES:
                break
    cause = state.running_node and (state.running_node.name(), state.running_node.rank)

    def describe() -> str:
        text = "".join(traceback.format_list(frames[::-1]))
        if cause and hasattr(cause[1], "describe"):
            text += f"It is part of {cause[0]}, whose forward call was:\n{cause[1].describe()}"
        return text

    return describe


def run_checked(node: Node, grad: Any, parents: Parents, owned: bool) -> Sequence[Any]:
    """Run a node, and say where it was made if it fails or gives a NaN."""
    outer, state.running_node = state.running_node, node
    try:
        grads = node.backward(grad, parents, owned)
    except Exception as error:
        error.add_note(f"It was raised by {node.name()}.{node.origin()}")
        raise
    finally:
        state.running_node = outer
    for place, (parent, result) in enumerate(zip(parents, grads, strict=False)):
        if Anomalies.checks_nan and parent is not None and _has_nan(result):
            origin = node.origin() or " Run the forward pass under detect_anomaly() to see where."
            raise RuntimeError(
                f"Function '{node.name()}' returned nan values in its {place}th output.{origin}"
            )
    return grads


def _has_nan(grad: Any) -> bool:
    values = grad.values if isinstance(grad, Patch) else grad
    if not is_tensor(values):
        return False
    mode, state.mode = state.mode, state.recorder
    try:
        return bool(underlying(values).isnan().any())
    finally:
        state.mode = mode

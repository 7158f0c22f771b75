"""Signatures as a reader wants them: no quotes, no private paths, and keywords spelled out."""

import inspect
import re
import sys
from collections.abc import Iterator
from inspect import Parameter
from typing import Any

QUALIFIER = re.compile(r"\b(autograd_core|builtins|collections\.abc|dtypes|typing|_\w+)\.(\w+\.)*")
UNPACKED = re.compile(r"Unpack\[(\w+)\]")


class _Verbatim(str):
    """Text that `inspect.Signature` prints without quotes."""

    __repr__ = str.__str__


def signature_of(value: Any, *, is_method: bool = False) -> str:
    """Return the parameters in brackets, and what is returned."""
    value = _declaration(value)
    try:
        signature = inspect.signature(value)
    except ValueError:  # A class whose constructor is built in.
        return ""
    parameters = [
        each.replace(annotation=_annotation(each.annotation), default=_default(each.default))
        for declared in list(signature.parameters.values())[is_method:]
        for each in _spelled_out(declared, value)
    ]
    returned = signature.empty if inspect.isclass(value) else signature.return_annotation
    return str(signature.replace(parameters=parameters, return_annotation=_annotation(returned)))


def _declaration(value: Any) -> Any:
    """Return the op behind an in-place form, which only passes its arguments on."""
    function = inspect.unwrap(value)
    if inspect.isfunction(function) and function.__annotations__.get("args") == "P.args":
        return inspect.getclosurevars(function).nonlocals.get("op", value)
    return value


def _spelled_out(parameter: Parameter, function: Any) -> Iterator[Parameter]:
    """Yield the parameter, or for `**options: Unpack[Options]` each of those options."""
    unpacked = UNPACKED.fullmatch(str(parameter.annotation))
    options = unpacked and vars(sys.modules[inspect.unwrap(function).__module__]).get(unpacked[1])
    if not options:
        yield parameter
        return
    for name, kind in options.__annotations__.items():
        annotation = getattr(kind, "__forward_arg__", kind)
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=..., annotation=annotation)


def _annotation(value: Any) -> Any:
    if value is Parameter.empty:
        return value
    text = value if isinstance(value, str) else inspect.formatannotation(value)
    return _Verbatim(QUALIFIER.sub("", text))


def _default(value: Any) -> Any:
    if value is Parameter.empty:
        return value
    has_address = value is ... or repr(value).startswith("<")
    return _Verbatim(getattr(value, "__name__", "...") if has_address else repr(value))

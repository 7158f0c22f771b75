"""Kernels as text: their signatures, and one instance of a template made ready for NVRTC."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).with_name("src")

C_TYPES = {
    "float16": "Half",
    "bfloat16": "Bfloat",
    "float32": "float",
    "float64": "double",
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "Index",
    "uint64": "Word",
}

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_ENTRY_POINT = re.compile(r"(?:template <([^>]*)>\s*)?KERNEL void (\w+)\(([^)]*)\)")
_OUTER_COMMA = re.compile(r",(?![^<>]*(?:<[^<>]*>[^<>]*)*>)")


class Parameter(NamedTuple):
    type: str  # Without any `const ...&` around it, and without `__restrict__`.
    name: str


class Signature(NamedTuple):
    name: str
    templates: list[Parameter]
    parameters: list[Parameter]
    text: str  # Of the whole file, with its headers.
    options: tuple[str, ...]


def signatures_in(text: str, options: tuple[str, ...] = ()) -> dict[str, Signature]:
    """Return the entry points of a file by name. `options` are for NVRTC."""
    whole = _with_headers(text, set())
    return {
        name: Signature(name, _parameters(templates), _parameters(parameters), whole, options)
        for templates, name, parameters in _ENTRY_POINT.findall(text)
    }


@functools.cache
def read(file_name: str) -> str:
    return (FOLDER / file_name).read_text(encoding="utf-8")


def _with_headers(text: str, seen: set[str]) -> str:
    """Paste the headers in, as CuPy's cache would not notice a change to one."""

    def header(match: re.Match[str]) -> str:
        if match[1] in seen:
            return ""
        seen.add(match[1])
        return _with_headers(read(match[1]).replace("#pragma once", ""), seen)

    return _INCLUDE.sub(header, text)


def _parameters(listed: str) -> list[Parameter]:
    found = []
    for declaration in filter(str.strip, _OUTER_COMMA.split(listed)):
        *words, name = declaration.replace("__restrict__", "").split()
        found.append(Parameter(re.sub(r"^const (.*)&$", r"\1", " ".join(words)), name))
    return found


class Instance:
    """A kernel with its template arguments and block size chosen. It takes one struct by value."""

    def __init__(
        self, signature: Signature, chosen: Mapping[str, str], threads: int, min_blocks: int
    ) -> None:
        self.name, self.options, self.threads = signature.name, signature.options, threads
        self._bounds = f"{threads}, {min_blocks}" if min_blocks else str(threads)
        self._signature, self._chosen = signature, chosen
        self._functions: dict[int, Any] = {}

    @property
    def text(self) -> str:
        name, templates, parameters, text, _ = self._signature
        definitions = [
            f"{'using' if kind == 'typename' else f'constexpr {kind}'} {own} = {self._chosen[own]};"
            for kind, own in templates
        ]
        given = f"<{', '.join(each.name for each in templates)}>" if templates else ""
        return "\n".join(
            [
                text,
                "namespace entry {",
                *definitions,
                "struct Arguments {",
                *[f"  {each.type} {each.name};" for each in parameters],
                "};",
                f'extern "C" __global__ void __launch_bounds__({self._bounds})',
                f"{name}(const Arguments given) {{",
                f"  ::{name}{given}({', '.join(f'given.{each.name}' for each in parameters)});",
                "}",
                "}",
            ]
        )

    def function(self, device_index: int, shared_bytes: int) -> Any:
        """Return CuPy's kernel for the current device, compiling it if no cache has it."""
        function = self._functions.get(device_index)
        if function is None:
            import cupy

            module = cupy.RawModule(code=self.text, options=self.options)
            function = self._functions[device_index] = module.get_function(self.name)
        if shared_bytes and shared_bytes > function.max_dynamic_shared_size_bytes:
            function.max_dynamic_shared_size_bytes = shared_bytes
        return function


INSTANCES: dict[tuple[Any, ...], Instance] = {}
"""Every kernel that has been asked for."""


def instance_of(
    signature: Signature, chosen: Mapping[str, str], threads: int, min_blocks: int = 0
) -> Instance:
    key = (
        signature.text,
        signature.name,
        threads,
        min_blocks,
        *[chosen[t.name] for t in signature.templates],
    )
    return INSTANCES.get(key) or INSTANCES.setdefault(
        key, Instance(signature, chosen, threads, min_blocks)
    )

"""Writes the API reference as Markdown, from the imported package.

Many public names are lazy, wrapped or made by a helper, so reading the source would miss them.
"""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from docs.site.signatures import signature_of
from tests.api.namespaces import NAMESPACES, ONLY_MEMBERS

FENCE = "`" * 3
CODE_SPAN = re.compile(r"(`[^`]*`)")
MARKUP = re.compile(r"[*_<\[\\]")
SECTION = re.compile(r"(Args|Attributes|Raises|Returns|Yields):\n")
ITEM = re.compile(r"^    (\*{0,2}\w+(?:, \w+)*): ", re.MULTILINE)
PROPERTIES = property, functools.cached_property

INTRODUCTION = """\
# API reference

Every public name, with its signature and docstring. A name that PyTorch also has means the same
here, apart from the [listed differences](../docs/compatibility.md). Signatures leave out
[`out=` and NumPy's spellings](../docs/tensors.md#arguments-that-every-op-takes), and `...` stands
for a default that the function chooses.

| Namespace | Holds |
|---|---|
"""


def pages() -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each page."""
    rows = [f"| [{each}]({each}.md) | {_summary(each)} |" for each in NAMESPACES]
    children = [f"{each.partition('.')[2] or each} <{each}>" for each in NAMESPACES]
    toctree = [f"{FENCE}{{toctree}}", ":hidden:", *children, FENCE]
    yield "index", INTRODUCTION + "\n".join([*rows, "", *toctree, ""])
    for namespace in NAMESPACES:
        yield namespace, _page(namespace)


def public_paths() -> set[str]:
    """Return the dotted path of everything that must have an entry."""
    return {f"{each}.{name}" for each in NAMESPACES for name in _exports(each)}


def _exports(namespace: str) -> dict[str, Any]:
    """Return what a namespace exports, but for other namespaces."""
    module = importlib.import_module(namespace)
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {name: value for name, value in values.items() if not inspect.ismodule(value)}


def _summary(namespace: str) -> str:
    return _prose(importlib.import_module(namespace).__doc__).partition("\n")[0]


def _page(namespace: str) -> str:
    inner = [f"[{each}]({each}.md)" for each in NAMESPACES if each.rpartition(".")[0] == namespace]
    parts = [
        f"# {namespace}",
        _directive("module", namespace),
        _prose(importlib.import_module(namespace).__doc__),
        "Namespaces: " + ", ".join(inner).replace(f"[{namespace}.", "[") if inner else "",
        *(_entry(name, value) for name, value in _exports(namespace).items()),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, value: Any) -> str:
    if inspect.isclass(value):
        members = [_member(value, each) for each in _member_names(value)]
        body = _prose(value.__doc__), _base(value), *members
        return _directive("class", name + signature_of(value), *body, depth=2)
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        docstring = inspect.getdoc(getattr(value, "func", value))
        return _directive("function", name + signature_of(value), _prose(docstring))
    return _directive("data", f"{name}\n:type: {type(value).__name__.lstrip('_')}")


def _member_names(owner: type) -> Iterator[str]:
    """Yield the methods and properties that no entry of a base class describes."""
    bases = [each for each in owner.__mro__[1:] if each.__module__.startswith("autograd_core")]
    listed = [each for each in bases if each in _homes()]
    unlisted = [each for each in bases if not any(issubclass(base, each) for base in listed)]
    names = {name for each in (owner, *unlisted) for name in vars(each) if name[0] != "_"}
    for name in sorted(names.intersection(ONLY_MEMBERS.get(owner.__name__, names)), key=str.lower):
        declared = inspect.getattr_static(owner, name)
        is_code = inspect.isroutine(declared) or isinstance(declared, PROPERTIES)
        adds_nothing = not declared.__doc__ and any(hasattr(base, name) for base in listed)
        if is_code and not adds_nothing and not _only_refuses(owner, name):
            yield name


def _only_refuses(owner: type, name: str) -> bool:
    """Tell whether a name exists only to say that it is not supported."""
    if not hasattr(owner, name):
        return True
    getter = getattr(getattr(owner, name), "fget", None)
    return getattr(getter, "__annotations__", {}).get("return") == "NoReturn"


def _member(owner: type, name: str) -> str:
    value, declared = getattr(owner, name), inspect.getattr_static(owner, name)
    if not callable(value):
        return _directive("property", name, _prose(declared.__doc__))
    signature = signature_of(value, is_method=inspect.isfunction(declared))
    return _directive("method", name + signature, _prose(inspect.getdoc(value)))


def _base(owner: type) -> str:
    nearest = next(filter(None, map(_homes().get, owner.__mro__[1:])), None)
    return f"Inherits from {{py:class}}`~{nearest}`." if nearest else ""


@functools.cache
def _homes() -> dict[type, str]:
    """Return each public class's path in the outermost namespace that has it."""
    return {
        value: f"{namespace}.{name}"
        for namespace in sorted(NAMESPACES, key=len, reverse=True)
        for name, value in _exports(namespace).items()
        if inspect.isclass(value)
    }


def _directive(kind: str, head: str, *body: str, depth: int = 1) -> str:
    fence = FENCE + "`" * depth
    return "\n\n".join([f"{fence}{{py:{kind}}} {head}", *filter(None, body), fence])


def _prose(docstring: str | None) -> str:
    """Return a docstring as Markdown. Only its backticks, lists and examples are markup."""
    return "\n\n".join(map(_paragraph, inspect.cleandoc(docstring or "").split("\n\n")))


def _paragraph(text: str) -> str:
    if text.startswith(">>> "):
        return f"{FENCE}pycon\n{text}\n{FENCE}"
    if text.startswith("    "):
        return text
    if SECTION.match(text):
        text = ITEM.sub(r"- `\1`: ", text)
    pieces = CODE_SPAN.split(text)
    pieces[::2] = [MARKUP.sub(r"\\\g<0>", piece) for piece in pieces[::2]]
    return "".join(pieces)

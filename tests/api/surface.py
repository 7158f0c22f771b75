"""Everything public, as a dict from a name to what is promised about it.

Nothing here may depend on the version of Python or of a library, or on what else is installed.
"""

import ast
import enum
import functools
import importlib
import inspect
import re
import sys
import tomllib
from pathlib import Path

import typer

import autograd_core as ag
from autograd_core.cli._app import app
from autograd_core.cli._settings import Settings
from tests.api.namespaces import NAMESPACES, ONLY_MEMBERS, PYTORCH_PATHS
from tests.interpreter import ROOT

PACKAGE = "autograd_core"
NEEDS_CUPY = f"{PACKAGE}.version", "cuda"
# Special methods that say how a class works, and not what can be done with it.
PLUMBING = re.compile(
    r"__(init|new|del|dir|repr|str|eq|hash|replace|post_init|init_subclass|reduce(_ex)?"
    r"|(get|set|del)attr|(get|set)state|getnewargs)__"
)


def _results():
    """Return the classes that users get hold of but never name, by where they come from."""
    x = ag.ones(1, requires_grad=True)
    compiled, summary = ag.compile(abs), ag.nn.summary(ag.nn.Identity(), x)
    with ag.profiler.profile(with_modules=True) as profile:
        ag.nn.Flatten(0)(x.view(1, 1))
    found = {
        "autograd.Function:ctx": ag.autograd.function.FunctionCtx(()),
        "autograd.draw_graph:result": ag.autograd.draw_graph(x),
        "backends.cuda.matmul:flags": ag.backends.cuda.matmul,
        "compile:result": compiled,
        "compile:stats": compiled.stats,
        "nn.summary:result": summary,
        "nn.summary:row": next(iter(summary.rows.values())),
        "profiler.profile:average": profile.key_averages()[0],
        "profiler.profile:averages": profile.key_averages(),
        "profiler.profile:event": profile.events()[0],
        "profiler.profile:module": profile.module_averages()[0],
    }
    return {name: type(each) for name, each in found.items()}


def _is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == PACKAGE


def _short(*parts):
    return ".".join(parts).removeprefix(f"{PACKAGE}.")


# Parameters


def _default(value):
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, ag.dtype | type) or inspect.isroutine(value):
        return value.name if isinstance(value, ag.dtype) else "<function>"
    if isinstance(value, tuple):
        return f"({' '.join(map(_default, value))})"
    is_plain = value is None or isinstance(value, int | float | str | ag.device)
    return repr(value) if is_plain else "<object>"


def _unpacked(function, annotation):
    """Return the keywords of `**options: Unpack[SomeTypedDict]`."""
    match = re.fullmatch(r"Unpack\[(\w+)\]", str(annotation))
    typed = match and getattr(inspect.unwrap(function), "__globals__", {}).get(match[1])
    return sorted(typed.__annotations__) if typed else []


@functools.cache
def _parameters(function, skip=0):
    """Return them as a `def` would, but for annotations and private ones."""
    parameters = list(inspect.signature(function).parameters.values())
    if skip and parameters and parameters[0].kind < inspect.Parameter.VAR_POSITIONAL:
        del parameters[0]
    kinds = {kind: [] for kind in type(inspect.Parameter.KEYWORD_ONLY)}
    for each in parameters:
        if each.kind is each.VAR_KEYWORD and (named := _unpacked(function, each.annotation)):
            kinds[each.KEYWORD_ONLY] += [f"{name}=<optional>" for name in named]
        elif not each.name.startswith("_") or each.default is each.empty:
            default = "" if each.default is each.empty else f"={_default(each.default)}"
            kinds[each.kind].append(each.name + default)
    only_positional, either, star, only_named, stars = kinds.values()
    words = [*only_positional, *["/"][: len(only_positional)], *either]
    words += [f"*{star[0]}"] if star else ["*"] if only_named else []
    return f"({', '.join([*words, *only_named, *(f'**{name}' for name in stars)])})"


def _promise(value):
    if not isinstance(value, type):
        is_function = inspect.isfunction(value) or isinstance(value, functools.partial)
        return _parameters(value) if is_function else ""
    if isinstance(value, enum.EnumType) or "__init__" not in ONLY_MEMBERS.get(
        value.__name__, ["__init__"]
    ):
        return ""
    constructors = (
        (kind, getattr(kind, name))
        for kind in value.__mro__
        for name in ("__init__", "__new__")
        if name in vars(kind)
    )
    owner, constructor = next(constructors)
    return (
        _parameters(constructor, 1) if _is_ours(owner) and inspect.isfunction(constructor) else ""
    )


# Members


@functools.cache
def _classes_in(module):
    tree = ast.parse(Path(sys.modules[module].__file__).read_bytes())
    return {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}


def _attributes(kind):
    """Return what a class annotates, and what its constructor sets."""
    names = set(inspect.get_annotations(kind))
    if inspect.isfunction(constructor := vars(kind).get("__init__")):
        node = _classes_in(constructor.__module__).get(kind.__name__)
        for method in node.body if node else ():
            if getattr(method, "name", "") == "__init__":
                names |= {each.attr for each in ast.walk(method) if _sets_own_attribute(each)}
    return names


def _sets_own_attribute(node):
    is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    return is_assigned and getattr(node.value, "id", "") == "self"


@functools.cache
def _own_members(kind):
    members = {name: "" for name in _attributes(kind) if not name.startswith("_")}
    for name, value in vars(kind).items():
        function = getattr(value, "__func__", value)
        if name.startswith("_"):
            if name.endswith("__") and inspect.isfunction(function) and _is_ours(function):
                members |= {} if PLUMBING.fullmatch(name) else {name: ""}
        elif inspect.isfunction(function):
            members[name] = _parameters(function, not isinstance(value, staticmethod))
        elif hasattr(kind, name):  # Tensor has stand-ins that explain what is missing.
            members[name] = ""
    return members


@functools.cache
def _members(kind):
    members = {}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        members |= _own_members(base)
    allowed = ONLY_MEMBERS.get(kind.__name__, members)
    return {name: members[name] for name in members if name in allowed}


# The whole


@functools.cache
def _exports():
    return {
        _short(path, name): getattr(module, name) if (path, name) != NEEDS_CUPY else None
        for path in NAMESPACES
        for module in [importlib.import_module(path)]
        for name in module.__all__
    }


def _library(with_inherited):
    found = {f"import {_short(path)}": "" for path in (*NAMESPACES, *PYTORCH_PATHS)}
    found |= {name: _promise(value) for name, value in _exports().items()}
    classes = {name: each for name, each in _exports().items() if isinstance(each, type)}
    first_names = {kind: name for name, kind in reversed(classes.items())}
    for name, kind in (classes | _results()).items():
        if not with_inherited and first_names.get(kind, name) != name:
            continue
        bases = [base for base in kind.__mro__[1:] if base in first_names]
        for member, promise in _members(kind).items():
            if with_inherited or all(_members(base).get(member) != promise for base in bases):
                found[f"{name}.{member}"] = promise
        bases += [base for base in kind.__mro__ if _is_builtin_error(base)]
        for base in bases if with_inherited else bases[:1]:
            found[f"{name} is a {first_names.get(base, base.__name__)}"] = ""
    return found


def _is_builtin_error(kind):
    return kind.__module__ == "builtins" and issubclass(kind, Exception)


def _longer_paths(with_inherited):
    """A module may export a name by `__all__` or by defining it, and keep it by importing it."""
    public, found = set(map(id, _exports().values())), {}
    for path in PYTORCH_PATHS:
        module = importlib.import_module(path)
        for name, value in vars(module).items():
            is_here = id(value) in public and getattr(value, "__module__", "") == path
            if with_inherited or is_here or name in getattr(module, "__all__", ()):
                found[_short(path, name)] = ""
    return found


def _commands(command, words):
    found = {words: ""}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for place, each in enumerate(arguments, 1):
        found[f"{words} ARGUMENT{place}"] = _option(each)
    for each in command.params:
        if each not in arguments:
            found |= {f"{words} {flag}": _option(each) for flag in each.opts + each.secondary_opts}
    for name, each in getattr(command, "commands", {}).items():
        found |= _commands(each, f"{words} {name}")
    return found


def _option(parameter):
    if parameter.required:
        return ": required"
    if getattr(parameter, "is_flag", False):
        return ": switch"
    default = parameter.default
    return f": default {default if isinstance(default, Path) else _default(default)}"


def _packaging():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    folders = (ROOT / name for name in (PACKAGE, "backends", "nn"))
    sources = "".join(path.read_text("utf-8") for it in folders for path in it.rglob("*.py"))
    names = [f"environment {name}" for name in re.findall(r'"(AUTOGRAD_CORE_\w+)"', sources)]
    names += [f"extra {name}" for name in project["optional-dependencies"]]
    names += [f"script {name}" for name in project["scripts"]]
    names += [
        f"entry point {key} {it}" for key, each in project["entry-points"].items() for it in each
    ]
    names += [f"train config {name}" for name in Settings.__annotations__]
    return dict.fromkeys(names, "")


def surface(with_inherited=False):
    """Unless asked, leave out the members that a class has from a public base or another name."""
    commands = _commands(typer.main.get_command(app), "autograd-core")
    return _longer_paths(with_inherited) | _library(with_inherited) | commands | _packaging()

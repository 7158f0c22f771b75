"""The API reference and `help` have something to say about all that is public."""

import functools
import inspect

from tests.api.surface import _exports, _members, _results


def is_code(value):
    return inspect.isroutine(value) or isinstance(value, property | functools.cached_property)


def has_docstring(value):
    """A descriptor or a partial that has none of its own shows that of its class."""
    value = value.func if isinstance(value, functools.partial) else value
    return bool(value.__doc__) and value.__doc__ != type(value).__doc__


def only_refuses(value):
    """The reference leaves out a property that exists to say that it is not supported."""
    getter = getattr(value, "fget", None)
    return getattr(getter, "__annotations__", {}).get("return") == "NoReturn"


def undocumented_members(kind):
    """An override may rely on the docstring of any base."""
    for name in _members(kind):
        declared = [vars(base)[name] for base in kind.__mro__ if name in vars(base)]
        if name[0] == "_" or not declared or not is_code(declared[0]) or only_refuses(declared[0]):
            continue
        if not any(map(has_docstring, filter(is_code, declared))):
            yield name


def test_all_that_is_public_has_a_docstring():
    missing = []
    for name, value in (_exports() | _results()).items():
        if inspect.isclass(value):
            missing += [f"{name}.{member}" for member in undocumented_members(value)]
        is_definition = is_code(value) or isinstance(value, type | functools.partial)
        if is_definition and not has_docstring(value):
            missing.append(name)
    assert missing == []

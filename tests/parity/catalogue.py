"""Writes the lists in docs/compatibility.md from the two libraries' own namespaces.

Run `python -m tests.parity.catalogue` after adding a public name.
"""

import functools
import inspect
import re
import textwrap

import torch

import autograd_core as ag
from tests.interpreter import ROOT
from tests.parity.opinfo.scope import KNOWN_FAILURES

PAGE = ROOT / "docs" / "compatibility.md"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end of generated -->)", re.DOTALL)
INTERNAL = re.compile(r"torch_function|_dispatch|^parse_|^import_ir|type_comment|^native_")
# In these, what PyTorch documents and this library lacks is listed too.
OPERATORS = [
    "",
    "Tensor",
    "nn.functional",
    "linalg",
    "fft",
    "special",
    "func",
    "autograd.functional",
]
OTHERS = """
    autograd testing nn nn.init nn.utils optim optim.lr_scheduler optim.swa_utils utils.data
    utils.checkpoint
    amp cuda nn.utils.rnn nn.utils.parametrize nn.utils.parametrizations
    distributions accelerator distributed nn.parallel profiler autograd.profiler
"""


def _at(lib, path):
    return functools.reduce(getattr, filter(None, path.split(".")), lib)


def _public(namespace):
    names = getattr(namespace, "__all__", None) or dir(namespace)
    return {name for name in names if not name.startswith("_") and hasattr(namespace, name)}


def _documented_ops(namespace):
    """Return PyTorch's functions that have a page in its manual, as far as a docstring tells."""
    homes = "torch", "torch.functional", "torch._tensor", "torch._C", None, namespace.__name__
    found = {name: inspect.getattr_static(namespace, name, None) for name in _public(namespace)}
    return {
        name
        for name, value in found.items()
        if inspect.isroutine(value)
        and not INTERNAL.search(name)
        and inspect.getdoc(value)
        and (getattr(value, "__module__", None) in homes or namespace is not torch)
    }


def _listed(heading, names):
    """An in-place form is shown as `(_)` after the name of its op."""
    in_place = {name for name in names if name.endswith("_") and name[:-1] in names}
    shown = [
        f"`{name}(_)`" if f"{name}_" in in_place else f"`{name}`"
        for name in sorted(names - in_place, key=lambda name: (name.lower(), name))
    ]
    return [textwrap.fill(f"{heading}{' '.join(shown)}", 100), ""] if shown else []


def _namespace(path):
    ours, theirs = _at(ag, path), _at(torch, path)
    own = _public(ours)
    shared = {name for name in own if hasattr(theirs, name)}
    lacking = {name for name in _documented_ops(theirs) if not hasattr(ours, name)}
    return [
        f"### {path or 'Top level'}",
        "",
        *_listed("", shared),
        *_listed("**Beyond PyTorch:** ", own - shared),
        *_listed("**Not here:** ", lacking if path in OPERATORS else set()),
    ]


def _failures():
    modes = {}
    for (name, mode), reason in KNOWN_FAILURES.items():
        modes.setdefault(reason, {}).setdefault(name, []).append(mode)
    rows = [
        f"| {'; '.join(f'`{name}` ({_joined(each)})' for name, each in ops.items())} | {reason} |"
        for reason, ops in modes.items()
    ]
    return ["| Operator (modes) | Why it does not pass |", "|---|---|", *rows, ""]


def _joined(words):
    return ", ".join(words)


def page():
    """Return the page with its generated part up to date."""
    names = [line for path in (*OPERATORS, *OTHERS.split()) for line in _namespace(path)]
    lines = ["", *_failures(), "## What exists", "", "`(_)` marks an in-place form.", "", *names]
    return GENERATED.sub(lambda _: "\n".join(lines) + "\n", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

"""A card on which nothing has been compared yet, and kernels made wrong on purpose."""

from autograd_core.backends.cuda import source, verdicts
from autograd_core.backends.cuda.trust import Trust
from autograd_core.backends.devices import backend_for

WRONG_SOFTMAX = "softmax", "logf(total) : 1 / total", "logf(total) : 1.01f / total"


def start_afresh(monkeypatch, cache):
    """Be as a new process is, whose verdicts are in this folder."""
    backend = backend_for("cuda")
    monkeypatch.setattr(verdicts, "user_cache", lambda name: cache)
    monkeypatch.setattr(verdicts, "_known", {})
    monkeypatch.setattr(backend.card, "trust", Trust(backend.card))
    monkeypatch.setattr(backend.tracer, "traces", {})


def sabotage(monkeypatch, kernels, file_name, old, new):
    """Change the text of a file's kernels, or of its headers."""
    signatures = source.signatures_in(source.read(f"{file_name}.cu"))
    assert all(old in each.text for each in signatures.values())
    wrong = {name: x._replace(text=x.text.replace(old, new)) for name, x in signatures.items()}
    monkeypatch.setitem(vars(kernels), "_signatures", wrong)

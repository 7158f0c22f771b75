"""Runs one expression in both libraries, and compares results, gradients and errors."""

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")


def _evaluate(lib, code, leaves):
    rng = np.random.default_rng(0)

    def drawn(shape, parts):
        leaves.append(lib.tensor(np.asarray(rng.normal(size=(*shape, 2)) @ parts)).requires_grad_())
        return leaves[-1]

    names = {"real": lambda *s: drawn(s, (1, 0)), "cplx": lambda *s: drawn(s, (1, 1j))}
    return eval(code, {"lib": lib, "np": np, "inf": np.inf, "nan": np.nan, **names})


def _results(lib, code):
    leaves = []
    out = _evaluate(lib, code, leaves)
    if not out.requires_grad:
        return [out]
    weights = lib.tensor(np.random.default_rng(1).normal(size=(*out.shape, 2))).unbind(-1)
    seed = (lib.complex(*weights) if out.is_complex() else weights[0]).to(out.dtype)
    return [out, *lib.autograd.grad(out, leaves, seed)]


def assert_same(code, tolerance=1e-9):
    """In the code, `lib` is the library, and `real(*shape)` and `cplx(*shape)` draw leaves."""
    for got, expected in zip(_results(ag, code), _results(torch, code), strict=True):
        assert (got.dtype.name, got.shape) == (str(expected.dtype)[6:], expected.shape)
        np.testing.assert_allclose(got.tolist(), expected.tolist(), tolerance, tolerance)


def assert_same_error(code):
    with pytest.raises((RuntimeError, ValueError, TypeError, IndexError)) as theirs:
        _evaluate(torch, code, [])
    with pytest.raises(RuntimeError if isinstance(theirs.value, RuntimeError) else theirs.type):
        _evaluate(ag, code, [])

"""Native float32 kernels against the composites, run by NumPy in float64."""

import contextlib
from unittest import mock

import numpy as np
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu import fused
from autograd_core.backends.devices import backend_for
from tests.autograd.helpers import normal

thread_counts = st.sampled_from([1, 2, 3, 8])
layouts = st.sampled_from(["dense", "dense", "reversed", "channels_last", "spaced", "flipped"])


def laid_out(values, layout):
    """Return the same values with other strides."""
    if layout == "dense" or values.ndim == 0:
        return values.copy()
    if layout == "spaced":
        wide = np.full((*values.shape[:-1], 2 * values.shape[-1]), np.nan, values.dtype)
        wide[..., ::2] = values
        return wide[..., ::2]
    if layout == "flipped":
        return np.flip(np.flip(values).copy())
    if layout == "channels_last" and values.ndim > 2:
        return np.moveaxis(np.moveaxis(values, 1, -1).copy(), -1, 1)
    return np.asfortranarray(values)


def unreachable(*_):
    """Stand in for the fallback of a kernel that must take the call."""
    raise AssertionError("the native kernel declined")


@contextlib.contextmanager
def never_declining(name):
    """Fail unless the fused kernel of this name is called, and answers every call."""
    table, answers = backend_for("cpu").fused, []

    def watched(half):
        def call(*args):
            answers.append(half(*args))
            return answers[-1]

        return call

    no_numpy = dict.fromkeys(["linear", "linear_backward", "optimize"], lambda *_: None)
    with (
        mock.patch.dict(table, {name: FusedKernel(*map(watched, table[name]))}),
        mock.patch.multiple(fused, **no_numpy),
    ):
        yield
    assert answers and all(answer is not None for answer in answers)


def assert_close(got, expected, tolerance):
    """Compare to within a share of the largest finite value, and non-finite values exactly."""
    got, expected = got.numpy(force=True), expected.numpy(force=True)
    assert got.dtype == np.float32 and got.shape == expected.shape
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1.0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)


def assert_matches_float64(function, arrays, *, layout="dense", tracked=None, tolerance=1e-5):
    """Compare the result, and the gradients of the arrays whose places are `tracked`."""

    def evaluate(convert):
        inputs = [None if array is None else convert(array) for array in arrays]
        leaves = [
            x.requires_grad_()
            for place, x in enumerate(inputs)
            if x is not None and x.is_floating_point() and (tracked is None or place in tracked)
        ]
        out = function(*inputs)
        seed = convert(normal(99, *out.shape))
        return [out, *(ag.autograd.grad(out, leaves, seed) if leaves else ())]

    def reference(array):
        return ag.tensor(
            array, dtype=ag.float64 if array.dtype.kind == "f" else None, device="numpy"
        )

    ours = evaluate(
        lambda array: ag.from_numpy(laid_out(array, layout if array.dtype.kind == "f" else "dense"))
    )
    for got, expected in zip(ours, evaluate(reference), strict=True):
        assert_close(got, expected, tolerance)

"""CUDA kernels against the composites, run by NumPy in float64."""

import contextlib
import sys
from unittest import mock

import numpy as np

import autograd_core as ag
from autograd_core.backends.cuda import calls
from autograd_core.backends.devices import backend_for
from tests.autograd.helpers import normal

FLOATS = [ag.float32, ag.float16, ag.bfloat16]
# As shares of the largest expected value: a few roundings of each type.
TOLERANCES = {ag.float64: 1e-12, ag.float32: 1e-5, ag.float16: 2e-3, ag.bfloat16: 1.6e-2}


def thread_orders():
    """Run a loop's body in each order of threads that there is."""
    emulator = sys.modules.get("tests.cuda_emulator")
    yield
    if emulator is not None:
        with mock.patch.object(emulator.settings, "reverse", True):
            yield


def laid_out(x, layout):
    """Return the same values with other strides, or at an odd address."""
    if layout == "dense" or x.ndim == 0:
        return x
    if layout == "shifted":
        return x.new_full((x.numel() + 1,), np.nan)[1:].view(x.shape).copy_(x)
    if layout == "spaced":
        return x.new_full((*x.shape, 2), np.nan)[..., 0].copy_(x)
    if layout == "flipped":
        return x.flip(-1).contiguous()[..., ::-1]
    if layout == "channels_last":
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 2 else x
    assert layout == "reversed"
    dims = tuple(reversed(range(x.ndim)))
    return x.permute(dims).contiguous().permute(dims)


@contextlib.contextmanager
def own_calls():
    """Yield a list that gets each call that glue makes, with every trace made anew."""
    made, emit, backend = [], calls.emit, backend_for("cuda")

    def note(call):
        if calls.current_card() is backend.card:  # Not the twin that kernels are first tried on.
            made.append(call)
        emit(call)

    with (
        mock.patch.object(backend.tracer, "traces", {}),
        mock.patch.object(calls, "emit", note),
    ):
        yield made


def assert_close(got, expected, tolerance):
    """Compare to within a share of the largest finite value, and non-finite values exactly."""
    got, expected = (each.detach().cpu().double().numpy() for each in (got, expected))
    assert got.shape == expected.shape
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)


def assert_matches_float64(function, arrays, dtype, *kernels, layout="dense", tracked=None):
    """Compare the result, and the gradients of the floating arrays whose places are `tracked`.

    Floating NumPy arrays are rounded to `dtype`, and tensors keep their own. Each of `kernels` must
    be among those that were called.
    """
    given = [
        ag.tensor(each, dtype=dtype if each.dtype.kind == "f" else None)
        if isinstance(each, np.ndarray)
        else each
        for each in arrays
    ]

    def evaluate(convert):
        inputs = [x if x is None else convert(x).detach() for x in given]
        leaves = [
            x.requires_grad_()
            for place, x in enumerate(inputs)
            if x is not None and x.is_floating_point() and (tracked is None or place in tracked)
        ]
        out = function(*inputs)
        if not (leaves and out.requires_grad):
            return [out]
        seed = convert(ag.tensor(normal(99, *out.shape), dtype=dtype)).to(out.dtype)
        return [out, *ag.autograd.grad(out, leaves, seed)]

    expected = evaluate(lambda x: x.to("numpy", ag.float64 if x.is_floating_point() else None))
    with own_calls() as made:
        for _ in thread_orders():
            ours = evaluate(
                lambda x: laid_out(x.cuda(), layout if x.is_floating_point() else "dense")
            )
            for pair in zip(ours, expected, strict=True):
                assert_close(*pair, TOLERANCES[dtype])
    assert {call.name for call in made} >= set(kernels)

"""The functions that models train on, against NumPy and finite differences, on each device."""

import numpy as np
import pytest

import autograd_core as ag
from tests.nn.cases import CASES

pytestmark = pytest.mark.share(0.5, device="cuda")

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def tensors(arrays, device, dtype=ag.float64, requires_grad=False):
    return [
        ag.tensor(each, dtype=dtype, device=device, requires_grad=requires_grad) for each in arrays
    ]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(
        actual.detach().cpu().double().numpy(),
        np.asarray(expected, float),
        tolerance,
        tolerance,
        strict=True,
    )


def moved(case, *steps):
    """Return the reference's value after steps of (size, direction)."""
    points = case.arrays()
    for size, direction in steps:
        points = [point + size * each for point, each in zip(points, direction, strict=True)]
    return np.asarray(case.reference(*points))


def slope(case, direction, h=1e-6):
    return (moved(case, (h, direction)) - moved(case, (-h, direction))) / (2 * h)


def inner(grads, direction):
    return sum(
        (grad * grad.new_tensor(each)).sum() for grad, each in zip(grads, direction, strict=True)
    )


@each_case
def test_value_and_derivatives_in_float32(case, device):
    """The dtype that the fast kernels take."""
    inputs = tensors(case.arrays(), device, ag.float32, requires_grad=True)
    out = case.call(*inputs)
    assert out.dtype is ag.float32
    assert_close(out, moved(case), 1e-5)

    weights = np.random.default_rng(3).standard_normal(out.shape)
    direction = case.arrays(1)
    grads = ag.autograd.grad(out, inputs, out.new_tensor(weights))
    assert_close(inner(grads, direction), (slope(case, direction) * weights).sum(), 1e-4)
    for given, original in zip(inputs, case.arrays(), strict=True):
        assert_close(given, original.astype(np.float32), 0)


@each_case
def test_second_derivative_in_float32(case, device):
    inputs = tensors(case.arrays(), device, ag.float32, requires_grad=True)
    u, v, h = case.arrays(1), case.arrays(2), 1e-4
    grads = ag.autograd.grad(case.call(*inputs).square().sum(), inputs, create_graph=True)
    second = ag.autograd.grad(inner(grads, u), inputs)
    corners = [
        a * b * (moved(case, (a * h, u), (b * h, v)) ** 2).sum() for a in (1, -1) for b in (1, -1)
    ]
    assert_close(inner(second, v), sum(corners) / (4 * h * h), 1e-3)


@each_case
def test_jvp(case, device):
    direction = case.arrays(1)
    primals, tangents = (
        tuple(tensors(each, device, ag.float32)) for each in (case.arrays(), direction)
    )
    out, tangent = ag.func.jvp(case.call, primals, tangents)
    assert_close(out, moved(case), 1e-5)
    assert_close(tangent, slope(case, direction), 1e-4)


@each_case
def test_vmap(case, device):
    first, second = case.arrays(0), case.arrays(1)
    count = len(first)
    # Every input batched, then each one alone.
    for chosen in {tuple(range(count)), *((place,) for place in range(count))}:
        other = [(second if place in chosen else first)[place] for place in range(count)]
        dims = tuple(-1 if place in chosen else None for place in range(count))
        arrays = [
            a if dim is None else np.stack([a, b], dim)
            for a, b, dim in zip(first, other, dims, strict=True)
        ]
        out = ag.func.vmap(case.call, dims, randomness="same")(*tensors(arrays, device, ag.float32))
        assert_close(out, [case.reference(*first), case.reference(*other)], 1e-5)


@each_case
def test_gradcheck_and_gradgradcheck(case):
    """Whole Jacobians on one device, since all share the rules that float64 runs."""
    inputs = tensors(case.arrays(), "cpu", requires_grad=True)
    assert_close(case.call(*inputs), moved(case), 1e-12)
    assert ag.autograd.gradcheck(case.call, inputs)
    assert ag.autograd.gradgradcheck(case.call, inputs)


@each_case
@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=str)
def test_half_types_are_within_their_rounding(case, dtype):
    inputs = tensors(case.arrays(), "cpu", dtype, requires_grad=True)
    out = case.call(*inputs)
    expected = case.reference(*(each.detach().double().numpy() for each in inputs))
    assert_close(out, expected, ag.finfo(dtype).eps)
    assert {each.dtype for each in (out, *ag.autograd.grad(out.sum(), inputs))} == {dtype}

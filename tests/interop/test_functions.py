"""Each of NumPy's functions on tensors, against itself on arrays."""

import operator
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core import _trees
from autograd_core.interop._table import FUNCTIONS
from autograd_core.interop._ufunc_table import UFUNCS, special_ufuncs
from tests.interop import cases  # noqa: F401
from tests.interop.drawing import CASES, Draw, Plain
from tests.versions import OUTDATED_SPECIAL

every_case = pytest.mark.parametrize(
    "case",
    [pytest.param(each, id=each.name, marks=pytest.mark.share(each.share)) for each in CASES],
)
EXAMPLES = settings().max_examples


def map_arguments(function, value):
    """Apply a function to each array that stands for a tensor."""
    if isinstance(value, Plain):
        return value.array.copy()
    if type(value) is dict:
        return {name: map_arguments(function, item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_arguments(function, item) for item in value)
    return function(value) if type(value) is np.ndarray else value


def arrays_in(arguments):
    found = []
    map_arguments(found.append, arguments)
    return found


def run(case, arguments, arrays):
    """Return the leaves of the result, with these in place of the arrays that were drawn."""
    remaining = iter(arrays)
    args, kwargs = map_arguments(lambda _: next(remaining), arguments)
    observe = case.observe or operator.call
    return _trees.leaves(observe(case.function, *args, **kwargs))


def run_numpy(case, arguments, arrays):
    with warnings.catch_warnings(action="ignore"):
        return run(case, arguments, arrays)


def on(device, array):
    return ag.asarray(array.copy("K")).to(device)


def values_of(result):
    if isinstance(result, ag.Array | ag.Tensor):
        return ag.asarray(result).numpy(force=True)
    return result


def assert_same(got, expected, inputs):
    """Allow the rounding of the narrowest type on the way."""
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, expected)
        return
    error = max(np.finfo(each.dtype).eps for each in (expected, *inputs) if each.dtype.kind in "fc")
    tolerance = (8 if error > 1e-4 else 200) * float(error)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance * float(scale))


def test_every_function_has_a_case():
    tested = {case.function for case in CASES}
    untested = {each.__name__ for each in {*FUNCTIONS, *UFUNCS, *special_ufuncs()} - tested}
    assert untested == OUTDATED_SPECIAL


def compare_with_numpy(case, device, draw):
    arguments = case.arguments(draw)
    arrays = [each.copy("K") for each in arrays_in(arguments)]
    tensors = [on(device, each) for each in arrays]
    kind = ag.Array if case.observe else draw.choice(ag.Array, ag.Tensor)
    expected = run_numpy(case, arguments, arrays)
    got = run(case, arguments, map(ag.Array, tensors) if kind is ag.Array else tensors)

    assert len(got) == len(expected)
    for ours, theirs in zip(got, expected, strict=True):
        if not isinstance(theirs, np.ndarray | np.generic):
            np.testing.assert_equal(values_of(ours), theirs)
            continue
        assert isinstance(ours, kind)
        assert ours.device == tensors[0].device
        assert_same(values_of(ours), np.asarray(theirs), arrays)
        is_scalar = isinstance(theirs, np.generic) and all(each.ndim for each in arrays)
        assert not is_scalar or kind is ag.Tensor or ours._is_scalar
        if is_scalar or (theirs.size and theirs.ndim and theirs.flags.writeable):
            for tensor, array in zip(tensors, arrays, strict=True):
                is_alias = ag.asarray(ours)._version is tensor._version
                assert is_alias == np.shares_memory(theirs, array)
    for tensor, array in zip(tensors, arrays, strict=True):
        assert_same(values_of(tensor), array, arrays)


@every_case
@pytest.mark.share(0, device="cuda")
@pytest.mark.share(0.1, device="numpy")
@settings(max_examples=EXAMPLES // 2)
@given(data=st.data())
def test_values_dtypes_and_aliasing_are_numpys(case, device, data):
    compare_with_numpy(case, device, Draw(data, is_smooth=False))


# Varied cases that build few kernels. One call in double precision lets them share those.
CUDA_CASES = """
    diff:differences array:nested full_like:array_and_value clip:bounded where:either
    fft.rfft:real_signal block:nested_blocks roll:shifts pad:constant_margins sum:totals std:spreads
    reshape:regrouped diag:vector_or_matrix fill_diagonal:diagonal_values take:taken einsum:equation
    cross:vectors_in_space sort:any_kind searchsorted:places add:with_options matmul:matrices
    linalg.svdvals:matrices
"""


@pytest.mark.parametrize("name", CUDA_CASES.split())
@pytest.mark.share(0, device="cpu")
@pytest.mark.share(0, device="numpy")
@settings(max_examples=1)
@given(data=st.data())
def test_chosen_cases_on_a_gpu(name, device, data):
    (case,) = [each for each in CASES if each.name == name]
    compare_with_numpy(case, device, Draw(data, is_smooth=True))


def is_inexact(value):
    return np.dtype(getattr(value, "dtype", int)).kind in "fc" and hasattr(value, "shape")


def random_like(rng, value):
    parts = rng.standard_normal((2, *value.shape))
    return np.array(parts[0] + 1j * parts[1] if value.dtype.kind == "c" else parts[0])


@every_case
@settings(max_examples=EXAMPLES // 5)
@given(data=st.data())
def test_gradients_match_differences_of_numpy(case, data):
    draw = Draw(data, is_smooth=True)
    arguments = case.arguments(draw)
    arrays = arrays_in(arguments)
    tensors = [on("cpu", each).requires_grad_(is_inexact(each)) for each in arrays]
    outputs = run(case, arguments, [ag.Array(each.clone()) for each in tensors])
    weights = {n: random_like(draw.rng, out) for n, out in enumerate(outputs) if is_inexact(out)}
    moves = {n: random_like(draw.rng, each) for n, each in enumerate(arrays) if is_inexact(each)}

    def total(results):
        return sum((results[n] * weight).real.sum() for n, weight in weights.items())

    def moved(step):
        shifted = [each.copy("K") for each in arrays]
        for n, move in moves.items():
            shifted[n] += step * move  # In place, since some functions read the memory order.
        with np.errstate(invalid="ignore"):  # Infinities of both signs may meet.
            return total(run_numpy(case, arguments, shifted))

    loss = ag.asarray(total(outputs))
    if loss.requires_grad:
        loss.backward()
    grads = {n: tensors[n].grad for n in moves if tensors[n].grad is not None}
    slope = sum(np.vdot(grad.numpy(), moves[n]).real for n, grad in grads.items())
    if any(np.finfo(outputs[n].dtype).eps > 1e-10 for n in weights):
        return  # Differences of a result in single precision say nothing.
    step, here = 1e-6, moved(0)
    if np.isfinite(here):
        expected = (moved(step) - moved(-step)) / (2 * step)
        assert slope == pytest.approx(expected, rel=1e-5, abs=1e-6 * (1 + abs(here)))


@pytest.mark.parametrize(
    "case", [each for each in CASES if not each.reads_values], ids=lambda case: case.name
)
@pytest.mark.share(0.02)
@settings(max_examples=max(EXAMPLES // 100, 1))
@given(data=st.data())
def test_a_plan_and_a_batch_give_the_same(case, data):
    arguments = case.arguments(Draw(data, is_smooth=True))
    arrays = arrays_in(arguments)
    expected = run_numpy(case, arguments, [each.copy() for each in arrays])
    places = [n for n, each in enumerate(expected) if isinstance(each, np.ndarray | np.generic)]

    def function(*given):
        results = run(case, arguments, [each.copy() for each in given])
        return [results[place] for place in places]

    planned = ag.compile(function, fullgraph=True)(*[ag.Array(on("cpu", x)) for x in arrays])
    batched = ag.vmap(function)(*[np.stack([each, each]) for each in arrays])
    for place, one, both in zip(places, planned, batched, strict=True):
        for got in (values_of(one), both[0], both[1]):
            assert_same(np.asarray(got), np.asarray(expected[place]), arrays)

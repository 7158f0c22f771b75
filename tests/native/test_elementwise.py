import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from tests.native.comparison import assert_matches_float64, laid_out, layouts, normal, thread_counts

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0]
UNARY = """
    neg abs sign square sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos atan sinh cosh
    tanh asinh sigmoid erf relu floor ceil trunc round
""".split()  # noqa: SIM905
BINARY = ["add", "sub", "mul", "div", "maximum", "minimum", "clamp_min", "clamp_max", "atan2"]
FUNCTIONS = {name: getattr(ag, name) for name in UNARY + BINARY} | {
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, "tanh"),
    "silu": F.silu,
    "where": lambda x: ag.where(x > 0, x, 2 * x),
    "number_exponent": lambda x: x**-0.7,
    "zeroth_power": lambda x: x**0,
    "number_base": lambda x: 1.5**x,
    "scalar_operands": lambda x: (3 / x - 2) ** 4 * 0.5,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_generated_kernels_and_their_derivatives(name):
    arrays = [normal(seed, 20_001) for seed in range(2 if name in BINARY else 1)]
    for x, values in zip(arrays, np.meshgrid(SPECIAL, SPECIAL), strict=False):
        x += np.sign(x) / 4
        x[: values.size] = values.ravel()
    assert_matches_float64(FUNCTIONS[name], arrays, tolerance=1e-6)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("tan", -1.2, 1.2),
        ("asin", -0.9, 0.9),
        ("acos", -0.9, 0.9),
        ("atanh", -0.9, 0.9),
        ("acosh", 1.1, 50),
    ],
)
def test_generated_kernels_away_from_their_poles(name, low, high):
    x = np.linspace(low, high, 2001, dtype=np.float32)
    assert_matches_float64(getattr(ag, name), [x], tolerance=1e-6)


def test_both_slopes_of_a_power():
    x, y = np.abs(normal(0, 2001)) + np.float32(0.25), normal(1, 2001)
    bases, exponents = np.meshgrid([*SPECIAL, 2, -2], [*SPECIAL, 2, 3, 0.5])
    x[: bases.size], y[: bases.size] = bases.ravel(), exponents.ravel()
    assert_matches_float64(ag.pow, [x, y], tolerance=1e-6)


def test_binary_cross_entropy_at_and_between_its_limits():
    x, y = (np.linspace(0, 1, 2001, dtype=np.float32) ** power for power in (1, 2))
    function = functools.partial(F.binary_cross_entropy, reduction="none")
    assert_matches_float64(function, [x, y], tolerance=1e-6)
    assert_matches_float64(function, [x, 1 - y], tolerance=1e-6)


@given(
    mutually_broadcastable_shapes(num_shapes=3, min_dims=1, max_dims=4, min_side=0, max_side=19),
    st.tuples(layouts, layouts, layouts),
    thread_counts,
)
def test_operands_broadcast_in_any_layout(shapes, layout, threads):
    ag.set_num_threads(threads)
    x, y, z = (
        laid_out(normal(i, *shape), layout[i]) for i, shape in enumerate(shapes.input_shapes)
    )
    got = backend_for("cpu").map_code("(x[0] - x[1]) / x[3] + x[2]", x, y, z, 3)
    np.testing.assert_array_equal(got, (x - y) / 3 + z, strict=True)


@given(layouts, layouts, thread_counts)
def test_large_results_keep_the_order_of_the_numpy_path(first, second, threads):
    ag.set_num_threads(threads)
    arrays = laid_out(normal(0, 7, 11, 30, 33), first), laid_out(normal(1, 11, 1, 33), second)
    ours = ag.mul(*map(ag.from_numpy, arrays))
    expected = ag.mul(*(ag.from_numpy(array).to("numpy") for array in arrays))
    assert ours.stride() == expected.stride()
    np.testing.assert_array_equal(ours.numpy(), arrays[0] * arrays[1])


def test_a_formula_of_too_many_operands_is_declined():
    code, x = " + ".join(f"x[{place}]" for place in range(9)), normal(0, 2000)
    assert backend_for("cpu").map_code(code, *[x] * 9) is None


def test_strided_rows_longer_than_the_staging_buffer():
    x, y = normal(0, 3, 3000)[:, ::-3], normal(1, 1000, 3).T
    np.testing.assert_array_equal(backend_for("cpu").map_code("x[0] - x[1]", x, y), x - y)


def test_large_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(RuntimeError, match=r"\(200, 300\) and \(200, 301\)"):
        ag.ones(200, 300) + ag.ones(200, 301)

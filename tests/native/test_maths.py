"""The vectorised functions, against float64."""

import numpy as np
import pytest
from scipy import special

from autograd_core.backends.devices import backend_for

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

_SIZES = [0, 1e-45, 1e-38, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, 2, 2.5, 3, 89.4, 2**23 + 1]
_SIZES += [2**24 - 1, 2**24 + 2, 3.4e38, np.inf, np.nan]
SPECIAL = np.float32([*_SIZES, *np.negative(_SIZES)])
SWEEP = np.concatenate([np.arange(0, 2**32, 2039, dtype=np.uint32).view(np.float32), SPECIAL])


def evaluate(code, *operands):
    return backend_for("cpu").map_code(code, *operands)


def assert_within(ulps, got, expected):
    rounded = expected.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    assert (np.signbit(got) == np.signbit(rounded))[finite].all()
    assert (np.abs(got - expected) / np.spacing(np.abs(rounded)))[finite].max() <= ulps


def assert_pairs_within(ulps, name, x, y):
    x, y = np.float32(x), np.float32(y)
    expected = getattr(np, name)(x.astype(float), y.astype(float))
    assert_within(ulps, evaluate(f"{name}(x[0], x[1])", x, y), expected)


STATED_ERRORS = {
    0: "floor ceil trunc rint",
    0.5: "sqrt",
    0.51: "log2 log10",
    0.55: "exp2 cbrt",
    1.5: "exp log log1p acos",
    2: "expm1 sinh cosh erf atan",
    2.5: "sin cos asin asinh acosh atanh",
    3: "sigmoid tanh",
    4: "tan erfinv",
    5: "erfc",
}
BEYOND_NUMPY = {
    "erf": special.erf,
    "erfc": special.erfc,
    "erfinv": lambda x: np.copysign(special.erfinv(x), x),  # SciPy drops the sign of zero.
    "sigmoid": special.expit,
}
ULPS = {name: ulps for ulps, names in STATED_ERRORS.items() for name in names.split()}


@pytest.mark.parametrize("name", ULPS)
def test_stated_error_holds_across_float32(name):
    exact = BEYOND_NUMPY.get(name) or getattr(np, name)
    assert_within(ULPS[name], evaluate(f"{name}(x[0])", SWEEP), exact(SWEEP.astype(float)))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_each_quarter_turn(name):
    x = np.float32(np.arange(-20_000, 20_000) * (np.pi / 2))
    assert_within(ULPS[name], evaluate(f"{name}(x[0])", x), getattr(np, name)(x.astype(float)))


def test_a_huge_angle_does_not_change_its_neighbours():
    x = np.linspace(-50, 50, 1001, dtype=np.float32)
    alone = evaluate("sin(x[0])", x)
    x[::2] = 1e30
    np.testing.assert_array_equal(evaluate("sin(x[0])", x)[1::2], alone[1::2])


@pytest.mark.parametrize(
    ("name", "ulps"), [("pow", 0.55), ("atan2", 2), ("hypot", 1.5), ("copysign", 0), ("fmod", 0)]
)
def test_pairs_of_any_size_and_every_special_case(name, ulps):
    assert_pairs_within(ulps, name, *np.meshgrid(SPECIAL, SPECIAL))
    random = np.random.default_rng(0)
    assert_pairs_within(ulps, name, SWEEP, random.permutation(SWEEP))
    assert_pairs_within(ulps, name, *random.standard_normal((2, 500_000)))


def test_powers_across_the_whole_range_of_results():
    random = np.random.default_rng(0)
    x = np.float32(np.exp2(random.standard_normal(500_000) * 10 ** random.uniform(-7, 1, 500_000)))
    y = random.uniform(-155, 130, x.size) / np.log2(x.astype(float))
    assert_pairs_within(0.55, "pow", x, y)
    assert_pairs_within(0.55, "pow", -x, np.rint(y))


@pytest.mark.parametrize("exponent", [0.3, -3.0])
def test_constant_exponents_keep_the_special_cases(exponent):
    expected = SWEEP.astype(float) ** float(np.float32(exponent))
    assert_within(0.55, evaluate(f"pow(x[0], constant({exponent}))", SWEEP), expected)


def test_results_that_a_float_holds_are_exact():
    x, y = np.float32(np.meshgrid(np.arange(-15, 16), np.arange(7)))
    np.testing.assert_array_equal(evaluate("pow(x[0], x[1])", x, y), x.astype(int) ** y.astype(int))
    powers = np.arange(11)
    np.testing.assert_array_equal(evaluate("log10(x[0])", np.float32(10**powers)), powers)


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit"])
def test_masks(name):
    got = evaluate(f"select({name}(x[0]), constant(1), constant(0))", SPECIAL)
    np.testing.assert_array_equal(got, getattr(np, name)(SPECIAL))

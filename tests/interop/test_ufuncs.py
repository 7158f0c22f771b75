"""The ufuncs where small random values do not reach: limits of dtypes, and refusals."""

import numpy as np
import pytest
from scipy import special

import autograd_core as ag
from autograd_core.interop._ufunc_table import UFUNCS, special_ufuncs
from tests.versions import OUTDATED_SPECIAL

_PARTS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -2.5]


def extremes(name):
    dtype = np.dtype(name)
    if dtype.kind == "c":
        return np.array([complex(real, imag) for real in _PARTS for imag in _PARTS], dtype)
    if dtype.kind == "f":
        return np.array([*_PARTS, 0.1, np.finfo(dtype).max], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, *[-7, -1] * (low < 0), 0, 1, 3, 63, 64, high - 1, high], dtype)


def faced(value, device="cpu"):
    return ag.Array(ag.tensor(value, device=device)) if type(value) is np.ndarray else value


def assert_as_numpy(ufunc, *operands, device="cpu"):
    with np.errstate(all="ignore"):
        expected = np.array(ufunc(*operands))
    got = ufunc(*[faced(each, device) for each in operands])
    got = ag.asarray(np.stack(got) if ufunc.nout > 1 else got).numpy(force=True)
    np.testing.assert_array_equal(got, expected, strict=True)
    if expected.dtype.kind == "f":
        assert (np.signbit(got) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("ufunc", [*UFUNCS, *special_ufuncs()], ids=lambda ufunc: ufunc.__name__)
def test_every_ufunc_has_its_values_and_its_slope_by_the_last_operand(ufunc):
    if ufunc.__name__ in OUTDATED_SPECIAL:
        pytest.skip("this SciPy has other values outside the domain")
    rng = np.random.default_rng(0)
    loops = [types[: ufunc.nin] for types in ufunc.types]
    codes = next(each for each in ["d" * ufunc.nin, "dl", "l" * ufunc.nin] if each in loops)
    *others, last = [rng.uniform(-1, 3, (6, 6)).astype(code) for code in codes]

    def values(x):
        out = ufunc(*others, x)
        return np.stack(out) if ufunc.nout > 1 else out

    with np.errstate(all="ignore"):
        expected = values(last)
        np.testing.assert_allclose(values(faced(last)), expected, rtol=1e-12, strict=True)
        if last.dtype == expected.dtype == float:
            slopes = (values(last + 1e-7) - values(last - 1e-7)) / 2e-7
            got = ag.func.jvp(values, (last,), (np.ones_like(last),))[1]
            is_inside = np.isfinite(slopes)
            np.testing.assert_allclose(got[is_inside], slopes[is_inside], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("names", "dtypes"),
    [
        ("divmod fmod left_shift right_shift", ["int8", "int8"]),
        ("divmod fmod left_shift right_shift", ["uint64", "uint64"]),
        ("divmod fmod heaviside copysign", ["float32", "float32"]),
        ("equal not_equal less less_equal greater greater_equal add", ["int64", "uint64"]),
        ("equal not_equal less less_equal greater greater_equal", ["uint64", "int8"]),
        ("less less_equal greater greater_equal maximum minimum fmax fmin", ["complex128"] * 2),
        ("bitwise_count absolute sign", ["int64"]),
        ("bitwise_count", ["uint64"]),
        ("modf frexp spacing sign rint", ["float64"]),
        ("modf frexp spacing sign rint", ["float16"]),
        ("rint", ["complex64"]),
    ],
)
def test_extreme_values_give_numpys_results(names, dtypes):
    operands = np.ix_(*map(extremes, dtypes))
    for name in names.split():
        assert_as_numpy(getattr(np, name), *operands)


@pytest.mark.parametrize("ufunc", [np.fmod, np.left_shift, np.right_shift])
def test_every_bit_of_an_int64_counts(ufunc, device):
    values = extremes("int64")
    assert_as_numpy(ufunc, values[:, None], values, device=device)
    assert_as_numpy(ufunc, values, 2**32 + 1, device=device)


@pytest.mark.parametrize("number", [-1, 300, 2**63, 2**64, -(2**70)])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "uint64"])
def test_an_integer_is_compared_exactly_even_if_it_does_not_fit(dtype, number):
    for ufunc in (np.equal, np.less, np.greater_equal):
        assert_as_numpy(ufunc, extremes(dtype), number)
        assert_as_numpy(ufunc, number, extremes(dtype))


@pytest.mark.parametrize(
    ("function", "point", "slopes"),
    [
        (special.exprel, 0.0, (1 / 2, 1 / 3)),
        (special.rgamma, 0.0, (1, 2 * np.euler_gamma)),
        (lambda power: special.boxcox(np.e, power), 0.0, (1 / 2, 1 / 3)),
        (lambda power: special.inv_boxcox(1.0, power), 0.0, (-np.e / 2, np.e * 11 / 12)),
        (lambda y: special.kl_div(0.0, y), 0.0, (1, 0)),
        (lambda r: special.pseudo_huber(2.0, r), 0.0, (0, 1)),
        (lambda x: np.modf(x)[0] ** 2 + np.clip(x, 0, 1), 0.0, (1, 2)),
    ],
)
def test_derivatives_hold_where_a_formula_changes(function, point, slopes):
    first = ag.func.grad(function)
    x = np.array(point)
    assert (first(x), ag.func.grad(first)(x)) == pytest.approx(slopes)


def test_the_gamma_function_is_whole_at_whole_numbers():
    n = faced(np.array([1.0, 5.0, 20.0]))
    assert special.gamma(n).tolist() == [1, 24, 121645100408832000]
    assert special.binom(n, 2).tolist() == [0, 10, 190]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, n: n**-1, ValueError, "negative integer powers"),
        (lambda x, n: 2**-n, ValueError, "negative integer powers"),
        (lambda x, n: n.astype("uint8") + 300, OverflowError, "300"),
        (lambda x, n: np.subtract(x > 0, True), TypeError, "boolean subtract"),
        (lambda x, n: np.add(n, x, out=n), TypeError, "cannot cast float64 to int64"),
        (lambda x, n: np.add(n, x, casting="no"), TypeError, "Cannot cast"),
        (lambda x, n: np.add(x, 1, casting="equiv"), TypeError, "Cannot cast"),
        (lambda x, n: np.vecdot(x, x[:1]), ValueError, "cannot multiply shapes"),
        (lambda x, n: special.erf(x * 1j), TypeError, "erf: takes only real"),
        (lambda x, n: special.j0(x), TypeError, "does not take tensors"),
        (lambda x, n: np.subtract.reduce(x), TypeError, "subtract.reduce does not take"),
        (lambda x, n: np.add.reduceat(x, [0]), TypeError, "add.reduceat does not take"),
        (lambda x, n: np.fmax.reduce(x[:0]), ValueError, "give initial="),
        (lambda x, n: np.add.accumulate(x[0]), TypeError, "0-d"),
        (lambda x, n: np.add.at(n, [0], 0.5), TypeError, "int64 cannot hold"),
        (lambda x, n: np.maximum.at(x, [3], 0.5), IndexError, "out of bounds"),
        (lambda x, n: np.where(x > 0, x), ValueError, "both x and y"),
        (lambda x, n: np.clip(x, 0), TypeError, "both a_min and a_max"),
        (lambda x, n: np.clip(x, 0, 1, max=2), ValueError, "either"),
        (lambda x, n: np.round(x > 0, 1), TypeError, "cannot round bool"),
        (lambda x, n: np.isposinf(x * 1j), TypeError, "not defined for complex"),
        (lambda x, n: np.select([x], [x]), TypeError, "must be bool"),
        (lambda x, n: np.select([x > 0], [x, x]), ValueError, "equally many"),
        (lambda x, n: np.choose(n, [x, x]), ValueError, "outside 0 to 1"),
        (lambda x, n: np.choose(x, [x, x]), TypeError, "indices are float64"),
        (lambda x, n: np.piecewise(x, [x > 0], [1, 2, 3]), ValueError, "3 functions for 1"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(faced(np.array([0.5, -1.0, 2.0])), faced(np.array([1, 2, 3])))

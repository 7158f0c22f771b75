"""Elementwise ops against PyTorch, where its own samples do not reach."""

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")

AWKWARD = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 0.125, 0.5, -0.75, -2.5, 3, 37.25]
ALIASES = """
    absolute arccos arccosh arcsin arcsinh arctan arctanh negative fix conj_physical
"""
UNARY = f"deg2rad rad2deg digamma lgamma erfc erfinv exp2 frac i0 logit sgn sinc {ALIASES}"
BINARY = """
    copysign float_power fmod heaviside hypot igamma igammac ldexp nextafter true_divide xlogy
    arctan2 multiply divide subtract eq ne lt le gt ge greater greater_equal less less_equal
    not_equal logical_and logical_or logical_xor
"""
ON_INTEGERS = "gcd lcm bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"


def assert_agree(code, x, y=0.0, dtype="float64", device="cpu", rtol=1e-7):
    results = []
    for lib, place in ((ag, device), (torch, "cpu")):
        given = [lib.tensor(np.array(each)).to(place, getattr(lib, dtype)) for each in (x, y)]
        out = eval(f"lambda lib, x, y: {code}")(lib, *given)
        wide = lib.complex128 if out.is_complex() else lib.float64
        results.append((str(out.dtype).rpartition(".")[2], out.cpu().to(wide).numpy()))
    assert results[0][0] == results[1][0]
    np.testing.assert_allclose(results[0][1], results[1][1], rtol=rtol)


@pytest.mark.parametrize(
    "name",
    """
    angle sgn signbit isposinf isneginf isreal lgamma digamma erfc erfinv exp2 logit
    special.entr special.erfcx special.i0e special.i1e special.log_ndtr special.ndtri special.psi
    special.expit special.gammaln special.expm1
    """.split(),  # noqa: SIM905
)
@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-7), ("float32", 1e-5), ("int64", 1e-5)])
def test_awkward_values(name, dtype, rtol):
    x = [0, 1, -1, 3, 9] if dtype == "int64" else AWKWARD
    assert_agree(f"lib.{name}(x)", x, dtype=dtype, rtol=rtol)


@pytest.mark.parametrize(
    "code",
    [
        *(f"x.{name}(y)" for name in ("xlogy", "logaddexp", "hypot", "fmax", "fmin", "heaviside")),
        "lib.special.xlog1py(x, y)",
        "lib.xlogy(0, y)",
        "lib.xlogy(x, 0.3)",
        "x.frac()",
        "x.logit(0.2)",
        "x.logit(0.7)",
        "x.frexp().mantissa",
        "x.frexp().exponent",
        "x.ldexp(lib.tensor(-1030)).ldexp(lib.tensor(1500))",
        "lib.rsub(x, y, alpha=2)",
        "x.__rdiv__(3)",
    ],
)
def test_awkward_pairs(code):
    assert_agree(code, *np.meshgrid(AWKWARD, AWKWARD))


def test_the_ops_with_c_code_in_one_loop(device):
    def program(x, y):
        odd = x.erfinv() + x.exp2() + x.erfc() + x.hypot(y) + x.fmod(y) + x.copysign(y)
        return odd + x.fmax(y) - 2 * x.fmin(y) + x.signbit()

    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 100)).astype(np.float32)
    fused = ag.compile(lambda x, y: program(x, y) + x.cbrt(), fullgraph=True)
    got = fused(ag.tensor(x, device=device), ag.tensor(y, device=device))
    expected = program(torch.tensor(x), torch.tensor(y)).numpy() + np.cbrt(x)
    np.testing.assert_allclose(got.cpu().numpy(), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_nextafter_steps_in_a_half_type(device, dtype):
    assert_agree("x.nextafter(y)", *np.meshgrid(AWKWARD, AWKWARD), dtype, device, rtol=0)


@pytest.mark.parametrize("name", ["i0e", "i1e"])
def test_scaled_bessel_functions_stay_in_range(device, name):
    x = [0.5, -49, 51, -1e3, 1e30, np.inf]
    assert_agree(f"lib.special.{name}(x)", x, device=device, rtol=1e-13)


@pytest.mark.parametrize("name", ["log1p", "expm1"])
def test_small_complex_arguments_keep_their_real_part(device, name):
    z = [1e-20, 1e-20 + 1e-12j, 0.3 - 0.2j, complex(-2.5, 0.0), complex(-2.5, -1e-300)]
    assert_agree(f"x.{name}().real", z, dtype="complex128", device=device, rtol=1e-13)
    assert_agree(f"x.{name}().imag", z, dtype="complex128", device=device, rtol=1e-13)


@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}_()" for name in (*UNARY.split(), "logical_not")),
        *(f"{name}_(y)" for name in BINARY.split()),
        "polygamma_(3)",
        "mvlgamma_(2)",
    ],
)
def test_in_place_forms(call):
    assert_agree(f"(x.{call}, x)[1]", [0.25, 0.75, 2.5], [0.25, 1.5, 2.0])


@pytest.mark.parametrize("call", [*(f"{op}_(y)" for op in ON_INTEGERS.split()), "bitwise_not_()"])
def test_in_place_forms_on_integers(call):
    assert_agree(f"(x.{call}, x)[1]", [12, -9, 0, 0], [8, 6, 5, 0], "int32")


def test_in_place_functions_are_those_of_pytorch():
    names = [name for name in ag.__all__ if name.endswith("_") and not name.startswith("_")]
    assert {"relu_", "clamp_"} <= set(names) <= set(dir(torch))
    assert_agree("(lib.clamp_(lib.relu_(x), max=1), x)[1]", AWKWARD)
    assert set(ag.special.__all__) <= set(torch.special.__all__)


def test_the_bounds_of_clamp_get_gradients():
    # Below, on, between and above the bounds, and then the same with bounds that cross.
    values = [0.0, 1, 1.5, 2, 3] * 2, [1.0] * 5 + [2.0] * 5, [2.0] * 5 + [1.0] * 5
    grads = []
    for lib in (ag, torch):
        leaves = [lib.tensor(each, requires_grad=True) for each in values]
        grads.append(
            [each.tolist() for each in lib.autograd.grad(lib.clamp(*leaves).sum(), leaves)]
        )
    assert grads[0] == grads[1]


@pytest.mark.parametrize(
    "code",
    [
        "lib.view_as_real(x)",
        "lib.view_as_complex(x)",
        "lib.view_as_complex(lib.ones(2, 2).t())",
        "lib.view_as_complex(lib.ones(3)[1:])",
        "lib.view_as_complex(lib.ones(2, 3)[:, :2])",
        "lib.polar(x, x.double())",
        "x.heaviside(x.double())",
        "x.float_power_(2)",
        "x.long().frexp()",
        "x.long().fmod(0)",
        "x.long().exp2_()",
        "x.gcd(x)",
        "x.polygamma(-1)",
        "x.mvlgamma(0)",
        "x.bool().positive()",
        "x.cfloat().signbit()",
        "x.cfloat().lgamma()",
        "x.requires_grad_().igamma(x.detach()).sum().backward()",
    ],
)
def test_refusals(code):
    for lib in (torch, ag):
        with pytest.raises(RuntimeError):
            eval(code, {"lib": lib, "x": lib.ones(3)})

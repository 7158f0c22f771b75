"""Linear algebra beyond PyTorch's samples: large and broadcast systems, degenerate ones, errors."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import func, linalg
from autograd_core.backends.cpu import lapack
from autograd_core.backends.generic.linalg import iterated

torch = pytest.importorskip("torch")

CPUS = ["cpu", "numpy", "strict"]
SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


def normal(*shape, dtype="float64", seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def assert_close(got, expected, tolerance=1e-9):
    got, expected = (
        each.detach().resolve_conj().numpy() if torch.is_tensor(each) else np.asarray(each)
        for each in (got.detach().cpu(), expected)
    )
    assert got.shape == expected.shape
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)


def shifted(lib, x):
    return x @ x.mH + lib.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def polar(lib, x):
    u, _, vh = lib.linalg.svd(x, full_matrices=False)
    return u @ vh


def weighted_projections(pairs):
    values, vectors = pairs
    return (vectors * values.abs()[..., None, :]) @ vectors.mH


FORMULAS = {
    "solve": lambda lib, x: lib.linalg.solve(x[0], x[:, :, :2]),
    "solve-right": lambda lib, x: lib.linalg.solve(x[:, None], x[None, :, :2], left=False),
    "solve_triangular": lambda lib, x: lib.linalg.solve_triangular(x[0], x, upper=True, left=False),
    "unitriangular": lambda lib, x: lib.linalg.solve_triangular(
        x, x[:1], upper=False, unitriangular=True
    ),
    "cholesky": lambda lib, x: lib.linalg.cholesky(shifted(lib, x), upper=True),
    "cholesky_solve": lambda lib, x: lib.cholesky_solve(x, lib.linalg.cholesky(shifted(lib, x))),
    "cholesky_inverse": lambda lib, x: lib.cholesky_inverse(lib.linalg.cholesky(shifted(lib, x))),
    "inv": lambda lib, x: x.inverse(),
    "det": lambda lib, x: x.det(),
    "slogdet": lambda lib, x: sum(x.slogdet()),
    "svd-square": polar,
    "svd-tall": lambda lib, x: polar(lib, x[..., :2]),
    "svd-wide": lambda lib, x: polar(lib, x[:, :2]),
    "svd-left": lambda lib, x: x.svd().U.abs(),
    "svdvals": lambda lib, x: lib.linalg.svdvals(x[:, :3]),
    "eigh": lambda lib, x: weighted_projections(lib.linalg.eigh(x + x.mH, "U")),
    "eigvalsh": lambda lib, x: lib.linalg.eigvalsh(x + x.mH),
    "eig": lambda lib, x: weighted_projections(lib.linalg.eig(x)),
    "qr-tall": lambda lib, x: lib.cat(tuple(lib.linalg.qr(x[..., :2])), -2),
    "qr-wide": lambda lib, x: lib.cat(tuple(lib.linalg.qr(x[:, :2])), -1),
    "pinv": lambda lib, x: lib.linalg.pinv(x[..., :2] @ x[:, :2, :3]),
    "lstsq": lambda lib, x: lib.linalg.lstsq(x[..., :2], x[..., 2:], driver="gelsd").solution,
    "matrix_exp": lambda lib, x: (3 * x).matrix_exp(),
    "matrix_power": lambda lib, x: x.matrix_power(-5),
}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", FORMULAS)
def test_values_and_two_derivatives(name, dtype):
    point, direction = (normal(2, 4, 4, dtype=dtype, seed=seed) for seed in (0, 1))

    def derivatives(lib):
        x = lib.tensor(point, requires_grad=True)
        out = FORMULAS[name](lib, x)
        (first,) = lib.autograd.grad((out + 1).abs().square().sum(), x, create_graph=True)
        return out, first, *lib.autograd.grad(first, x, lib.tensor(direction))

    for got, expected in zip(derivatives(ag), derivatives(torch), strict=True):
        assert_close(got, expected)

    def formula(x):
        return FORMULAS[name](ag, x)

    x, t = ag.tensor(point), ag.tensor(direction)
    slope = (formula(x + 1e-6 * t) - formula(x - 1e-6 * t)) / 2e-6
    assert_close(func.jvp(formula, (x,), (t,))[1], slope, 1e-6)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("n", [1, 7, 45])
def test_small_and_large_systems_in_single_precision(n, dtype, cpu):
    noise, b = normal(2, n, n, dtype=dtype), normal(2, n, n, dtype=dtype, seed=1)
    a = np.roll(noise / n + np.eye(n, dtype=dtype), 1, -1)  # So that rows must be swapped.

    def results(lib, a, b):
        gram = a @ a.mH
        return [
            lib.linalg.solve(a, b),
            lib.linalg.solve(a, b, left=False),
            lib.linalg.inv(a.mT),
            lib.linalg.det(a),
            *lib.linalg.slogdet(a),
            lib.linalg.cholesky(gram),
            lib.linalg.solve_triangular(gram, b, upper=True),
            lib.linalg.solve_triangular(gram[0].mT, b[0], upper=False, unitriangular=True),
        ]

    ours = results(ag, ag.tensor(a, device=cpu), ag.tensor(b, device=cpu))
    for got, expected in zip(ours, results(torch, torch.tensor(a), torch.tensor(b)), strict=True):
        assert f"torch.{got.dtype.name}" == str(expected.dtype)
        assert_close(got, expected, 2e-5)


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_derivatives_of_det_at_singular_matrices(rank):
    def by_expansion(x):
        return linalg.cross(x[0], x[1]) @ x[2]

    def derivatives(det):
        x = ag.tensor([[1.0, 2, 3], [2, 0, 6], [3, 2, 9]]).double()
        x = (x * (ag.arange(3) < rank)).requires_grad_()
        (first,) = ag.autograd.grad(det(x), x, create_graph=True)
        return first, *ag.autograd.grad(first, x, ag.tensor(normal(3, 3)))

    for got, expected in zip(derivatives(ag.det), derivatives(by_expansion), strict=True):
        assert_close(got, expected.detach())


def test_the_gradient_of_det_at_a_singular_matrix_on_each_device(any_device):
    x = ag.tensor(SINGULAR, dtype=ag.float64, device=any_device, requires_grad=True)
    x.det().backward()
    assert_close(x.grad, [[4, -2], [-2, 1]])


@pytest.mark.parametrize(
    "values",
    [linalg.svdvals, linalg.eigvalsh, lambda x: linalg.svd(x).S, lambda x: linalg.eig(x)[0].real],
)
def test_repeated_values_have_a_finite_gradient(values):
    x = ag.eye(3, requires_grad=True)
    values(x).sum().backward()
    assert_close(x.grad, np.eye(3))


@pytest.mark.parametrize("order", [2, 1, 3, 0.5, -1, np.inf])
def test_norms_have_two_finite_derivatives_at_zero(order):
    x = ag.zeros(3, requires_grad=True)
    (first,) = ag.autograd.grad(
        linalg.vector_norm(x, order) + x.square().sum(), x, None, True, True
    )
    assert first.tolist() == [0, 0, 0] and ag.autograd.grad(first.sum(), x)[0].tolist() == [2, 2, 2]


@pytest.mark.parametrize("order", [-np.inf, -1, 0.5, 2])
def test_a_zero_does_not_hide_a_nan_from_a_norm(order):
    assert linalg.vector_norm(ag.tensor([0, np.nan]), order).isnan()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_long_batch_of_small_systems_without_native_kernels(dtype, monkeypatch):
    monkeypatch.delattr(lapack, "_routine")
    values = normal(2, 40, 5, 5, dtype=dtype)

    def results(lib, device):
        x = lib.tensor(values, device=device, requires_grad=True)
        factor = lib.linalg.cholesky(shifted(lib, x))
        outs = [x.det(), x.inverse(), lib.linalg.solve(x, x.mT), lib.cholesky_solve(x, factor)]
        return *outs, *lib.autograd.grad(sum(out.abs().sum() for out in outs), x)

    for got, expected in zip(results(ag, "numpy"), results(torch, "cpu"), strict=True):
        assert_close(got, expected)
    stack = ag.eye(3, dtype=getattr(ag, dtype), device="numpy").repeat(50, 1, 1)
    stack[7, 1, 1] = 0
    for factorise in (linalg.inv_ex, linalg.cholesky_ex):
        assert factorise(stack).info.tolist() == [2 * (each == 7) for each in range(50)]


def test_a_matrix_with_a_nan_is_not_taken_for_singular(any_device):
    x = ag.tensor([[np.nan, 1], [1, 1]], device=any_device)
    assert x.det().isnan() and x.slogdet().logabsdet.isnan() and x.inverse().isnan().any()


FAILURES = {
    "solve": (lambda x: linalg.solve(x, x), SINGULAR),
    "inv": (linalg.inv, SINGULAR),
    "cholesky": (linalg.cholesky, SINGULAR),
    "svdvals": (linalg.svdvals, [[1, np.inf], [0, 1]]),
    "eigh": (linalg.eigh, [[1, 0], [np.nan, 1]]),
    "eig": (linalg.eig, [[1, np.nan], [0, 1]]),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_bad_matrix_is_named(name, any_device):
    op, bad = FAILURES[name]
    stack = ag.tensor([[[2, 1], [1, 2]], bad, bad], dtype=ag.float64, device=any_device)
    with pytest.raises(linalg.LinAlgError, match=f"linalg.{name}: batch element 1 "):
        op(stack)


def test_a_compiled_step_stops_at_a_bad_matrix_before_it_writes(device):
    good, bad = (ag.tensor(each, device=device) for each in ([[2.0, 1], [1, 2]], SINGULAR))
    calls = ag.zeros((), device=device)

    @ag.compile(fullgraph=True)
    def step(x):
        linalg.cholesky(x)
        calls.add_(1)

    step(good)
    with pytest.raises(linalg.LinAlgError, match=r"the matrix is not positive.* order 2 "):
        step(bad)
    assert calls.item() == 1 and step.stats.recordings == 1


def test_vmap_names_the_example():
    stacks = ag.tensor([[np.eye(2).tolist()] * 2, [SINGULAR] * 2])
    with pytest.raises(linalg.LinAlgError, match=r"batch element \(1, 0\) is singular"):
        func.vmap(linalg.inv)(stacks)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("n", [3, 45])
def test_the_ex_forms_report_rather_than_raise(n, cpu):
    stack = ag.eye(n, device=cpu).repeat(3, 1, 1)
    stack[1, -1, -1], stack[2, 1, 1] = 0, np.nan
    factor, info = linalg.cholesky_ex(stack)
    assert info.dtype is ag.int32 and info.tolist() == [0, n, 2]
    for result, info in (linalg.inv_ex(stack[:2]), linalg.solve_ex(stack[:2], stack[:2])):
        assert info.tolist() == [0, n] and not result[1].isfinite().all()
        assert result[0].equal(stack[0]) and factor[0].equal(stack[0])


def test_only_the_matrix_that_does_not_converge_is_marked():
    def factorise(x):
        if (x == 2).any():
            raise np.linalg.LinAlgError
        return [x]

    packed = iterated(np, factorise, np.arange(6.0).reshape(2, 3, 1, 1), np.float64)
    np.testing.assert_array_equal(packed[..., 0], [[0, 1, np.nan], [3, 4, 5]])


@pytest.mark.parametrize("factorise", [linalg.svd, linalg.eigh, linalg.eig])
def test_a_gradient_that_depends_on_an_arbitrary_phase_is_refused(factorise):
    x = ag.tensor(normal(3, 3, dtype="complex128"), requires_grad=True)
    with pytest.raises(RuntimeError, match="phase"):
        factorise(x)[-1].imag.sum().backward()


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.int64])
@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "svd", "eigh", "eig", "qr", "pinv"])
def test_half_and_integer_matrices_are_refused(name, dtype):
    x = ag.eye(2, dtype=dtype)
    with pytest.raises(RuntimeError, match=f"linalg.{name}: .*{dtype.name}"):
        getattr(linalg, name)(x)
    if dtype.is_half and name not in ("det", "pinv"):
        with ag.autocast("cpu"):
            assert getattr(linalg, name)(x)[0].dtype.to_real() is ag.float32


def test_results_are_free_to_be_written_to():
    x = ag.tensor([[2.0, 1], [1, 2]])
    results = [x.matrix_power(1), *x.qr(), *x.svd(), *linalg.eigh(x), *x.slogdet()]
    for number, each in enumerate(results):
        each.fill_(number)
    assert x.tolist() == [[2, 1], [1, 2]]
    assert all((each == number).all() for number, each in enumerate(results))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.qr(some=False),
        lambda x: x.svd(compute_uv=False),
        lambda x: [(x.mT @ x).cholesky(upper=True)],
        lambda x: [x.cross(x.flip(1)), x.norm("nuc", keepdim=True), x.renorm_(1, 0, 0.5)],
    ],
)
def test_the_older_spellings(call):
    ours, theirs = (call(lib.tensor(normal(3, 2))) for lib in (ag, torch))
    for got, expected in zip(ours, theirs, strict=True):
        assert_close(got, expected)

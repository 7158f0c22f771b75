"""Reductions, scans, sorting and statistics, where PyTorch's own samples do not reach."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag

torch = pytest.importorskip("torch")
INF, NAN = math.inf, math.nan
TIED = np.random.default_rng(0).integers(-3, 4, (6, 75)).astype(float)
GAPPY = [[1, NAN, 3, 2, NAN], [4, 0, -1, 9, 5], [-INF, -INF, 2, -INF, -INF]]
ZEROS = [[2, 0, 3, 4], [0, 5, 0, -1], [1.5, 2, -3, 0], [0, 0, 0, 2.0]]


def assert_agree(function, values, device="cpu", orders=0):
    """Compare the results, and so many derivatives of the first."""

    def evaluate(lib, device):
        x = lib.tensor(np.array(values), device=device, requires_grad=orders > 0)
        out = function(lib, x)
        results = list(out) if isinstance(out, tuple) else [out]
        latest = results[0]
        for _ in range(orders):
            seed = lib.arange(1, latest.numel() + 1).view(latest.shape).to(latest)
            (latest,) = lib.autograd.grad(latest, x, seed, create_graph=True)
            results.append(latest)
        return [each.detach().cpu().numpy() for each in results]

    for got, expected in zip(evaluate(ag, device), evaluate(torch, "cpu"), strict=True):
        assert_allclose(got, expected, rtol=1e-6, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda lib, x: x.unique(return_inverse=True, return_counts=True),
        lambda lib, x: (x[:5] > 0).unique(dim=1, return_inverse=True, return_counts=True),
        lambda lib, x: x.repeat(2, 1).unique(dim=0, return_inverse=True, return_counts=True),
        lambda lib, x: (x[:2] > 0).unique_consecutive(True, True, dim=1),
        lambda lib, x: x[:0].unique_consecutive(True, True),
        lambda lib, x: x.long().median(1),
        lambda lib, x: x.long().mode(1).values,
        lambda lib, x: x.to(lib.uint8).cummin(1),
        lambda lib, x: (x > 0).cummax(0),
        lambda lib, x: x.clone().cumsum_(1).cumprod_(0),
        lambda lib, x: lib.max(x, other=x.flip(0)) - x.min(other=x[0]),
        lambda lib, x: x.T.argmax(keepdim=True),
        lambda lib, x: x.histc(6),
        lambda lib, x: x.histogram(6, density=True),
        lambda lib, x: (x[0] + 3).long().bincount(x[1], 9),
        lambda lib, x: lib.bucketize(300, x[0].abs().to(lib.uint8).sort().values),
        lambda lib, x: lib.isin(x, x[0, :3], invert=True),
        lambda lib, x: lib.gradient(x, spacing=[x[0].exp().cumsum(0)], dim=1, edge_order=2),
    ],
)
def test_ties_and_other_dtypes(function):
    assert_agree(function, TIED)


@pytest.mark.parametrize(
    ("function", "orders"),
    [
        (lambda lib, x: x.median(1), 0),
        (lambda lib, x: x.median(), 1),
        (lambda lib, x: x[2].median(), 1),
        (lambda lib, x: x.nanmedian(), 1),
        (lambda lib, x: x.nanmean(1), 1),
        (lambda lib, x: x.quantile(0.3, 1, interpolation="higher"), 0),
        (lambda lib, x: x[:2].nanquantile(x.new_tensor([0, 0.4, 1]), 1, True), 1),
        (lambda lib, x: x.cummax(1), 1),
        (lambda lib, x: x.cummin(1), 1),
        (lambda lib, x: x.logcumsumexp(1), 0),
        (lambda lib, x: x.histc(4, -1, 5), 0),
        (lambda lib, x: lib.isin(x, x[0]), 0),
        (lambda lib, x: lib.searchsorted(x[1].sort().values, x), 0),
    ],
)
def test_nan_and_infinity(function, orders):
    assert_agree(function, GAPPY, orders=orders)


def test_products_have_exact_derivatives_at_zeros():
    def by_hand(lib, x):
        a, b, c, d = x.unbind(1)
        return lib.stack([a, a * b, a * b * c, a * b * c * d], 1)

    assert_agree(lambda lib, x: x.cumprod(1) if lib is ag else by_hand(lib, x), ZEROS, orders=3)
    assert_agree(lambda lib, x: x.prod(1) if lib is ag else by_hand(lib, x)[:, 3], ZEROS, orders=3)


def test_logcumsumexp_gives_no_gradient_to_minus_infinity():
    x = ag.tensor([-INF, -INF, 0, -INF, 0], requires_grad=True)
    x.logcumsumexp(0)[2:].sum().backward()
    assert_allclose(x.grad.numpy(), [0, 0, 2.5, 0, 0.5], rtol=1e-6)


@pytest.mark.parametrize("host", ["cpu", "strict"])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("k", [0, 1, 3, 75])
def test_topk_is_the_start_of_a_stable_sort(k, largest, host):
    def leading(lib, x):
        if lib is ag:
            assert x.argtopk(k, 1, largest).equal(ag.topk(x, k, 1, largest).indices)
            return x.topk(k, 1, largest)
        return tuple(each[:, :k] for each in x.sort(dim=1, descending=largest, stable=True))

    special = np.select([TIED == 3, TIED == 2], [NAN, INF], TIED)
    special[0], special[0, 70] = NAN, INF
    assert_agree(leading, special, host, orders=1)
    assert_agree(leading, TIED.astype(int), host)


@pytest.mark.parametrize(("shape", "k"), [((3, 0), 0), ((0, 4), 2), ((), 1)])
def test_topk_of_empty_axes(shape, k):
    assert_agree(lambda lib, x: x.topk(k), np.zeros(shape), orders=1)


def test_falling_unsigned_coordinates_do_not_wrap_round():
    x = ag.tensor([9, 4, 0], dtype=ag.uint8)
    assert ag.trapezoid(ag.ones(3), x).item() == -9
    assert_array_equal(ag.gradient(x.float(), spacing=[x])[0].numpy(), [1, 1, 1])


def test_results_have_pytorchs_fields_and_memory_of_their_own():
    x = ag.tensor([2.0])
    assert x.aminmax()._fields == ("min", "max")
    assert x.histogram(x.new_tensor([0, 3]))._fields == ("hist", "bin_edges")
    results = [x.diff(0), x.unique(), x.median(), x.quantile(0.5), x.prod(), x.nansum(), x.msort()]
    for result in (*results, x[0].cumprod(0), x[0].cummax(0).values, x.mode().values):
        result.zero_()
    assert x.item() == 2


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("topk", lambda lib, x: x.topk(4)),
        ("kthvalue", lambda lib, x: x.kthvalue(0)),
        ("median", lambda lib, x: x[:0].median(0)),
        ("quantile", lambda lib, x: x.quantile(1.5)),
        ("quantile", lambda lib, x: x.quantile(x[1])),
        ("quantile", lambda lib, x: x.quantile(0.5, interpolation="cubic")),
        ("max", lambda lib, x: lib.max(x, 0, other=x)),
        ("diff", lambda lib, x: x.diff(prepend=x[0])),
        ("gradient", lambda lib, x: lib.gradient(x, edge_order=2)),
        ("trapezoid", lambda lib, x: lib.trapezoid(x, x[:, 0])),
        ("searchsorted", lambda lib, x: lib.searchsorted(x, x[0])),
        ("searchsorted", lambda lib, x: lib.searchsorted(x, x, side="left", right=True)),
        ("bucketize", lambda lib, x: lib.bucketize(x, x)),
        ("bincount", lambda lib, x: (-x[1]).long().bincount()),
        ("histc", lambda lib, x: (x / 0).histc()),
        ("histogram", lambda lib, x: x.histogram(3, range=(1.0, 0.0))),
        ("cov", lambda lib, x: x.cov(aweights=-x[1])),
        ("cov", lambda lib, x: x.cov(fweights=x[1])),
    ],
)
def test_bad_input_raises_what_pytorch_does(name, call):
    with pytest.raises((RuntimeError, IndexError, TypeError)) as theirs:
        call(torch, torch.arange(6.0).view(2, 3))
    with pytest.raises(theirs.type, match=f"^{name}: "):
        call(ag, ag.arange(6.0).view(2, 3))

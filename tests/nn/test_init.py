import math

import numpy as np
import pytest
from scipy import stats

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import init

SHAPE, FAN_IN, FAN_OUT = (50, 20, 4), 80, 200


def within(bound):
    return stats.uniform(-bound, 2 * bound)


DISTRIBUTIONS = {
    "uniform": (lambda x: init.uniform_(x, 1, 3), stats.uniform(1, 2)),
    "normal": (lambda x: init.normal_(x, 1, 3), stats.norm(1, 3)),
    "truncated": (lambda x: init.trunc_normal_(x, 1, 2), stats.truncnorm(-1.5, 0.5, 1, 2)),
    "wide": (lambda x: init.trunc_normal_(x, std=0.02), stats.norm(0, 0.02)),
    "far tail": (lambda x: init.trunc_normal_(x, a=40, b=math.inf), stats.truncnorm(40, math.inf)),
    "xavier uniform": (init.xavier_uniform_, within(math.sqrt(6 / (FAN_IN + FAN_OUT)))),
    "xavier normal": (
        lambda x: init.xavier_normal_(x, 3),
        stats.norm(0, 3 * math.sqrt(2 / (FAN_IN + FAN_OUT))),
    ),
    "kaiming uniform": (lambda x: init.kaiming_uniform_(x, math.sqrt(5)), within(FAN_IN**-0.5)),
    "kaiming normal": (
        lambda x: init.kaiming_normal_(x, mode="fan_out", nonlinearity="relu"),
        stats.norm(0, math.sqrt(2 / FAN_OUT)),
    ),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distributions(name, device):
    fill, expected = DISTRIBUTIONS[name]
    param = nn.Parameter(ag.empty(SHAPE, device=device))
    assert fill(param) is param
    assert param.is_leaf
    assert stats.kstest(param.numpy(force=True).ravel(), expected.cdf).pvalue > 1e-3


@pytest.mark.parametrize("fill", [init.uniform_, init.trunc_normal_, init.kaiming_normal_])
def test_a_generator_decides_the_values(fill):
    first, second = (fill(ag.empty(2, 3), generator=ag.Generator().manual_seed(5)) for _ in "12")
    assert ag.equal(first, second)


def test_fixed_values(device):
    param = nn.Parameter(ag.empty(2, 3, device=device))
    assert init.eye_(param).tolist() == np.eye(2, 3).tolist()
    assert init.constant_(param, 2).sum().item() == 12
    conv = nn.Conv2d(4, 4, 3, padding=1, groups=2, bias=False, device=device)
    init.dirac_(conv.weight, groups=2)
    x = ag.randn(1, 4, 3, 3, device=device)
    assert ag.allclose(conv(x), x)


def test_empty_layers():
    assert nn.Linear(0, 2)(ag.ones(1, 0)).tolist() == [[0, 0]]
    assert init.kaiming_uniform_(ag.empty(2, 0)).shape == (2, 0)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("2 dimensions", lambda: init.xavier_uniform_(ag.empty(3))),
        ("mode='fan'", lambda: init.kaiming_normal_(ag.empty(3, 3), mode="fan")),
        ("'swish'", lambda: init.calculate_gain("swish")),
        ("a < b", lambda: init.trunc_normal_(ag.empty(3), a=1, b=0)),
    ],
)
def test_refusals(message, call):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("shape", [(5, 3), (3, 2, 4)])
def test_orthogonal(shape):
    def draw(seed):
        tensor = nn.Parameter(ag.empty(shape, dtype=ag.float64))
        nn.init.orthogonal_(tensor, 2, ag.Generator().manual_seed(seed))
        return tensor.detach().flatten(1).numpy()

    np.testing.assert_allclose(np.linalg.svd(draw(0), compute_uv=False), [2] * 3, 1e-12)
    np.testing.assert_equal(draw(0), draw(0))
    assert {np.sign(draw(seed)[0, 0]) for seed in range(10)} == {-1, 1}  # QR alone gives one.


def test_sparse_zeroes_a_share_of_each_column():
    values = nn.init.sparse_(ag.empty(10, 300), 0.25, std=2).numpy()
    assert set((values == 0).sum(0)) == {3}
    assert (values == 0).any(1).all()
    assert values[values != 0].std() == pytest.approx(2, rel=0.1)


def test_old_spellings_warn():
    with pytest.warns(FutureWarning, match="use init.constant_"):
        assert nn.init.constant(ag.empty(2), val=3).tolist() == [3, 3]

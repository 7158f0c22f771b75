import dataclasses

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.benchmarks import agreement, referee, report, timing
from autograd_core.benchmarks.contenders import CONTENDERS
from autograd_core.benchmarks.roofline import Roofline
from autograd_core.benchmarks.tasks import Task
from tests.benchmarks import BRIEF

NUMPY = next(each for each in CONTENDERS if each.name == "numpy")


def test_a_training_steps_work_is_counted_and_the_machine_is_measured():
    schedule = dataclasses.replace(BRIEF, limits=True)
    (found,) = timing.measure(Task("tiny"), [NUMPY._replace(threads=1)], schedule)
    weights, biases, batch = 2 * 64 + 64 * 64 + 64, 64 + 64 + 1, 32
    # Three products for each layer, but the input needs no gradient.
    assert found.roofline.flops == 2 * batch * (3 * weights - 2 * 64)
    # Weights and both moments are read and written, and gradients written. So are six counts.
    assert found.roofline.bytes == 4 * (7 * (weights + biases) + 3 * batch + 2 * 6)
    assert min(found.roofline) > 0 and found.threads == 1


def test_fused_ops_count_as_their_products(device):
    conv, x = nn.Conv2d(3, 4, 3).to(device), ag.ones(2, 3, 7, 7, device=device)
    q = ag.ones(2, 5, 8, device=device)

    def step():
        return conv(x), nn.functional.scaled_dot_product_attention(q, q, q)

    flops, _ = referee.count_work(step, device)
    assert flops == 2 * (2 * 4 * 5 * 5) * 27 + 2 * 2 * (2 * 5 * 5 * 8)


def test_a_table_is_read_whole_only_if_it_is_multiplied():
    table, ids = nn.Embedding(100, 4), ag.tensor([1, 2])
    assert referee.count_work(lambda: table(ids), "cpu") == (0, 16)
    assert referee.count_work(lambda: table(ids) @ table.weight.T, "cpu") == (1600, 16 + 1600)


@pytest.mark.parametrize(
    ("work", "limit", "share"), [((40, 1), "flops", 0.5), ((10, 4), "bandwidth", 0.25)]
)
def test_the_share_is_of_the_limit_that_takes_longer(work, limit, share):
    found = timing.Measurement("x", NUMPY, "step", [8], roofline=Roofline(*work, 10, 2))
    (row,) = report.results([found])
    assert (row["limit"], row["share_of_limit"]) == (limit, share)


def test_a_fingerprint_tells_values_that_are_only_in_another_order():
    values = np.random.default_rng(1).normal(size=50_000)
    same, other = (agreement.fingerprint([each]) for each in (values * (1 + 1e-5), values[::-1]))
    assert same == pytest.approx(agreement.fingerprint([values]), rel=2e-5)
    assert other != pytest.approx(same, rel=agreement.TOLERANCE)

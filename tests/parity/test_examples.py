"""Each example follows PyTorch's losses, from the same weights, data and noise."""

import numpy as np
import pytest

import autograd_core as ag
from tests.test_examples import SHORT_RUNS, run_briefly

torch = pytest.importorskip("torch")


def draw_from_our_generator(monkeypatch):
    """Make PyTorch's random functions, and so its initial weights, give our numbers."""

    def making(function):
        return lambda *args, **kwargs: torch.from_numpy(function(*args, **kwargs).numpy())

    def filling(method):
        def fill(tensor, *args, generator=None):
            return tensor.copy_(torch.from_numpy(method(ag.empty(*tensor.shape), *args).numpy()))

        return fill

    monkeypatch.setattr(torch, "manual_seed", ag.manual_seed)
    for name in ("rand", "randn", "randint"):
        monkeypatch.setattr(torch, name, making(getattr(ag, name)))
    for name in ("uniform_", "normal_"):
        monkeypatch.setattr(torch.Tensor, name, filling(getattr(ag.Tensor, name)))


@pytest.mark.parametrize("name", SHORT_RUNS)
def test_the_losses_are_pytorchs(name, monkeypatch):
    ours = run_briefly(name)
    draw_from_our_generator(monkeypatch)
    np.testing.assert_allclose(ours, run_briefly(name, "torch"), rtol=1e-4)

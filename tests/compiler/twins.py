"""One scenario run twice from the same seed: eagerly, and compiled."""

import numpy as np

import autograd_core as ag
from autograd_core import _trees


def _as_numbers(tree):
    return [
        np.array(each.detach().cpu().to(ag.complex128).numpy()) if ag.is_tensor(each) else each
        for each in _trees.leaves(tree)
    ]


def assert_same_when_compiled(scenario, tolerance=2e-5, fullgraph=True):
    """`scenario(compile)` yields what to compare. Return the functions that it compiled."""
    compiled = []

    def compile_and_keep(function):
        compiled.append(ag.compile(function, fullgraph=fullgraph))
        return compiled[-1]

    runs = []
    for wrap in (lambda function: function, compile_and_keep):
        ag.manual_seed(0)
        runs.append([leaf for each in scenario(wrap) for leaf in _as_numbers(each)])
    assert runs[0]
    for number, (expected, got) in enumerate(zip(*runs, strict=True)):
        if isinstance(expected, np.ndarray):
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.1)
            assert got.shape == expected.shape
            np.testing.assert_allclose(got, expected, 0, tolerance * scale, err_msg=f"#{number}")
        else:
            assert got == expected, f"#{number}"
    return compiled


def state_of(model, *optimizers):
    grads = [each.grad for each in model.parameters()]
    return dict(model.state_dict()), grads, [each.state_dict()["state"] for each in optimizers]


def training_step(model, optimizer, loss_of):
    def step(x, y):
        optimizer.zero_grad()
        loss = loss_of(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step

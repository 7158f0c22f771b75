"""GradScaler beside PyTorch's."""

import math
import pickle

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")

FACTORS = [math.nan, math.inf, 1, 1, 2, 1, 1e37, 1, -1, 1, 1, math.inf, 0.5]
SETTINGS = {"init_scale": 1000.0, "growth_factor": 3.0, "backoff_factor": 0.3, "growth_interval": 3}


def train(lib, name, options):
    weight = lib.tensor([1.0, -2.0, 3.0], requires_grad=True)
    optimizer = getattr(lib.optim, name)([weight], lr=0.05, **options)
    scaler, history = lib.amp.GradScaler("cpu", **SETTINGS), []
    for step, factor in enumerate(FACTORS):
        optimizer.zero_grad()
        for _ in range(2):
            scaler.scale((weight**4).sum() * factor).backward()
        if step % 2:
            scaler.unscale_(optimizer)
            lib.nn.utils.clip_grad_norm_([weight], 50.0)
        scaler.step(optimizer)
        scaler.update(32.0 if step == 8 else None)
        saved, scaler = scaler.state_dict(), lib.amp.GradScaler("cpu")
        scaler.load_state_dict(saved)
        history.append(saved | dict(enumerate(weight.tolist())))
    return history


@pytest.mark.parametrize(
    ("name", "options"),
    [("SGD", {"momentum": 0.5, "dampening": 0.9}), ("AdamW", {}), ("Adam", {"amsgrad": True})],
)
def test_training_follows_pytorch(name, options):
    for ours, theirs in zip(train(ag, name, options), train(torch, name, options), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_scaled_dtype_and_value(shape, dtype):
    ours, theirs = (
        lib.amp.GradScaler("cpu", 8.0).scale(lib.full(shape, 1.5, dtype=getattr(lib, dtype)))
        for lib in (ag, torch)
    )
    assert ours.dtype.name == str(theirs.dtype).removeprefix("torch.")
    np.testing.assert_array_equal(ours.tolist(), theirs.tolist())


MISUSES = {
    "step before scale": lambda lib, s, o, w: s.step(o),
    "update before scale": lambda lib, s, o, w: s.update(),
    "update before step": lambda lib, s, o, w: (s.scale(w), s.update()),
    "step without gradients": lambda lib, s, o, w: (s.scale(w), s.step(o)),
    "unscale twice": lambda lib, s, o, w: (s.scale(w), s.unscale_(o), s.unscale_(o)),
    "unscale after step": lambda lib, s, o, w: (s.scale(w).backward(), s.step(o), s.unscale_(o)),
    "step twice": lambda lib, s, o, w: (s.scale(w).backward(), s.step(o), s.step(o)),
    "closure": lambda lib, s, o, w: s.step(o, closure=lambda: w),
    "scale a number": lambda lib, s, o, w: s.scale([w, 1.0]),
    "long new scale": lambda lib, s, o, w: (s.scale(w), s.update(lib.ones(2))),
    "tracked new scale": lambda lib, s, o, w: (s.scale(w), s.update(w)),
    "empty state": lambda lib, s, o, w: s.load_state_dict({}),
    "pickle midway": lambda lib, s, o, w: (s.scale(w), s.unscale_(o), pickle.dumps(s)),
    "no growth": lambda lib, s, o, w: lib.amp.GradScaler("cpu", growth_factor=1.0),
    "no backoff": lambda lib, s, o, w: lib.amp.GradScaler("cpu", backoff_factor=1.0),
    "float16 gradients": lambda lib, s, o, w: (
        half := w.detach().half().requires_grad_(),
        s.scale(half).backward(),
        s.step(lib.optim.SGD([half])),
    ),
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse_raises_the_same_type(name):
    def error_of(lib):
        weight = lib.ones((), requires_grad=True)
        with pytest.raises((AssertionError, RuntimeError, ValueError)) as caught:
            MISUSES[name](lib, lib.amp.GradScaler("cpu"), lib.optim.SGD([weight]), weight)
        return caught.type

    assert error_of(ag) is error_of(torch)

"""Whole training steps: their losses, and what they ask of the host."""

import dataclasses
import functools

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.benchmarks.workloads import WORKLOADS
from autograd_core.nn import functional as F
from tests.compiler.twins import state_of

STEPS = 4
SHRUNK = {
    "mlp": {"batch": 8, "width": 16},
    "tiny": {},
    "cnn": {"batch": 2, "channels": 8, "width": 16},
    "resnet": {"batch": 2, "channels": 8},
    "gpt": {"batch": 2, "length": 8, "width": 32},
    "lstm": {"batch": 2, "length": 4, "features": 8, "width": 16},
    "spectral": {"bins": 3, "frames": 8},
    "add": {},
    "conv-5x5": {"batch": 2, "channels": 8, "width": 16},
    **{name: {} for name in ("conv-1x1", "conv-strided", "conv-depthwise")},
    "gpt2": {"batch": 2, "length": 8, "width": 32, "heads": 1, "blocks": 2, "vocabulary": 64},
    "resnet50": {"batch": 8, "side": 16, "channels": 8, "blocks": (2, 1), "classes": 10},
}


def shrunk_step(name, device, autocast):
    ag.manual_seed(0)
    workload = WORKLOADS[name](ag, **SHRUNK[name])
    if workload.has_convolutions and workload.input.size(-1) == 32:
        workload.input = workload.input[:2, :, :16, :16].contiguous()
        workload.target = workload.target[:2]
    return dataclasses.replace(workload, dtype=autocast or "float32").make_step(ag, device)


@functools.cache
def losses_on_the_cpu(name):
    step = shrunk_step(name, "numpy", None)
    return [step().item() for _ in range(STEPS)]


@pytest.mark.share(0.5)
@pytest.mark.parametrize("autocast", [None, "bfloat16"])
@pytest.mark.parametrize("is_compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", SHRUNK)
def test_a_workload_follows_its_cpu_losses_and_never_waits(name, is_compiled, autocast, emulator):
    step = shrunk_step(name, "cuda", autocast)
    step = ag.compile(step, fullgraph=True) if is_compiled else step
    losses = [step() for _ in range(STEPS)]
    expected, got = losses_on_the_cpu(name), [loss.item() for loss in losses]
    if autocast:  # To a few roundings, or to a small part of the progress that a step makes.
        assert got == pytest.approx(expected, rel=0.01, abs=0.1 * abs(expected[0] - expected[-1]))
    else:
        assert got == pytest.approx(expected, rel=1e-3)

    counters = emulator.counters
    counters.reset()
    step()
    assert counters.syncs == counters.d2h == counters.h2d == 0
    if is_compiled:
        assert (counters.graph_launches, counters.gemms, counters.d2d) == (1, 0, 0)
        assert counters.kernels.keys() <= {"carry"} and counters.launches <= 2


def language_model(optimizer_type):
    layers = nn.Embedding(11, 8), nn.Dropout(0.5), nn.LayerNorm(8), nn.Linear(8, 11)
    model = nn.Sequential(*layers).cuda()
    optimizer = optimizer_type(model.parameters(), lr=0.1)

    def step(tokens, labels):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(tokens), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return model, optimizer, step


def test_masks_and_the_learning_rate_change_between_replays():
    runs, tokens = [], ag.arange(11, device="cuda")
    for wrap in (lambda step: step, functools.partial(ag.compile, fullgraph=True)):
        ag.manual_seed(0)
        _, optimizer, step = language_model(ag.optim.SGD)
        step, losses = wrap(step), []
        for rate in (0, 0, 0, 0, 0, 1.0, 0.01, 0):
            optimizer.param_groups[0]["lr"] = rate
            losses.append(step(tokens, tokens).item())
        runs.append(losses)
    assert len(set(runs[1][:5])) == 5  # Only the masks differ.
    assert runs[1] == pytest.approx(runs[0], rel=1e-5) and step.stats.recordings <= 2


@pytest.mark.parametrize("wrap", [lambda step: step, ag.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize("culprit", ["embedding", "cross_entropy"])
@pytest.mark.parametrize("steps_before", [0, 1, 4])
def test_an_index_out_of_range_raises_and_changes_no_weight(wrap, culprit, steps_before):
    model, optimizer, step = language_model(ag.optim.AdamW)
    step, good = wrap(step), ag.arange(11, device="cuda")
    for _ in range(steps_before):
        step(good, good)

    def weights():
        return [each.tolist() for each in state_of(model)[0].values()]

    before, bad = weights(), good + 1
    with pytest.raises(IndexError, match=f"{culprit}: index 11 is out of bounds for size 11"):
        step(*((bad, good) if culprit == "embedding" else (good, bad))).item()
    assert weights() == before
    assert step(good, good).isfinite() and weights() != before
    assert {state["step"].item() for state in optimizer.state.values()} == {steps_before + 1}

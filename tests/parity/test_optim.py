"""Optimizers, schedules and clipping beside PyTorch's."""

import itertools
import math

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Detected call of")

SHAPES = [(), (37,), (3, 2, 2, 5)]
TOLERANCES = {
    "float64": 1e-12,
    "float32": 1e-5,
    "complex64": 1e-5,
    "float16": 4 * 2.0**-10,
    "bfloat16": 4 * 2.0**-7,
}


def grid(name, **choices):
    return [
        (name, dict(zip(choices, row, strict=True))) for row in itertools.product(*choices.values())
    ]


BOTH = {"weight_decay": [0, 0.2], "maximize": [False, True]}
ADAM = {"amsgrad": [False, True], "betas": [(0.9, 0.999), (0.3, 0.5)], "eps": [1e-3], **BOTH}
SETTINGS = [
    *grid("SGD", momentum=[0, 0.9], dampening=[0, 0.4], **BOTH),
    *grid("SGD", momentum=[0.9], nesterov=[True], **BOTH),
    *grid("Adam", **ADAM),
    *grid("AdamW", **ADAM),
    *grid("Adam", decoupled_weight_decay=[True], weight_decay=[0.2]),
    *grid("AdamW"),
    *grid("Adadelta", rho=[0.7], **BOTH),
    *grid("Adagrad", lr_decay=[0.1], initial_accumulator_value=[0, 0.5], **BOTH),
    *grid("Adamax", betas=[(0.3, 0.5)], **BOTH),
    *grid("NAdam", momentum_decay=[0.5], decoupled_weight_decay=[False, True], **BOTH),
    *grid("RAdam", betas=[(0.3, 0.6), (0.8, 0.95)], decoupled_weight_decay=[False, True], **BOTH),
    *grid("RMSprop", alpha=[0.8], momentum=[0, 0.5], centered=[False, True], **BOTH),
]


def draw(fw, seed, dtype, widen=False):
    rng = np.random.default_rng(seed)
    values = [rng.standard_normal(shape) + 1j * rng.standard_normal(shape) for shape in SHAPES]
    values = [np.array(each if "complex" in dtype else each.real) for each in values]
    tensors = [fw.tensor(each).to(getattr(fw, dtype)) for each in values]
    return [each.float() if widen else each for each in tensors]


def train(fw, name, options, dtype, widen=False):
    params = [fw.nn.Parameter(each) for each in draw(fw, 0, dtype, widen)]
    groups = [{"params": params[:2]}, {"params": params[2:], "lr": 0.02}]
    optimizer = getattr(fw.optim, name)(groups, lr=0.1, **options)
    for step in range(1, 15 if name == "RAdam" else 5):  # It changes course after five.
        for param, grad in zip(params, draw(fw, step, dtype, widen), strict=True):
            param.grad = grad
        params[step % 2].grad = None
        optimizer.step()
    return params, optimizer.state_dict()


def assert_close(ours, theirs, tolerance):
    np.testing.assert_allclose(ours.tolist(), theirs.tolist(), tolerance, tolerance)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("name", "options"), SETTINGS)
def test_optimizers(name, options, dtype):
    params, state = train(ag, name, options, dtype)
    # Half types are judged against float32, since PyTorch rounds them more often than we do.
    their_params, their_state = train(torch, name, options, dtype, widen=getattr(ag, dtype).is_half)
    # In both libraries NAdam's `mu_product` is float32, whatever the parameter is.
    tolerance = max(TOLERANCES[dtype], 2.0**-23 if name == "NAdam" else 0)
    for ours, theirs in zip(params, their_params, strict=True):
        assert_close(ours, theirs, tolerance)
    assert state["param_groups"] == their_state["param_groups"]
    assert state["state"].keys() == their_state["state"].keys()
    for position, buffers in their_state["state"].items():
        assert state["state"][position].keys() == buffers.keys()
        for key, buffer in buffers.items():
            assert_close(state["state"][position][key], buffer, tolerance)


@pytest.mark.parametrize(("name", "options"), dict(SETTINGS).items())
def test_training_goes_on_from_pytorchs_state(name, options):
    params, saved = train(torch, name, options, "float64")
    for state in saved["state"].values():
        state.update({key: ag.tensor(value.numpy()) for key, value in state.items()})
    results = []
    for fw, state in ((ag, saved), (torch, train(torch, name, options, "float64")[1])):
        own = [fw.tensor(each.detach().numpy().copy()) for each in params]
        optimizer = getattr(fw.optim, name)([{"params": own[:2]}, {"params": own[2:]}])
        optimizer.load_state_dict(state)
        for param, grad in zip(own, draw(fw, 9, "float64"), strict=True):
            param.grad = grad
        optimizer.step()
        results.append(own)
    for ours, theirs in zip(*results, strict=True):
        assert_close(ours, theirs, 1e-7 if name == "NAdam" else 1e-12)


@pytest.mark.parametrize("options", [{}, {"nesterov": False, "adjust_lr_fn": "match_rms_adamw"}])
def test_muon(options):
    def run(fw):
        rng = np.random.default_rng(0)
        params = [fw.zeros(shape, requires_grad=True) for shape in ((9, 4), (3, 7))]
        optimizer = fw.optim.Muon(params, lr=0.5, momentum=0.6, **options)
        for _ in range(3):
            for param in params:
                param.grad = fw.tensor(rng.standard_normal(param.shape), dtype=fw.float32)
            optimizer.step()
        return params, optimizer.state_dict()

    (params, state), (their_params, their_state) = run(ag), run(torch)
    assert state["param_groups"] == their_state["param_groups"]
    for place, (ours, theirs) in enumerate(zip(params, their_params, strict=True)):
        assert_close(ours, theirs, TOLERANCES["bfloat16"])  # In which it orthogonalises.
        buffers = (each["state"][place]["momentum_buffer"] for each in (state, their_state))
        assert_close(*buffers, 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.05, "history_size": 3},
        {"line_search_fn": "strong_wolfe"},
        {"line_search_fn": "strong_wolfe", "lr": 1e-3, "max_iter": 4},
        {"line_search_fn": "strong_wolfe", "lr": 30, "max_iter": 6, "max_eval": 40},
    ],
    ids=str,
)
def test_lbfgs(options):
    def run(fw):
        x = fw.tensor([-1.2, 1.0, 0.3], dtype=fw.float64, requires_grad=True)
        z = fw.tensor([1 + 2j], dtype=fw.complex128, requires_grad=True)
        optimizer, losses = fw.optim.LBFGS([x, z, fw.ones(2).double()], **options), []

        def closure():
            optimizer.zero_grad()
            loss = (10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss = loss + (z * z - 1j).abs().square().sum()
            loss.backward()
            losses.append(loss.item())
            return loss

        first = [optimizer.step(closure).item() for _ in range(2)]
        state = optimizer.state[x]
        counts = state["n_iter"], state["func_evals"], len(state["ro"])
        return [*first, *losses, *x.tolist(), *state["d"].tolist(), *counts]

    np.testing.assert_allclose(run(ag), run(torch), rtol=1e-6, atol=1e-8)


SCHEDULES = {
    "StepLR": (3, 0.5),
    "MultiStepLR": ([0, 4, 4, 9], 0.5),
    "CosineAnnealingLR": (5, 0.01),
    "LambdaLR": ([lambda step: 0.9**step, lambda step: step / 10],),
}


def scheduled(fw, names):
    groups = [{"params": [fw.zeros(1, requires_grad=True)], "lr": lr} for lr in (1.0, 0.3)]
    optimizer = fw.optim.SGD(groups)
    return [getattr(fw.optim.lr_scheduler, name)(optimizer, *SCHEDULES[name]) for name in names]


def rates(schedules, count):
    seen = []
    for _ in range(count):
        for schedule in schedules:
            seen.append(schedule.get_last_lr())
            schedule.step()
    return seen


@pytest.mark.parametrize(
    "names", [*zip(SCHEDULES), *itertools.permutations(SCHEDULES, 2)], ids="+".join
)
def test_schedules_alone_and_chained(names):
    ours, theirs = (rates(scheduled(fw, names), 23) for fw in (ag, torch))
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_resumes_from_pytorchs_state(name):
    ours, theirs = scheduled(ag, [name]), scheduled(torch, [name])
    rates(theirs, 3)
    ours[0].load_state_dict(theirs[0].state_dict())
    np.testing.assert_allclose(rates(ours, 9), rates(theirs, 9), rtol=1e-10)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "bfloat16"])
@pytest.mark.parametrize("order", [0.5, 1, 2, 3, math.inf])
def test_clip_grad_norm(order, dtype):
    def clipped(fw):
        params = [fw.nn.Parameter(each) for each in draw(fw, 0, dtype)]
        for param in params:
            param.grad = param.detach().clone()
        return [fw.nn.utils.clip_grad_norm_(params, 1.5, order), *(param.grad for param in params)]

    for ours, theirs in zip(clipped(ag), clipped(torch), strict=True):
        assert f"torch.{ours.dtype.name}" == str(theirs.dtype)
        assert_close(ours, theirs, TOLERANCES[dtype])

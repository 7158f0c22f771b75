import weakref

import pytest

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from tests.cuda.comparison import (
    FLOATS,
    TOLERANCES,
    assert_close,
    laid_out,
    normal,
    own_calls,
    thread_orders,
)
from tests.native.test_optimizers import CASES

SHAPES = [(), (0, 3), (5,), (41, 51), (2, 4, 3, 3)]


def values(seed, shape):
    """Numbers that every floating type holds. Each place keeps its sign, so no sum cancels."""
    sizes, signs = 1 + ag.tensor(normal(seed, *shape)).abs(), ag.tensor(normal(0, *shape)).sign()
    return (sizes * signs).bfloat16().double()


def train(name, options, make_param, make_grad, shapes=SHAPES):
    params = [make_param(place, values(place, shape)) for place, shape in enumerate(shapes)]
    optimizer = getattr(ag.optim, name)(params, lr=0.05, **options)
    for step in range(1, 4):
        for place, param in enumerate(params):
            grad = make_grad(values(10 * step + place, param.shape).to(param.device, param.dtype))
            param.grad = None if place == step else grad  # So that step counts differ.
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.7
    return [[param, *optimizer.state[param].values()] for param in params]


def assert_trains_as_float64(name, options, make_param, make_grad=ag.clone, shapes=SHAPES):
    expected = train(name, options, lambda _, x: x.to("numpy"), ag.clone, shapes)
    with own_calls() as made:
        for _ in thread_orders():
            ours = train(name, options, make_param, make_grad, shapes)
            for row, expected_row in zip(ours, expected, strict=True):
                for pair in zip(row, expected_row, strict=True):
                    assert pair[0].device == row[0].device
                    assert_close(*pair, TOLERANCES[row[0].dtype])
    assert "apply_update" in {call.name for call in made}


@pytest.mark.parametrize("dtype", [*FLOATS, ag.float64])
@pytest.mark.parametrize(("name", "options"), CASES)
def test_update_matches_float64(name, options, dtype):
    assert_trains_as_float64(name, options, lambda _, x: x.to(dtype).cuda())


@pytest.mark.parametrize(("name", "options"), [CASES[1], CASES[4]])
@pytest.mark.parametrize(
    ("own", "of_grad"), [("shifted", "dense"), ("reversed", "dense"), ("spaced", "shifted")]
)
def test_operands_are_paired_by_position(name, options, own, of_grad):
    assert_trains_as_float64(
        name,
        options,
        lambda _, x: laid_out(x.float().cuda(), own),
        lambda grad: laid_out(grad, of_grad),
        [(5,), (7, 3), (4, 2)],
    )


@pytest.mark.parametrize(("name", "options"), [CASES[1], CASES[4]])
def test_group_of_many_parameters_and_dtypes(name, options):
    def make_param(place, x):
        return x.to(ag.float32 if place % 3 else ag.float64).cuda()

    shapes = [(1 + place % 6,) for place in range(270)]
    assert_trains_as_float64(name, options, make_param, shapes=shapes)


@pytest.mark.parametrize(("name", "options"), [CASES[1], CASES[3]])
def test_group_on_several_devices(name, options, second_gpu):
    devices = ["cuda:0", "cpu", second_gpu]
    assert_trains_as_float64(name, options, lambda place, x: x.float().to(devices[place % 3]))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_parameters_that_share_memory_get_both_updates(is_compiled):
    first = ag.zeros(9, device="cuda")
    second = first.detach()
    first.grad, second.grad = ag.ones_like(first), ag.ones_like(first)
    step = ag.optim.SGD([first, second], lr=1.0).step
    with own_calls() as made:
        (ag.compile(step) if is_compiled else step)()
    assert first.tolist() == [-2] * 9
    assert "apply_update" not in {call.name for call in made}  # Its blocks would race.


def test_bias_correction_keeps_its_precision():
    param = ag.zeros(1, device="cuda")
    param.grad = ag.full_like(param, 3)
    ag.optim.Adam([param], lr=1, betas=(1 - 1e-7, 1 - 1e-9)).step()
    assert param.item() == pytest.approx(-1, rel=1e-6)


@pytest.mark.parametrize("as_saved", [lambda step: step.cpu(), int])
def test_loaded_step_count_moves_to_the_device(as_saved, gpu):
    param = ag.zeros(3, device="cuda")
    param.grad = ag.ones_like(param)
    optimizer = ag.optim.Adam([param])
    optimizer.step()
    saved = optimizer.state_dict()
    saved["state"][0]["step"] = as_saved(saved["state"][0]["step"])
    optimizer.load_state_dict(saved)
    optimizer.step()
    step = optimizer.state[param]["step"]
    assert (step.device, step.item()) == (gpu, 2)


@pytest.mark.parametrize(("name", "options", "launches"), [(*CASES[0], 3), (*CASES[3], 3)])
def test_scheduled_step_neither_waits_nor_retraces(name, options, launches, emulator):
    params = [ag.zeros(3, device="cuda") for _ in range(150)]
    for param in params:
        param.grad = ag.ones_like(param)
    optimizer = getattr(ag.optim, name)(params, **options)
    optimizer.step()
    traces, counters = len(backend_for("cuda").tracer.traces), emulator.counters
    counters.reset()
    optimizer.param_groups[0]["lr"] = 0.123
    optimizer.step()
    assert (counters.launches, counters.syncs, counters.h2d, counters.d2h) == (launches, 0, 0, 0)
    assert len(backend_for("cuda").tracer.traces) == traces


@pytest.mark.parametrize(("name", "options"), [CASES[1], CASES[5]])
def test_compiled_update_follows_a_schedule_in_one_graph(name, options):
    def run(device, dtype, prepare):
        weight = laid_out(values(0, (5, 3)).to(device, dtype), "reversed").requires_grad_()
        optimizer = getattr(ag.optim, name)([weight], lr=0.1, **options)

        @prepare
        def step(x):
            optimizer.zero_grad()
            (weight * weight * x).sum().backward()
            optimizer.step()

        for seed in range(1, 6):
            step(values(seed, (5, 3)).to(device, dtype))
            optimizer.param_groups[0]["lr"] *= 0.5
        return weight, step

    weight, step = run("cuda", ag.float32, lambda step: ag.compile(step, fullgraph=True))
    assert_close(weight, run("numpy", ag.float64, lambda step: step)[0], 1e-5)
    assert step.stats.replays == 4
    assert "(Python)" not in step.explain()


def test_nothing_stale_is_remembered_about_a_list():
    param = ag.zeros(2, 3, device="cuda")
    optimizer, grad = ag.optim.SGD([param], lr=1), ag.arange(6.0, device="cuda").view(2, 3)
    for layout in ["dense", "reversed", "shifted"] * 3:
        param.grad = None  # The next array is likely to get its id.
        param.grad = laid_out(grad.clone(), layout)
        optimizer.step()
    assert param.tolist() == (-9 * grad).tolist()
    arrays = [weakref.ref(each._array) for each in (param, param.grad)]
    del param, optimizer
    assert [array() for array in arrays] == [None, None]

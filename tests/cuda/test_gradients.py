"""Clipping and unscaling, and what calls a step off."""

import math

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import functional as F
from tests.cuda.comparison import (
    TOLERANCES,
    assert_close,
    laid_out,
    normal,
    own_calls,
    thread_orders,
)

SHAPES = [(), (0, 3), (5,), (129, 131), (2, 4, 3)]


def with_grads(grads):
    params = [ag.zeros_like(grad) for grad in grads]
    for param, grad in zip(params, grads, strict=True):
        param.grad = grad
    return params


def assert_clips_as_float64(grads, max_norm, order=2, layout="dense"):
    def clip(convert):
        params = with_grads([convert(grad.clone()) for grad in grads])
        return nn.utils.clip_grad_norm_(params, max_norm, order), *[each.grad for each in params]

    expected = clip(lambda grad: grad.to("numpy", ag.float64))
    with own_calls() as made:
        for _ in thread_orders():
            ours = clip(lambda grad: laid_out(grad.cuda(), layout))
            for got, wanted in zip(ours, expected, strict=True):
                assert_close(got, wanted, TOLERANCES[got.dtype])
    assert {call.name for call in made} >= {"partial_norms", "total_norm", "clip_to_norm"}


def drawn(dtype=ag.float32, shapes=SHAPES):
    return [ag.tensor(normal(seed, *shape), dtype=dtype) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("order", [2, math.inf])
def test_clipping_matches_float64(order, dtype):
    assert_clips_as_float64(drawn(dtype), 3, order)


@pytest.mark.parametrize(("max_norm", "order"), [(50, 1), (2, 3), (1e9, 0.5), (1e3, 2)])
def test_other_orders_and_limits(max_norm, order):
    assert_clips_as_float64(drawn(), max_norm, order)


@pytest.mark.parametrize("layout", ["shifted", "spaced", "reversed"])
def test_clipping_in_any_layout(layout):
    assert_clips_as_float64(drawn(shapes=[(9,), (5, 7)]), 1, layout=layout)


def test_clipping_many_gradients_of_two_dtypes():
    assert_clips_as_float64(drawn(shapes=[(3,)] * 200) + drawn(ag.bfloat16, [(9,)] * 2), 5)


@pytest.mark.parametrize("order", [2, math.inf])
@pytest.mark.parametrize("bad", [math.inf, math.nan])
def test_clipping_spreads_what_is_not_finite(bad, order):
    grads = drawn(shapes=[(3,), (70,)])
    grads[1][41] = bad
    assert_clips_as_float64(grads, 1, order)


def test_clipping_takes_three_launches_for_any_limit(emulator):
    params = with_grads([ag.ones(3, device="cuda") for _ in range(150)])
    nn.utils.clip_grad_norm_(params, 2.0)
    counters = emulator.counters
    counters.reset()
    nn.utils.clip_grad_norm_(params, 1.0)
    assert (counters.launches, counters.syncs, counters.h2d, counters.d2h) == (3, 0, 0, 0)


def test_clipping_across_devices(second_gpu):
    params = with_grads([ag.full((1,), 2.0, device=each) for each in ("cuda", "cpu", second_gpu)])
    assert nn.utils.clip_grad_norm_(params, 3, 1).item() == 6
    assert [each.grad.item() for each in params] == pytest.approx([1] * 3)


@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16, ag.float64])
@pytest.mark.parametrize("place", [None, 0, 4095, 4098])
def test_unscaling_finds_one_bad_element(place, dtype):
    for _ in thread_orders():
        grads = drawn(dtype, [(3,), (4099,)])
        if place is not None:
            grads[1][place] = math.nan if place else -math.inf
        params, scaler = with_grads([grad.cuda() for grad in grads]), ag.GradScaler(init_scale=8)
        scaler.scale(params[0])
        with own_calls() as made:
            scaler.unscale_(ag.optim.SGD(params))
        scaler.update()
        assert "unscale" in {call.name for call in made}
        assert scaler.get_scale() == (8 if place is None else 4)
        for param, grad in zip(params, grads, strict=True):
            assert_close(param.grad, grad / 8, 0)


def training_step(make_optimizer):
    model = nn.Sequential(nn.Embedding(6, 4), nn.Linear(4, 3)).cuda()
    optimizer, scaler = make_optimizer(model.parameters()), ag.GradScaler(growth_interval=2)

    def step(tokens, labels):
        optimizer.zero_grad()
        scaler.scale(F.cross_entropy(model(tokens), labels)).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        scaler.step(optimizer)
        scaler.update()

    return step, optimizer


@pytest.mark.parametrize("is_compiled", [False, True])
def test_scaled_and_clipped_step_never_waits(is_compiled, emulator):
    step, _ = training_step(ag.optim.AdamW)
    step = ag.compile(step, fullgraph=True) if is_compiled else step
    batch, counters = ag.tensor([[1, 5], [0, 2]], device="cuda"), emulator.counters
    for _ in range(4):
        counters.reset()
        step(*batch)
    assert (counters.syncs, counters.h2d, counters.d2h) == (0, 0, 0)
    assert not is_compiled or "(Python)" not in step.explain()


def damped(params):
    return ag.optim.SGD(params, lr=0.1, momentum=0.9, dampening=0.5)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("make_optimizer", [damped, ag.optim.AdamW])
@pytest.mark.parametrize("bad", [[[1, 6], [0, 2]], [[1, 5], [3, 2]]], ids=["token", "label"])
def test_bad_index_raises_and_changes_nothing(bad, make_optimizer, is_compiled):
    step, optimizer = training_step(make_optimizer)
    step = ag.compile(step, fullgraph=True) if is_compiled else step
    good, bad = (ag.tensor(batch, device="cuda") for batch in ([[1, 5], [0, 2]], bad))

    def everything():
        held = [(param, *state.values()) for param, state in optimizer.state.items()]
        return [each.tolist() for row in held for each in row]

    for _ in range(3):
        step(*good)
    before = everything()
    with pytest.raises(IndexError):
        step(*bad), ag.cuda.synchronize()
    assert everything() == before
    step(*good)
    assert everything() != before


@pytest.mark.parametrize("dtype", [ag.float32, ag.complex64], ids=["kernel", "composite"])
@pytest.mark.parametrize("make_optimizer", [damped, ag.optim.AdamW])
def test_error_that_the_host_has_not_seen_stops_the_update(make_optimizer, dtype, monkeypatch):
    (param,) = with_grads([ag.ones(5, dtype=dtype, device="cuda")])
    optimizer, backend = make_optimizer([param]), param._backend
    tokens, table = ag.tensor([7], device="cuda"), ag.ones(2, 2, device="cuda")
    with monkeypatch.context() as patch:
        if dtype is ag.float32:  # As when the GPU is behind the host.
            patch.setattr(backend.card.errors, "poll", lambda: None)
        F.embedding(tokens, table)
        with pytest.raises(IndexError):
            optimizer.step(), patch.undo(), ag.cuda.synchronize()
    assert not any(each.abs().sum() for each in (param, *optimizer.state[param].values()))


@pytest.mark.parametrize("as_groups", [False, True])
def test_error_on_one_device_stops_the_update_on_all(as_groups, second_gpu):
    params = with_grads([ag.ones(5, device=each) for each in ("cpu", second_gpu, "cuda:0")])
    optimizer = ag.optim.Adam([{"params": each} for each in params] if as_groups else params)
    F.embedding(ag.tensor([7], device="cuda"), ag.ones(2, 2, device="cuda"))
    with pytest.raises(IndexError):
        optimizer.step()
    assert not any(param.any() for param in params)

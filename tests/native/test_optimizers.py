import numpy as np
import pytest

import autograd_core as ag
from tests.native.comparison import assert_close, laid_out, never_declining, normal

SHAPES = [(), (0, 3), (5,), (130, 257), (4, 6, 3, 3)]
CASES = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"weight_decay": 0.1, "amsgrad": True, "betas": (0.4, 0.5)}),
    ("AdamW", {"weight_decay": 0.1, "maximize": True}),
]


def train(name, options, convert, grad_layout="channels_last"):
    params = [convert(normal(0, *shape), "channels_last") for shape in SHAPES]
    optimizer = getattr(ag.optim, name)(params, lr=0.05, **options)
    for step in range(1, 6):
        for place, param in enumerate(params):
            skipped = (step + place) % 4 == 0  # So that step counts differ within the group.
            param.grad = None if skipped else convert(normal(step, *param.shape), grad_layout)
        optimizer.step()
    return params + [value for param in params for value in optimizer.state[param].values()]


def native(values, layout):
    return ag.from_numpy(laid_out(values, layout))


def reference(values, layout):
    return ag.tensor(values.astype(np.float64), device="numpy")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("name", "options"), CASES)
def test_update_matches_float64(name, options, threads):
    ag.set_num_threads(threads)
    with never_declining("optimize"):
        ours = train(name, options, native)
    for got, expected in zip(ours, train(name, options, reference), strict=True):
        assert_close(got, expected, 1e-5)


@pytest.mark.parametrize("name", ["SGD", "Adam"])
def test_gradient_in_another_layout_is_paired_by_position(name):
    ours = train(name, {}, native, grad_layout="flipped")
    for got, expected in zip(ours, train(name, {}, reference), strict=True):
        assert_close(got, expected, 1e-5)


def test_update_is_seen_by_the_tape():
    param = ag.ones(3, requires_grad=True)
    loss = (param * param).sum()
    loss.backward(retain_graph=True)
    ag.optim.Adam([param]).step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_parameters_that_share_memory_get_both_updates():
    ag.set_num_threads(2)
    first, second = ag.zeros(500_000), ag.zeros(500_000)
    second.data = first.data
    first.grad, second.grad = ag.ones(500_000), ag.ones(500_000)
    optimizer = ag.optim.SGD([first, second], lr=1.0)
    for _ in range(300):
        optimizer.step()
    assert (first == -600).all()


def with_grads(convert, layout="channels_last"):
    shapes = [*SHAPES, (300, 1001)]
    params = [convert(normal(0, *shape), "channels_last") for shape in shapes]
    for param in params:
        param.grad = convert(normal(1, *param.shape), layout)
    return params


def clipped(convert, max_norm, layout="channels_last"):
    params = with_grads(convert, layout)
    return [ag.nn.utils.clip_grad_norm_(params, max_norm), *[param.grad for param in params]]


@pytest.mark.parametrize("max_norm", [2, 1000])
def test_clipping_matches_float64_whatever_the_threads(max_norm):
    norms = set()
    for threads in (1, 3):
        ag.set_num_threads(threads)
        with never_declining("total_norm"), never_declining("clip_to_norm"):
            ours = clipped(native, max_norm)
        for got, expected in zip(ours, clipped(reference, max_norm), strict=True):
            assert_close(got, expected, 1e-6)
        norms.add(ours[0].item())
    assert len(norms) == 1


def test_clipping_gradients_that_run_backwards():
    for got, expected in zip(clipped(native, 2, "flipped"), clipped(reference, 2), strict=True):
        assert_close(got, expected, 1e-6)


@pytest.mark.parametrize(("last", "next_scale"), [(1, 8), (np.inf, 4), (np.nan, 4)])
def test_unscaling_sees_the_last_element(last, next_scale):
    ag.set_num_threads(3)
    params, scaler = with_grads(native), ag.GradScaler("cpu", 8.0)
    params[-1].grad[-1, -1] = last
    expected = [param.grad / 8 for param in params]
    scaler.scale(params[0])
    with never_declining("unscale"):
        scaler.unscale_(ag.optim.SGD(params))
    scaler.update()
    assert scaler.get_scale() == next_scale
    for param, grad in zip(params, expected, strict=True):
        assert_close(param.grad, grad, 0)

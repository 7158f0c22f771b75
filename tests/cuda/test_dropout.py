import math

import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_matches_float64, normal, own_calls


def seeded(function, **options):
    def call(x):
        ag.manual_seed(5)
        return function(x * 1, 0.3, **options) + ag.rand(x.shape, device=x.device)

    return call


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_mask_and_the_next_draw_are_the_hosts(dtype):
    x = normal(0, 7, 301)
    assert_matches_float64(seeded(F.dropout), [x], dtype, "draw_mask", "loop_dropout")


@pytest.mark.parametrize("function", [F.dropout, F.dropout2d])
@pytest.mark.parametrize("inplace", [False, True])
def test_another_layout_and_values_that_are_not_finite(function, inplace):
    x = normal(0, 3, 5, 2, 2)
    x[:, :, 0, 0] = math.inf
    call = seeded(function, inplace=inplace)
    assert_matches_float64(call, [x], ag.float32, "draw_mask", layout="channels_last")


def test_a_draw_equal_to_the_probability_is_kept():
    drawn = ag.rand(9)
    ag.manual_seed(0)
    kept = F.dropout(ag.ones(9, device="cuda"), drawn[4].item()) != 0
    assert kept.tolist() == (drawn >= drawn[4]).tolist()


def test_three_launches_and_a_mask_of_bytes():
    x = ag.ones(64, dtype=ag.bfloat16, device="cuda", requires_grad=True)
    with own_calls() as made:
        ag.autograd.grad(F.dropout(x), x, x.detach())
    assert [call.traffic // 64 for call in made] == [1, 5, 5]


def test_compiled_masks_change_and_no_draw_is_stored():
    def step(x):
        out = F.dropout(x, 0.25) + x
        return out, *ag.autograd.grad(out.square().sum(), x)

    def three_calls(function, device):
        ag.manual_seed(3)
        x = ag.ones(70, device=device, requires_grad=True)
        return [each.tolist() for _ in range(3) for each in function(x)]

    compiled = ag.compile(step)
    with own_calls() as made:
        ours = three_calls(compiled, "cuda")
    assert ours == three_calls(step, "cpu")
    assert ours[0] != ours[2] != ours[4]
    assert "draw" not in {call.name for call in made}
    assert "(Python)" not in compiled.explain()
    assert "dropout" not in compiled.explain()  # It has joined its neighbours' loops.

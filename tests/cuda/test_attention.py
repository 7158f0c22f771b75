import functools
import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.cuda import tuning, verdicts
from autograd_core.backends.cuda.kernels import attention_blocks, attention_tiles
from autograd_core.backends.devices import backend_for
from autograd_core.nn.functional import scaled_dot_product_attention as attend
from tests.cuda.comparison import (
    FLOATS,
    TOLERANCES,
    assert_close,
    assert_matches_float64,
    normal,
    own_calls,
)
from tests.cuda.registers import usage_of

pytestmark = pytest.mark.share(0.7)

BLOCKS = "attention_weights", "attention_slopes"
TILES = "attend", "attend_backward_queries", "attend_backward_keys"
causal = functools.partial(attend, is_causal=True)


@pytest.fixture
def blocks(monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "cublas")
    return BLOCKS


@pytest.fixture
def tiles(monkeypatch):
    if backend_for("cuda").card.architecture < 80:
        pytest.skip("needs sm_80")
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "mma")
    return TILES


@pytest.fixture(params=["blocks", "tiles"])
def route(request):
    return request.getfixturevalue(request.param)


def operands(leading, queries, keys, size, value_size=None):
    matrices = [(queries, size), (keys, size), (keys, value_size or size)]
    return [normal(seed, *leading, *matrix) for seed, matrix in enumerate(matrices)]


def self_attention(packed, **options):
    return causal(*packed.permute(2, 0, 3, 1, 4), **options)


@pytest.mark.parametrize("dtype", [*FLOATS, ag.float64])
def test_blocks_of_each_dtype(blocks, dtype):
    assert_matches_float64(self_attention, [normal(0, 2, 13, 3, 2, 5)], dtype, *blocks)


@pytest.mark.parametrize(("queries", "keys"), [(40, 40), (35, 50), (50, 21)])
@pytest.mark.parametrize("function", [attend, causal])
def test_many_blocks(blocks, monkeypatch, function, queries, keys):
    monkeypatch.setattr(attention_blocks, "SCORES_PER_BLOCK", 700)
    given = [*operands((2, 3), queries, keys, 5, 3), normal(3, 3, queries, keys) > -1]
    assert_matches_float64(function, given, ag.float16, *blocks)


@pytest.mark.parametrize("tracked", [(0,), (1,), (2,)])
@pytest.mark.parametrize("layout", ["spaced", "reversed"])
def test_blocks_give_only_what_is_wanted(blocks, tracked, layout):
    given = operands((3,), 6, 9, 4)
    assert_matches_float64(causal, given, ag.float32, *blocks, layout=layout, tracked=tracked)


def test_tiles_read_a_packed_projection_in_place(tiles):
    packed = normal(0, 2, 70, 3, 2, 64)
    assert_matches_float64(self_attention, [packed], ag.bfloat16, *tiles)
    split = ag.tensor(packed, dtype=ag.bfloat16).cuda().permute(2, 0, 3, 1, 4)
    inputs = [each.detach().requires_grad_() for each in split]
    seed = ag.ones_like(inputs[0])
    with own_calls() as made:
        out = causal(*inputs)
        grads = ag.autograd.grad(out, inputs, seed)
    assert tuple(call.name for call in made) == tiles
    assert sum(call.flops for call in made) == 9 * 2 * 4 * (70 * 71 // 2) * 64
    assert all(each.transpose(1, 2).is_contiguous() for each in (out, *grads))


@pytest.mark.parametrize(
    ("function", "queries", "keys", "layout"),
    [
        (causal, 200, 200, "dense"),
        (causal, 20, 150, "shifted"),
        (causal, 140, 30, "reversed"),
        (attend, 130, 65, "dense"),
        (attend, 1, 129, "spaced"),
    ],
)
def test_tiles_of_any_lengths(tiles, function, queries, keys, layout):
    given = operands((), queries, keys, 40, 8)
    assert_matches_float64(function, given, ag.bfloat16, *tiles, layout=layout)


def test_tiles_fit_in_the_registers(tiles):
    given = [ag.ones(9, 64, dtype=ag.bfloat16, device="cuda", requires_grad=True) for _ in "qkv"]
    out = causal(*given)
    with own_calls() as made:
        ag.autograd.grad(out, given, out.detach())
    assert [usage_of(call.instance, 90).spilled_bytes for call in made] == [0, 0]


def test_tiles_of_wide_heads(tiles):
    assert_matches_float64(causal, operands((), 75, 75, 128), ag.float16, *tiles)


def test_heads_are_taken_in_groups(tiles, monkeypatch):
    monkeypatch.setattr(attention_tiles, "_CACHED_BYTES", 2 * 9 * 256)
    assert_matches_float64(attend, operands((3,), 9, 9, 64), ag.bfloat16, *tiles)


@pytest.mark.parametrize("shape", [(2, 1, 20, 40), (2, 1, 1, 40), (20, 1)])
def test_bool_masks(route, shape):
    mask = normal(3, *shape) > -0.5
    mask[0] = False
    assert_matches_float64(causal, [*operands((2, 2), 20, 40, 16), mask], ag.float16, *route)


def test_added_masks_of_any_size(route):
    mask = normal(3, 12, 70)
    mask[0], mask[1, :66], mask[2, 3:], mask[3, 5] = -math.inf, -math.inf, -1e9, 3e38
    mask[4] = np.finfo(np.float32).min  # It swallows the scores, so that all keys weigh the same.
    given = [*operands((2,), 12, 70, 16), ag.tensor(mask)]
    assert_matches_float64(attend, given, ag.float16, *route, tracked=(0, 1, 2))


def dropping(*given, probability=0.3, **options):
    ag.manual_seed(5)
    out = attend(*given, dropout_p=probability, **options)
    return out + ag.rand(out.shape, device=out.device).to(out.dtype)


@pytest.mark.parametrize(("keys", "is_causal"), [(45, True), (72, False)])
def test_dropout_draws_what_the_host_does(route, monkeypatch, keys, is_causal):
    monkeypatch.setattr(attention_blocks, "SCORES_PER_BLOCK", 1500)
    function = functools.partial(dropping, is_causal=is_causal)
    given = [*operands((2,), 40, keys, 16), normal(3, 2, 1, keys) > -1]
    assert_matches_float64(function, given, ag.float16, "attention_survivors", *route)


def test_dropping_everything_and_more():
    given = operands((2,), 5, 6, 4)
    everything = functools.partial(dropping, probability=1)
    assert_matches_float64(everything, given, ag.float32, "attention_survivors")
    with pytest.raises(ValueError, match="between 0 and 1, but got 2"):
        dropping(*[ag.tensor(each).cuda() for each in given], probability=2)


def test_a_second_derivative_has_the_same_dropout():
    def slope(query, key, value):
        return ag.autograd.grad(dropping(query, key, value).sum(), query, create_graph=True)[0]

    assert_matches_float64(slope, operands((2,), 5, 6, 4), ag.float32, "attention_survivors")


def test_compiled_dropout_changes_between_replays():
    def step(x):
        out = causal(x, x, x, dropout_p=0.3)
        return out, *ag.autograd.grad(out.square().sum(), x)

    def three_calls(function, device):
        ag.manual_seed(3)
        x = ag.tensor(normal(0, 2, 7, 4), device=device, requires_grad=True)
        return ag.stack([each for _ in range(3) for each in function(x)])

    compiled = ag.compile(step, fullgraph=True)
    assert_close(three_calls(compiled, "cuda"), three_calls(step, "cpu"), TOLERANCES[ag.float32])
    assert "(Python)" not in compiled.explain()


def test_a_mask_is_not_copied(route):
    given = [ag.tensor(each, dtype=ag.float16).cuda() for each in operands((2, 2), 20, 40, 16)]
    mask = ag.tensor(normal(3, 2, 1, 1, 40) > 0).cuda()
    with own_calls() as made:
        attend(*given, mask)
    assert {call.name for call in made} - {"gemm"} == {route[0]}


def test_scores_that_are_large_or_not_finite(route):
    query, key, value = operands((), 6, 70, 64)
    query[1] *= 300
    query[2, 0], query[3, 1] = math.nan, math.inf
    assert_matches_float64(attend, [query, key, value], ag.bfloat16, route[0], tracked=())


def test_huge_scores_choose_one_value(route):
    query, key, value = operands((), 6, 70, 64)
    given = [3e4 * query, 3e4 * key, value]
    assert_matches_float64(attend, given, ag.bfloat16, *route, tracked=(2,))


@pytest.mark.parametrize(("size", "scale"), [(5, None), (8, -0.5), (8, 0.0), (136, None)])
def test_blocks_take_what_tiles_cannot(tiles, size, scale):
    function = functools.partial(causal, scale=scale)
    assert_matches_float64(function, operands((2,), 6, 6, size), ag.bfloat16, *BLOCKS)


def test_the_result_may_be_changed_in_place(route):
    def doubled(*given):
        return causal(*given).mul_(2)

    assert_matches_float64(doubled, operands((), 9, 9, 64), ag.bfloat16, *route)


def test_blocks_can_follow_tiles(monkeypatch):
    monkeypatch.setattr(tuning, "prefers_mma", lambda work, *_: "backward" not in work)
    if backend_for("cuda").card.architecture < 80:
        pytest.skip("needs sm_80")
    assert_matches_float64(causal, operands((), 9, 9, 64), ag.bfloat16, TILES[0], BLOCKS[1])


@pytest.mark.filterwarnings("error")
def test_the_routes_are_found_to_agree(tiles, monkeypatch):
    asked = {}
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "measure")
    monkeypatch.setattr(ag.backends.settings, "deterministic", True)
    monkeypatch.setattr(verdicts, "remembered", lambda _, key, ask: asked.setdefault(key, ask()))
    assert_matches_float64(self_attention, [normal(0, 2, 9, 3, 2, 64)], ag.bfloat16, *tiles)
    work = "in bfloat16, head size 64, 4 heads, 4 queries, 4 keys, causal, interleaved: mma agrees"
    assert {key: asked[key] for key in asked if "mma" in key} == {
        f"attention {work}": True,
        f"attention backward {work}": True,
    }


def test_a_compiled_step_is_one_graph(route):
    def step(packed):
        packed = packed.detach().requires_grad_()
        out = self_attention(packed)
        return out, *ag.autograd.grad(out, packed, out.detach())

    compiled = ag.compile(step, fullgraph=True)
    with own_calls() as made:
        for seed in range(3):
            packed = ag.tensor(normal(seed, 2, 9, 3, 2, 64), dtype=ag.bfloat16)
            for pair in zip(compiled(packed.cuda()), step(packed.double()), strict=True):
                assert_close(*pair, TOLERANCES[ag.bfloat16])
    assert {call.name for call in made} >= set(route)
    assert "(Python)" not in compiled.explain()


@pytest.mark.parametrize("dropout_p", [0, 0.5])
def test_memory_is_linear_in_length(blocks, emulator, monkeypatch, dropout_p):
    monkeypatch.setattr(attention_blocks, "SCORES_PER_BLOCK", 1 << 13)
    inputs = [ag.tensor(each).cuda().requires_grad_() for each in operands((), 512, 512, 4)]
    with own_calls():
        causal(*inputs, dropout_p=dropout_p).sum().backward()
        emulator.counters.reset()
        before = emulator.counters.peak_bytes
        causal(*inputs, dropout_p=dropout_p).sum().backward()
    assert emulator.counters.peak_bytes - before < 512 * 512 * 4 / 8
    assert emulator.counters.syncs == emulator.counters.h2d == emulator.counters.d2h == 0

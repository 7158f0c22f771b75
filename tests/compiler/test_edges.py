"""Programs that random ones seldom hit."""

import pytest

import autograd_core as ag
from autograd_core import nn, optim
from autograd_core.nn import functional as F
from tests.compiler.twins import assert_same_when_compiled

pytestmark = pytest.mark.usefixtures("on_each_device")


def assert_same_on(function, *shapes, tolerance=2e-5):
    """Compare results and gradients, twice."""

    def scenario(compile):
        compiled = compile(function)
        for _ in range(2):
            inputs = [ag.randn(shape, requires_grad=True) for shape in shapes]
            result = compiled(*inputs)
            if result.requires_grad:
                result.backward(ag.randn(result.shape))
            yield result, [each.grad for each in inputs]

    return assert_same_when_compiled(scenario, tolerance)[0]


def test_a_whole_write_through_a_reversed_view():
    def reverse(x):
        out = ag.zeros(3, 4)
        out[::-1] = x.flip(1)
        return out

    assert_same_on(reverse, (3, 4))


def test_more_numbers_and_arrays_than_one_loop_takes():
    def compare(x):
        mask, wide = x > 9, x.double()
        for bound in range(40):
            mask = mask ^ (x > bound / 20) ^ (wide < -bound / 20) ^ (wide > bound / 20)
        return x * mask

    assert_same_on(compare, (50,))
    assert_same_on(lambda *parts: sum(parts), *[(5,)] * 80)


@pytest.mark.parametrize(
    "shapes", [[(3, 0), (2, 0), (2,)], [(3, 2), (0, 2), (0,)], [(0, 2), (3, 2), (3,)]]
)
def test_linear_with_nothing_along_a_dimension(shapes):
    assert_same_on(F.linear, *shapes)


def test_an_empty_parameter():
    def scenario(compile):
        params = [ag.randn(size, requires_grad=True) for size in (0, 3)]
        optimizer = optim.Adam(params, 0.1)

        @compile
        def step():
            optimizer.zero_grad()
            ag.cat(params).square().sum().backward()
            optimizer.step()

        for _ in range(4):
            yield step(), params, optimizer.state_dict()["state"]

    assert_same_when_compiled(scenario)


def test_batch_norm_of_huge_values():
    assert_same_on(
        lambda x: F.batch_norm(x * 1e18, None, None, training=True), (900, 2), tolerance=1e-3
    )


def test_long_sums_are_accurate():
    x = ag.full((3_000_000, 2), 0.1, device="cpu")
    totals = ag.compile(lambda x: (x.sum(), x.sum(0)[1], x.t().contiguous().sum(1)[0]))(x)
    assert [each.item() for each in totals] == pytest.approx([6e5, 3e5, 3e5], rel=1e-5)


def test_a_product_is_rounded_before_it_is_subtracted():
    x, y = ag.randn(2, 100)
    assert not ag.compile(lambda x, y: x * y - y * x)(x, y).any()


@pytest.mark.parametrize("dtype", [ag.bool, ag.uint8, ag.int8, ag.int16, ag.int32, ag.int64])
def test_casts_and_copies_of_integers(dtype):
    def scenario(compile):
        x = (ag.randn(37, 3) * 200).long().to(dtype)
        kinds = [ag.bool, ag.int64, ag.float32, ag.float64]
        yield compile(lambda x: [ag.cat([x, x.flip(0)]), *map(x.to, kinds), (x > 0).to(dtype)])(x)

    assert_same_when_compiled(scenario, tolerance=0)


def test_complex_parts_are_views():
    def turn(x):
        z = ag.complex(x, x * 2) * 1j
        z.imag.mul_(3)
        return (z * z).real + z.abs()

    assert_same_on(turn, (3, 4))


def test_views_of_a_value_that_is_stored_channels_last():
    def network(x, weight):
        y = F.conv2d(x, weight, padding=1).tanh()
        y = ag.cat([y[:, 3:], y.flatten(1)[:, :36].view(2, 1, 6, 6)], 1)
        return y.diagonal(0, 2, 3) + y.permute(0, 1, 3, 2).sum(-1)

    assert_same_on(network, (2, 3, 6, 6), (20, 3, 3, 3))


def test_a_scan_into_a_buffer_does_not_copy_it_at_each_step():
    def scan(x):
        states = ag.zeros(30, 8)
        for time in range(1, 30):
            states[time] = (states[time - 1].clone() + x.detach()).tanh()
        return states

    kernels = assert_same_on(scan, (8,)).explain().splitlines()
    assert sum(line.endswith("  copy") for line in kernels) < 3


class Uneven(ag.autograd.Function):
    """Its backward is not linear in the gradients."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 1, x * 2

    @staticmethod
    def backward(ctx, first, second):
        return first / (1 + second.abs().sum()) + (2 * second + 0.5 * ctx.saved_tensors[0])


class Stubborn(ag.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0]


def test_custom_backward_with_some_results_unused():
    def scenario(compile):
        function = compile(lambda x: (*Uneven.apply(x), Stubborn.apply(x), x.sin()))
        for used in range(4):
            x = ag.randn(3, requires_grad=True)
            function(x)[used].sum().backward()
            yield x.grad

    assert_same_when_compiled(scenario)


def test_no_write_after_a_bad_index_is_made():
    table, kept = ag.ones(3, 2), ag.zeros(2)

    @ag.compile
    def step(index, labels):
        new = table[0] + kept
        nn.functional.cross_entropy(table, labels)
        rows = table[index]
        kept.copy_(new)
        return rows

    good = ag.tensor([0, 1, 0])
    step(good, good)
    for arguments in [(good + 5, good), (good, good + 5)]:
        with pytest.raises(IndexError):
            step(*arguments).tolist()
    # A GPU does not stop for the error: it holds back only optimizers and writes by index.
    assert kept.tolist() == ([3, 3] if kept.is_cuda else [1, 1])

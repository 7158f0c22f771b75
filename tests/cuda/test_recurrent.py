import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn.functional._recurrent import RECURRENCES, LayerWeights
from tests.cuda.comparison import (
    FLOATS,
    TOLERANCES,
    assert_close,
    assert_matches_float64,
    normal,
    own_calls,
)

KERNELS = "recurrent_step", "recurrent_step_backward"


def operands(steps, batch, features, units, has_bias=True, gates=4):
    shapes = [(steps, batch, features), (batch, units), (batch, units)]
    shapes += [
        (gates * units, features),
        (gates * units, units),
        *[(gates * units,)] * (2 * has_bias),
    ]
    return [normal(seed, *shape) / (1 + (seed > 2)) for seed, shape in enumerate(shapes)]


def layer(reverse=False):
    def run(x, hidden, cell, *weights):
        output, (_, cell) = RECURRENCES["LSTM"].over_steps(
            x, [hidden, cell], LayerWeights(*weights), reverse
        )
        return ag.cat([output, cell[None]])

    return run


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_dtype(dtype):
    assert_matches_float64(layer(), operands(4, 3, 5, 6), dtype, *KERNELS)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("sizes", "layout"),
    [((1, 1, 1, 1), "dense"), ((3, 40, 2, 7), "reversed"), ((2, 3, 4, 5, False), "spaced")],
)
def test_sizes_and_layouts(sizes, layout, reverse):
    assert_matches_float64(layer(reverse), operands(*sizes), ag.float32, *KERNELS, layout=layout)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("mode", ["GRU", "RNN_TANH", "RNN_RELU"])
def test_other_cells(mode, reverse):
    def run(x, hidden, *weights):
        return RECURRENCES[mode].over_steps(x, [hidden], LayerWeights(*weights), reverse)[0]

    x, hidden, _, *weights = operands(4, 3, 5, 6, reverse, RECURRENCES[mode].cell.gates)
    assert_matches_float64(run, [x, hidden, *weights], ag.float32, *KERNELS)


@pytest.mark.parametrize("tracked", [[], *[[place] for place in range(6)]])
def test_some_gradients(tracked):
    assert_matches_float64(
        layer(), operands(3, 2, 5, 6), ag.float32, "recurrent_step", tracked=tracked
    )


def test_backward_twice_after_the_output_is_overwritten():
    def gradients(*place):
        x, hidden, cell, *weights = (
            ag.tensor(each).to(*place).requires_grad_() for each in operands(3, 2, 5, 6)
        )
        loss = (
            RECURRENCES["LSTM"]
            .over_steps(x, [hidden, cell], LayerWeights(*weights))[0]
            .mul_(3)
            .sum()
        )
        ag.autograd.grad(loss, weights, retain_graph=True)
        return ag.autograd.grad(loss, weights)

    for pair in zip(gradients("cuda"), gradients("numpy", ag.float64), strict=True):
        assert_close(*pair, TOLERANCES[ag.float32])


def test_a_step_is_a_half_product_and_a_kernel_each_way():
    def calls(steps):
        inputs = [ag.tensor(x).cuda().half().requires_grad_() for x in operands(steps, 2, 5, 6)]
        with own_calls() as made:
            layer()(*inputs).sum().backward()
        return made

    short, long = calls(2), calls(5)
    assert len(long) - len(short) == 3 * 4
    factors = [each for call in long if call.name == "gemm" for each in call.accesses[:2]]
    assert {each.array.dtype.name for each in factors} == {"float16"}


@pytest.mark.parametrize("kind", ["layers", "cell"])
def test_compiled_training_is_one_graph(kind):
    def trained(prepare, *place):
        ag.manual_seed(0)
        model = nn.LSTMCell(5, 6) if kind == "cell" else nn.LSTM(5, 6, 2, True, True, 0, True)
        optimizer = ag.optim.SGD(model.to(*place).parameters(), 0.5)

        @prepare
        def step(x):
            optimizer.zero_grad()
            model(x[0] if kind == "cell" else x)[0].square().mean().backward()
            optimizer.step()

        for seed in range(3):
            step(ag.tensor(normal(seed, 2, 3, 5)).to(*place))
        return step, list(model.parameters())

    with own_calls() as made:
        step, ours = trained(lambda step: ag.compile(step, fullgraph=True), "cuda")
    assert {call.name for call in made} >= set(KERNELS)
    assert "(Python)" not in step.explain()
    for pair in zip(ours, trained(lambda step: step, "numpy", ag.float64)[1], strict=True):
        assert_close(*pair, TOLERANCES[ag.float32])

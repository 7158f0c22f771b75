import pytest

import autograd_core as ag
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import INFERENCE, LARGE, WORKLOADS, Scale

SMALL = [name for name in WORKLOADS if name not in LARGE | INFERENCE]


@pytest.mark.parametrize(
    ("name", "parameters", "input_shape"),
    [
        ("mlp", 785 * 512 + 513 * 512 + 513 * 10, (128, 784)),
        ("tiny", 3 * 64 + 65 * 64 + 65, (32, 2)),
        ("cnn", 10 * 32 + 289 * 64 + 3137 * 128 + 129 * 10, (64, 1, 28, 28)),
    ],
)
def test_a_step_trains_the_published_model(name, parameters, input_shape):
    workload = WORKLOADS[name](ag)
    assert sum(each.numel() for each in workload.model.parameters()) == parameters
    assert (workload.input.shape, workload.input.dtype) == (input_shape, ag.float32)
    before = [each.detach().clone() for each in workload.model.parameters()]
    workload.make_step(ag, "cpu")()
    for old, new in zip(before, workload.model.parameters(), strict=True):
        # Adam's first step moves a weight by the learning rate.
        assert (new - old).abs().max().item() == pytest.approx(1e-3, rel=1e-2)


@pytest.mark.parametrize(
    ("name", "parameters", "target_shape"),
    [
        ("resnet", 272_474, (64,)),
        ("gpt", 384 * 128 + 4 * (12 * 128 * 128 + 13 * 128) + 2 * 128 + 129 * 256, (2048,)),
        ("lstm", 4 * 256 * (128 + 256 + 2) + 257 * 10, (32,)),
        ("spectral", 2 * 16 * 514 * 200, (2, 16, 514, 200)),
    ],
)
def test_the_larger_models_have_their_published_sizes(name, parameters, target_shape):
    workload = WORKLOADS[name](ag)
    assert sum(each.numel() for each in workload.model.parameters()) == parameters
    assert workload.target.shape == target_shape


def test_the_well_known_models_have_their_published_sizes():
    def size(workload):
        return sum(each.numel() for each in workload.model.parameters())

    assert size(INFERENCE["resnet18-infer"](ag)) == 11_689_512
    assert size(LARGE["resnet50"](ag, batch=1)) == 25_557_032
    one, two = (size(LARGE["gpt2"](ag, blocks=count, vocabulary=1)) for count in (1, 2))
    assert one + 11 * (two - one) + (50257 - 1) * 768 == 124_439_808


@pytest.mark.parametrize("name", SMALL)
def test_scale_multiplies_the_batch(name):
    usual, larger = (WORKLOADS[name](ag, Scale(batch=factor)) for factor in (1, 2))
    assert larger.target.numel() == 2 * usual.target.numel()
    three, six = (WORKLOADS[name](ag, Scale(batch_size=size)) for size in (3, 6))
    assert six.target.numel() == 2 * three.target.numel() < larger.target.numel()


def test_generation_from_the_cache_gives_the_logits_of_the_whole_text():
    workload = INFERENCE["gpt2-generate"](ag, context=6, width=8, heads=2, blocks=2, vocabulary=50)
    model, step = workload.model, workload.make_step(ag, "cpu")
    model.place.zero_()
    tokens, logits = zip(*[(model.token.clone(), step()) for _ in range(6)], strict=True)
    x = model.tokens(ag.cat(tokens, 1)) + model.places.weight
    expected = model.norm(ag.nn.Sequential(*model.blocks)(x)) @ model.tokens.weight.T
    ag.testing.assert_close(ag.cat(logits, 1), expected)
    assert model.place.item() == 0


@pytest.mark.parametrize(
    ("dtype", "stored", "computed"),
    [("float64", ag.float64, ag.float64), ("bfloat16", ag.float32, ag.bfloat16)],
)
def test_a_dtype_is_that_of_the_products(dtype, stored, computed):
    workload, seen = Task("tiny", dtype=dtype).build(ag, "cpu"), []
    workload.model.register_forward_hook(lambda _, __, out: seen.append(out.dtype))
    workload.make_step(ag, "cpu")()
    assert (workload.model[0].weight.grad.dtype, seen) == (stored, [computed])


@pytest.mark.parametrize("name", [name for name in SMALL if name not in ("spectral", "add")])
def test_each_unit_of_depth_adds_the_same_layers(name):
    workloads = [WORKLOADS[name](ag, Scale(depth=factor)) for factor in (1, 2, 3)]
    one, two, three = (len(list(each.model.parameters())) for each in workloads)
    assert three - two == two - one > 0
    assert workloads[1].model(workloads[1].input[:2]).isfinite().all()


def test_each_step_of_add_goes_back_through_a_hundred_adds():
    workload = WORKLOADS["add"](ag)
    step = workload.make_step(ag, "cpu")
    step()
    step()
    addend = workload.model.addend
    error = workload.input + 100 * addend.detach() - workload.target
    assert workload.units_per_step == 100
    assert ag.allclose(addend.grad, 100 * 2 * error / 4, rtol=1e-4)

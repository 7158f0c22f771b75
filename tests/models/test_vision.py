import io
import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import init, models
from autograd_core.nn.models import _resnet
from tests.models.catalogue import TORCHVISION, digest_of


def unset(build, **options):
    """Build a model whose large tensors are never touched."""
    with init._skipping_draws():
        return build(**options)


def small_densenet(**options):
    return models.DenseNet(4, (2, 2), 8, num_classes=3, **options)


@pytest.mark.parametrize("name", TORCHVISION)
def test_counts_keys_and_shapes_are_torchvisions(name):
    model = unset(getattr(models, name))
    assert digest_of(model) == TORCHVISION[name]
    state = model.state_dict()
    recognised = [each for each, form in _resnet.FORMS.items() if form.fits(state)]
    assert recognised == ([name] if isinstance(model, models.ResNet) else [])


@pytest.mark.parametrize("size", [28, 32])
def test_lenet_has_the_classic_size(size):
    model = models.lenet5(image_size=size)
    assert digest_of(model)[0] == 156 + 2_416 + 48_120 + 10_164 + 850
    assert model(ag.zeros(2, 1, size, size)).shape == (2, 10)


@pytest.mark.parametrize("block", [models.BasicBlock, models.Bottleneck])
def test_zero_init_residual_leaves_the_shortcut(block):
    model = models.ResNet(block, (2, 1, 1, 1), zero_init_residual=True)
    x = ag.rand(2, 64 * block.expansion, 4, 4)
    assert model.layer1[1](x).equal(x)
    assert model.conv1.weight.std().item() == pytest.approx(math.sqrt(2 / (64 * 49)), rel=0.05)


def test_a_stride_becomes_the_dilation_of_later_blocks():
    dilated = [False, True, True]
    model = unset(models.resnet50, replace_stride_with_dilation=dilated)
    convs = [block.conv2 for block in (*model.layer3[:2], *model.layer4[:2])]
    assert [conv.dilation[0] for conv in convs] == [1, 2, 2, 4]
    assert {conv.stride for conv in convs} == {(1, 1)}


def test_a_memory_efficient_densenet_has_the_same_gradients_and_statistics():
    plain, lean, x = small_densenet(), small_densenet(memory_efficient=True), ag.randn(2, 3, 16, 16)
    lean.load_state_dict(plain.state_dict())
    for model in (plain, lean):
        loss = model(x).square().sum()
        loss.backward(retain_graph=True)
        loss.backward()
    assert all(map(ag.allclose, lean.buffers(), plain.buffers()))
    for got, expected in zip(lean.parameters(), plain.parameters(), strict=True):
        np.testing.assert_allclose(got.grad.numpy(), expected.grad.numpy(), 1e-4, 1e-6)


@pytest.mark.parametrize(
    ("build", "x"),
    [
        (small_densenet, ag.ones(1, 3, 16, 16)),
        (lambda: models.GPT2(9, 4, 8, 1, 2), ag.tensor([[1, 2]])),
        (lambda: models.CBOW(["a", "b", "c"]), ag.tensor([[1, 2]])),
    ],
)
def test_whole_models_can_be_saved(build, x):
    model, file = build().eval(), io.BytesIO()
    ag.save_model(model, file)
    file.seek(0)
    assert ag.load_model(file)(x).equal(model(x))


def bare_norm(channels):
    return nn.BatchNorm2d(channels, affine=False)


@pytest.mark.parametrize(
    ("build", "options", "error", "message"),
    [
        (models.lenet5, {"image_size": 30}, ValueError, "image_size=30"),
        (models.SqueezeNet, {"version": "1.0"}, ValueError, "version='1.0'"),
        (models.resnet18, {"groups": 2}, ValueError, "use Bottleneck"),
        (models.resnet18, {"replace_stride_with_dilation": [True]}, ValueError, "the last 3"),
        (models.resnet18, {"replace_stride_with_dilation": [1] * 3}, NotImplementedError, "=2"),
        (
            models.resnet18,
            {"zero_init_residual": True, "norm_layer": bare_norm},
            ValueError,
            "has a",
        ),
        (models.resnet18, {"classes": 2}, TypeError, "classes"),
    ],
)
def test_bad_arguments_are_refused(build, options, error, message):
    with pytest.raises(error, match=message):
        unset(build, **options)

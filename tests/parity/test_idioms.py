"""Short pieces of real programs, run on both libraries."""

import copy
import warnings

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
IDIOMS = []


def idiom(function):
    IDIOMS.append(function)
    return function


def layer(lib):
    linear = lib.nn.Linear(2, 2)
    linear.load_state_dict({"weight": lib.tensor([[1.0, 2], [3, 4]]), "bias": lib.ones(2)})
    return linear


def listed(grads):
    return [None if each is None else each.tolist() for each in grads]


@idiom
def keywords_that_differ_from_pytorchs_own_manual(lib):
    a, b = lib.eye(2) * 2, lib.tensor([[2.0], [4.0]])
    return [
        lib.zeros(2, 1).copy_(other=b).tolist(),
        lib.arange(2).type_as(other=a).is_floating_point(),
        lib.result_type(tensor=a, other=1) is lib.float32,
        lib.linalg.lstsq(a, b=b).solution.tolist(),
        lib.linalg.tensorsolve(a, other=b[:, 0]).tolist(),
        lib.zeros(2).uniform_(3, to=3).tolist(),
        lib.zeros(1, 2, 3, 4).cpu(memory_format=lib.channels_last).stride()[1:],
        lib.utils.data.default_convert(data=np.ones(1)).tolist(),
    ]


@idiom
def copied_model_has_no_gradients(lib):
    model, plain = layer(lib), lib.ones(2, requires_grad=True)
    model(plain).sum().backward()
    return copy.deepcopy(model).weight.grad, copy.deepcopy(plain).grad.tolist()


@idiom
def aliases_copied_together_still_share(lib):
    x = lib.zeros(2, 3)
    row, base, detached = copy.deepcopy([x[1], x, x.detach()])
    row += 1
    return x.tolist(), base.tolist(), detached.tolist()


@idiom
def numpy_under_no_grad(lib):
    with lib.no_grad():
        return layer(lib).weight.numpy().tolist()


@idiom
def parameter_subclass(lib):
    class Frozen(lib.nn.Parameter):
        def __new__(cls, data):
            return super().__new__(cls, data, requires_grad=False)

    frozen = Frozen(lib.ones(2))
    return frozen.requires_grad, frozen.tolist(), isinstance(frozen, lib.nn.Parameter)


@idiom
def reversed_is_a_tensor(lib):
    return reversed(lib.arange(4))[:2].tolist()


@idiom
def adamw_resumes_from_an_old_adam_checkpoint(lib):
    weight = lib.ones(1, requires_grad=True)
    weight.grad = lib.ones(1)
    adam = lib.optim.Adam([weight], lr=0.125, weight_decay=0.5)
    adam.step()
    saved = adam.state_dict()
    saved["state"][0]["step"] = 1
    adamw = lib.optim.AdamW([weight])
    adamw.load_state_dict(saved)
    adamw.step()
    return round(weight.item(), 5)


@idiom
def backward_hooks(lib):
    seen = []

    def halve(module, grad_input, grad_output):
        seen.append((listed(grad_input), listed(grad_output)))
        return None if grad_input[0] is None else (grad_input[0] / 2,)

    first, second = layer(lib), layer(lib)
    first.register_full_backward_hook(halve)
    with second.register_full_backward_hook(halve):
        second(first(lib.ones(1, 2)).relu()).square().sum().backward()
    second(lib.ones(2)).sum().backward()
    return seen, first.weight.grad.tolist()


@pytest.mark.filterwarnings("ignore:Full backward hook")
@pytest.mark.parametrize("program", IDIOMS)
def test_same_result(program):
    assert program(ag) == program(torch)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda lib: (lib.ones(2, requires_grad=True) * 2).grad,
        lambda lib: lib.nn.utils.clip_grad_norm_((each for each in ()), 1.0),
        lambda lib: (lib.ones(2) * 1j).float(),
    ],
)
def test_mistakes_that_pytorch_warns_of(mistake):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        mistake(ag)
    assert [each.filename for each in caught] == [__file__]


def test_numpy_on_the_left():
    array, x = np.ones((2, 2), np.float32), ag.tensor([1.0, 2.0])
    for row in array:
        row += x
    assert array.tolist() == [[2, 3], [2, 3]]
    assert (array[0] - x).tolist() == [1, 1] and (array[0] > x).dtype is ag.bool
    assert (np.float64(2) * x).dtype is ag.float32
    np.testing.assert_array_equal(np.sqrt(x * x), [1, 2])
    with pytest.raises(RuntimeError, match="detach"):
        array += x.requires_grad_()
    with pytest.raises(RuntimeError, match="leaf"):
        np.add(1, 1, out=x)


def test_what_would_be_misread_is_refused():
    model = ag.nn.Linear(2, 2)
    with pytest.raises(TypeError, match=r"pass model\.parameters"):
        ag.optim.SGD(model)
    with pytest.raises(TypeError, match="lr='1e-3' is text"):
        ag.optim.Adam(model.parameters(), lr="1e-3")
    with pytest.raises(TypeError, match="takes no metric"):
        ag.optim.lr_scheduler.StepLR(ag.optim.SGD(model.parameters()), 1).step(0.37)

"""`func` and `autograd.functional`, beside PyTorch's."""

import copy
import itertools

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def data(lib, *shape, seed=0):
    return lib.tensor(np.random.default_rng([seed, *shape]).uniform(-1, 1, shape))


def plain(value):
    """Keep the nesting, the values, and whether each tensor has history."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map(plain, value))
    return value.requires_grad, tuple(value.shape), value.detach().flatten().tolist()


def assert_alike(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, dict):
        assert list(got) == list(expected)
        got, expected = list(got.values()), list(expected.values())
    if expected and isinstance(expected[0], bool):
        assert got[:2] == expected[:2]
        assert got[2] == pytest.approx(expected[2], rel=1e-9, abs=1e-11)
    else:
        for pair in zip(got, expected, strict=True):
            assert_alike(*pair)


def network(lib, seed=0):
    nn = lib.nn
    layers = nn.Conv2d(1, 2, 3), nn.GroupNorm(1, 2), nn.GELU(), nn.MaxPool2d(2), nn.Flatten()
    model = nn.Sequential(*layers, nn.Linear(8, 3)).double()
    state = model.state_dict()
    model.load_state_dict({key: data(lib, *x.shape, seed=seed) for key, x in state.items()})
    return model


def two_outputs(x, y):
    return (x * y.sum()).sin(), (y[:, None] * x.exp()).sum(1)


def scalar(x, y):
    return (x.sin() * y.sum() ** 2).sum()


@program
def nested_arguments_and_aux(lib):
    def f(tree, scale, power=1):
        hidden = (tree["a"] * tree["b"][0]).tanh() * scale
        return (hidden**power).sum(), {"hidden": hidden}

    tree = {"a": data(lib, 3), "b": [data(lib, 1), data(lib, 2)]}
    return lib.func.grad_and_value(f, (1, 0), has_aux=True)(tree, data(lib), power=2)


@program
def one_tensor_passed_twice_and_captured(lib):
    x = data(lib, 3).requires_grad_()
    grads = lib.func.grad(lambda a, b: (a * b * b * x).sum(), (0, 1))(x, x)
    return grads, lib.autograd.grad(grads[1].sum(), x)


@program
def inner_derivative_is_not_confused_with_the_outer(lib):
    grad = lib.func.grad
    f = grad(lambda x: x * grad(lambda y: x * y * y + x)(x))
    return f(data(lib)), lib.func.vmap(f)(data(lib, 3))


@program
def grad_modes_inside_and_outside(lib):
    def f(x):
        with lib.no_grad():
            constant = x * x
        return (x * constant * weight).sum()

    weight, x = data(lib, 3).requires_grad_(), data(lib, 2, 3)
    batched = lib.func.vmap(lib.func.grad(f))
    with lib.no_grad():
        unrecorded = lib.func.grad(f)(x), batched(x)
    return unrecorded, lib.func.grad(f)(x), batched(x)


@program
def aux_keeps_the_history_of_what_it_captured(lib):
    weight = data(lib, 3).requires_grad_()

    def f(x):
        hidden = x.exp()
        return (hidden * hidden).sum(), (hidden, hidden * weight)

    grads, aux = lib.func.grad(f, has_aux=True)(data(lib, 3))
    return grads, aux, lib.autograd.grad(aux[1].sum(), weight)


@program
def writes_into_a_new_tensor(lib):
    def f(x):
        out = lib.tensor([1.0, 2.0, 3.0]).double()
        earlier_view = out[1:]
        out[1] = x[0] * x[1]
        out.mul_(x)
        return (earlier_view**2).sum()

    x = data(lib, 3)
    return lib.func.grad(f)(x), lib.func.jvp(lib.func.grad(f), (x,), (data(lib, 3, seed=1),))


@program
def constant_functions(lib):
    x, ones = data(lib, 2, 3), lambda x: lib.ones(()).double()
    return lib.func.grad(ones)(x), lib.func.vmap(lib.func.grad(ones))(x), lib.func.jacrev(ones)(x)


@program
def complex_inputs(lib):
    z = lib.complex(data(lib, 2, 3), data(lib, 2, 3, seed=1))
    f = lib.func.grad(lambda z: (z * z.exp()).abs().sum())
    return f(z), lib.func.vmap(f)(z)


@program
def vjp_called_twice_and_batched(lib):
    out, pull_back = lib.func.vjp(two_outputs, data(lib, 3), data(lib, 2))
    seeds = data(lib, 4, 3), data(lib, 4, 2)
    return out, pull_back((seeds[0][0], seeds[1][0])), lib.func.vmap(pull_back)(seeds)


@program
def jacobians_of_several_outputs(lib):
    args, func = (data(lib, 3), data(lib, 2)), lib.func
    with_aux = lambda x, y: (two_outputs(x, y), x + 1)  # noqa: E731
    return [
        func.jacrev(two_outputs, (0, 1))(*args),
        func.jacrev(two_outputs, 1, chunk_size=2)(*args),
        func.jacfwd(two_outputs, (1, 0))(*args),
        func.jacrev(with_aux, has_aux=True)(*args),
        func.jacfwd(with_aux, has_aux=True)(*args),
        func.hessian(scalar, (0, 1))(*args),
        func.jacrev(lambda x: x.T @ x)(data(lib, 2, 3)),
        func.jacfwd(lambda x: x.T @ x)(data(lib, 2, 3)),
    ]


@program
def every_order_of_three_transforms(lib):
    def f(x):
        hidden = (x * x.flip(0)).tanh().clone()
        hidden[0] = hidden[0].clone() * x[1].sigmoid()
        return hidden.cumsum(0) * x

    def over_multiples(g):
        return lambda x: lib.func.vmap(g)(lib.stack([x, 2 * x]))

    results = []
    for order in itertools.product([lib.func.jacrev, lib.func.jacfwd, over_multiples], repeat=3):
        results.append(order[0](order[1](order[2](f)))(data(lib, 2)))
    return results


@program
def per_sample_gradients(lib):
    model, func = network(lib), lib.func

    def loss(params, image, label):
        logits = func.functional_call(model, params, image[None])
        return lib.nn.functional.cross_entropy(logits, label[None])

    params = {name: x.detach() for name, x in model.named_parameters()}
    images, labels = data(lib, 4, 1, 6, 6), lib.tensor([0, 2, 1, 2])
    each = func.vmap(func.grad(loss), (None, 0, 0))(params, images, labels)
    return each, func.grad(loss)(params, images[0], labels[0])


@program
def ensemble(lib):
    models = [network(lib, seed) for seed in range(3)]
    state, base = lib.func.stack_module_state(models), copy.deepcopy(models[0])
    call = lib.func.vmap(lambda *own: lib.func.functional_call(base, own, data(lib, 2, 1, 6, 6)))
    out = call(*state)
    out.square().sum().backward()
    return out, {name: x.grad for name, x in state[0].items()}


@program
def meta_learning(lib):
    model, images = network(lib), data(lib, 2, 3, 1, 6, 6)
    params = dict(model.named_parameters())

    def loss(params, x):
        return lib.func.functional_call(model, params, x).square().mean()

    def after_a_step(x):
        grads = lib.func.grad(loss)(params, x)
        return loss({name: params[name] - 0.1 * grads[name] for name in params}, x)

    (lib.func.vmap(after_a_step)(images).sum() + after_a_step(images[0])).backward()
    return {name: x.grad for name, x in params.items()}


@program
def tied_weights_and_buffers(lib):
    nn = lib.nn
    model = nn.Sequential(
        nn.Linear(3, 3, False), nn.BatchNorm1d(3), nn.Linear(3, 3, False)
    ).double()
    model[2].weight = model[0].weight
    given = {"0.weight": data(lib, 3, 3), "1.running_mean": data(lib, 3)}
    out = lib.func.functional_call(model, given, data(lib, 5, 3))
    return out, given, model[1].running_mean


@program
def custom_function_at_every_level(lib):
    class Cube(lib.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x):
            return x**3

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(inputs[0], output)
            ctx.save_for_forward(inputs[0], output)

        @staticmethod
        def backward(ctx, grad):
            x, out = ctx.saved_tensors
            return grad * 5 * out / x  # Wrong on purpose, to show that it is what runs.

        @staticmethod
        def jvp(ctx, tangent):
            x, out = ctx.saved_tensors
            return tangent * 7 * out / x

    func, x = lib.func, data(lib, 3)
    slope = func.grad(Cube.apply)
    return (
        slope(x[0]),
        func.vmap(slope)(x),
        func.vmap(func.grad(slope))(x),
        func.jacfwd(slope)(x[0]),
    )


@program
def autograd_grad_inside_grad(lib):
    def f(x):
        (slope,) = lib.autograd.grad(x[1:].sin().sum() * x[0], x, create_graph=True)
        return slope.square().sum()

    return lib.func.grad(f)(data(lib, 3)), lib.func.vmap(lib.func.grad(f))(data(lib, 2, 3))


@program
def functional_interface(lib):
    functional, args = lib.autograd.functional, (data(lib, 3), data(lib, 2))
    forward = functional.jacobian(two_outputs, args, vectorize=True, strategy="forward-mode")
    return [
        functional.jacobian(two_outputs, args),
        functional.jacobian(two_outputs, args, vectorize=True),
        tuple(map(tuple, forward)),  # PyTorch gives lists by this route alone.
        functional.jacobian(lambda x: x.T @ x, data(lib, 2, 3)),
        functional.jacobian(lambda x, y: x.exp(), args),
        functional.hessian(scalar, args),
        functional.hessian(scalar, args, vectorize=True),
        functional.hessian(lambda x: x.sum(), args[0]),
        functional.vjp(two_outputs, args, args),
        functional.vjp(scalar, args),
        functional.jvp(two_outputs, args, args),
        functional.hvp(scalar, args, args),
        functional.vhp(scalar, args, args),
    ]


@program
def functional_interface_with_history(lib):
    functional, results = lib.autograd.functional, []
    x = data(lib, 3).requires_grad_()

    def f(x):
        return (x.sin() * x.sum()).sum()

    for value in (
        functional.jacobian(f, x, create_graph=True),
        functional.hessian(f, x, create_graph=True, vectorize=True),
        *(getattr(functional, name)(f, x, x * 2, True)[1] for name in ("jvp", "hvp", "vhp")),
    ):
        results += value, *lib.autograd.grad(value.square().sum(), x)
    outer = functional.hessian(f, x, vectorize=True, outer_jacobian_strategy="forward-mode")
    return results, outer.detach()


@pytest.mark.parametrize("run", PROGRAMS)
def test_as_in_pytorch(run):
    assert_alike(plain(run(ag)), plain(run(torch)))

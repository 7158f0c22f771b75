"""Random programs of views and writes under the transforms, against loops and reverse mode."""

import re

import numpy as np
import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.func import grad, jacfwd, jacrev, jvp, vjp, vmap
from tests.autograd import random_ops
from tests.autograd.helpers import check, values

BATCH = 2


class Program:
    """A function from two real tensors to a vector of all the values that it made on the way."""

    def __init__(self, rng):
        self.shapes = [rng.choice(random_ops.SHAPES) for _ in range(2)]
        second = rng.choice(["b * a.mean()", "b * a.mean() + 1j * b"])
        # The inputs are only read. The rest depend on both, so that vmap can write to them.
        self.lines = ["v0 = fresh(a + b.mean())", f"v1 = fresh({second})", "v2 = zeros_like(v0)"]
        self.writable = ["v0", "v1", "v2"]
        for _ in range(10):
            self._try_a_step(rng)
        note("\n".join([f"a, b: {self.shapes}", *self.lines]))

    def __call__(self, a, b):
        parts = [x.reshape(-1) for x in self._variables(a, b).values()]
        return ag.cat([x.real + x.imag * 0.5 if x.is_complex() else x for x in parts])

    def _variables(self, a, b):
        variables = {"a": a, "b": b}
        names = {"fresh": fresh, "zeros_like": ag.zeros_like, "np": np}
        exec("\n".join(self.lines), names, variables)
        return variables

    def _try_a_step(self, rng):
        inputs = [ag.ones(shape, dtype=ag.float64, requires_grad=True) for shape in self.shapes]
        variables = self._variables(*inputs)
        new, kind = f"v{len(variables) - 2}", rng.choice(["view"] * 3 + ["write"] * 3 + ["compute"])
        x = rng.choice(self.writable[-4:] + (["a", "b"] if kind == "view" else []))
        is_complex, shape = variables[x].is_complex(), tuple(variables[x].shape)
        y = rng.choice([name for name in variables if is_complex >= variables[name].is_complex()])
        if kind == "view":
            line = f"{new} = {random_ops.random_view(rng, shape, is_complex)}"
        elif kind == "compute":
            line = f"{new} = fresh({rng.choice(random_ops.UNARY + random_ops.BINARY * 2)})"
        elif shape and rng.random() < 0.3:
            key = random_ops.random_key(rng, shape)
            line, shape = f"x[{key}] = y", tuple(eval(f"{x}[{key}]", dict(variables)).shape)
        else:
            line = rng.choice(random_ops.WRITES)
        line = re.sub(r"\by\b", random_ops.fit(rng, tuple(variables[y].shape), shape), line)
        self.lines.append(re.sub(r"\b[xy]\b", lambda found: {"x": x, "y": y}[found[0]], line))
        try:
            self(*inputs).sum().backward()
        except RuntimeError as error:
            assert re.search("inplace operation|single memory location", str(error)), error
            self.lines.pop()
        else:
            if kind != "write" and x in self.writable:
                self.writable.append(new)


def fresh(x):
    """Copy to row-major order, so that `reshape` aliases in a batch where it does in a loop."""
    return x.clone(memory_format=ag.contiguous_format)


def agree(got, expected):
    check(got, values(expected), rtol=1e-9, atol=1e-9)


def dot(first, second):
    return sum((x * y).sum() for x, y in zip(first, second, strict=True))


def loop(function, in_dims):
    def looped(*args):
        pairs = list(zip(args, in_dims, strict=True))
        rows = [[x if dim is None else x.select(dim, i) for x, dim in pairs] for i in range(BATCH)]
        return ag.stack([function(*row) for row in rows])

    return looped


class Case:
    def __init__(self, rng, device):
        self.rng, self.device, self.f = rng, device, Program(rng)

    def random(self, shape):
        array = np.random.default_rng(self.rng.getrandbits(32)).uniform(-1, 1, shape)
        return ag.tensor(array, device=self.device, requires_grad=True)

    def like(self, tensors):
        return tuple(self.random(x.shape) for x in tensors)

    def inputs(self):
        return tuple(map(self.random, self.f.shapes))

    def batched(self, examples):
        """Return new inputs with a batch dimension in some, and where it is."""
        in_dims = [self.rng.randint(0, x.ndim) for x in examples]
        if self.rng.random() < 0.5:
            in_dims[self.rng.randrange(len(in_dims))] = None
        shapes = [
            x.shape if dim is None else (*x.shape[:dim], BATCH, *x.shape[dim:])
            for x, dim in zip(examples, in_dims, strict=True)
        ]
        return tuple(map(self.random, shapes)), tuple(in_dims)

    def tangent(self, a, b, *directions):
        return jvp(self.f, (a, b), directions)[1]


def jvp_against_differences_and_reverse_mode(case):
    xs = case.inputs()
    vs = case.like(xs)
    out, tangent = jvp(case.f, xs, vs)
    agree(out, case.f(*xs))
    above, below = (
        case.f(*[x + step * v for x, v in zip(xs, vs, strict=True)]) for step in (1e-6, -1e-6)
    )
    check(tangent, values(above - below) / 2e-6, rtol=1e-6, atol=1e-6)
    w = case.random(out.shape)
    agree(w.dot(tangent), dot(ag.autograd.grad(case.f(*xs), xs, w), vs))


def second_derivatives_by_every_route(case):
    xs = case.inputs()
    us, vs = case.like(xs), case.like(xs)
    out = case.f(*xs)
    w = case.random(out.shape)
    slope = dot(ag.autograd.grad(out, xs, w, create_graph=True), vs)
    expected = dot(ag.autograd.grad(slope, xs, materialize_grads=True), us)
    agree(w.dot(jvp(lambda a, b: case.tangent(a, b, *vs), xs, us)[1]), expected)
    pulled = ag.autograd.grad(case.tangent(*xs, *vs), xs, w, materialize_grads=True)
    agree(dot(pulled, us), expected)


def vmap_and_its_gradients_against_a_loop(case):
    xs, in_dims = case.batched(case.inputs())
    out, expected = vmap(case.f, in_dims)(*xs), loop(case.f, in_dims)(*xs)
    agree(out, expected)
    w = case.random(out.shape)
    for pair in zip(ag.autograd.grad(out, xs, w), ag.autograd.grad(expected, xs, w), strict=True):
        agree(*pair)


def vmap_of_vmap(case):
    rows, inner = case.batched(case.inputs())
    xs, outer = case.batched(rows)
    agree(vmap(vmap(case.f, inner), outer)(*xs), loop(loop(case.f, inner), outer)(*xs))


def jvp_of_vmap(case):
    xs, in_dims = case.batched(case.inputs())
    vs = case.like(xs)
    agree(jvp(vmap(case.f, in_dims), xs, vs)[1], jvp(loop(case.f, in_dims), xs, vs)[1])


def vmap_of_jvp(case):
    xs, vs = case.inputs(), case.inputs()
    (batched_xs, x_dims), (batched_vs, v_dims) = case.batched(xs), case.batched(vs)
    args, in_dims = case.rng.choice(
        [
            (batched_xs + batched_vs, x_dims + v_dims),
            (xs + batched_vs, (None, None, *v_dims)),
            (batched_xs + vs, (*x_dims, None, None)),
        ]
    )
    agree(vmap(case.tangent, in_dims)(*args), loop(case.tangent, in_dims)(*args))


def vmap_of_backward(case):
    xs = case.inputs()
    out = case.f(*xs)
    seeds = case.random((BATCH, *out.shape))
    rows = [ag.autograd.grad(out, xs, seed, retain_graph=True) for seed in seeds]
    for got, *expected in zip(
        ag.autograd.grad(out, xs, seeds, is_grads_batched=True), *rows, strict=True
    ):
        agree(got, ag.stack(expected))


def on_the_tape(function, w):
    """The gradient of `w . function` by `autograd.grad`, as one vector with history."""

    def gradient(*xs):
        xs = [x * 1 if x.requires_grad else x.detach().requires_grad_() for x in xs]
        return joined(ag.autograd.grad(function(*xs), xs, w, create_graph=True))

    return gradient


def by_grad(function, w):
    return lambda *xs: joined(grad(lambda a, b: w.dot(function(a, b)), (0, 1))(*xs))


def joined(tensors):
    return ag.cat([x.reshape(-1) for x in tensors])


def vmap_of_grad_and_its_gradients(case):
    examples = case.inputs()
    w = case.random(case.f(*examples).shape)
    xs, in_dims = case.batched(examples)
    out = vmap(by_grad(case.f, w), in_dims)(*xs)
    expected = loop(on_the_tape(case.f, w), in_dims)(*xs)
    agree(out, expected)
    seed = case.random(out.shape)
    got, wanted = (
        ag.autograd.grad(each, (*xs, w), seed, materialize_grads=True) for each in (out, expected)
    )
    agree(joined(got), joined(wanted))


def hessian_products_by_every_nesting(case):
    xs = case.inputs()
    w, vs = case.random(case.f(*xs).shape), case.like(xs)
    slope = on_the_tape(case.f, w)(*xs).dot(joined(vs))
    expected = joined(ag.autograd.grad(slope, xs, materialize_grads=True))
    routes = [
        lambda *xs: jvp(by_grad(case.f, w), xs, vs)[1],
        by_grad(by_grad(case.f, w), joined(vs)),
        by_grad(lambda a, b: case.tangent(a, b, *vs), w),
        lambda *xs: joined(vjp(by_grad(case.f, w), *xs)[1](joined(vs))),
    ]
    for route in routes:
        agree(route(*xs), expected)
        agree(vmap(route)(*(x[None] for x in xs))[0], expected)


def jacobians_by_both_modes(case):
    xs = case.inputs()
    w = case.random(case.f(*xs).shape)
    reverse, forward = (jacobian(case.f, (0, 1))(*xs) for jacobian in (jacrev, jacfwd))
    agree(joined(reverse), joined(forward))
    pulled = [w @ block.reshape(len(w), x.numel()) for block, x in zip(reverse, xs, strict=True)]
    agree(joined(pulled), on_the_tape(case.f, w)(*xs))


PROPERTIES = [
    vmap_of_grad_and_its_gradients,
    hessian_products_by_every_nesting,
    jacobians_by_both_modes,
    jvp_against_differences_and_reverse_mode,
    second_derivatives_by_every_route,
    vmap_and_its_gradients_against_a_loop,
    vmap_of_vmap,
    jvp_of_vmap,
    vmap_of_jvp,
    vmap_of_backward,
]


@pytest.mark.parametrize("holds", PROPERTIES)
def test_random_programs(device, holds):
    examples = settings().max_examples // (10 if device == "cuda" else 2)

    @settings(max_examples=examples, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def run(rng):
        holds(Case(rng, device))

    run()

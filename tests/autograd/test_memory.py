"""Graphs are freed without the cycle collector, and backward does work in proportion to forward."""

import gc
import weakref

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.autograd import grad
from autograd_core.func import hessian, jvp, vmap
from autograd_core.nn import functional as F
from tests.autograd.functions import Exp, InPlaceDouble
from tests.autograd.helpers import bytes_allocated, check, collector_off, leaf


@pytest.fixture(autouse=True)
def gc_off():
    with collector_off():
        yield


def tensors_alive():
    return sum(type(each) is ag.Tensor for each in gc.get_objects(generation=0))


def write_through_views(x):
    base = x * 1
    row = base[0]
    base[1].mul_(row)
    return row.tanh_()


def retained_and_hooked(x):
    y = x.exp()
    y.retain_grad()
    y.register_hook(lambda g: g * 2)
    return y


GRAPHS = {
    "saved output": lambda x: x.exp().tanh(),
    "saved output, in place": lambda x: (x * 1).tanh_(),
    "in place on itself": lambda x: (y := x * 1).mul_(y),
    "views": write_through_views,
    "advanced write": lambda x: (y := x * 1, y.__setitem__([0], x[1]))[0],
    "hooks": retained_and_hooked,
    "fused": lambda x: F.linear(x, x).log_softmax(1),
    "function": Exp.apply,
    "function in place": lambda x: InPlaceDouble.apply(x * 1),
    "second order": lambda x: grad(Exp.apply(x).tanh().sum(), x, create_graph=True)[0],
    "jvp": lambda x: jvp(lambda x: Exp.apply(write_through_views(x)), (x,), (x,))[1],
    "vmap": vmap(lambda row: (row * 1)[0].tanh_()),
}


@pytest.mark.parametrize("ending", ["dropped", "retained", "freed"])
@pytest.mark.parametrize("build", GRAPHS.values(), ids=GRAPHS)
def test_a_graph_has_no_cycle(build, ending):
    before = tensors_alive()
    out = build(leaf(np.eye(2)))
    if ending != "dropped":
        out.sum().backward(retain_graph=ending == "retained")
    assert tensors_alive() > before
    del out
    assert tensors_alive() == before


@pytest.mark.parametrize("op", [ag.sin, lambda x: F.linear(x, x), lambda x: Exp.apply(x) * x])
def test_backward_frees_saved_values_as_it_goes(device, op):
    x, freed = leaf([[1]], device), []
    early = x * 1
    saved = early * 1
    loss = op(saved).sum()
    reference = weakref.ref(saved)
    del saved
    early.register_hook(lambda _: freed.append(reference() is None))
    loss.backward(retain_graph=True)
    loss.backward()
    assert freed == [False, True]


def test_values_that_no_rule_reads_are_not_kept():
    x, constant = leaf([[1, 2]]), ag.ones(2, 2)
    for op in (lambda y: y + y, ag.exp, lambda y: y * constant, lambda y: F.linear(y, constant)):
        y = x * 1
        reference, out = weakref.ref(y), op(y)
        del y
        assert reference() is None and out.requires_grad


def assign_rows(x):
    out = ag.zeros_like(x)
    for number, row in enumerate(x):
        out[number] = row
    return out


def add_each_row_to_the_next(x):
    out = x.clone()
    for number in range(1, len(x)):
        out[number] += out[number - 1] * 0
    return out


def assign_through_a_flat_view(x):
    out, width = ag.zeros_like(x), x.size(1)
    for number, row in enumerate(x):
        out.view(-1)[number * width : (number + 1) * width] = row
    return out.t().contiguous().t()  # So that the gradient arrives in another layout.


LOOPS = {
    "assign rows": assign_rows,
    "add each row to the next": add_each_row_to_the_next,
    "assign through a flat view": assign_through_a_flat_view,
    "split": lambda x: ag.cat([piece * 1 for piece in x.split(2)]),
    "slices of a computed tensor": lambda x: ag.stack(list(x * 1)),
}


@pytest.mark.parametrize("function", LOOPS.values(), ids=LOOPS)
def test_a_loop_over_rows_allocates_a_few_copies(device, function):
    """A full-size buffer for each row would make 40 copies."""
    x = leaf(np.ones((40, 16)), device)
    assert x.nbytes <= bytes_allocated(lambda: function(x).sum().backward(), device) < 16 * x.nbytes
    check(x.grad, np.ones(x.shape))


def test_fan_in_adds_into_one_buffer(device):
    x = leaf(np.ones(64), device)
    loss = sum(x.clone() for _ in range(40)).sum()
    assert x.nbytes <= bytes_allocated(loss.backward, device) < 3 * x.nbytes
    check(x.grad, np.full(64, 40))


def test_transforms_leave_no_cycle():
    def fills_a_constant(x):
        buffer = ag.zeros(2, dtype=x.dtype)
        buffer[0] = x.sum()
        return buffer.exp().sum()

    x = leaf(np.ones(2))
    hessian(fills_a_constant)(x)
    before = tensors_alive()
    hessian(fills_a_constant)(x)
    assert tensors_alive() == before

import weakref

import pytest

import autograd_core as ag
from autograd_core import func, nn
from autograd_core.utils.checkpoint import checkpoint, checkpoint_sequential
from tests.autograd.helpers import check, values


def blocks(device="cpu"):
    layers = [each for _ in range(3) for each in (nn.Linear(4, 4), nn.Tanh(), nn.Dropout(0.3))]
    return nn.Sequential(*layers).to(device)


def gradients(model, call, x):
    """Return the gradients of one seeded step, and the draw that follows it."""
    ag.manual_seed(1)
    model.zero_grad()
    out = call(x)
    (out * ag.rand_like(out)).sum().backward()
    return [*(each.grad.clone() for each in model.parameters()), ag.rand(1)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: lambda x: checkpoint(model, x, use_reentrant=False),
        lambda model: lambda x: checkpoint(lambda y: checkpoint(model[3:], model[:3](y)), x),
        lambda model: lambda x: checkpoint_sequential(model, 4, x),
        lambda model: ag.compile(lambda x: checkpoint(model, x), fullgraph=True),
    ],
    ids=["whole", "nested", "sequential", "compiled"],
)
def test_gradients_and_random_numbers_are_those_of_a_plain_call(wrap, device):
    model, x = blocks(device), ag.randn(5, 4, device=device)
    for got, wanted in zip(*(gradients(model, f, x) for f in (wrap(model), model)), strict=True):
        check(got, values(wanted), rtol=1e-5, atol=1e-6)


def test_nothing_inside_is_kept():
    made = []

    def f(x):
        hidden = x.sin()
        made.append(weakref.ref(hidden._array))
        return hidden * hidden

    out = checkpoint(f, ag.ones(3, requires_grad=True))
    assert [each() for each in made] == [None]
    out.sum().backward()
    assert [each() for each in made] == [None, None]


def test_inputs_that_depend_on_each_other_and_nested_results():
    def f(x, options):
        first = x * options["y"]
        return {"first": first, "again": first, "view": first[1:], "x": x, "n": x.argmax()}

    def whole(x):
        out = checkpoint(f, x, options={"y": x.exp()})
        return out["first"] * out["again"] + out["view"].sum() * out["x"]

    x = ag.randn(3, dtype=ag.float64, requires_grad=True)
    assert ag.autograd.gradcheck(whole, x)
    assert ag.autograd.gradgradcheck(whole, x)
    check(ag.autograd.functional.jacobian(whole, x, vectorize=True), values(func.jacrev(whole)(x)))


def test_hooks_run_once():
    x, seen = ag.ones(2, requires_grad=True), []
    y = x * 2
    for tensor in (x, y):
        tensor.register_hook(lambda grad: seen.append(grad.tolist()))
    checkpoint(lambda y: y * y * x, y).sum().backward()
    assert seen == [[4, 4], [12, 12]]


def test_the_second_run_has_the_first_ones_autocast():
    model, dtypes = nn.Linear(2, 2), []

    def f(x):
        dtypes.append((out := model(x)).dtype)
        return out

    with ag.autocast("cpu"):
        out = checkpoint(f, ag.ones(1, 2))
    out.sum().backward()
    assert dtypes == [ag.bfloat16] * 2


@pytest.mark.parametrize("changed", ["input", "parameter", "constant"])
def test_a_change_before_backward_is_refused(changed):
    tensors = {name: ag.ones(2) for name in ("input", "parameter", "constant")}
    weight = tensors["parameter"].requires_grad_()
    out = checkpoint(lambda x: (x + weight).exp() * tensors["constant"], tensors["input"])
    with ag.no_grad():
        tensors[changed].add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        out.sum().backward()


def test_functions_that_cannot_be_run_again():
    x, y = ag.ones(2, requires_grad=True), ag.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="changes an input"):
        checkpoint(lambda z: z.mul_(2), x * 1)
    factors = [x, y]
    out = checkpoint(lambda: factors.pop() * 2)
    with pytest.raises(RuntimeError, match="used other tensors"):
        out.sum().backward()


@pytest.mark.parametrize("make", [nn.Dropout, lambda: nn.BatchNorm1d(4)])
def test_a_change_of_mode_before_backward_is_refused(make):
    layer = make()
    out = checkpoint(layer, ag.randn(3, 4, requires_grad=True) * 2)
    layer.eval()
    with pytest.raises(RuntimeError, match="when run again"):
        out.sum().backward()


def test_the_second_run_may_meet_its_tensors_in_another_order():
    x, w = ag.tensor(2.0, requires_grad=True), ag.tensor(3.0, requires_grad=True)
    orders = [(x, w), (w, x)]
    checkpoint(lambda: ag.mul(*orders.pop())).backward()
    assert (x.grad.item(), w.grad.item()) == (3, 2)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_the_second_run_has_the_tensors_of_a_functional_call(requires_grad):
    class Checkpointed(nn.Linear):
        def forward(self, x):
            return checkpoint(super().forward, x)

    layer, x = Checkpointed(1, 1), ag.tensor([2.0], requires_grad=True)
    own, weight = layer.weight, ag.tensor([[5.0]], requires_grad=requires_grad)
    func.functional_call(layer, {"weight": weight}, x).backward()
    assert x.grad.item() == 5
    assert not requires_grad or weight.grad.item() == 2
    assert layer.weight is own
    assert own.grad is None

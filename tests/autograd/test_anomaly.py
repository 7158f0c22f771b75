import pytest

import autograd_core as ag
from autograd_core import func
from autograd_core.autograd import detect_anomaly, set_detect_anomaly


def length(x):
    squared = (x * x).sum()
    root = squared.sqrt()
    return root * 0


@pytest.mark.parametrize("compiled", [False, True])
def test_a_nan_gradient_shows_its_forward_line(device, compiled):
    x, f = (
        ag.zeros(2, device=device, requires_grad=True),
        ag.compile(length) if compiled else length,
    )
    for _ in range(4):
        f(x)
    with (
        detect_anomaly(),
        pytest.raises(RuntimeError, match="'SqrtBackward' returned nan") as error,
    ):
        f(x).backward()
    assert str(error.value).endswith("in length\n    root = squared.sqrt()")
    assert x.grad is None
    assert not ag.is_anomaly_enabled()


def test_inside_transforms():
    with detect_anomaly(), pytest.raises(RuntimeError, match=r"root = squared.sqrt\(\)"):
        func.vmap(func.grad(length))(ag.tensor([[1.0], [0.0]]))


def test_a_second_derivative_shows_the_first_forward_line():
    x = ag.zeros((), requires_grad=True)
    with detect_anomaly():
        power = x**1.5
        (slope,) = ag.autograd.grad(power, x, create_graph=True)
        with pytest.raises(RuntimeError, match=r"(?s)part of PowBackward.*power = x\*\*1.5"):
            (slope * 0).backward()


def test_other_errors_show_the_forward_line_too():
    class Broken(ag.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, grad: 1 // 0)

    x = ag.ones((), requires_grad=True)
    with set_detect_anomaly(True):
        grown = x.exp()
        with pytest.raises(RuntimeError, match=r"(?s)inplace operation.*grown = x.exp\(\)"):
            grown.add_(1).backward()
        with pytest.raises(ZeroDivisionError, match=r"Broken.apply\(x\)"):
            Broken.apply(x).backward()


def test_nan_passes_unless_it_is_looked_for():
    x = ag.zeros(1, requires_grad=True)
    with detect_anomaly(check_nan=False):
        length(x).backward()
    assert x.grad.isnan().all()
    out = length(x)
    with detect_anomaly(), pytest.raises(RuntimeError, match="Run the forward pass under"):
        out.backward()

"""In-place forms give the values and gradients of the ops that they are named after."""

import operator
import re

import numpy as np
import pytest

import autograd_core as ag
from tests.ops.arrays import assert_equal, placed, values_of

X = np.array([[0.3, 0.8], [0.55, 0.1]])
Y = np.array([[1.2, 0.4], [0.7, 0.9]])
MASK, INDEX = np.array([True, False]), np.array([[1, 0]])
ARGUMENTS = {
    **dict.fromkeys(["add", "sub", "mul", "div", "floor_divide", "remainder"], (Y,)),
    **dict.fromkeys(["pow", "atan2", "clamp", "clip", "clamp_min", "clamp_max"], (Y,)),
    **dict.fromkeys(["arctan2", "multiply", "divide", "subtract", "true_divide", "fmod"], (Y,)),
    **dict.fromkeys(["copysign", "float_power", "hypot", "ldexp"], (Y,)),
    **dict.fromkeys(["nextafter", "xlogy"], (Y,)),
    **dict.fromkeys(["mvlgamma", "polygamma"], (2,)),
    **dict.fromkeys(["addcmul", "addcdiv", "lerp"], (Y, Y.T)),
    **dict.fromkeys(["scatter", "scatter_add"], (0, INDEX, Y)),
    "index_add": (0, INDEX[0], Y),
    "masked_fill": (MASK, 2.0),
    "masked_scatter": (MASK, Y),
    "index_copy": (0, INDEX[0], Y),
    "index_fill": (0, INDEX[0, :1], 2.0),
    "index_put": ((ag.tensor([1]),), Y[0]),
    "index_reduce": (0, INDEX[0], Y, "prod"),
    "put": (INDEX, Y[0]),
    "scatter_reduce": (0, INDEX, Y, "amax"),
    **dict.fromkeys(["transpose", "swapaxes", "swapdims"], (0, 1)),
    **dict.fromkeys(["unsqueeze", "cumsum", "cumprod"], (0,)),
    "addmm": (Y, Y.T),
    "addbmm": (Y[None], Y.T[None]),
    "addr": (Y[0], Y[1]),
    "addmv": (Y, Y[0]),
    "baddbmm": (Y[None], Y.T[None]),
    "renorm": (2, 0, 0.6),
}
OTHER_RANKS = {"addmv": 0, "baddbmm": None}  # The index that gives their target its rank.
# These have no gradient by their target, or return it as it is. The parity tests have them.
WITHOUT_GRADIENT = re.compile(
    r"(bitwise|logical)_.*|(greater|less)(_equal)?|not_equal|eq|ne|[lg][te]|gcd|lcm|igammac?"
    r"|heaviside|conj_physical"
)
NAMES = [
    name
    for name in dir(ag.Tensor)
    if not WITHOUT_GRADIENT.fullmatch(name)
    if hasattr(ag.Tensor, name)
    and hasattr(ag.Tensor, f"{name}_")
    and name not in ("bernoulli", "copy", "detach", "requires_grad")
]


@pytest.mark.parametrize("through_view", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_in_place_form(name, through_view):
    def run(method):
        x = ag.tensor(X + (name in ("acosh", "arccosh")), requires_grad=True)
        rest = [ag.tensor(a) if isinstance(a, np.ndarray) else a for a in ARGUMENTS.get(name, ())]
        leaves = [x, *[a.requires_grad_() for a in rest if getattr(a, "dtype", 0) is ag.float64]]
        target = x.clone().T if through_view else x.clone()
        target = target[OTHER_RANKS[name]] if name in OTHER_RANKS else target
        out = getattr(target, method)(*rest)
        assert (out is target) == method.endswith("_")
        return out, *ag.autograd.grad(
            out, leaves, ag.tensor(Y).flatten()[: out.numel()].view(out.shape)
        )

    for got, expected in zip(run(f"{name}_"), run(name), strict=True):
        assert_equal(got, values_of(expected))


@pytest.mark.parametrize(
    "name",
    [
        "iadd",
        "isub",
        "imul",
        "ifloordiv",
        "imod",
        "ipow",
        "iand",
        "ior",
        "ixor",
        "ilshift",
        "irshift",
    ],
)
def test_augmented_assignment_writes_to_the_base(name, any_device):
    array, other = np.array([5, 6, 7, 8]), np.array([2, 3])
    x = placed(array, any_device)
    getattr(operator, name)(x[1:3], placed(other, any_device))
    getattr(operator, name)(array[1:3], other)
    assert_equal(x, array)


def test_copy_fill_and_zero(any_device):
    x = ag.empty(2, 3, device=any_device)
    x.copy_(ag.tensor([1, 2, 3]))
    x[:, 0].fill_(7)
    x[1, 2].zero_()
    assert x.tolist() == [[7, 2, 3], [7, 2, 0]]


def test_the_target_keeps_its_dtype_and_layout(device):
    x = ag.ones(3, 2, device=device).T
    x += ag.ones(2, 3, dtype=ag.float64, device=device)
    assert (x.dtype, x.stride(), x.tolist()) == (ag.float32, (1, 2), [[2] * 3] * 2)


def test_an_expanded_tensor_refuses_writes(any_device):
    x = ag.ones(2, device=any_device)
    with pytest.raises(RuntimeError, match="more than one element"):
        x.expand(3, 2).add_(1)
    assert x.tolist() == [1, 1]

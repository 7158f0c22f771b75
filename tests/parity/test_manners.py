"""How tensors are made, printed, copied, shared and compared, against PyTorch."""

import copy
import itertools
import pickle
import re

import numpy as np
import pytest

import autograd_core as ag
from tests.parity.expressions import assert_same, assert_same_error

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "code",
    [
        "lib.linspace(real(), lib.tensor(3), 5, dtype=lib.float64)",
        "lib.linspace(lib.tensor(1j), 2, 3)",
        "lib.linspace(lib.tensor(-2.5), lib.tensor(6.5), 5, dtype=lib.int32)",
        "lib.logspace(-1, 2, 7, dtype=lib.float64)",
        "lib.logspace(0.5, 2.5, 4, dtype=lib.int64)",
        "lib.logspace(0, lib.tensor(2), 3, base=-2)",
        "lib.logspace(1, 5, 1)",
        "lib.scalar_tensor(3)",
        "lib.fill(real(2, 3), 4)",
        "lib.normal(real(2, 1), real(3) * 0)",
        "lib.normal(real(2).float(), lib.zeros(()).double())",
        "lib.normal(3, real(2) * 0)",
        "lib.normal(3, 0, size=(2,), dtype=lib.float64)",
        "lib.poisson(real(3) * 0)",
        "lib.randint_like(real(2, 3), 4, 5)",
        "lib.ones(2).long().random_(**{'from': -3, 'to': -2})",
        "lib.zeros(2, layout=lib.strided).new_ones(size=(3,))",
        "lib.tensor(lib.empty(2, 3, 4, 5, memory_format=lib.channels_last).stride())",
        "lib.tensor(lib.rand_like(real(2, 3).T, memory_format=lib.contiguous_format).stride())",
        "lib.tensor(lib.randint_like(real(2, 3).T, 3).stride())",
        "lib.FloatTensor()",
        "lib.DoubleTensor(2, 3).zero_()",
        "lib.ShortTensor(lib.Size([2, 3])).zero_()",
        "lib.HalfTensor((2, 3))",
        "lib.LongTensor([1.5, 2])",
        "lib.ByteTensor(np.array([1.0, 2]))",
        "lib.DoubleTensor(real(2))",
        "real(2).new([1, 2])",
        "real(2).new(2, 3).fill_(1)",
        "real(2).type(lib.FloatTensor)",
        "real(2).type(lib.Tensor)",
        "real(2).type(lib.bool)",
        "real(2).type('torch.CharTensor')",
    ],
)
def test_creation(code):
    assert_same(code)


@pytest.mark.parametrize(
    "code",
    [
        "lib.linspace(real(2), 1, 3)",
        "lib.logspace(0, 1, -1)",
        "lib.scalar_tensor(1j)",
        "lib.empty(2, memory_format=lib.preserve_format)",
        "lib.empty(2, memory_format=lib.channels_last)",
        "lib.normal(0.0, 1.0)",
        "lib.normal(0, -1, (2,))",
        "lib.normal(real(2), -lib.ones(2))",
        "lib.normal(real(2), lib.ones(3))",
        "lib.normal(lib.ones(2).long(), 1)",
        "lib.poisson(-lib.ones(2))",
        "lib.ones(2).exponential_(0)",
        "lib.ones(2).long().exponential_()",
        "lib.ones(2).geometric_(1)",
        "lib.ones(2).cauchy_(0, 0)",
        "lib.ones(2).log_normal_(0, 0)",
        "lib.ones(2).random_(3, 3)",
        "lib.ones(2).byte().random_(300)",
        "lib.FloatTensor(real(2))",
        "lib.FloatTensor(2.5)",
        "lib.FloatTensor([1], device='cuda')",
        "real(2).type('FloatTensor')",
        "real(2).is_nonzero()",
    ],
)
def test_errors(code):
    assert_same_error(code)


@pytest.mark.parametrize("name", ["bool", "uint8", "int32", "bfloat16", "float32", "complex64"])
def test_attributes(name):
    def facts(lib):
        x = lib.ones(1, 1, dtype=getattr(lib, name))
        kinds = lib.BoolTensor, lib.IntTensor, lib.FloatTensor, lib.cuda.FloatTensor
        methods = x.type, x.nelement, x.ndimension, x.is_nonzero, x.get_device, x.is_signed
        plain = x.itemsize, x.is_sparse, x.layout is lib.strided, isinstance(1.0, lib.FloatTensor)
        return plain, [method() for method in methods], [isinstance(x, kind) for kind in kinds]

    assert facts(ag) == facts(torch)


@pytest.fixture
def same_text(monkeypatch):
    """The library's name decides where a line breaks, and PyTorch numbers its nodes."""
    monkeypatch.setattr(ag.dtype, "__repr__", lambda self: f"torch.{self.name}")

    def check(make):
        assert repr(make(ag)) == re.sub(r"Backward\d", "Backward", repr(make(torch)))

    yield check
    for lib in (ag, torch):
        lib.set_printoptions(profile="default")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"profile": "short"},
        {"edgeitems": 0},
        {"precision": 7, "linewidth": 50, "sci_mode": False},
        {"threshold": 10, "edgeitems": 1, "sci_mode": True},
    ],
)
def test_printed_values(options, same_text):
    for lib in (ag, torch):
        lib.set_printoptions(**options)
    rng = np.random.default_rng(0)
    shapes = [(), (0,), (2, 0), (23,), (2, 2, 3), (1001,), (40, 2, 15)]
    dtypes = ["float32", "float64", "bfloat16", "complex64", "int64", "int16", "bool"]
    for shape, name in itertools.product(shapes, dtypes):
        for scale in (1e-5, 1, 300, 1e9) if "float" in name or "complex" in name else (300,):
            values = rng.normal(size=(*shape, 2)) @ (scale, scale * 1j if "x" in name else 0)
            if scale == 1 and "float" in name:
                odd = rng.choice([np.nan, -np.inf, 0, -0.0], shape)
                values = np.where(rng.random(shape) < 0.2, odd, values)
            array = np.asarray(values.round() if scale == 300 else values)
            same_text(lambda lib, x=array, name=name: lib.tensor(x).to(getattr(lib, name)))


def test_printed_history_and_class(same_text):
    same_text(lambda lib: lib.ones(2, requires_grad=True).exp())
    same_text(lambda lib: lib.zeros(17, dtype=lib.float64, requires_grad=True))
    same_text(lambda lib: lib.nn.Parameter(lib.eye(2)))
    same_text(lambda lib: type("Image", (lib.Tensor,), {})([[1, 2], [3, 4]]))


def _pickled(x):
    return pickle.loads(pickle.dumps(x))


@pytest.mark.parametrize("is_parameter", [False, True])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, _pickled])
def test_copies(duplicate, is_parameter):
    def facts(lib):
        x = lib.arange(6.0).view(2, 3).T.detach()
        x = lib.nn.Parameter(x) if is_parameter else x.requires_grad_()
        x.square().sum().backward()
        y = duplicate(x)
        grad = None if y.grad is None else y.grad.tolist()
        shares = y.data_ptr() == x.data_ptr()
        return type(y) is type(x), y.tolist(), y.stride(), y.requires_grad, y.is_leaf, grad, shares

    assert facts(ag) == facts(torch)


def test_dlpack_shares_memory_both_ways():
    ours = ag.zeros(2, 3)
    theirs = torch.from_dlpack(ours.T)
    theirs[2, 0] = 1
    ag.from_dlpack(theirs)[0, 1] = 2
    ag.from_dlpack(theirs, copy=True).zero_()
    assert ours.tolist() == [[0, 0, 1], [2, 0, 0]]


@pytest.mark.parametrize(
    "arguments",
    [
        "t([1.0]), t([1.000005])",
        "t([1.0]), t([1.0001])",
        "t([1.0]).half(), t([1.001]).half()",
        "t([1.0]).double(), t([1.000005]).double()",
        "t([1.0]), t([1.000005]).double()",
        "t([1.0]), t([1.000005]).double(), check_dtype=False",
        "t([1j]), t([1.1j]), rtol=0.1, atol=0",
        "t([2**62]), t([2**62 + 1])",
        "t([1]), t([2]), rtol=0, atol=1",
        "t([True]), t([False])",
        "t([np.inf, np.nan]), t([np.inf, np.nan])",
        "t([np.inf, np.nan]), t([np.inf, np.nan]), equal_nan=True",
        "t([1.0]), t([np.inf])",
        "t([1.0]), t(1.0)",
        "t(1.0), 1.0",
        "t([1.0]), np.ones(1, 'f')",
        "np.ones(2), np.ones(2)",
        "lib.eye(2), lib.eye(2).T, check_stride=True",
        "lib.nn.Parameter(t(1.0)), t(1.0)",
        "lib.nn.Parameter(t(1.0)), t(1.0), allow_subclasses=False",
        "1.0, 1 + 1e-9",
        "1, 1.0",
        "'a', 'a'",
        "None, None",
        "None, 1",
        "[1, {'a': t(2)}], (1, {'a': t(2)})",
        "[1], [1, 2]",
        "{'a': 1}, {'b': 1}",
        "1, 1, rtol=1",
    ],
)
def test_assert_close_verdicts(arguments):
    def verdict(lib):
        try:
            eval(f"lib.testing.assert_close({arguments})", {"lib": lib, "t": lib.tensor, "np": np})
        except (AssertionError, TypeError, ValueError) as error:
            return type(error)
        return None

    assert verdict(ag) is verdict(torch)


def test_assert_close_says_where():
    def message(lib):
        actual, expected = ({"w": [lib.tensor([[1.0, 2], [3, x]])]} for x in (5, 4))
        with pytest.raises(AssertionError) as error:
            lib.testing.assert_close(actual, expected)
        return str(error.value)

    assert message(ag) == message(torch)
    with pytest.raises(AssertionError, match=r"^step 3: Scalars are not equal"):
        ag.testing.assert_close(1, 2, msg=lambda text: f"step 3: {text}")

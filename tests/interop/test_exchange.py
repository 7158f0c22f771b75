"""Memory shared with other libraries, in both directions."""

import array

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import func

LAYOUTS = {
    "whole": lambda a: a,
    "reversed": lambda a: a[::-1, ::-2],
    "transposed": lambda a: a.T,
    "0-d": lambda a: a[1, 2, ...],
}


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def own_array(device, values):
    return ag.tensor(values, device=device).array


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wrapped", [lambda a: a, OnlyDLPack], ids=["itself", "dlpack"])
def test_asarray_shares_memory_and_array_gives_it_back(device, layout, wrapped):
    expected = np.arange(12.0).reshape(3, 4)
    whole = own_array(device, expected)
    x = ag.asarray(wrapped(LAYOUTS[layout](whole)))
    assert x.is_cuda == (device == "cuda") and type(x.array) is type(whole)
    x.mul_(2)
    x.array[...] += 1
    view = LAYOUTS[layout](expected)
    view[...] = 2 * view + 1
    assert whole.tolist() == expected.tolist() and x.tolist() == view.tolist()


def test_asarray_takes_buffers():
    buffer = array.array("d", [1, 2])
    ag.asarray(buffer).neg_()
    assert buffer.tolist() == [-1, -2]


def _optimize(x):
    x.requires_grad_().grad = ag.ones_like(x)
    ag.optim.Adam([x]).step()


def _accumulate(x):
    leaf = ag.zeros_like(x, requires_grad=True)
    leaf.grad = x
    (leaf * 2).sum().backward()


def _clip(x):
    leaf = ag.zeros_like(x, requires_grad=True)
    leaf.grad = x
    ag.nn.utils.clip_grad_norm_([leaf], 0.1)


def _replay(x):
    step = ag.compile(lambda x: x.add_(1))
    step(x + 1), step(x + 1)
    with pytest.warns(UserWarning, match="whose memory is read-only"):
        step(x)


WRITES = {
    "operator": lambda x: x.add_(1),
    "copy": lambda x: x.copy_(ag.zeros(64, 64).t()),
    "item": lambda x: ag.Array(x).__setitem__(0, 5),
    "index": lambda x: x.index_add_(0, ag.tensor([1]), ag.ones(1, 64)),
    "random": lambda x: x.normal_(),
    "optimizer": _optimize,
    "gradient": _accumulate,
    "clipping": _clip,
    "plan": _replay,
    "statistics": lambda x: ag.nn.functional.batch_norm(x * 2, x[0], x[1], training=True),
}


@pytest.mark.parametrize("write", WRITES)
def test_read_only_memory_is_read_and_never_written(write):
    frozen = np.ones((64, 64), np.float32)
    frozen.flags.writeable = False
    x = ag.asarray(frozen)
    assert np.shares_memory(x.array, frozen) and (x @ x)[0, 0] == 64
    try:
        WRITES[write](x)
    except (RuntimeError, ValueError) as error:
        assert "read-only" in str(error)
    else:
        assert write == "gradient"  # That may replace `.grad`.
    assert (frozen == 1).all()


def test_asarray_copies_only_as_told():
    source = np.ones(2)
    assert not np.shares_memory(ag.asarray(source, copy=True).array, source)
    assert ag.asarray(source, dtype=ag.float32).dtype is ag.float32
    assert ag.asarray(source.astype(">f8")).tolist() == [1, 1]
    for obj, options in [(source, {"dtype": ag.float32}), ([1], {}), (source.astype(">f8"), {})]:
        with pytest.raises(ValueError, match="copy=False"):
            ag.asarray(obj, copy=False, **options)
    with pytest.raises(TypeError, match="mask"):
        ag.asarray(np.ma.array([1, 2], mask=[0, 1]))


def test_asarray_keeps_history_unless_told():
    x = ag.ones(2, requires_grad=True)
    assert ag.asarray(x) is x and ag.asarray(ag.Array(x)) is x and ag.as_tensor(ag.Array(x)) is x
    ag.asarray(ag.Array(x) * 3, dtype=ag.float64).sum().backward()
    assert x.grad.tolist() == [3, 3]
    assert not ag.asarray(x, requires_grad=False).requires_grad and x.requires_grad
    assert ag.asarray(np.ones(2), requires_grad=True).is_leaf


def _assign(x):
    np.zeros(2)[:] = x


def _add_into(x):
    total = np.zeros(2)
    total += x


EXITS = {
    "asarray": np.asarray,
    "list": lambda x: np.array([x[0], x[1]]),
    "our list": lambda x: ag.asarray([x[0], x[1]]),
    "dlpack": np.from_dlpack,
    "our dlpack": ag.from_dlpack,
    "array": lambda x: ag.asarray(x).array,
    "numpy": lambda x: ag.asarray(x).numpy(),
    "assignment": _assign,
    "operator": _add_into,
    "dot": lambda x: np.ones(2).dot(x),
}
DERIVATIVES = {
    "grad": lambda f, x: func.grad(f)(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (x,)),
    "view in jvp": lambda f, x: func.jvp(lambda x: f(x[:]), (x,), (x,)),
    "hessian": lambda f, x: func.hessian(f)(x),
}


@pytest.mark.parametrize("leave", EXITS)
@pytest.mark.parametrize("differentiate", DERIVATIVES)
@pytest.mark.parametrize("make", [np.ones, ag.ones], ids=["Array", "Tensor"])
def test_no_conversion_drops_a_derivative(leave, differentiate, make):
    def function(x):
        if differentiate != "hessian":  # Its values differ from row to row.
            EXITS[leave](x.detach())
        with pytest.raises((RuntimeError, BufferError), match="detach"):
            EXITS[leave](x)
        return x.sum()

    DERIVATIVES[differentiate](function, make(2))


def test_a_list_of_tracked_values_suggests_stack():
    with pytest.raises(RuntimeError, match=r"np\.stack"):
        func.grad(lambda x: np.array([x[0], x[1]]).sum())(np.ones(2))


def test_array_honours_dtype_and_copy():
    x = ag.ones(2)
    assert np.shares_memory(np.asarray(x, copy=False), x.array)
    assert not np.shares_memory(np.array(x), x.array)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, np.float64, copy=False)


def test_dlpack_copies_a_reversed_tensor_on_request():
    assert np.from_dlpack(ag.arange(3)[::-1], copy=True).tolist() == [2, 1, 0]

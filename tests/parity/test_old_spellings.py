"""What older programs still write, and what they are told when a name is not here."""

import multiprocessing

import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")


def counting(lib):
    return lib.arange(24.0).view(2, 3, 4)


@pytest.mark.parametrize(
    ("source", "shape", "kept"),
    [
        (counting, (4, 6), 24),
        (counting, (5,), 5),
        (counting, (5, 6), 24),
        (counting, (), 1),
        (counting, (0, 2), 0),
        (lambda lib: counting(lib).mT, (2, 4, 3), 24),
        (lambda lib: counting(lib).mT, (3, 3), 9),
        (lambda lib: counting(lib)[1, :, 1], (2, 2), 4),
        (lambda lib: lib.ones(1).expand(3), (2,), 1),
        (lambda lib: lib.FloatTensor(), (2, 3), 0),
    ],
)
def test_resizing_keeps_what_lies_first_in_memory(source, shape, kept):
    ours, theirs = source(ag).resize_(shape), source(torch).resize_(shape)
    assert (ours.shape, ours.stride()) == (theirs.shape, theirs.stride())
    assert ours.flatten()[:kept].tolist() == theirs.flatten()[:kept].tolist()


def resized_alias(lib):
    x = counting(lib)
    x.view(-1).resize_as_(lib.empty(2, 2)).zero_()
    return x.tolist(), x.resize_(1, 2, 3, 2, memory_format=lib.channels_last).tolist()


def default_tensor_type(lib):
    lib.set_default_tensor_type("torch.DoubleTensor")
    made = lib.Tensor([1]).type(), lib.ones(1).type()
    lib.set_default_tensor_type(lib.FloatTensor)
    return made, lib.ones(1).type()


def gradient_handed_to_another_model(lib):
    local = lib.autograd.Variable(lib.FloatTensor([1, 2]), requires_grad=True)
    shared = lib.nn.Parameter(lib.zeros(2)).share_memory_()
    (local * local).sum().backward()
    shared._grad = local.grad
    lib.optim.SGD([shared], 0.5, fused=True).step()
    return shared.tolist(), shared.is_shared(), local.is_shared()


def scale_given_first(lib):
    x, y = lib.ones(2), lib.tensor([2.0, 4.0])
    return x.add_(-0.5, y).sub_(2, y).addcmul_(3, y, y).addcdiv_(2, y, y * y).add(2, y).tolist()


def forked_generator(lib):
    with lib.random.fork_rng(devices=[]):
        inside = lib.rand(2)
    return lib.equal(inside, lib.rand(2))


@pytest.mark.parametrize(
    "idiom",
    [
        scale_given_first,
        forked_generator,
        resized_alias,
        default_tensor_type,
        gradient_handed_to_another_model,
    ],
)
def test_idioms(idiom):
    assert idiom(ag) == idiom(torch)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_a_new_process_writes_to_shared_memory(method):
    x = ag.zeros(2, 3).T.share_memory_()
    child = multiprocessing.get_context(method).Process(target=exec, args=("x += 1", {"x": x[1]}))
    child.start()
    child.join()
    assert (x.tolist(), x.stride()) == ([[0, 0], [1, 1], [0, 0]], (1, 3))


def test_the_state_of_the_generator_under_its_cuda_names():
    state = ag.cuda.get_rng_state()
    first = ag.rand(3)
    ag.cuda.set_rng_state_all([state])
    assert ag.equal(ag.rand(3), first)


def test_every_attribute_of_tensor_exists_or_says_what_to_do():
    x = ag.ones(2, 2, dtype=ag.complex64)
    for name in dir(torch.Tensor):
        if not (name.startswith("_") or hasattr(x, name)):
            assert name not in dir(x) and not hasattr(ag.Tensor, name)
            with pytest.raises(AttributeError, match=rf"'{name}'; (docs/compatibility\.md|use )"):
                getattr(x, name)
    x.name = "mine"
    assert x.name == "mine" and "name" in dir(x)

"""A resumed loader gives what the unbroken one goes on to give."""

import itertools
import random

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.utils import data
from autograd_core.utils.data import DataLoader, IterableDataset, Subset
from tests.serialization.support import round_trip

SIZE = 10


class Secretive:
    """Its order cannot be made again, and it yields one list over and over."""

    def __iter__(self):
        batch = []
        for keys in np.array_split(np.random.default_rng().permutation(SIZE), 4):
            batch[:] = keys
            yield batch

    def __len__(self):
        return 4


class Unsized:
    def __iter__(self):
        for key in random.sample(range(SIZE), SIZE):
            yield key + SIZE * np.random.randint(2)


class Lazy:
    def __iter__(self):
        yield from ag.randperm(SIZE).tolist()


class Stream(IterableDataset):
    def __iter__(self):
        info = data.get_worker_info()
        share = range(SIZE)[slice(info.id, None, info.num_workers) if info else slice(None)]
        return (share[place] for place in ag.randperm(len(share)).tolist())


def seeded():
    return ag.Generator().manual_seed(random.getrandbits(60))


LOADERS = {
    "in order": dict,
    "shuffled": lambda: {"shuffle": True},
    "own generator": lambda: {"shuffle": True, "generator": seeded(), "drop_last": True},
    "weighted": lambda: {"sampler": data.WeightedRandomSampler(range(SIZE), 11, True, seeded())},
    "subset": lambda: {"sampler": data.SubsetRandomSampler(range(1, SIZE)), "batch_size": None},
    "names": lambda: {"dataset": dict(zip("abcde", range(5), strict=True)), "sampler": "edcba"},
    "secretive": lambda: {"batch_sampler": Secretive(), "batch_size": 1},
    "unsized": lambda: {"dataset": range(2 * SIZE), "sampler": Unsized()},
    "stream": lambda: {"dataset": Stream()},
}


@pytest.fixture(autouse=True)
def seed_the_other_generators():
    random.seed(0)
    np.random.seed(0)


def make(name, num_workers=0, **options):
    if num_workers:
        options |= {"multiprocessing_context": "fork", "timeout": 120}
    options = {"dataset": range(SIZE), "batch_size": 3} | LOADERS[name]() | options
    return DataLoader(num_workers=num_workers, **options)


def resumed(loader, name, *args, **options):
    fresh = make(name, *args, **options)
    fresh.load_state_dict(round_trip(loader.state_dict()))
    return fresh


def take(batches, count=None):
    return [np.asarray(batch).tolist() for batch in itertools.islice(batches, count)]


def host_states():
    return ag.get_rng_state(), random.getstate(), np.random.get_state()


def set_host_states(states):
    ag.set_rng_state(states[0])
    random.setstate(states[1])
    np.random.set_state(states[2])


@pytest.mark.parametrize("done", [0, 1, 3, 4, 99])
@pytest.mark.parametrize("name", LOADERS)
def test_the_rest_of_the_epoch_and_the_next_one(name, done):
    loader = make(name)
    take(loader)
    batches = iter(loader)
    has_ended = len(take(batches, done)) < done
    fresh = resumed(resumed(loader, name), name)
    states = host_states()
    rest, following = take(batches), take(loader)
    set_host_states(states)
    if not has_ended:
        assert take(fresh) == rest
    assert take(fresh) == following or name == "secretive"


@pytest.mark.parametrize("name", ["shuffled", "secretive", "stream"])
def test_each_sample_comes_once_over_stops_with_other_workers(name):
    loader = make(name, 2, persistent_workers=True)
    seen = take(loader, 1)
    for num_workers, count in ((0, 1), (3, None)):
        ag.manual_seed(num_workers + 1)
        loader = resumed(loader, name, num_workers)
        seen += take(loader, count)
    assert sorted(itertools.chain(*seen)) == list(range(SIZE))


def test_an_endless_sampler_and_a_huge_one():
    for sampler in (lambda: itertools.count(), lambda: data.RandomSampler(range(9), True, 10**12)):
        loader = make("in order", dataset=range(99), sampler=sampler())
        batches = iter(loader)
        take(batches, 2)
        fresh = resumed(loader, "in order", dataset=range(99), sampler=sampler())
        assert take(fresh, 3) == take(batches, 3)


@pytest.mark.parametrize("sampler", [None, range(SIZE)])
def test_a_batch_that_raised_comes_again_unless_it_was_passed_over(sampler):
    loader = make("in order", sampler=sampler, collate_fn=lambda keys: [1 // keys[0]])
    batches = iter(loader)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert take(resumed(loader, "in order", sampler=sampler), 1) == [[0, 1, 2]]
    next(batches)
    assert take(resumed(loader, "in order", sampler=sampler), 1) == [[6, 7, 8]]


@pytest.mark.parametrize("name", ["unsized", "stream"])
def test_numbers_drawn_before_the_first_batch_do_not_spoil_the_replay(name):
    options = {"sampler": Lazy()} if name == "unsized" else {}
    loader = make(name, **options)
    iter(loader)
    loader = resumed(loader, name, **options)
    batches = iter(loader)
    ag.rand(3)
    take(batches, 1)
    assert take(resumed(loader, name, **options)) == take(batches)


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_stream_goes_on_and_resumes_after_an_error(num_workers):
    class Flawed(IterableDataset):
        def __iter__(self):
            return map(int, "01x2345")

    options = {"dataset": Flawed(), "batch_size": 2, "num_workers": num_workers}
    loader = make("stream", **options)
    batches = iter(loader)
    with pytest.raises(ValueError, match="'x'"):
        take(batches)
    assert take(batches, 1) == [[2, 3]]
    assert take(resumed(loader, "stream", **options)) == take(batches) == [[4, 5]]


def all_noise(_):
    return [ag.rand(()).item(), random.random(), np.random.rand(), data.get_worker_info().seed]


@pytest.mark.parametrize("order", ["in order", "weighted"])
def test_noise_depends_neither_on_a_resume_nor_on_the_number_of_workers(order):
    loader = make(order, num_workers=1, collate_fn=all_noise)
    batches = iter(loader)
    next(batches)
    other = resumed(loader, order, num_workers=2, collate_fn=all_noise, worker_init_fn=abs)
    rest = list(batches)
    assert list(other) == rest and len(set(np.ravel(rest))) == 12


def test_a_generator_that_worker_init_fn_seeds_does_not_repeat_its_noise_after_resuming():
    options = {"num_workers": 1, "collate_fn": lambda _: random.random()}
    options["worker_init_fn"] = lambda _: random.seed(ag.initial_seed() % 2**32)
    loader = make("in order", **options)
    noise = take(loader, 2) + take(resumed(loader, "in order", **options))
    assert len(set(noise)) == 4


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"batch_size": 2}, "batch_size was 3 but is 2"),
        ({"drop_last": True}, "drop_last was False"),
        ({"shuffle": True}, "RandomSampler"),
        ({"dataset": range(9)}, "length was 10 but is 9"),
        ({"dataset": Subset(range(20), range(SIZE))}, "subset was"),
        ({"dataset": Stream()}, "dataset was range but is Stream"),
    ],
)
def test_another_loaders_state_is_refused(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        resumed(make("in order"), "in order", **options)


def test_a_stream_that_starts_differently_is_noticed():
    class Numbers(IterableDataset):
        def __init__(self, function):
            self.function = function

        def __iter__(self):
            return map(self.function, range(SIZE))

    loader = make("stream", dataset=Numbers(float))
    take(loader, 2)
    with pytest.raises(RuntimeError, match="lost or repeated"):
        iter(resumed(loader, "stream", dataset=Numbers(lambda n: n + 1.0)))
    with pytest.warns(UserWarning, match="generator of its own"):
        iter(resumed(loader, "stream", dataset=Numbers(lambda n: n + random.random())))

import copy
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.utils.data import DataLoader, IterableDataset, TensorDataset, get_worker_info
from tests.interpreter import ROOT

PATIENCE = 120  # Seconds after which a wait counts as a hang.


class Computed:
    def __init__(self, length, function):
        self.length, self.function = length, function

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


class Locked:
    """It holds a lock, which can be pickled only while a process starts."""

    def __init__(self, context):
        self.calls = context.Value("i", 0)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        with self.calls.get_lock():
            self.calls.value += 1
        return ag.full((2,), float(index)), get_worker_info().id, ag.get_num_threads()


class TwoArgumentError(Exception):
    def __init__(self, row, cause):
        super().__init__(f"row {row}: {cause}")


def forked(dataset, batch_size=None, num_workers=2, **options):
    options = {"timeout": PATIENCE, "multiprocessing_context": "fork", **options}
    return DataLoader(dataset, batch_size, num_workers=num_workers, **options)


def throw(error):
    raise error


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_way_to_start_gives_the_same_batches(method):
    ag.set_default_dtype(ag.float64)
    dataset = Locked(multiprocessing.get_context(method))
    batches = list(forked(dataset, 2, multiprocessing_context=method))
    x, workers, threads = map(ag.cat, zip(*batches, strict=True))
    assert (x.dtype, x[:, 0].tolist()) == (ag.float64, [0, 1, 2, 3, 4, 5])
    assert (workers.tolist(), threads.tolist()) == ([0, 0, 1, 1, 0, 0], [1] * 6)
    assert dataset.calls.value == 6 and get_worker_info() is None


def test_order_holds_when_a_later_batch_is_ready_first():
    second_is_done = multiprocessing.Event()

    def sample(index):
        if index == 0:
            assert second_is_done.wait(PATIENCE)
        if index == 3:
            second_is_done.set()
        return index

    assert list(forked(Computed(7, sample))) == list(range(7))


def test_workers_change_neither_the_shuffle_nor_later_random_numbers():
    def run(**options):
        ag.manual_seed(1)
        loader = DataLoader(TensorDataset(ag.arange(20)), 3, shuffle=True, **options)
        return [(x.tolist(), ag.rand(()).item()) for _ in range(2) for (x,) in loader]

    assert run() == run(num_workers=3) == run(num_workers=2, persistent_workers=True)


def test_prefetch_runs_just_so_far_ahead_even_with_large_batches():
    made = multiprocessing.Semaphore(0)

    def sample(index):
        made.release()
        return np.zeros(2**18)

    batches = iter(forked(Computed(100, sample), prefetch_factor=3))
    assert all(made.acquire(timeout=PATIENCE) for _ in range(6))
    assert not made.acquire(timeout=0.2)
    next(batches)
    assert made.acquire(timeout=PATIENCE)


def test_large_keys_and_large_batches_do_not_block_each_other():
    loader = forked(TensorDataset(ag.arange(600_000)), 100_000)
    assert ag.equal(ag.cat([x.add_(1) for (x,) in loader]), ag.arange(1, 600_001))


def test_a_reused_buffer_arrives_as_it_was():
    buffer = np.zeros(2**18)
    batches = forked(Computed(6, lambda i: buffer.fill(i) or buffer), num_workers=1)
    assert [(x.min().item(), x.max().item()) for x in batches] == [(i, i) for i in range(6)]


@pytest.mark.parametrize("persistent", [False, True])
def test_each_worker_epoch_and_library_has_its_own_random_numbers(persistent):
    def draws(_):
        assert ag.initial_seed() == get_worker_info().seed
        return ag.rand((), dtype=ag.float64).item(), random.random(), np.random.random()

    def two_epochs():
        ag.manual_seed(3)
        loader = forked(Computed(4, draws), persistent_workers=persistent)
        return [number for _ in range(2) for sample in loader for number in sample]

    numbers = two_epochs()
    assert len(set(numbers)) == 24 and two_epochs() == numbers


def test_generators_that_worker_init_fn_seeds_run_on_from_there():
    def init(worker):
        assert ag.initial_seed() == get_worker_info().seed
        ag.manual_seed(7), np.random.seed(7)

    dataset = Computed(3, lambda _: (ag.rand(()).item(), np.random.rand()))
    ours, numpys = ag.Generator().manual_seed(7), np.random.RandomState(7)
    expected = [[ag.rand((), generator=ours).item(), numpys.rand()] for _ in range(3)]
    assert list(forked(dataset, num_workers=1, worker_init_fn=init)) == expected


def test_worker_init_fn_runs_once_after_seeding_on_the_workers_own_dataset():
    def init(worker):
        get_worker_info().dataset.calls.append(worker)
        random.seed(worker)

    dataset = Computed(2, lambda _: (list(dataset.calls), random.random()))
    dataset.calls = []
    loader = forked(dataset, worker_init_fn=init, persistent_workers=True)
    assert list(loader) == [[[worker], random.Random(worker).random()] for worker in (0, 1)]
    assert [calls for calls, _ in loader] == [[0], [1]] and dataset.calls == []


@pytest.mark.parametrize("persistent", [False, True])
def test_streams_of_unequal_length_take_turns(persistent):
    class Shares(IterableDataset):
        def __iter__(self):
            return iter([[0], [], [1, 2, 3, 4, 5]][get_worker_info().id])

    loader = forked(Shares(), 2, num_workers=3, persistent_workers=persistent)
    for _ in range(2):
        assert [batch.tolist() for batch in loader] == [[0], [1, 2], [3, 4], [5]]


def test_persistent_workers_forget_an_abandoned_epoch():
    loader = forked(Computed(9, lambda i: (i, os.getpid())), persistent_workers=True)
    abandoned = iter(loader)
    _, pid = next(abandoned)
    indices, pids = zip(*loader, strict=True)
    assert indices == tuple(range(9)) and pids[0] == pid
    with pytest.raises(RuntimeError, match="newer iterator"):
        next(abandoned)
    assert next(iter(copy.copy(loader)))[1] != pid


def test_a_new_collate_fn_reaches_persistent_workers():
    loader = forked(range(3), persistent_workers=True)
    assert list(loader) == [0, 1, 2]
    loader.collate_fn = str
    assert list(loader) == ["0", "1", "2"]


def test_two_passes_at_once():
    loader = forked(range(5))
    assert list(zip(loader, loader, strict=True)) == [(i, i) for i in range(5)]


def test_an_exception_arrives_in_its_place_and_the_epoch_can_go_on():
    batches = iter(forked(Computed(3, lambda i: open("missing.png") if i == 1 else i)))  # noqa: SIM115
    assert next(batches) == 0
    with pytest.raises(
        FileNotFoundError, match=r"(?s)worker process 1.*test_workers\.py"
    ) as caught:
        next(batches)
    assert caught.value.filename == "missing.png" and list(batches) == [2]


@pytest.mark.parametrize(
    ("sample", "error", "complaint"),
    [
        (lambda _: throw(TwoArgumentError(7, "bad")), RuntimeError, "TwoArgumentError: row 7"),
        (lambda _: throw(ValueError(threading.Lock())), RuntimeError, "ValueError"),
        (lambda _: throw(StopIteration()), RuntimeError, "StopIteration"),
        (lambda _: threading.Lock(), TypeError, "pickle"),
        (lambda _: sys.exit(0), RuntimeError, "exit code 0"),
        (lambda _: os._exit(3), RuntimeError, "exit code 3"),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "signal 9"),
    ],
)
def test_every_failure_surfaces(sample, error, complaint):
    with pytest.raises(error, match=complaint):
        list(forked(Computed(4, sample)))


def test_a_batch_that_cannot_be_unpickled_takes_only_its_own_turn():
    batches = iter(forked([TwoArgumentError(0, "bad"), 1, 2]))
    with pytest.raises(TypeError, match="cause"):
        next(batches)
    assert list(batches) == [1, 2]


def test_a_failure_in_worker_init_fn_surfaces():
    with pytest.raises(ZeroDivisionError):
        list(forked(range(4), worker_init_fn=lambda worker: 1 / worker))


def test_a_failure_in_the_sampler_surfaces():
    with pytest.raises(ZeroDivisionError):
        list(forked(range(9), sampler=(1 // (7 - i) for i in range(9))))


def test_one_workers_death_is_noticed_while_waiting_for_another():
    with pytest.raises(RuntimeError, match=r"worker 1 .* exited"):
        list(forked(Computed(2, lambda i: os._exit(1) if i else time.sleep(2 * PATIENCE))))


def test_a_worker_killed_in_mid_message_is_replaced_next_epoch():
    loader = forked(
        Computed(3, lambda _: (os.getpid(), np.zeros(2**20))),
        num_workers=1,
        persistent_workers=True,
    )
    batches = iter(loader)
    os.kill(next(batches)[0], signal.SIGKILL)
    with pytest.raises(RuntimeError, match="signal 9"):
        list(batches)
    with pytest.raises(RuntimeError, match="have stopped"):
        next(batches)
    assert len(list(loader)) == 3


def test_timeout():
    with pytest.raises(RuntimeError, match=r"timed out after 0\.2 seconds"):
        list(forked(Computed(2, lambda _: time.sleep(PATIENCE)), timeout=0.2))


def test_ctrl_c_is_left_to_the_loader():
    assert list(forked(Computed(2, lambda i: signal.raise_signal(signal.SIGINT) or i))) == [0, 1]


def test_abandoning_an_iterator_stops_even_busy_workers():
    batches = iter(forked(Computed(9, lambda i: time.sleep(PATIENCE) if i else os.getpid())))
    pid = next(batches)
    del batches
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_spawn_says_what_cannot_be_pickled():
    with pytest.raises(Exception, match="top level of a module"):
        iter(forked(Computed(2, lambda i: i), multiprocessing_context="spawn"))


def run_script(tmp_path, text):
    """Return once the script and all its workers, which share its pipes, have ended."""
    (script := tmp_path / "train.py").write_text(text)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=PATIENCE
    )


@pytest.mark.parametrize(
    ("method", "ending", "code"),
    [
        ("fork", "os.kill(os.getpid(), 9)", -9),
        ("spawn", "os.kill(os.getpid(), 9)", -9),
        ("fork", "pass", 0),
    ],
)
def test_workers_end_with_their_parent(tmp_path, method, ending, code):
    script = f"""
import os, time
from autograd_core.utils.data import DataLoader

def stall(index):
    time.sleep({2 * PATIENCE} * (index > 1))

if __name__ == "__main__":
    options = dict(num_workers=2, collate_fn=stall, multiprocessing_context={method!r})
    batches = iter(DataLoader(range(9), None, **options))
    next(batches), next(batches)
    {ending}
"""
    run = run_script(tmp_path, script)
    assert (run.returncode, run.stderr) == (code, "")


def test_spawn_without_a_main_guard_fails_even_with_a_large_dataset(tmp_path):
    script = """
import autograd_core as ag
list(ag.utils.data.DataLoader(ag.ones(2**20), num_workers=1, multiprocessing_context="spawn"))
"""
    assert "exited unexpectedly" in run_script(tmp_path, script).stderr


def test_forked_workers_refuse_cuda_data(device):
    loader = forked(TensorDataset(ag.arange(4, device=device)), 2)
    if device == "cuda":
        with pytest.raises(RuntimeError, match=r"forked.*spawn"):
            list(loader)
    else:
        assert [(x.device.type, x.tolist()) for (x,) in loader] == [
            (device, [0, 1]),
            (device, [2, 3]),
        ]

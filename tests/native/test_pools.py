"""The thread pool and the buffer pool."""

import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.backends.cpu.native import runtime
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from tests.interpreter import run_source
from tests.native.comparison import normal

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def gradient(seed):
    weight = ag.tensor(normal(seed, 24, 8, 3, 3), requires_grad=True)
    for _ in range(10):
        F.conv2d(ag.tensor(normal(1, 8, 8, 20, 20)), weight).tanh().sum().backward()
    return weight.grad.numpy()


def test_python_threads_get_the_results_that_they_get_alone():
    ag.set_num_threads(3)
    alone = list(map(gradient, range(8)))
    with ThreadPoolExecutor(4) as executor:
        np.testing.assert_array_equal(list(executor.map(gradient, range(8))), alone)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_while_kernels_are_running():
    ag.set_num_threads(3)
    expected = gradient(0)
    with ThreadPoolExecutor(1) as executor:
        busy = executor.map(gradient, [0] * 20)
        with multiprocessing.get_context("fork").Pool(3) as children:
            results = children.map_async(gradient, [0] * 3).get(timeout=120)
        np.testing.assert_array_equal([*results, *busy], [expected] * 23)


def test_exit_while_a_daemon_thread_is_in_a_kernel():
    source = """
import threading, autograd_core as ag
x, working = ag.ones(300, 300), threading.Event()
def work():
    while True:
        x @ x
        working.set()
threading.Thread(target=work, daemon=True).start()
working.wait()
"""
    assert run_source(source).stderr == ""


COUNT_WORKERS = """
import os, autograd_core as ag
{setup}
before = len(os.listdir("/proc/self/task"))
ag.ones(600, 600) @ ag.ones(600, 600)
print(ag.get_num_threads(), len(os.listdir("/proc/self/task")) - before)
"""


@linux_only
@pytest.mark.parametrize(
    ("setup", "variable", "threads"),
    [
        ("", "3", 3),
        ("", "5,2", 5),
        ("ag.set_num_threads(4)", "1", 4),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", "", 1),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", "many", 1),
    ],
)
def test_pool_starts_as_many_workers_as_asked(setup, variable, threads):
    done = run_source(COUNT_WORKERS.format(setup=setup), OMP_NUM_THREADS=variable)
    assert done.stdout.split() == [str(threads), str(threads - 1)]


@linux_only
def test_idle_workers_go_to_sleep():
    ag.set_num_threads(4)
    gradient(0)

    def running_threads():
        states = [path.read_text() for path in Path("/proc/self/task").glob("*/stat")]
        return sum(state.rpartition(")")[2].split()[0] == "R" for state in states)

    for _ in range(200):
        if running_threads() == 1:
            break
        time.sleep(0.05)
    assert running_threads() == 1


@pytest.mark.parametrize("count", [3, 1000, 100_000, 2_000_000])
def test_arrays_that_the_user_keeps_are_never_reused(count):
    weight = ag.full((count,), 2.0, requires_grad=True)
    (weight * weight).sum().backward()
    kept = [
        (weight.detach() * 2).numpy()[1:],
        weight.grad.numpy()[::2],
        np.asarray(memoryview((weight.detach() + 2).numpy())),
        weight.grad[1:],
    ]
    for _ in range(5):
        weight.grad = None
        (weight * 7 - 1).sum().backward()
    assert all((each == 4).all() for each in kept)


def test_freed_memory_is_reused():
    x = ag.ones(300_000)
    assert len({(x + 1).data_ptr() for _ in range(20)}) == 1


def test_a_lone_long_line_takes_no_scratch_for_empty_lanes():
    source = """
import numpy as np, autograd_core as ag
from autograd_core.backends.cpu.native import runtime
line = np.arange(1 << 20, dtype=np.float32)
padded = ag.nn.functional.pad(ag.from_numpy(line[None]), (9, 9), "reflect")
assert np.array_equal(padded.numpy()[0], np.pad(line, 9, "reflect"))
print(sum(runtime.pool_usage()) / line.nbytes)
"""
    assert float(run_source(source).stdout) < 8  # Four lanes of input and result would take 8.


def test_numpy_outside_the_library_keeps_its_own_allocator():
    x = ag.ones(300_000) + 1
    assert np._core.multiarray.get_handler_name(x.numpy().base) == "autograd_core"
    assert np._core.multiarray.get_handler_name(np.ones(5)) == "default_allocator"


@given(st.lists(st.tuples(st.integers(0, 300_000), st.integers(0, 300_000)), max_size=8))
def test_pool_zeroes_aligns_and_resizes(sizes):
    def check(size, resized):
        block = np.zeros(size, np.uint8)
        assert not block.any() and block.ctypes.data % 64 == 0
        block += 7
        block.resize(resized, refcheck=False)
        assert (block[:size] == 7).all()

    for pair in sizes:
        backend_for("cpu").scope().run(check, *pair)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 3_000_000)), max_size=60))
def test_blocks_never_overlap(requests):
    held = {}
    for slot, size in requests:
        held[slot] = ag.full((size,), slot, dtype=ag.uint8)
    assert all((block.numpy() == slot).all() for slot, block in held.items())


def test_pool_is_bounded_by_the_peak_in_use():
    source = """
import autograd_core as ag
from autograd_core.backends.cpu.native import runtime
assert runtime.problem() is None
pins = []
for megabytes in range(1, 101):
    block = ag.empty(megabytes << 18)
    pins.append(ag.empty(20_000))  # Keeps the freed block from merging with the next.
    del block
print(*runtime.pool_usage())
"""
    lent, cached = map(int, run_source(source).stdout.split())
    peak = lent + (100 << 20)
    assert 8_000_000 <= lent < 9_000_000
    assert lent + cached <= 1.5 * peak + (20 << 20)


def test_impossible_allocation_is_an_error():
    before = runtime.pool_usage()[0]
    with pytest.raises(MemoryError):
        ag.empty(2**58)
    assert runtime.pool_usage()[0] <= before

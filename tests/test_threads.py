import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends.cpu.threads import usable_cpus
from tests.interpreter import run_source

V1 = "3:memory:/job\n2:cpu,cpuacct:/job\n"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("", {}, 16),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 16),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a/b\n", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        (V1, {"cpu/job/cpu.cfs_quota_us": "400000\n", "cpu/job/cpu.cfs_period_us": "100000\n"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_cgroup_quota_limits_the_threads(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **named}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == expected


@pytest.mark.parametrize("count", [0, -1, 257])
def test_impossible_thread_count_is_refused(count):
    with pytest.raises(RuntimeError, match=f"set_num_threads: got {count}"):
        ag.set_num_threads(count)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_child_finds_the_locks_free():
    source = """
import os, signal, threading, autograd_core as ag
from autograd_core.autograd._engine import _grad_lock
holder = threading.Thread(target=_grad_lock.acquire)
holder.start()
holder.join()
if os.fork() == 0:
    signal.alarm(60)
    ag.ones((), requires_grad=True).backward()
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_source(source).stdout == "7\n"


class LastOutput(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[0][:, -1]


# Each is large enough for its kernels to release the GIL, and to use the pool.
MODELS = {
    "mlp": lambda: ([nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)], (128, 256)),
    "cnn": lambda: ([nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()], (32, 3, 14, 14)),
    "transformer": lambda: ([nn.TransformerEncoderLayer(64, 2, 64, dropout=0)], (32, 16, 64)),
    "lstm": lambda: ([LastOutput(64, 64, batch_first=True)], (32, 16, 64)),
}


def job(name, manner):
    """Build a model, and return a function that takes some steps and gives all of its numbers."""
    ag.manual_seed(0)
    layers, shape = MODELS[name]()
    model, x = nn.Sequential(*layers, nn.Flatten()), ag.randn(shape)
    y, optimizer = ag.randint(10, shape[:1]), ag.optim.Adam(model.parameters())

    @ag.compile(fullgraph=True, disable=manner != "compiled")
    def step(x, y):
        optimizer.zero_grad()
        with ag.autocast("cpu", enabled=manner == "autocast"):
            loss = nn.functional.cross_entropy(model(x), y)
        if manner != "no_grad":
            loss.backward()
            optimizer.step()
        return loss

    def run():
        with ag.set_grad_enabled(manner != "no_grad"):
            losses = [step(x, y).item() for _ in range(5)]
        return losses, [each.numpy().tobytes() for each in model.state_dict().values()]

    return run


@pytest.fixture(params=[2, 4])
def contention(request):
    """Give the pool this many threads, and let Python's switch at every chance."""
    count, interval = ag.get_num_threads(), sys.getswitchinterval()
    ag.set_num_threads(request.param)
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)
    ag.set_num_threads(count)


def check_together_equals_alone(names, manners):
    with ThreadPoolExecutor(4) as executor:  # First, so that they also race to build and to load.
        runs = [executor.submit(each) for each in list(map(job, names, manners))]
    for name, manner, run in zip(names, manners, runs, strict=True):
        assert run.result() == job(name, manner)(), (name, manner)


@pytest.mark.usefixtures("contention")
@pytest.mark.parametrize(
    "manners",
    [["eager"] * 4, ["autocast", "no_grad", "eager", "eager"], ["compiled", *["eager"] * 3]],
    ids="-".join,
)
def test_four_threads_get_the_results_that_they_get_alone(manners):
    check_together_equals_alone(MODELS, manners)


@pytest.mark.share(0)
@pytest.mark.usefixtures("contention")
@pytest.mark.parametrize("names", [list(MODELS), ["cnn"] * 4], ids="-".join)
def test_four_compiled_threads_do_too(names):
    check_together_equals_alone(names, ["compiled"] * 4)

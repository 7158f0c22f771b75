"""Real jobs under mpiexec, and a world of one without it."""

import datetime
import os
from unittest import mock

import pytest

import autograd_core as ag
from autograd_core import distributed as dist
from autograd_core.nn.parallel import DistributedDataParallel
from autograd_core.nn.training import Run
from autograd_core.utils.data import DistributedSampler
from tests import devices
from tests.distributed import mishaps
from tests.distributed.checks import CHECKS
from tests.distributed.jobs import needs_mpi, run_ranks
from tests.interpreter import run_python

ON_CUDA = ["collectives", "compiled_steps", "join_lets_a_rank_run_out"]


@pytest.fixture
def world_of_one():
    with mock.patch.dict(os.environ):
        dist.init_process_group()
        yield
        dist.destroy_process_group()


def assert_passed(job, names):
    assert job.stdout.splitlines() == [f"passed {name}" for name in names], job.stdout[-5000:]
    assert job.returncode == 0


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_on_the_cpu(ranks):
    assert_passed(run_ranks(ranks, "-m", "tests.distributed.checks", "cpu"), CHECKS)


@needs_mpi
@pytest.mark.skipif(devices.why_no_emulator() is not None, reason="needs the CUDA emulator")
def test_two_ranks_on_emulated_gpus(request):
    names = CHECKS if request.config.getoption("--all-cases") else ON_CUDA
    assert_passed(run_ranks(2, "-m", "tests.distributed.checks", "cuda", *names), names)


@pytest.mark.parametrize("name", ["collectives", "eager_steps", "join_lets_a_rank_run_out"])
def test_a_world_of_one(world_of_one, name):
    assert (dist.get_rank(), dist.get_world_size(), os.environ["LOCAL_RANK"]) == (0, 1, "0")
    CHECKS[name](0, 1, "cpu")


@needs_mpi
@pytest.mark.parametrize(
    ("mishap", "cause", "step", "later_ranks"),
    [
        ("raises", "IndexError: list index out of range", 8, 3),
        ("is killed", "Killed", 8, 1),
        ("exits", "rank 1 has ended", 8, 1),
        ("is interrupted", "KeyboardInterrupt", 9, 2),
    ],
)
def test_a_mishap_ends_the_job_and_any_ranks_go_on(
    world_of_one, tmp_path, mishap, cause, step, later_ranks
):
    job = run_ranks(2, "-m", "tests.distributed.mishaps", tmp_path, mishap)
    assert job.returncode != 0 and cause in job.stdout, job.stdout[-3000:]
    run = Run("one", tmp_path)
    assert run.load()["position"]["step"] == step
    if later_ranks == 1:
        mishaps.fit(tmp_path)
    else:
        assert run_ranks(later_ranks, "-m", "tests.distributed.mishaps", tmp_path).returncode == 0
    whole = mishaps.fit(tmp_path / "whole").run.load()
    ag.testing.assert_close(run.load()["model"], whole["model"], rtol=0, atol=1e-5)
    for got, expected in zip(
        *[each["position"]["history"] for each in (run.load(), whole)], strict=True
    ):
        assert got | {"seconds": 0} == pytest.approx(expected | {"seconds": 0}, abs=1e-5)
    assert len((run.path / "log.jsonl").read_text().splitlines()) == 3


@needs_mpi
def test_cores_are_shared_and_a_wait_has_an_end(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    program = """
import datetime, os, time, autograd_core as ag, autograd_core.distributed
from autograd_core.backends.cpu.threads import usable_cpus
from tests.distributed.jobs import hide_cupy
hide_cupy()
early = [int(os.environ[name]) for name in ("WORLD_SIZE", "RANK", "LOCAL_RANK")]
ag.distributed.init_process_group("gloo", timeout=datetime.timedelta(seconds=0.2))
assert ag.get_num_threads() == max(usable_cpus() // 2, 1)
assert early == [2, *[ag.distributed.get_rank()] * 2]
try:
    time.sleep(1000) if ag.distributed.get_rank() else ag.distributed.barrier()
except TimeoutError as error:
    print(error)
"""
    job = run_ranks(2, "-c", program)
    assert "rank 0 is in barrier(), but after 0.2 s" in job.stdout and job.returncode != 0


@needs_mpi
def test_another_launcher_is_not_taken_for_a_world_of_one():
    program = "import autograd_core as ag; ag.distributed.init_process_group()"
    assert "WORLD_SIZE is 2, but MPI has 1" in run_python("-c", program, WORLD_SIZE=2).stderr


@pytest.mark.parametrize("count", [0, 1, 7, 9])
@pytest.mark.parametrize("drop_last", [False, True])
def test_the_shares_cover_the_dataset(count, drop_last):
    samplers = [DistributedSampler(range(count), 3, rank, drop_last=drop_last) for rank in range(3)]
    shares, each = [list(sampler) for sampler in samplers], (count + 2 * (not drop_last)) // 3
    assert [*map(len, shares)] == [*map(len, samplers)] == [each] * 3
    assert len(set().union(*shares)) == min(count, 3 * each) and list(samplers[0]) == shares[0]
    samplers[0].set_epoch(1)
    assert count < 7 or list(samplers[0]) != shares[0]
    assert list(DistributedSampler(range(4), 3, 1, shuffle=False)) == [1, 0]


MISTAKES = {
    "already been called": dist.init_process_group,
    "no groups but": lambda: dist.barrier(object()),
    "no rank 1": lambda: dist.broadcast(ag.ones(1), 1),
    "AVG is not defined for int64": lambda: dist.all_reduce(ag.arange(2), dist.ReduceOp.AVG),
    "use a ReduceOp": lambda: dist.all_reduce(ag.ones(1), "sum"),
    "1 ranks need 1 times 2 float32": lambda: dist.all_gather([ag.ones(3)], ag.ones(2)),
    "no parameter requires grad": lambda: DistributedDataParallel(ag.nn.ReLU()),
    "the module is on cpu": lambda: DistributedDataParallel(ag.nn.Linear(1, 1), ["numpy"]),
    "no rank 3": lambda: DistributedSampler(range(4), 3, 3),
    "cannot be batched": lambda: ag.vmap(dist.all_reduce)(ag.ones(2, 2)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(world_of_one, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (r"init_process_group\(\) first", dist.get_rank),
        ("backend='tcp'", lambda: dist.init_process_group("tcp")),
        ("leave init_method out", lambda: dist.init_process_group(init_method="tcp://x")),
        ("must be positive", lambda: dist.init_process_group(timeout=datetime.timedelta(0))),
        ("this is rank 0 of 1", lambda: dist.init_process_group(world_size=2, rank=0)),
    ],
)
def test_mistakes_before_there_is_a_world(message, call):
    with pytest.raises(ValueError, match=message):
        call()

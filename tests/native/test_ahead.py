"""Libraries built in the background."""

import time
from pathlib import Path

import pytest

from autograd_core.backends.cpu.native import ahead, build
from tests.interpreter import run_source
from tests.native.test_build import libraries, wrapped_compiler

# Two small libraries stand in for a model's, on a machine with cores to spare.
START = """
import os, threading, time
from autograd_core.backends.cpu import threads
from autograd_core.backends.cpu.native import ahead, runtime
threads.usable_cpus = lambda: 4
ahead.FOLLOWERS = {"regression": ("optimizers",)}
runtime.Library("regression").address_of("kernels")
"""
FINISH = """
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
"""


def built(cache):
    return [path.name.split("-")[0] for path in libraries(cache)]


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return False


def test_every_library_that_is_expected_exists():
    named = {*ahead.FOLLOWERS, *(name for names in ahead.FOLLOWERS.values() for name in names)}
    assert named <= {path.stem for path in build.SOURCES.glob("*.cpp")}


def test_followers_are_built_on_a_cold_start_with_cores_to_spare_and_only_then(tmp_path):
    def start(threads):
        done = run_source(START + FINISH, XDG_CACHE_HOME=tmp_path, OMP_NUM_THREADS=threads)
        assert done.stderr == ""
        return built(tmp_path)

    assert start(threads=1) == ["regression", "runtime"]
    assert start(threads=2) == ["regression", "runtime"]
    libraries(tmp_path)[0].unlink()
    assert start(threads=2) == ["optimizers", "regression", "runtime"]


def test_a_failure_in_the_background_is_silent(tmp_path):
    compiler = wrapped_compiler(tmp_path, 'case "$*" in *optimizers*) exit 1;; esac')
    done = run_source(START + FINISH, XDG_CACHE_HOME=tmp_path, OMP_NUM_THREADS=2, CXX=compiler)
    assert (done.stderr, built(tmp_path)) == ("", ["regression", "runtime"])


FORK = """
if os.fork() == 0:
    os._exit(runtime.Library("optimizers").address_of("kernels") is None)
assert os.wait()[1] == 0
"""


@pytest.mark.parametrize(
    ("ending", "more"), [("", []), (FORK, ["optimizers"])], ids=["exit", "fork"]
)
def test_an_unfinished_build_leaves_no_process_file_or_lock(tmp_path, ending, more):
    note = tmp_path / "sleeper"
    hang = f"[ -e {note} ] || {{ sleep 300 & echo $! > {note}.new; mv {note}.new {note}; wait; }}"
    compiler = wrapped_compiler(tmp_path, f'case "$*" in *optimizers*) {hang};; esac')
    begun = f"while not os.path.exists({str(note)!r}): time.sleep(0.01)\n"
    run_source(START + begun + ending, XDG_CACHE_HOME=tmp_path, OMP_NUM_THREADS=2, CXX=compiler)
    assert built(tmp_path) == [*more, "regression", "runtime"]
    assert not list(tmp_path.rglob("building-*"))
    for _ in range(500):  # A killed process takes a moment to go.
        if not is_running(int(note.read_text())):
            return
        time.sleep(0.01)
    pytest.fail("the compiler's child outlived the process")

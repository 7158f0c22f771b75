import gc
import os
import signal
import sys
import zlib
from itertools import filterfalse

import pytest
from hypothesis import HealthCheck, settings

import autograd_core as ag
from autograd_core.backends.cpu.native import runtime
from tests import devices

settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=500, derandomize=False
)
settings.load_profile("quick")
devices.register_test_devices()


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=["cpu", "numpy", "strict", "cuda"],
        help="run device tests on this device alone; cuda means a real card, not the emulator",
    )
    parser.addoption(
        "--no-skips", action="store_true", help="fail if any test is skipped or expected to fail"
    )
    parser.addoption(
        "--all-cases", action="store_true", help="run every case of the tests marked `share`"
    )


def pytest_configure(config):
    # A shell's background job starts with Ctrl-C ignored, and so would the programs under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line(
        "markers",
        "share(fraction, device=None): run a fixed share of these cases, or of those on a device, "
        "as each builds kernels. --all-cases and --device run them all.",
    )
    if config.getoption("--device") == "cuda":
        try:
            ag.zeros(1, device="cuda")
        except RuntimeError as error:
            raise pytest.UsageError(f"--device cuda: {error}") from None
    elif devices.why_no_emulator() is None:
        from tests import cuda_emulator

        cuda_emulator.install()
        devices.hide_first_uses(cuda_emulator)
        os.environ.setdefault("AUTOGRAD_CORE_TUNING", "cublas")  # Its timings would mean nothing.


def pytest_collection_modifyitems(config, items):
    if not (config.getoption("--all-cases") or config.getoption("--device")):
        left_out = set(filterfalse(_is_in_its_share, items))
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = filterfalse(left_out.__contains__, items)


def pytest_collection_finish():
    # The tests and their imports live to the end, and every full collection would walk them.
    gc.collect()
    gc.freeze()


def _is_in_its_share(item):
    params = getattr(getattr(item, "callspec", None), "params", {})
    own_device = params.get("device", params.get("any_device"))
    return all(
        zlib.crc32(item.nodeid.encode()) < mark.args[0] * 2**32
        for mark in item.iter_markers("share")
        if params and mark.kwargs.get("device", own_device) == own_device
    )


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name == "cuda_emulator" and _why_not_emulating(parent.config):
        return _UnusedEmulator.from_parent(parent, path=module_path)
    return None


def _why_not_emulating(config):
    on_a_card = config.getoption("--device") == "cuda"
    return "--device cuda replaces the CUDA emulator" if on_a_card else devices.why_no_emulator()


class _UnusedEmulator(pytest.Module):
    """Skips the emulator's own tests unread, because importing them installs it."""

    def collect(self):
        pytest.skip(_why_not_emulating(self.config))


def pytest_sessionfinish(session):
    config = session.config
    if config.getoption("--no-skips") and not hasattr(config, "workerinput"):
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if any(terminal.stats.get(outcome) for outcome in ("skipped", "xfailed", "xpassed")):
            terminal.write_line("\n--no-skips: some tests did not run to a verdict", red=True)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_generate_tests(metafunc):
    """`device` is each full backend in turn. `any_device` adds array-api-strict."""
    only = metafunc.config.getoption("--device")
    problem = None if only == "cuda" else devices.why_no_emulator()
    full = ["cpu", "numpy", "cuda"]
    for fixture, names in (("device", full), ("any_device", [*full, "strict"])):
        if fixture in metafunc.fixturenames:
            skip = pytest.mark.skipif(problem is not None, reason=str(problem))
            params = [
                pytest.param(name, marks=[skip] if name == "cuda" else [])
                for name in names
                if only in (None, name)
            ]
            metafunc.parametrize(fixture, params)


@pytest.fixture
def on_each_device(device):
    ag.set_default_device(device)


@pytest.fixture(autouse=True)
def every_kernel_builds(caplog):
    """NumPy takes over from a kernel that fails to compile, so no other check would see it."""
    yield
    notices = [
        each.getMessage() for each in caplog.get_records("call") if each.name == "autograd_core"
    ]
    assert not notices or runtime.problem() is not None, notices


@pytest.fixture(autouse=True)
def no_error_is_left_on_a_gpu():
    """A bad index is raised by a later read, which must not be one of the next test's."""
    yield
    cuda = sys.modules.get("autograd_core.backends.cuda.backend")
    for backend in cuda.opened_backends() if cuda else ():
        backend.synchronize()


@pytest.fixture(autouse=True)
def fresh_defaults():
    ag.manual_seed(0)
    yield
    ag.set_default_device(None)
    ag.set_default_dtype(ag.float32)

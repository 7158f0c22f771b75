from unittest import mock

import pytest

import autograd_core as ag
from autograd_core.backends import settings
from autograd_core.backends.cpu.native import build, runtime
from autograd_core.backends.devices import backend_for


@pytest.fixture(autouse=True)
def native_kernels():
    if settings.is_native_off() or build.find_compiler() is None:
        pytest.skip(f"needs the native kernels, but {runtime.problem()}")
    assert runtime.problem() is None
    threads = ag.get_num_threads()
    with mock.patch.dict(backend_for("numpy").fused, clear=True):  # The reference is the composite.
        yield
    if ag.get_num_threads() != threads:
        ag.set_num_threads(threads)

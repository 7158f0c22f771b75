import warnings

import pytest

import autograd_core as ag
from tests import devices


@pytest.fixture(autouse=True)
def gpu(request):
    chosen = request.config.getoption("--device")
    if chosen not in (None, "cuda"):
        pytest.skip(f"--device {chosen} leaves CUDA out")
    if problem := chosen is None and devices.why_no_emulator():
        pytest.skip(problem)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "compile:")
        yield ag.device("cuda", 0)


@pytest.fixture
def second_gpu():
    if ag.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    return ag.device("cuda", 1)


@pytest.fixture
def emulator(request):
    """The emulator, for its counters and settings."""
    if request.config.getoption("--device") == "cuda":
        pytest.skip("only the emulator counts calls")
    from tests import cuda_emulator

    return cuda_emulator

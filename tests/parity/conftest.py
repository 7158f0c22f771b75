import sys

import pytest


@pytest.fixture(autouse=True, scope="session")
def one_thread_for_pytorch():
    """On tensors this small its other threads only spin, on cores that other tests could use."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)

import warnings

import pytest

import autograd_core as ag


@pytest.fixture
def on_each_device(device):
    ag.set_default_device(device)


@pytest.fixture(autouse=True)
def no_unexpected_fallback():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "compile:")
        yield

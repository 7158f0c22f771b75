import warnings

import pytest


@pytest.fixture(autouse=True)
def no_unexpected_fallback():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "compile:")
        yield

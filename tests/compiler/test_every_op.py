"""Each op's record, compiled. Operands are made inside, so that the op is fused with them."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import autograd_core as ag
from tests.compiler.batches import assert_all_compile
from tests.ops.arrays import placed
from tests.ops.cases import BATCHABLE
from tests.ops.sampling import Form, Sampler

pytestmark = pytest.mark.share(0.35)

CASES = [case for case in BATCHABLE if "rand" not in case.name]  # Those seed the generator.
CHUNKS = 6


def call_of(case, data, form, dtype):
    arguments = case.arguments(Sampler(data, form, dtype, case.domain, smooth=True))
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    constants = {n: each for n, each in enumerate(arguments) if not isinstance(each, np.ndarray)}
    function, count = case.function, len(arguments)

    def call(*tensors):
        copies = (each.clone() for each in tensors)
        return function(*[constants[n] if n in constants else next(copies) for n in range(count)])

    def make():
        tensors = [placed(each, "cpu", form is Form.STRIDED).detach() for each in arrays]
        return [
            each.requires_grad_(case.differentiable and each.dtype.is_inexact) for each in tensors
        ]

    return call, make


@pytest.mark.parametrize("chunk", range(CHUNKS))
@pytest.mark.parametrize(
    ("form", "dtype", "where"),
    [
        (Form.CONTIGUOUS, ag.float32, "outside"),
        (Form.STRIDED, ag.float32, "inside"),
        (Form.EMPTY, ag.float32, "inside"),
        (Form.STRIDED, ag.float64, "outside"),
        (Form.CONTIGUOUS, ag.int64, "inside"),
    ],
    ids=str,
)
@given(data=st.data())
@settings(max_examples=max(settings().max_examples // 50, 2), phases=[Phase.generate])
def test_compiled_equals_eager(chunk, form, dtype, where, data):
    calls = {
        case.name: call_of(case, data, form, dtype if dtype in case.dtypes else case.dtypes[0])
        for case in CASES[chunk::CHUNKS]
    }
    assert_all_compile(calls, where)

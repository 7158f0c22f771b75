"""The large models at full size, planned but not run."""

import functools

import pytest

from tests.cuda import counts, registers

_count = functools.cache(counts.count)


@pytest.mark.parametrize("name", counts.LEAST)
def test_a_step_does_little_more_than_it_must(name, emulator):
    figures, least, _ = _count(name, emulator, "mma")
    assert least.other_bytes <= figures.other_bytes <= 1.5 * least.other_bytes
    assert least.flops <= figures.flops <= 1.2 * least.flops
    assert figures.memory <= 1.3 * least.memory


def test_their_busiest_kernels_spill_no_registers(emulator):
    calls = [call for name in counts.LEAST for call in _count(name, emulator, "mma")[2]]
    heavy = [call for call in calls if call.traffic > 100e6 or call.flops]
    busiest = {call.name: call for call in sorted(heavy, key=lambda call: call.traffic)}
    del busiest["gemm"]
    assert busiest and not registers.spills_among(call.instance for call in busiest.values())

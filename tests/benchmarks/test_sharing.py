"""The timing of two processes on the same cores."""

from autograd_core.benchmarks import sharing
from autograd_core.benchmarks.contenders import CONTENDERS


def test_each_round_is_compared_with_itself():
    times = sharing.Times(alone=[0.001, 0.002, 0.004], together=[0.004, 0.005, 0.008])
    assert sharing.report([times]) == "2.000 ms alone, 5.000 together, keeps 40%"


def test_both_processes_are_timed_alone_and_together():
    (contender,) = (each for each in CONTENDERS if each.name == "numpy")
    pair = sharing.measure("tiny", contender, rounds=2, seconds=0.001)
    assert [[len(each) for each in times] for times in pair] == [[2, 2], [2, 2]]

import math

import numpy as np
import pytest
from scipy import stats

from autograd_core.benchmarks import compare, saved
from autograd_core.benchmarks.compare import Verdict
from tests.benchmarks.runs import run, scaling, timing


def compared(old, new, threshold=0.1):
    return compare.compare(saved.parse(old), saved.parse(new), threshold)


def on_a_machine(seconds, flops=1.0, bandwidth=1.0, workload="mlp"):
    """Return a row from a machine that takes these times as long as usual."""
    rates = {"machine_flops_per_second": 1e11 / flops, "machine_bytes_per_second": 1e10 / bandwidth}
    return timing(workload, "native", seconds, **rates)


@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        (on_a_machine(1.05), Verdict.SAME),
        (on_a_machine(1.2), Verdict.SLOWER),
        (on_a_machine(0.8), Verdict.FASTER),
        (on_a_machine(1.3, 1.3, 1.3), Verdict.DRIFT),
        (on_a_machine(1.3, 1.0, 1.3), Verdict.DRIFT),
        (on_a_machine(1.6, 1.3, 1.3), Verdict.SLOWER),
        (on_a_machine(1.0, 0.7, 0.7), Verdict.MASKED),
        (on_a_machine(0.7, 0.7, 0.7), Verdict.SAME),
        (on_a_machine([0.8, 1.3, 2.0]), Verdict.NOISY),
        (on_a_machine([1.49, 1.5, 1.51]), Verdict.SLOWER),
        (on_a_machine([1.2] * 13 + [9.0, 30.0]), Verdict.SLOWER),
        (on_a_machine([1.0] * 13 + [9.0, 30.0]), Verdict.SAME),
    ],
)
def test_a_change_is_set_against_noise_and_drift(row, verdict):
    (change,) = compared(run(on_a_machine(1.0)), run(row)).changes
    assert change.verdict is verdict


def test_the_noise_is_that_of_yuens_test():
    old, new = (np.random.default_rng(n).lognormal(0, 0.1, n) for n in (15, 7))
    test = stats.ttest_ind(np.log(old), np.log(new), equal_var=False, trim=0.2)
    low, high = test.confidence_interval(0.98)
    assert math.log(compare.noise(old, new, 0.01)) == pytest.approx(1.17 * (high - low) / 2)


def test_false_alarms_are_rare_and_slowdowns_are_found():
    generator = np.random.default_rng(0)

    def simulated(drift, slowdown):
        rows = []
        for place in range(12):
            stalls = np.where(generator.random(15) < 0.05, 2, 1)
            process, flops, bandwidth = drift * generator.lognormal(0, [0.02, 0.04, 0.04])
            slots = process * stalls * generator.lognormal(0, 0.03, 15)
            rows.append(
                on_a_machine(slots * (1 if place else slowdown), flops, bandwidth, str(place))
            )
        return run(*rows)

    def alarms(slowdown):
        drifts = np.linspace(0.9, 1.3, 20)
        found = [compared(simulated(1, 1), simulated(each, slowdown)) for each in drifts]
        return [change.workload for each in found for change in each.having(Verdict.SLOWER)]

    assert alarms(1) == []
    assert alarms(1.5) == ["0"] * 20


def test_peers_show_the_drift_unless_they_were_upgraded():
    old, new = (
        run(timing("add/small", "native", x), timing("add/small", "torch", x), kind="ops")
        for x in (1.0, 1.5)
    )
    (change,) = compared(old, new).changes
    assert (change.drift, change.verdict) == (pytest.approx(1.5), Verdict.DRIFT)
    new["versions"]["torch"] = "3"
    (change,) = compared(old, new).changes
    assert (change.drift, change.verdict) == (None, Verdict.SLOWER)


def test_a_row_with_no_yardstick_takes_the_drift_of_its_device():
    old, new = (
        run(on_a_machine(x, x, x), timing("import", "autograd_core", x), timing("mlp", "cuda", x))
        for x in (1.0, 1.5)
    )
    assert [each.drift for each in compared(old, new).changes] == [1.5, 1.5, None]


def test_scaling_is_compared_on_one_rank_and_on_two():
    old, new = (run(scaling("mlp", "native", 1.0, two), kind="scaling") for two in (1.1, 2.0))
    verdicts = {each.workload: each.verdict for each in compared(old, new).changes}
    assert verdicts == {"mlp/1 rank": Verdict.SAME, "mlp/2 ranks": Verdict.SLOWER}


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (run(), "it was not chosen"),
        (run(failed={"mlp": "it broke"}), "it broke"),
        (run(unavailable={"native": "no compiler"}), "no compiler"),
        (run(dropped=[{"workload": "mlp", "contender": "native", "reason": "late"}]), "late"),
        (run(timing("mlp", "native", 1.0, threads=4)), "threads was 2 and is 4"),
        (run(timing("mlp", "native", [1.0])), "only one slot"),
    ],
)
def test_a_row_that_cannot_be_compared_has_its_reason(new, reason):
    found = compared(run(timing("mlp", "native", 1.0), timing("mlp", "torch", 1.0)), new)
    (unchecked,) = found.unchecked
    assert unchecked.startswith("native on mlp ") and reason in unchecked
    assert not found.changes


@pytest.mark.parametrize(
    ("name", "value"),
    [("dtype", "float64"), ("threads", 4), ("scale_batch", 2), ("batch_size", 2)],
)
def test_other_settings_are_refused(name, value):
    new = run()
    new["settings"][name] = value
    with pytest.raises(ValueError, match=f"{name} was .* and is {value}"):
        compared(run(), new)

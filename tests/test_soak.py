"""The verdict of the soak program, which itself takes too long to run here."""

import pytest

from tests.soak import Sample, judge


@pytest.mark.parametrize(
    ("sample_at", "is_flat"),
    [
        (lambda epoch: Sample(min(epoch, 90) * 2**20, 5000), True),
        (lambda epoch: Sample(2**30 if epoch == 299 else 2**20, 5000), True),
        (lambda epoch: Sample(epoch * 2**14, 5000), False),
        (lambda epoch: Sample(2**20, 100 * epoch), False),
    ],
    ids=["warm-up", "spike", "pages", "objects"],
)
def test_only_lasting_growth_fails(sample_at, is_flat):
    assert judge(list(map(sample_at, range(300))))[0] is is_flat

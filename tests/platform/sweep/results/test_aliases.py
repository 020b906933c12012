"""Which trials may contend for an alias."""

from types import SimpleNamespace

import pytest

from platform.sweep.results.aliases import of_fastest_families


@pytest.mark.parametrize(
    ("speeds", "admitted"),
    [
        ({"quick": [90, 100, 110], "slow": [40, 50, 60]}, {"quick"}),
        ({"quick": [90, 100, 110], "nearly": [80, 90, 95], "slow": [50]}, {"quick", "nearly"}),
        ({"quick": [30, 100, 110], "slow": [40, 50, 200]}, {"quick"}),
    ],
    ids=["a clear lead", "a lead within the noise", "one odd timing in each"],
)
def test_the_noise_of_timing_does_not_choose_the_fastest_family(speeds, admitted):
    trials = [
        SimpleNamespace(job=SimpleNamespace(family=family), speed=speed)
        for family, timings in speeds.items()
        for speed in timings
    ]
    assert of_fastest_families(trials) == [trial for trial in trials if trial.job.family in admitted]

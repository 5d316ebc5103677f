"""Simulated losses of power, for every stored format. $STATES and $SEED choose more, or others."""

import os

import pytest
from outage import replay
from promises import CASES, DURABLE, prepare

STATES, SEED = int(os.environ.get("STATES", 200)), int(os.environ.get("SEED", 0))


@pytest.mark.parametrize("case", CASES)
def test_what_was_promised_survives(case):
    states = replay(*prepare(case), STATES, SEED)
    print(f"{case}: {states} states")
    assert states >= min(STATES, 10)


@pytest.mark.parametrize("case", DURABLE)
def test_a_disk_that_ignores_syncs_is_caught(case):
    recording, check = prepare(case)
    with pytest.raises(AssertionError, match="^lost"):
        replay(recording, check, most=1, honours_syncs=False)

"""A few simulated losses of power. full_loss.py has many, for every format."""

import pytest
from outage import replay
from promises import prepare


@pytest.mark.parametrize("case", ["run.weir?keep=2", "run.bp?sync=commit&mode=append", "directory"])
def test_what_was_promised_survives(case):
    assert replay(*prepare(case), most=4) == 4

import pytest
from limits import QUICK, try_both_sides


@pytest.mark.parametrize("name", QUICK)
def test_limit(name):
    try_both_sides(*QUICK[name], seconds=10)

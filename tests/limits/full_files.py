import pytest
from limits import COSTLY, try_both_sides


@pytest.mark.parametrize("name", COSTLY)
def test_limit(name):
    try_both_sides(*COSTLY[name], seconds=60)

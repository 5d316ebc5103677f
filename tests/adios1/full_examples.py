"""Every example program that succeeds on ADIOS 1.13 prints and stores the same on Weir."""

import pytest
from examples import SERIES, compare


def test_all_57_are_listed():
    assert sum(map(len, SERIES.values())) == 57


@pytest.mark.parametrize("series", SERIES)
def test_a_series_of_examples(series, tmp_path):
    compare(series, tmp_path)

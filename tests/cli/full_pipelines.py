"""Sorting by further kinds of key."""

import pytest
from test_pipelines import cp, ignore_leaks_of_mpi, sort_particles  # noqa: F401


@pytest.mark.parametrize("key", ["energy", "kind"])
def test_particles_are_sorted_together(weir, cp, array, key):  # noqa: F811
    sort_particles(weir, cp, array, key)

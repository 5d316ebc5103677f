"""HDF5 and NetCDF-4 from a real MPI program, which also checks the memory of each rank."""

import numpy as np
import pytest
import xarray
from processes import BUILD, mpirun, run


@pytest.mark.parametrize("path", ["x.h5", "x.nc"])
def test_six_ranks_write_one_array(path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own
    run(*mpirun(6), BUILD / "tests/hdf5_columns", path)
    with xarray.open_dataset(path) as data:
        for step in 0, 1:
            expected = np.arange(2048 * 3072).reshape(2048, 3072) + step
            assert np.array_equal(data["a"][step], expected)
            assert np.array_equal(data["firsts"][step], expected[0, ::512])

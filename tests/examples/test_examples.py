import shutil

import numpy as np
import pytest
from heat import SIZE, STEPS, assert_analysis, serial_heat
from processes import BUILD, SOURCE, mpirun, run

EXAMPLES = BUILD / "examples"


@pytest.fixture(autouse=True)
def ignore_leaks_of_mpi(request, monkeypatch, scratch_folder):
    if "heat" in request.node.name:
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


@pytest.mark.parametrize("location", ["wave.weir", "stream:wave"])
def test_the_serial_pair(start, location):
    reader = start(EXAMPLES / "reader", location)
    run(EXAMPLES / "writer", location)
    assert reader.finish().stdout == "".join(f"step {n}: sum {8 * n + 7}\n" for n in range(5))


@pytest.mark.parametrize("writers, readers", [(3, 2), (1, 4)])
def test_heat_through_a_stream_and_a_file(start, weir, writers, readers):
    shutil.copy(SOURCE / "examples/weir.ini", ".")
    plates = list(serial_heat())
    analysis = start(*mpirun(readers), EXAMPLES / "analysis")
    run(*mpirun(writers), EXAMPLES / "heat", str(SIZE), str(STEPS))
    assert_analysis(analysis.finish().stdout, plates)

    assert_analysis(run(*mpirun(readers), EXAMPLES / "analysis", "heat.weir").stdout, plates[::25])
    stored = np.frombuffer(weir("dump", "heat.weir", "T", "--raw", text=False).stdout)
    np.testing.assert_allclose(stored, np.ravel(plates[::25]), rtol=1e-12)

import shutil

import numpy as np
import pytest
from processes import BUILD, SOURCE, mpirun, run

EXAMPLES = BUILD / "examples"
SIZE, STEPS = 37, 30


@pytest.fixture(autouse=True)
def ignore_leaks_of_mpi(request, monkeypatch, scratch_folder):
    if "heat" in request.node.name:
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


def serial_heat():
    """The same plate, whole, step by step."""
    y, x = np.indices((SIZE, SIZE))
    plate = 100 / (1 + ((x - 0.3 * SIZE) ** 2 + (y - 0.4 * SIZE) ** 2) / 16)
    for _ in range(STEPS):
        yield plate
        wide = np.pad(plate, 1)
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        plate = plate + 0.2 * (around - 4 * plate)


def assert_analysis(output, plates):
    *lines, rate = output.splitlines()
    printed = [[float(word) for word in line.split()[5::2]] for line in lines]
    rows = np.indices((SIZE, SIZE))[0]
    expected = [[t.mean(), t.max(), (t * rows).sum() / t.sum()] for t in plates]
    np.testing.assert_allclose(printed, expected, rtol=1e-8)
    assert rate.endswith("GB/s")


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

"""The Python package. It is used only in child processes: see python_command."""

import re
import signal

import pytest
from processes import FERRET_DATA, SOURCE, mpirun, require, run


def test_the_package(python_command):
    cases = SOURCE / "tests/bindings/python_cases.py"
    run(*python_command, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", cases)


def test_the_manual_runs(python_command):
    code = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/arrays/python.md").read_text(), re.S)
    printed = run(*python_command, "-c", "\n".join(code) + "print(totals)").stdout
    assert "2 1.0 275.0\n[273. 274. 275.]\n[0. 1. 2.] [('pressure', 'rank-3')]\n[6552" in printed


@pytest.mark.parametrize(
    "setup, wait",
    [
        ("r = weir.Reader('stream:a')", "r.next_step()"),
        ("p = weir.Pool()", "p.wait('key')"),
        ("w = weir.Writer('stream:a?timeout=never'); w.commit()", "w.close()"),
        (
            "w = weir.Writer('stream:a?timeout=never&budget=1KiB')",
            "while True: w.write('a', [0] * 100); w.commit()",
        ),
    ],
)
def test_ctrl_c_ends_a_wait(python_command, start, setup, wait):
    code = f"""
import signal, sys, threading, weir
signal.signal(signal.SIGINT, signal.default_int_handler)
{setup}
try:
    threading.Timer(0.3, lambda: print("waiting", file=sys.stderr, flush=True)).start()
    {wait}
except KeyboardInterrupt:
    print("interrupted")
"""
    process = start(*python_command, "-c", code)
    process.wait_for("waiting")
    process.send_signal(signal.SIGINT)
    assert process.finish().stdout == "interrupted\n"


def test_ranks_of_mpi4py_couple(python_command, start):
    opening = "import numpy as np, weir; from mpi4py.MPI import COMM_WORLD as comm\n"
    reading = """
with weir.Reader("stream:live", comm) as reader:
    for step in reader:
        total = comm.allreduce(step["a"][comm.rank :: comm.size].sum())
        if comm.rank == 0:
            print(total, step["p"][...])
"""
    writing = """
with weir.Writer("stream:live", comm) as writer:
    for step in range(2):
        writer.write("a", [comm.rank + step], shape=[comm.size], start=[comm.rank])
        writer.write("p", np.full(comm.rank, step + comm.rank), joined=True)
        writer.commit()
"""
    readers = start(*mpirun(2), *python_command, "-c", opening + reading)
    run(*mpirun(3), *python_command, "-c", opening + writing)
    assert readers.finish().stdout == "3 [1 2 2]\n6 [2 3 3]\n"


def test_xarray_sees_what_it_sees_in_the_netcdf_file(python_command, weir):
    winds = FERRET_DATA / "monthly_navy_winds.cdf"
    require(winds.exists(), "ferret-datasets")
    weir("cp", winds, "winds.weir")
    code = f"""
import xarray
ours, theirs = map(xarray.open_dataset, ["winds.weir", "{winds}"])
xarray.testing.assert_identical(ours, theirs)
"""
    run(*python_command, "-c", code)

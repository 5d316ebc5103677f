"""Writes workflows of the module in programs/script.c, and runs drivers on them."""

import json
import os
import tempfile
from pathlib import Path

from processes import BUILD, mpirun, require, run

SCRIPT = BUILD / "tests/iel_script"
STOCK = BUILD / "lib/weir/iel-driver"
LAPLACE = BUILD / "examples/laplace"


def mpi_environment():
    """For whatever starts mpirun itself. Open MPI leaks, so leaks are not looked for."""
    require(STOCK.exists(), "a build with MPI")
    settings = {"pml": "ob1", "btl": "self,vader"}
    settings |= {"btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
    return {
        **os.environ,
        **{f"OMPI_MCA_{name}": value for name, value in settings.items()},
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "TMPDIR": tempfile.mkdtemp(dir=Path.cwd().parent),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
    }


def drive(ranks, driver=SCRIPT, file="w.cfg", status=0):
    # Otherwise mpirun spends two seconds on ending ranks that have ended.
    quick = ["--mca", "odls_base_sigkill_timeout", "0"]
    return run(*mpirun(ranks), *quick, driver, file, status=status, env=mpi_environment())


def module(name, *orders, size=1, reads=(), writes=()):
    def ranges(pairs):
        return ", ".join(f"[{first}L, {last}L]" for first, last in pairs)

    return (
        f'{{ name = "{name}"; function = "script"; args = ({json.dumps(orders)[1:-1]}); '
        f"size = {size}; shared_bc_read = ({ranges(reads)}); "
        f"shared_bc_write = ({ranges(writes)}); }}"
    )


def write(*modules, rest=""):
    Path("w.cfg").write_text("modules = (\n" + ",\n".join(modules) + f");\n{rest}\n")


def trace():
    """Rows of (module, rank, order, result), in the order of time."""
    rows = [line.split("|", 3) for line in Path("trace").read_text().splitlines()]
    return [(name, int(rank), order, result.strip()) for name, rank, order, result in rows]


def results(name, rank=0):
    return [row[3] for row in trace() if row[:2] == (name, rank)]


def weighted(values):
    """What the order `sum` gives for a mapping from indexes to values."""
    return str(sum(value * (1 + index % 7) for index, value in values.items()))


def filled(first, last, value):
    return {index: value + index % 1000 for index in range(first, last + 1)}

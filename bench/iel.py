"""OpenDIEL's calls beside plain MPI and files. The programs are in iel/."""

from __future__ import annotations

import filecmp
import os
import shutil

from measure import Bench, Goal, Row, Trial, TrialFailed

LAUNCH = (
    "--mca mpi_yield_when_idle 0 --mca pml ob1 --mca btl self,vader "
    "--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)
SWEEPS = "1000"
EXAMPLE = "../examples/laplace"


def launch(bench: Bench, placement: str, program: str, *arguments: str) -> float:
    mpirun = shutil.which("mpirun")
    if not mpirun:
        raise TrialFailed("there is no mpirun")
    flags = [*LAUNCH.split(), *placement.split(), *["--allow-run-as-root"] * (os.geteuid() == 0)]
    command = [*flags, str(bench.programs / program), *arguments]
    return float(bench.run(mpirun, command, {"TMPDIR": str(bench.folder)}))


def laplace(*workflow: str) -> Trial:
    def trial(bench: Bench) -> float:
        serial, shared = bench.folder / "serial.out", bench.folder / "laplace.out"
        if not serial.exists():
            bench.run(f"{EXAMPLE}/laplace-serial", ["1000", SWEEPS], {})
            (bench.folder / "two.cfg").write_text(bench.run(f"{EXAMPLE}/workflow", ["2"], {}))
        rate = launch(bench, "-n 2 --bind-to core", "iel-laplace", SWEEPS, *workflow)
        if not filecmp.cmp(serial, shared, shallow=False):
            raise TrialFailed("the result is not the serial one")
        shared.unlink()
        return rate

    return trial


def handover(way: str, servers: int = 1) -> Trial:
    def trial(bench: Bench) -> float:
        (bench.folder / "tuples.cfg").write_text(
            f"""tuple_space_size = {servers};
            modules = ({{ function = "ielTupleServer"; size = {servers}; }},
                       {{ function = "giver"; args = ("{way}"); }},
                       {{ function = "taker"; args = ("{way}"); }});"""
        )
        placement = f"-n {servers + 2} --oversubscribe --bind-to none"
        return launch(bench, placement, "iel-tuples", "tuples.cfg")

    return trial


ROWS = [
    Row(
        "iel-laplace",
        "Laplace, 1000 × 1000, on two ranks",
        "sweeps/s",
        {"IEL_bc_exchange": laplace("two.cfg"), "plain MPI": laplace()},
        [Goal("IEL_bc_exchange", ("plain MPI",), 0.95)],
        trials=2,
    ),
    Row(
        "iel-tuples",
        "64 MiB from one module to another",
        "GB/s",
        {
            "IEL_tput": handover("tput"),
            "IEL_dist_tput, 2 servers": handover("dist", servers=2),
            "a new file": handover("file"),
            "a tuned file": handover("tuned"),
        },
        [
            Goal("IEL_tput", ("a new file",), 2),
            Goal("IEL_dist_tput, 2 servers", ("a new file",), 2),
            Goal("IEL_tput", ("a tuned file",), 2),
        ],
    ),
]

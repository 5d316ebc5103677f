"""One ADIOS 1 program on Weir and on ADIOS 1.13, with two ranks. It is in adios1/."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, replace

from measure import Bench, Goal, Row, Trial, TrialFailed

LAUNCH = (
    "-n 2 --bind-to core --mca mpi_yield_when_idle 0 --mca pml ob1 --mca btl self,vader "
    "--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)
# ADIOS allocates its buffer anew in each step, and writes up to twice as fast if glibc keeps that.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "2000000000"}
STATISTICS_OFF, MIN_AND_MAX = -1, 0


@dataclass(frozen=True)
class Work:
    variables: int
    rows: int  # of 1 KiB, on each rank
    steps: int
    per_second: float  # what one step counts as


@dataclass(frozen=True)
class Setting:
    program: str
    method: str = "POSIX"
    parameters: str = ""
    statistics: int = STATISTICS_OFF
    aggregation: int = 0


def seconds(bench: Bench, setting: Setting, verb: str, work: Work) -> float:
    mpirun = shutil.which("mpirun")
    if not mpirun:
        raise TrialFailed("there is no mpirun")
    arguments = [bench.programs / f"adios1-{setting.program}", verb]
    arguments += [work.variables, work.rows, work.steps]
    if verb == "write":
        arguments += [setting.method, setting.parameters, setting.statistics, setting.aggregation]
    flags = [*LAUNCH.split(), *["--allow-run-as-root"] * (os.geteuid() == 0)]
    environment = {
        "TMPDIR": str(bench.folder),
        **(KEEP_MEMORY if setting.program == "adios" else {}),
    }
    return float(bench.run(mpirun, [*flags, *map(str, arguments)], environment).split()[-1])


def rate(setting: Setting, verb: str, work: Work) -> Trial:
    """Every trial writes a new file and then reads it, which checks each value."""

    def trial(bench: Bench) -> float:
        spent = {each: seconds(bench, setting, each, work) for each in ("write", "read")}
        for path in bench.folder.glob("run.bp*"):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        return work.steps * work.per_second / spent[verb]

    return trial


def row(name: str, title: str, unit: str, verb: str, work: Work, **changes: int) -> Row:
    weir, adios = Setting("weir"), Setting("adios")
    settings = {
        "Weir POSIX": weir,
        "Weir MPI": replace(weir, method="MPI"),
        "ADIOS POSIX": adios,
        "ADIOS MPI": replace(adios, method="MPI"),
        "ADIOS MPI_AGGREGATE": replace(
            adios, method="MPI_AGGREGATE", parameters="num_aggregators=2;num_ost=2"
        ),
        "plain files": Setting("limit"),
    }
    contenders = {
        label: rate(replace(setting, **changes), verb, work) for label, setting in settings.items()
    }
    rivals = tuple(label for label in settings if label.startswith("ADIOS"))
    goals = [Goal("Weir POSIX", rivals, 1.2), Goal("Weir MPI", ("ADIOS MPI",), 1.2)]
    return Row(name, f"an ADIOS 1 program: {title}", unit, contenders, goals)


LARGE = Work(variables=4, rows=8192, steps=10, per_second=(64 << 20) / 1e9)
SMALL = Work(variables=20, rows=4, steps=200, per_second=1)

ROWS = [
    row("adios1-write", "writing 64 MiB steps", "GB/s", "write", LARGE),
    row(
        "adios1-minmax",
        "writing 64 MiB steps, with ADIOS's default statistics",
        "GB/s",
        "write",
        LARGE,
        statistics=MIN_AND_MAX,
    ),
    row("adios1-read", "reading 64 MiB steps", "GB/s", "read", LARGE),
    row("adios1-append", "appending 200 steps of 160 KiB", "steps/s", "write", SMALL),
    row(
        "adios1-aggregate",
        "appending those steps under time aggregation",
        "steps/s",
        "write",
        SMALL,
        aggregation=64 << 20,
    ),
    row("adios1-series", "reading those steps", "steps/s", "read", SMALL, aggregation=64 << 20),
]

"""Checkpoints, background output, adaptive writing and metadata. The programs are in output/."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from arrays import KEEP_PAGES, remove
from measure import Bench, Goal, Row, Trial

# MPICH stays off the network, and gives up its core when it waits.
MPI = {
    "MPIR_CVAR_CH4_NETMOD": "ucx",
    "UCX_TLS": "self,sm",
    "UCX_NET_DEVICES": "lo",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    **KEEP_PAGES,
}


def run_ranks(bench: Bench, ranks: int, program: str, *arguments: str) -> float:
    command = ["-n", str(ranks), str(bench.programs / program), *arguments]
    return float(bench.run("mpiexec", command, MPI).split()[-1])


@dataclass(frozen=True)
class Contender:
    program: str
    path: str
    settings: str

    def run(self, bench: Bench, ranks: int, work: str, cache: str) -> float:
        program = f"checkpoint-{self.program}"
        return run_ranks(bench, ranks, program, work, cache, self.path, self.settings)


def checkpoint(contender: Contender, ranks: int, cache: str) -> Trial:
    def trial(bench: Bench) -> float:
        try:
            return contender.run(bench, ranks, "write", cache)
        finally:
            remove(bench.folder / contender.path)

    return trial


def restart(contender: Contender, ranks: int, work: str, cache: str) -> Trial:
    def trial(bench: Bench) -> float:
        if not (bench.folder / contender.path).exists():
            contender.run(bench, ranks, "write", "synced")
        return contender.run(bench, ranks, work, cache)

    return trial


def alone(program: str, *arguments: str) -> Trial:
    def trial(bench: Bench) -> float:
        remove(bench.folder / "run.weir")
        return float(bench.run(program, arguments, {}))

    return trial


def throttled(location: str, nodes: int) -> Trial:
    def trial(bench: Bench) -> float:
        for name in "run.weir", "run.bp", "run.bp.dir":
            remove(bench.folder / name)
        return run_ranks(bench, 4, "output-targets", location, str(nodes))

    return trial


def metadata(ranks: int, figure: str) -> Trial:
    return lambda bench: float(json.loads(bench.run("output-metadata", [str(ranks)], {}))[figure])


WEIR = Contender("weir", "run.weir", "stats=on")
BP5 = Contender("adios2", "run.bp", "StatsLevel=1")
HDF5 = Contender("hdf5", "run.h5", "independent")


def checkpoint_row(ranks: int, cache: str) -> Row:
    apart = f"AggregationType=EveryoneWrites,NumAggregators={ranks}"
    contenders = {
        "Weir": WEIR,
        "Weir, a file each": replace(WEIR, settings=f"subfiles={ranks}"),
        "BP5": BP5,
        "BP5, a file each": replace(BP5, settings=apart),
        "HDF5": HDF5,
    }
    bound = 1.3 if cache == "cached" else 1
    return Row(
        f"checkpoint-{ranks}-{cache}",
        f"checkpoint of 512 MiB, {ranks} ranks, {cache}",
        "GB/s",
        {name: checkpoint(contender, ranks, cache) for name, contender in contenders.items()},
        [
            Goal("Weir", ("BP5", "HDF5"), bound),
            Goal("Weir, a file each", ("BP5", "BP5, a file each", "HDF5"), bound),
        ],
        most_repeats=3,
    )


def restart_row(ranks: int, cache: str) -> Row:
    contenders = {"Weir": WEIR, "BP5": BP5, "HDF5": HDF5}
    works = ("same", "changed")
    return Row(
        f"restart-{ranks}-{cache}",
        f"restart from it, {ranks} ranks, {'cached' if cache == 'cached' else 'from the device'}",
        "GB/s",
        {
            f"{name}, {work} slabs": restart(contender, ranks, work, cache)
            for work in works
            for name, contender in contenders.items()
        },
        [Goal(f"Weir, {w} slabs", (f"BP5, {w} slabs", f"HDF5, {w} slabs"), 1) for w in works],
        most_repeats=3,
    )


ROWS = [
    *(
        row(ranks, cache)
        for row in (checkpoint_row, restart_row)
        for cache in ("cached", "synced")
        for ranks in (2, 4)
    ),
    Row(
        "background",
        "time inside Weir, at 64 MiB each second",
        "%",
        {
            "`reserve`, `async=on`": alone("output-background", "run.weir?async=on", "reserve"),
            "`write`, `async=on`": alone("output-background", "run.weir?async=on", "write"),
            "`write`": alone("output-background", "run.weir", "write"),
        },
        [Goal("`reserve`, `async=on`", (), 0.6, at_most=True)],
        most_repeats=1,
    ),
    Row(
        "targets",
        "a simulation of four targets: three of 200 MB/s and one of 20, so 620 in all",
        "MB/s",
        {
            "adaptive, one node": throttled("run.weir?subfiles=4&adaptive=on", 1),
            "adaptive, four nodes": throttled("run.weir?adaptive=on", 4),
            "fixed": throttled("run.weir?subfiles=4", 1),
            "BP3, adaptive": throttled("run.bp?adaptive=on", 4),
            "BP3, fixed": throttled("run.bp?subfiles=4", 4),
        },
        [Goal("adaptive, one node", (), 0.8 * 620), Goal("adaptive, four nodes", (), 0.8 * 620)],
        most_repeats=1,
    ),
    Row(
        "merge",
        "the slowest way up the merge of a step's metadata, a block from each simulated rank",
        "ms",
        {
            "100,000 ranks": metadata(100_000, "first_ms"),
            "10,000 ranks": metadata(10_000, "first_ms"),
            "100,000 ranks, same blocks again": metadata(100_000, "later_ms"),
        },
        [
            Goal("100,000 ranks", (), 1000, at_most=True),
            Goal("100,000 ranks", ("10,000 ranks",), 15, at_most=True),
        ],
    ),
    Row(
        "lookup",
        "find and read one small box",
        "µs",
        {
            "of 100,000 blocks": metadata(100_000, "lookup_us"),
            "of 1,000 blocks": metadata(1000, "lookup_us"),
        },
        [Goal("of 100,000 blocks", ("of 1,000 blocks",), 3, at_most=True)],
    ),
]

"""Streams and files of arrays: Weir, ADIOS2 and the bare limits. The programs are in arrays/."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from measure import Bench, Goal, Row, Trial, TrialFailed

KIB = 1 << 10
MIB = 1 << 20


@dataclass(frozen=True)
class Work:
    steps: int  # that are timed
    size: int  # of each variable, in bytes
    variables: int = 1
    warmup: int = 0  # steps before those; with none, opening and closing are timed too
    pause_us: int = 0  # that the reader sleeps after each step
    skew: int = 0  # of the program's array, from the start of a page


@dataclass(frozen=True)
class Contender:
    program: str
    location: str = ""
    settings: str = ""  # as the program's source describes
    in_place: bool = False
    pinned: bool = False  # each side to its own core; otherwise both may use both
    environment: Mapping[str, str] = field(default_factory=dict)


def run(bench: Bench, contender: Contender, work: Work, sides: str) -> list[dict[str, float]]:
    """Runs the sides at once, and returns what each reports."""
    both = ",".join(map(str, bench.cpus))
    arguments = {
        "sides": sides,
        "location": contender.location,
        "settings": contender.settings,
        "in_place": int(contender.in_place),
        "writer_cpus": bench.cpus[0] if contender.pinned else both,
        "reader_cpus": bench.cpus[1] if contender.pinned else both,
        "steps": work.steps,
        "warmup": work.warmup,
        "variables": work.variables,
        "bytes": work.size,
        "pause_us": work.pause_us,
        "skew": work.skew,
    }
    words = [f"{key}={value}" for key, value in arguments.items()]
    output = bench.run(f"arrays-{contender.program}", words, contender.environment)
    reports = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    if len(reports) != len(sides.split(",")):
        raise TrialFailed(f"expected a report from each of {sides}, and got: {output}")
    return reports


def seconds(bench: Bench, contender: Contender, work: Work, sides: str) -> float:
    """Of the slower side, so that a writer gains nothing by running ahead."""
    return max(report["seconds"] for report in run(bench, contender, work, sides))


def gigabytes(work: Work) -> float:
    return work.steps * work.variables * work.size / 1e9


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def flush(path: Path) -> None:
    for file in path.rglob("*") if path.is_dir() else [path]:
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def ensure_written(bench: Bench, contender: Contender, work: Work) -> None:
    """Writes the file once for the row, and flushes it so that no write-back disturbs a read."""
    path = bench.folder / contender.location
    if not path.exists():
        run(bench, contender, work, "write")
        flush(path)


# ---- Trials ----


def bandwidth(contender: Contender, work: Work) -> Trial:
    return lambda bench: gigabytes(work) / seconds(bench, contender, work, "write,read")


def step_rate(contender: Contender, work: Work) -> Trial:
    return lambda bench: work.steps / seconds(bench, contender, work, "write,read")


def file_write(contender: Contender, work: Work) -> Trial:
    def trial(bench: Bench) -> float:
        try:
            # A virtual machine hands idle pages back to its host, and their next use costs more
            # than the write does. A rehearsal leaves every contender pages that were just in use.
            run(bench, contender, work, "write")
            remove(bench.folder / contender.location)
            rate = gigabytes(work) / seconds(bench, contender, work, "write")
            run(bench, contender, work, "read")  # only to verify
        finally:
            remove(bench.folder / contender.location)
        return rate

    return trial


def file_read(contender: Contender, work: Work) -> Trial:
    def trial(bench: Bench) -> float:
        ensure_written(bench, contender, work)
        return gigabytes(work) / seconds(bench, contender, work, "read")

    return trial


def last_step(contender: Contender, steps: int) -> Trial:
    own = replace(contender, location=f"{steps}-{contender.location}")
    work = Work(steps, KIB)

    def trial(bench: Bench) -> float:
        ensure_written(bench, own, work)
        return 1e3 * seconds(bench, own, work, "last")

    return trial


def memory(contender: Contender, work: Work, growth: bool = False) -> Trial:
    """Of the larger side: its peak beyond the program's own array, or its growth after warm-up."""

    def trial(bench: Bench) -> float:
        if contender.location.startswith("stream:"):
            reports = run(bench, contender, work, "write,read")
        else:
            reports = run(bench, contender, work, "write") + run(bench, contender, work, "read")
            remove(bench.folder / contender.location)
        return (
            max(r["peak_memory"] - (r["warm_memory"] if growth else work.size) for r in reports)
            / MIB
        )

    return trial


# ---- Contenders ----

WEIR_STREAM = Contender("weir", "stream:live")
WEIR_TCP = Contender("weir", "stream:live?transport=tcp")
WEIR_FILE = Contender("weir", "run.weir")
BARE_FILE = Contender("file", "run.raw")
SOCKET = Contender("socket", pinned=True)

# Without these, glibc gives ADIOS2 fresh pages for every step.
KEEP_PAGES = {
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1073741824:"
    "glibc.malloc.hugetlb=1"
}
SST_DEFAULTS = Contender("adios2", "live", "SST")
BP5 = Contender("adios2", "run.bp", "BP5")


def sst(parameters: str, pinned: bool = False, **environment: str) -> Contender:
    settings = f"SST+locked,StatsLevel=0,{parameters}"
    return Contender("adios2", "live", settings, False, pinned, {**KEEP_PAGES, **environment})


def ring(slots: int, streaming: bool = False, in_place: bool = False) -> Contender:
    settings = f"{slots},streaming" if streaming else str(slots)
    return Contender("ring", settings=settings, in_place=in_place, pinned=True)


def budgeted(budget: str) -> Contender:
    return Contender("weir", f"stream:live?budget={budget}", "stream:live")


SST_LARGE = sst("QueueLimit=2,DataTransport=UCX", SST_UCX_PROGRESS_THREAD="1")
SST_MEDIUM = sst("QueueLimit=2,DataTransport=UCX", SST_UCX_PROGRESS_THREAD="1")
SST_SMALL = sst("QueueLimit=64,DataTransport=WAN")
SST_MANY = sst("QueueLimit=8,DataTransport=WAN")
SST_TCP = sst("QueueLimit=2,DataTransport=WAN,SpeculativePreloadMode=ON")

# ---- Rows ----

LARGE = Work(48, 64 * MIB, warmup=6)
LARGE_SLOW = replace(LARGE, steps=20)
LARGE_FAST = replace(LARGE, steps=120)
MEDIUM = Work(2000, MIB, warmup=400)
FILE = Work(16, 64 * MIB)
MILLION = Work(900_000, KIB, warmup=100_000)

ROWS = [
    Row(
        "large",
        "stream, 64 MiB steps, `write` + `read`",
        "GB/s",
        {
            "Weir": bandwidth(WEIR_STREAM, LARGE),
            "SST": bandwidth(SST_LARGE, LARGE),
            "SST defaults": bandwidth(SST_DEFAULTS, LARGE_SLOW),
            "memcpy ring": bandwidth(ring(2), LARGE),
            "streaming ring": bandwidth(ring(2, streaming=True), LARGE),
        },
        [
            Goal("Weir", ("SST",), 1.4),
            Goal("Weir", ("SST defaults",), 4),
            Goal("Weir", ("memcpy ring", "streaming ring"), 0.9),
        ],
    ),
    Row(
        "lend",
        "stream, 64 MiB steps, `reserve` + `borrow`",
        "GB/s",
        {
            "Weir": bandwidth(replace(WEIR_STREAM, in_place=True), LARGE_FAST),
            "SST": bandwidth(SST_LARGE, LARGE),
            "no-copy ring": bandwidth(ring(2, in_place=True), LARGE_FAST),
        },
        [Goal("Weir", ("SST",), 3), Goal("Weir", ("no-copy ring",), 0.9)],
    ),
    Row(
        "medium",
        "stream, 1 MiB steps, `write` + `read`",
        "GB/s",
        {
            "Weir": bandwidth(WEIR_STREAM, MEDIUM),
            "SST": bandwidth(SST_MEDIUM, MEDIUM),
            "memcpy ring": bandwidth(ring(4), MEDIUM),
            "streaming ring": bandwidth(ring(4, streaming=True), MEDIUM),
        },
        [Goal("Weir", ("SST",), 2), Goal("Weir", ("memcpy ring", "streaming ring"), 0.8)],
        trials=5,
    ),
    Row(
        "small",
        "stream, 1 KiB steps",
        "steps/s",
        {
            "Weir": step_rate(WEIR_STREAM, Work(400_000, KIB, warmup=100_000)),
            "SST": step_rate(SST_SMALL, Work(10_000, KIB, warmup=1000)),
            "memcpy ring": step_rate(ring(64), Work(2_000_000, KIB, warmup=100_000)),
        },
        [Goal("Weir", ("SST",), 30)],
    ),
    Row(
        "many",
        "stream, 1,000 variables of 64 B a step",
        "steps/s",
        {
            "Weir": step_rate(WEIR_STREAM, Work(5000, 64, 1000, warmup=1000)),
            "SST": step_rate(SST_MANY, Work(300, 64, 1000, warmup=30)),
        },
        [Goal("Weir", ("SST",), 15)],
    ),
    Row(
        "tcp",
        "stream over TCP, 64 MiB steps",
        "GB/s",
        {
            "Weir": bandwidth(WEIR_TCP, LARGE_SLOW),
            "SST": bandwidth(SST_TCP, LARGE_SLOW),
            "socket": bandwidth(SOCKET, LARGE_SLOW),
        },
        [Goal("Weir", ("SST",), 1.1), Goal("Weir", ("socket",), 0.95)],
    ),
    Row(
        "write",
        "file write, 64 MiB steps, with checksums and statistics",
        "GB/s",
        {
            "Weir": file_write(WEIR_FILE, FILE),
            "BP5": file_write(BP5, FILE),
            "pwrite": file_write(BARE_FILE, FILE),
        },
        [Goal("Weir", ("BP5",), 1.5), Goal("Weir", ("pwrite",), 0.85)],
    ),
    Row(
        "read",
        "file read, 64 MiB steps, checksums verified",
        "GB/s",
        {
            "Weir": file_read(WEIR_FILE, FILE),
            "BP5": file_read(BP5, FILE),
            "pread": file_read(BARE_FILE, FILE),
        },
        [Goal("Weir", ("BP5",), 1)],
    ),
    Row(
        "read-malloc",
        "the same into memory that lies as `malloc`'s does, 16 bytes into a page",
        "GB/s",
        {
            "Weir": file_read(WEIR_FILE, replace(FILE, skew=16)),
            "BP5": file_read(BP5, replace(FILE, skew=16)),
            "pread": file_read(BARE_FILE, replace(FILE, skew=16)),
        },
        [Goal("Weir", ("BP5",), 1)],
    ),
    Row(
        "last",
        "open a file and read its last step",
        "ms",
        {
            "Weir, 100,000 steps": last_step(WEIR_FILE, 100_000),
            "Weir, 100 steps": last_step(WEIR_FILE, 100),
            "BP5, 100,000 steps": last_step(BP5, 100_000),
            "BP5, 100 steps": last_step(BP5, 100),
        },
        [Goal("Weir, 100,000 steps", ("Weir, 100 steps",), 2, at_most=True)],
    ),
    Row(
        "memory",
        "Weir's peak memory, in the larger process",
        "MiB",
        {
            "stream at `budget=64MiB`": memory(
                budgeted("64MiB"), Work(100, 8 * MIB, pause_us=10_000)
            ),
            "stream at `budget=4MiB`, 1 KiB steps": memory(
                budgeted("4MiB"), Work(20_000, KIB, pause_us=20)
            ),
            "file": memory(WEIR_FILE, replace(FILE, steps=4)),
        },
        [
            Goal("stream at `budget=64MiB`", (), 64 + 16, at_most=True),
            Goal("stream at `budget=4MiB`, 1 KiB steps", (), 4 + 16, at_most=True),
            Goal("file", (), 16, at_most=True),
        ],
        most_repeats=1,
    ),
    Row(
        "growth",
        "its growth from step 100,000 to step 1,000,000",
        "MiB",
        {
            "stream": memory(budgeted("1MiB"), MILLION, growth=True),
            "file": memory(WEIR_FILE, replace(MILLION, size=64), growth=True),
        },
        [Goal("stream", (), 1, at_most=True), Goal("file", (), 1, at_most=True)],
        most_repeats=1,
    ),
]

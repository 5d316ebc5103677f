"""What the monitor costs. docs/performance.md has the method. Lustre's files are simulated."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, Goal, Row, Trial, TrialFailed

OSTS, SECONDS = 8, 30  # long enough for one search for targets, and one for processes
OPERATIONS = "getattr setattr punch sync destroy create statfs get_info set_info quotactl".split()


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_client(root: Path) -> None:
    """Lustre's files, beside links to this machine's own and to its processes."""
    counters = ["read_bytes", "write_bytes", "req_waittime", "req_active", *OPERATIONS]
    stats = "".join(
        f"{name:25} 18215581 samples [{'bytes' if 'bytes' in name else 'usec'}] 69 1348857 "
        "110282569237 8342874290406023\n"
        for name in counters
    )
    devices = ["mdc/f-MDT0000-mdc-ff", *(f"osc/f-OST{i:04}-osc-ff" for i in range(OSTS))]
    for device in ["llite/f-ff", *devices]:
        put(root / "proc/fs/lustre" / device / "stats", stats)
    for device in devices:
        put(root / "sys/fs/lustre/ldlm/namespaces" / device[4:] / "lock_count", "12\n")
    put(root / "proc/sys/lnet/stats", "0 28 0 101 101 0 0 212 530 0 0\n")
    for path in Path("/proc").iterdir():
        if not os.path.lexists(root / "proc" / path.name):
            (root / "proc" / path.name).symlink_to(path)


@contextlib.contextmanager
def collector(bench: Bench) -> Iterator[dict[str, float]]:
    """One on the first CPU, sampled and gathered each second. Its usage is known at the end."""
    weir = str(bench.programs.parent / "bin/weir")
    place = {"WEIR_TREE_STATE": str(bench.folder / "state"), "WEIR_TREE_SESSION": "bench"}
    make_client(bench.folder / "client")
    put(bench.folder / "monitor.ini", "[monitor]\ninterval = 1s\n")

    def start(*command: str) -> subprocess.Popen[bytes]:
        environment, pipe = {**os.environ, **place}, subprocess.PIPE
        return subprocess.Popen(
            command, cwd=bench.folder, env=environment, stdout=pipe, stderr=pipe
        )

    bench.run(weir, ["tree", "up", "bench", "--local", "1"], place)
    probe = ["taskset", "-c", str(bench.cpus[0]), str(bench.programs / "monitor-probe"), "use"]
    hub = start(weir, "mon", "serve", "--config", "monitor.ini")
    member = start(*probe, weir, "mon", "collect", "--root", "client")
    usage: dict[str, float] = {}
    try:
        yield usage
        sums = json.loads(bench.run(weir, ["mon", "status", "--format", "json"], place))["metrics"]
        if [row["value"] for row in sums if row["metric"] == "locks"] != [12 * (OSTS + 1)] * 2:
            raise TrialFailed("the hub does not have the client's figures")
    finally:
        bench.run(weir, ["tree", "down"], place)
        hub.communicate()
        said = member.communicate()[0]
    usage["seconds"], usage["KiB"] = map(float, said.split())


@functools.cache
def cost(programs: Path, cpus: tuple[int, int]) -> dict[str, float]:
    """A short life is taken from a long one, which leaves out starting and ending."""
    lives = []
    for seconds in 2.5, 2.5 + SECONDS:
        with tempfile.TemporaryDirectory(dir=programs) as folder:
            with collector(Bench(programs, Path(folder), cpus)) as usage:
                time.sleep(seconds)
        lives.append(usage)
    short, long = lives
    cpu = 100 * (long["seconds"] - short["seconds"]) / SECONDS
    return {"cpu": cpu, "peak": long["KiB"] / 1024}


def cost_of(name: str) -> Trial:
    return lambda bench: cost(bench.programs, bench.cpus)[name]


def noise(is_watched: bool) -> Trial:
    def trial(bench: Bench) -> float:
        with collector(bench) if is_watched else contextlib.nullcontext():
            time.sleep(1.2 * is_watched)
            probe = ["-c", str(bench.cpus[0]), str(bench.programs / "monitor-probe"), "ftq", "3"]
            return 100 * float(bench.run("/usr/bin/taskset", probe, {}))

    return trial


def job_stats(jobs: int, is_later: bool = False, only_read: bool = False) -> Trial:
    """An OST's file, as Lustre 2.10 or as 2.14 writes it. Job i has written i bytes."""
    squares = f", sumsq: {0:18}" * is_later
    sizes = f"unit: bytes, min: {4096:8}, max: {4194304:8}, sum: %16d{squares}"
    sizes += ", hist: { 4K: 1, 4M: 63 }" * is_later
    times = f"usecs, min: {1:8}, max: {9:8}, sum: {40:16}{squares}" if is_later else " reqs"
    entry = "- job_id:          %d\n  snapshot_time:   1510782606\n"
    for name in "read_bytes:", "write_bytes:":
        entry += f"  {name:16} {{ samples: {64:11}, {sizes} }}\n"
    for i, name in enumerate(OPERATIONS + ["read", "write", "prealloc"] * is_later):
        entry += f"  {name + ':':16} {{ samples: {i % 2 * 7:11}, unit: {times} }}\n"

    def trial(bench: Bench) -> float:
        root = bench.folder / f"{jobs}-{is_later}"
        path = root / "proc/fs/lustre/obdfilter/f-OST0000/job_stats"
        if not path.exists():
            put(path, "job_stats:\n" + "".join(entry % (i, 0, i) for i in range(jobs)))
        if only_read:
            return float(bench.run("monitor-probe", ["read", str(path)], {}))
        seconds, *found = bench.run("monitor-probe", ["parse", str(root)], {}).split()
        if list(map(int, found)) != [jobs, jobs * (jobs - 1) // 2]:
            raise TrialFailed(f"wrong jobs and bytes: {found}")
        return float(seconds)

    return trial


ROWS = [
    Row(
        "collector-cpu",
        "CPU of a client's collector, sampling each second",
        "%",
        {"Weir": cost_of("cpu")},
        [Goal("Weir", (), 0.1, at_most=True)],
        most_repeats=1,
    ),
    Row(
        "collector-memory",
        "its memory",
        "MiB",
        {"peak resident": cost_of("peak")},
        [Goal("peak resident", (), 8, at_most=True)],
        most_repeats=1,
    ),
    Row(
        "collector-noise",
        "work that FTQ loses on the collector's core",
        "%",
        {"with it": noise(True), "without": noise(False)},
        [],
        most_repeats=3,
    ),
    Row(
        "job-stats",
        "parsing `job_stats` of 100,000 jobs",
        "s",
        {
            "Lustre 2.10": job_stats(100_000),
            "Lustre 2.14": job_stats(100_000, True),
            "a tenth of the jobs": job_stats(10_000, True),
            "only reading": job_stats(100_000, True, only_read=True),
        },
        [
            Goal("Lustre 2.10", (), 0.5, at_most=True),
            Goal("Lustre 2.14", (), 0.5, at_most=True),
            Goal("Lustre 2.14", ("a tenth of the jobs",), 12, at_most=True),
        ],
    ),
]

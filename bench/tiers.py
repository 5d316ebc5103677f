"""The tiers beside the fast tier alone. docs/performance.md has the method, and tier/ the program.

The slow tier is the row's folder, and the service's own `rate` simulates its slowness."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, Goal, Row, Trial, TrialFailed

CHECKPOINT_MB = (512 << 20) / 1e6
RATE_MB = 100
FILES = 2000


def tier(bench: Bench, action: str, *rest: str) -> str:
    return bench.run("../bin/weir", ["tier", action, "--state", "state", *rest], {})


def io(bench: Bench, work: str, path: str, preloaded: bool, times: int = 1) -> float:
    arguments = [work, path, str(times)]
    if preloaded:
        return float(tier(bench, "run", "--", str(bench.programs / "tier-io"), *arguments))
    return float(bench.run("tier-io", arguments, {}))


@contextlib.contextmanager
def service(bench: Bench, rate: int, settle: str = "1s") -> Iterator[str]:
    """Gives the memory tier's folder."""
    (bench.folder / "slow").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        (bench.folder / "tiers.ini").write_text(
            f"[tiers]\nfolder = slow\nrate = {rate}MB\nsettle = {settle}\n"
            f"[tier memory]\npath = {memory}\ncapacity = 10GiB\n"
        )
        command = [str(bench.programs / "../bin/weir"), "tier", "serve", "--state", "state"]
        with subprocess.Popen(
            [*command, "tiers.ini"], cwd=bench.folder, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                said = process.stderr.readline() if process.stderr else ""
                if "serving" not in said:
                    raise TrialFailed(said)
                yield memory
            finally:
                process.terminate()


def checkpoint(bench: Bench, rate: int, times: int = 1) -> tuple[float, float]:
    """The seconds that the program waits, and that the drain then takes."""
    with service(bench, rate):
        waited = io(bench, "checkpoint", "slow/checkpoint", True, times)
        path = bench.folder / "slow/checkpoint"
        if not path.is_symlink():
            raise TrialFailed("the checkpoint was not on the fast tier")
        start = time.perf_counter()
        tier(bench, "flush")
        drained = time.perf_counter() - start
    io(bench, "verify", str(path), False, times)
    path.unlink()
    return waited, drained


def fast_tier_alone(bench: Bench, times: int = 1) -> float:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        waited = io(bench, "checkpoint", f"{memory}/checkpoint", False, times)
        io(bench, "verify", f"{memory}/checkpoint", False, times)
    return waited * 1e3


def small_files_drain(bench: Bench, times: int = 1) -> float:
    with service(bench, 0, "never"), tempfile.TemporaryDirectory(dir=bench.folder / "slow") as top:
        io(bench, "scatter", top, True, times)
        if sum(path.is_symlink() for path in Path(top).iterdir()) != times * FILES:
            raise TrialFailed("the files were not on the fast tier")
        start = time.perf_counter()
        tier(bench, "flush")
        drained = time.perf_counter() - start
        io(bench, "gather", top, False, times)
    return times * FILES / drained


def small_files_flushed(bench: Bench) -> float:
    with tempfile.TemporaryDirectory(dir=bench.folder) as top:
        return FILES / io(bench, "scatter-sync", top, False)


def outside(work: str, preloaded: bool) -> Trial:
    """In memory, where the calls themselves cost least."""

    def trial(bench: Bench) -> float:
        with service(bench, 0) as memory:
            return 1e3 * io(bench, work, str(Path(memory, "outside")), preloaded)

    return trial


ROWS = [
    Row(
        "tier-wait",
        "a program's wait for a 512 MiB checkpoint",
        "ms",
        {
            "Weir": lambda bench: 1e3 * checkpoint(bench, RATE_MB)[0],
            "fast tier alone": fast_tier_alone,
        },
        [Goal("Weir", ("fast tier alone",), 1.1, at_most=True)],
    ),
    Row(
        "tier-drain",
        f"its drain, throttled to {RATE_MB} MB/s",
        "MB/s",
        {"Weir": lambda bench: CHECKPOINT_MB / checkpoint(bench, RATE_MB)[1]},
        [Goal("Weir", (), 0.9 * RATE_MB)],
        most_repeats=2,
    ),
    Row(
        "tier-drain-small",
        "the drain of 2,000 files of 4 KiB",
        "files/s",
        {"Weir": small_files_drain, "write and fsync of each": small_files_flushed},
        [],
        most_repeats=3,
    ),
    *(
        Row(
            f"tier-outside-{work}",
            f"outside the managed folders: {title}",
            "ms",
            {"Weir": outside(work, True), "no preload": outside(work, False)},
            [Goal("Weir", ("no preload",), 1.02, at_most=True)],
            trials=6,
        )
        for work, title in [
            ("small", "50,000 writes and reads of 512 B"),
            ("files", "2,000 files made, examined, read and removed"),
        ]
    ),
]

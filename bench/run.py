"""Measures Weir beside its peers and the machine's limits. docs/performance.md has the method.

The table goes to stdout, and every sample to BUILD/bench/results.json. The exit status is 1 if a
contender failed; a missed goal is only marked.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import adios1
import arrays
import flow
import iel
import languages
import monitor
import network
import output
import overlay
import page
import planes
import provenance
import queries
import report
import store
import tenfold
import tiers
import web
from measure import Bench, Row, measure

# A suite is a module with a list of rows.
SUITES = [
    arrays,
    languages,
    adios1,
    output,
    planes,
    queries,
    network,
    store,
    overlay,
    monitor,
    tiers,
    provenance,
    flow,
    iel,
    web,
    page,
    tenfold,
]
ROWS: dict[str, Row] = {row.name: row for suite in SUITES for row in suite.ROWS}


def two_cores() -> tuple[int, int]:
    """The first CPU that this process may use, and the first that does not share its core."""

    def core(cpu: int) -> str:
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()

    first, *others = sorted(os.sched_getaffinity(0))
    for other in others:
        if core(other) != core(first):
            return first, other
    sys.exit("The benchmarks need two cores, and this process may use only one.")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} CPUs, Linux {platform.release()}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(ROWS)}")
    parser.add_argument("--repeats", type=int, default=5, help="trials of each (default: 5)")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="contenders with this in their name"
    )
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--folder", type=Path, help="where files go (default: BUILD/bench)")
    parser.add_argument("--verbose", action="store_true", help="print each trial")
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in ROWS:
            parser.error(f"no row '{name}'; the rows are {', '.join(ROWS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not (arguments.build / "bench").is_dir():
        parser.error(f"{arguments.build} has no benchmark programs; run `make bench`")
    if arguments.folder and not arguments.folder.is_dir():
        parser.error(f"--folder: {arguments.folder} is not a folder")
    return arguments


def narrowed(row: Row, text: str) -> Row:
    kept = {name: trial for name, trial in row.contenders.items() if text.lower() in name.lower()}
    return replace(row, contenders=kept)


def main() -> int:
    arguments = parse_arguments()
    programs = arguments.build.resolve() / "bench"
    rows = [narrowed(ROWS[name], arguments.only) for name in arguments.rows or ROWS]
    if not any(row.contenders for row in rows):
        sys.exit(f"No contender in these rows has '{arguments.only}' in its name.")

    def progress(line: str) -> None:
        if arguments.verbose or "FAILED" in line:
            print(line, file=sys.stderr)

    machine = describe_machine()
    results = []
    for row in filter(lambda row: row.contenders, rows):
        began = time.monotonic()
        with tempfile.TemporaryDirectory(dir=arguments.folder or programs) as folder:
            bench = Bench(programs, Path(folder), two_cores())
            results.append(measure(row, bench, arguments.repeats, progress))
        progress(f"{row.name}: took {time.monotonic() - began:.0f} s")
        print(report.summary(results[-1]), file=sys.stderr)
        (programs / "results.json").write_text(report.as_json(machine, results))

    print(f"\n{machine}\n\n{report.table(results)}")
    return int(any(result.failures for result in results))


if __name__ == "__main__":
    sys.exit(main())

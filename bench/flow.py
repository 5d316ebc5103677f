"""The workflow runner. docs/performance.md has the method, and flow/ the programs."""

from __future__ import annotations

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from measure import Bench, Goal, Row, Trial, TrialFailed

TASKS = 10_000
STEPS = 50


def run(bench: Bench, text: str) -> tuple[float, Path]:
    """The seconds that a new run takes, and its folder."""
    shutil.rmtree(bench.folder / "weir-runs", ignore_errors=True)
    (bench.folder / "w.cfg").write_text(text)
    start = time.perf_counter()
    bench.run("../bin/weir", ["run", "w.cfg", "--quiet"], {})
    return time.perf_counter() - start, bench.folder / "weir-runs/w.1"


def sweep(tasks: int) -> str:
    points = f"n = {{ from = 1; to = {tasks}; }}"
    return f'cores = 2; modules = ({{ command = ["true", "{{n}}"]; sweep = {{ {points} }} }})'


def by_weir(tasks: int) -> Trial:
    def trial(bench: Bench) -> float:
        seconds, folder = run(bench, sweep(tasks))
        if len(list((folder / "logs").iterdir())) != tasks:
            raise TrialFailed("not every task ran")
        return tasks / seconds

    return trial


def by_xargs(bench: Bench) -> float:
    numbers = "\n".join(map(str, range(TASKS)))
    start = time.perf_counter()
    subprocess.run(["xargs", "-P2", "-n1", "true"], input=numbers, text=True, check=True)
    return TASKS / (time.perf_counter() - start)


def chain(tasks: int) -> str:
    """A module for each task, which reads the file of the one before."""
    modules = (
        f'{{name="m{i}"; command=["true"]; inputs="f{i}"; outputs="f{i + 1}"}}'
        for i in range(tasks)
    )
    return "modules = (\n" + ",\n".join(modules) + ")"


def plan(bench: Bench, text: str, tasks: int) -> tuple[float, float]:
    """The seconds and the MiB that --dry-run takes."""
    (bench.folder / "w.cfg").write_text(text)
    command = ["use", str(bench.programs / "../bin/weir"), "run", "w.cfg", "--dry-run"]
    start = time.perf_counter()
    # A child of this process would count this one's peak as its own.
    *lines, usage = bench.run("monitor-probe", command, {}).splitlines()
    if len(lines) != tasks + 1:
        raise TrialFailed(f"a plan of {len(lines)} lines")
    return time.perf_counter() - start, int(usage.split()[1]) / 1024


def planning(form: Callable[[int], str], tasks: int, figure: int) -> Trial:
    return lambda bench: plan(bench, form(tasks), tasks)[figure]


def latencies(bench: Bench) -> list[float]:
    shutil.rmtree(bench.folder / "run.weir", ignore_errors=True)
    beat = f'command = ["{bench.programs}/flow-beat", "run.weir", {STEPS}]; outputs = "run.weir"'
    echo = f'command = ["{bench.programs}/flow-echo"]; each_step = "run.weir"'
    logs = run(bench, f"modules = ({{ {beat} }}, {{ {echo} }})")[1] / "logs"
    commits = map(float, (logs / "flow-beat.log").read_text().split())
    starts = (float((logs / f"flow-echo[step={step}].log").read_text()) for step in range(STEPS))
    return [1e3 * (start - commit) for commit, start in zip(commits, starts, strict=True)]


ROWS = [
    Row(
        "flow-tasks",
        "10,000 trivial tasks on two cores",
        "tasks/s",
        {"Weir": by_weir(TASKS), "xargs -P2": by_xargs},
        [Goal("Weir", ("xargs -P2",), 0.8)],
    ),
    Row(
        "flow-plan",
        "planning 100,000 tasks",
        "s",
        {
            "Weir, a sweep": planning(sweep, 100_000, 0),
            "Weir, a chain of modules": planning(chain, 100_000, 0),
            "Weir, a chain of 10,000": planning(chain, 10_000, 0),
        },
        [
            Goal("Weir, a sweep", (), 2, at_most=True),
            Goal("Weir, a chain of modules", (), 2, at_most=True),
            Goal("Weir, a chain of modules", ("Weir, a chain of 10,000",), 13, at_most=True),
        ],
    ),
    Row(
        "flow-plan-memory",
        "its peak memory",
        "MiB",
        {
            "Weir, a sweep": planning(sweep, 100_000, 1),
            "Weir, a chain of modules": planning(chain, 100_000, 1),
        },
        [
            Goal("Weir, a sweep", (), 200, at_most=True),
            Goal("Weir, a chain of modules", (), 200, at_most=True),
        ],
        most_repeats=1,
    ),
    Row(
        "flow-trigger",
        "from a commit to its module's start",
        "ms",
        {
            "Weir": lambda bench: statistics.median(latencies(bench)),
            f"Weir, the slowest of {STEPS}": lambda bench: max(latencies(bench)),
        },
        [Goal("Weir", (), 10, at_most=True)],
    ),
]

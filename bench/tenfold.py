"""Weir's main rows at ten times their size, beside the usual one.

Each figure is a rate. A cost that grew as the square of the work would leave a tenth of it, and
outgrowing a cache may take half."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import adios1
import arrays
import flow
import monitor
import network
import output
import overlay
import planes
import store
import tiers
import web
from arrays import KIB, MIB, WEIR_FILE, WEIR_STREAM, WEIR_TCP, Work
from measure import Bench, Goal, Row, Trial


def row(name: str, title: str, unit: str, sized: Callable[[int], Trial], repeats: int = 3) -> Row:
    """`sized` makes the trial for so many times the usual size."""
    contenders = {"tenfold": sized(10), "usual": sized(1)}
    return Row(
        f"tenfold-{name}", title, unit, contenders, [Goal("tenfold", ("usual",), 0.5)], repeats
    )


def per(work: float, cost: Trial) -> Trial:
    return lambda bench: work / cost(bench)


def long_steps(times: int, steps: int, warmup: int = 0) -> Work:
    return Work(steps // times, times * 64 * MIB, warmup=warmup)


def file_read(times: int) -> Trial:
    return arrays.file_read(replace(WEIR_FILE, location=f"{times}.weir"), long_steps(times, 20))


def store_gets(keys: int, size: int, depth: int, scale: float) -> Trial:
    work = store.Work(keys, size, depth)
    return lambda bench: scale * store.figures(bench, store.LOCAL["Weir"], work)["get"]


def adios1_rate(verb: str, times: int, aggregation: int = 0) -> Trial:
    work = replace(adios1.SMALL, steps=times * adios1.SMALL.steps)
    return adios1.rate(adios1.Setting("weir", aggregation=aggregation), verb, work)


def program(times: int) -> str:
    """For the programs whose size is set when they are compiled."""
    return "weir" if times == 1 else "weir-tenfold"


def checkpointer(times: int) -> output.Contender:
    return replace(output.WEIR, program=program(times), path=f"{times}.weir")


def plane(task: str, times: int) -> Trial:
    side = 512 if times == 1 else 1104
    cube = planes.Store(program(times), f"{times}.weir")
    return per(side**2 / 1e6, lambda bench: planes.read_seconds(bench, cube, task, 1))


def sums(test: str, count: int, shape: tuple[int, int], times: int) -> Trial:
    threads = int(test == "pipelined")
    command = overlay.weir(test, count // times, shape, threads, program(times))
    return per(times * 16, overlay.printed(command, overlay.WALL, 1e3))


def tier_wait(times: int) -> Trial:
    def seconds(bench: Bench) -> float:
        tiers.fast_tier_alone(bench, times)  # a rehearsal, as in arrays.file_write()
        return tiers.checkpoint(bench, 0, times)[0]

    return per(times * tiers.CHECKPOINT_MB / 1e3, seconds)


ROWS = [
    row(
        "large",
        "stream, steps of 640 MiB",
        "GB/s",
        lambda n: arrays.bandwidth(WEIR_STREAM, long_steps(n, 50, warmup=2)),
    ),
    row(
        "tcp",
        "the same over TCP",
        "GB/s",
        lambda n: arrays.bandwidth(WEIR_TCP, long_steps(n, 20, warmup=2)),
    ),
    row(
        "small",
        "stream, 4,000,000 steps of 1 KiB",
        "steps/s",
        lambda n: arrays.step_rate(WEIR_STREAM, Work(n * 400_000, KIB, warmup=100_000)),
    ),
    row(
        "many",
        "stream, 10,000 variables a step",
        "GB/s",
        lambda n: arrays.bandwidth(WEIR_STREAM, Work(5000 // n, 64, n * 1000, warmup=100)),
    ),
    row(
        "write",
        "file write, steps of 640 MiB",
        "GB/s",
        lambda n: arrays.file_write(WEIR_FILE, long_steps(n, 20)),
    ),
    row("read", "file read, steps of 640 MiB", "GB/s", file_read),
    row(
        "last",
        "open a file of 1,000,000 steps and read the last",
        "opens/s",
        lambda n: per(1e3, arrays.last_step(WEIR_FILE, n * 100_000)),
    ),
    row(
        "checkpoint",
        "checkpoint of 5 GiB, 4 ranks, synced",
        "GB/s",
        lambda n: output.checkpoint(checkpointer(n), 4, "synced"),
    ),
    row(
        "restart",
        "restart from it in changed slabs, cached",
        "GB/s",
        lambda n: output.restart(checkpointer(n), 4, "changed", "cached"),
    ),
    *(
        row(f"plane-{task}", f"{title}s of a 1104³ array", "values/µs", partial(plane, task))
        for task, title in planes.PLANES.items()
    ),
    row(
        "merge",
        "merging the metadata of 1,000,000 simulated ranks",
        "ranks/ms",
        lambda n: per(n * 100_000, output.metadata(n * 100_000, "first_ms")),
        repeats=1,
    ),
    row(
        "adios1-append",
        "an ADIOS 1 program appends 2,000 steps",
        "steps/s",
        lambda n: adios1_rate("write", n),
        repeats=1,
    ),
    row(
        "adios1-series",
        "it reads 2,000 steps",
        "steps/s",
        lambda n: adios1_rate("read", n, 64 * MIB),
        repeats=1,
    ),
    row(
        "rma",
        "10 MiB RMA reads, `tcp`",
        "GB/s",
        lambda n: network.weir("tcp", f"read --size {n}MiB"),
    ),
    row(
        "idle",
        "messages beside 10,000 idle connections, `tcp`",
        "thousand/s",
        lambda n: per(1e3, network.weir("tcp", f"idle latency --connections {n * 1000}")),
    ),
    row(
        "store-keys",
        "pipelined gets among 1,000,000 keys",
        "thousand/s",
        lambda n: store_gets(n * 100_000, 64, 64, 1e-3),
    ),
    row(
        "store-values",
        "gets of 640 MiB values",
        "GB/s",
        lambda n: store_gets(2, n * 64 * MIB, 1, n * 64 * MIB / 1e9),
        repeats=1,
    ),
    row(
        "waves",
        "pipelined sums of 160 back ends, at one daemon",
        "parts/ms",
        partial(sums, "pipelined", 50_000, overlay.STAR),
    ),
    row(
        "wave",
        "one sum at a time, of 160 back ends over 210 daemons",
        "parts/ms",
        lambda n: sums("single", 2000, (n * overlay.TREE[0], overlay.TREE[1]), n),
    ),
    row(
        "tree-exec",
        "`true` on 640 local leaves",
        "leaves/s",
        lambda n: per(1e3 * n * 64, overlay.timed(overlay.tree_exec(n * 64))),
    ),
    row(
        "job-stats",
        "parsing `job_stats` of 1,000,000 jobs",
        "jobs/s",
        lambda n: per(n * 100_000, monitor.job_stats(n * 100_000)),
        repeats=1,
    ),
    row("tier-wait", "a program writes 5 GiB to a memory tier", "GB/s", tier_wait),
    row(
        "tier-drain-small",
        "the drain of 20,000 files of 4 KiB",
        "files/s",
        lambda n: partial(tiers.small_files_drain, times=n),
    ),
    row(
        "flow-tasks",
        "100,000 trivial tasks",
        "tasks/s",
        lambda n: flow.by_weir(n * flow.TASKS),
        repeats=1,
    ),
    row(
        "flow-plan",
        "planning a sweep of 1,000,000 tasks",
        "tasks/s",
        lambda n: per(n * 100_000, flow.planning(flow.sweep, n * 100_000, 0)),
        repeats=1,
    ),
    row(
        "web-series",
        "min, max and mean of 1,000,000 steps",
        "steps/ms",
        lambda n: per(n * web.STEPS, web.series_time("longer.weir" if n > 1 else "long.weir")),
    ),
]

"""The store beside Valkey and the bare limits. docs/performance.md has the method, and store/
the programs."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from arrays import KEEP_PAGES
from measure import Bench, Goal, Row, Trial
from network import MIB, run

# Where scripts/packages puts it, unless it is on the PATH.
VALKEY_FOLDER = Path(__file__).resolve().parent.parent / "build/tools/valkey-server/bin"
OPERATIONS = ("put", "get")


@dataclass(frozen=True)
class Store:
    program: str
    way: str = ""  # as the program's source describes
    one_core: bool = False


@dataclass(frozen=True)
class Work:
    keys: int
    size: int
    depth: int = 1
    seconds: float = 0.1


def figures(bench: Bench, store: Store, work: Work) -> dict[str, float]:
    cpus = (bench.cpus[0], bench.cpus[0]) if store.one_core else bench.cpus
    command = [bench.programs / f"store-{store.program}", store.way]
    command += [str(word) for word in (work.keys, work.size, work.depth, work.seconds, *cpus)]
    environment = {}
    if store.program == "valkey":
        environment = {**KEEP_PAGES, "PATH": f"{os.environ['PATH']}:{VALKEY_FOLDER}"}
    measured: dict[str, float] = json.loads(run(bench, command, **environment))
    return measured


# ---- Trials ----


def rates(name: str, store: Store, work: Work, scale: float) -> dict[str, Trial]:
    """One run gives a figure for each operation, and each figure is used once."""
    unused: dict[str, float] = {}

    def rate(operation: str) -> Trial:
        def trial(bench: Bench) -> float:
            if operation not in unused:
                unused.update(figures(bench, store, work))
            return unused.pop(operation) * scale

        return trial

    return {f"{name} {operation}": rate(operation) for operation in OPERATIONS}


def resident(store: Store) -> Trial:
    return lambda bench: figures(bench, store, Work(10**6, 64, seconds=0))["resident"] / 1e6


# ---- Rows ----


def row(
    name: str,
    title: str,
    work: Work,
    stores: Mapping[str, Store],
    rivals: Sequence[str],
    bound: float,
) -> Row:
    unit, scale = ("GB/s", work.size / 1e9) if work.size >= MIB else ("thousand/s", 1e-3)
    contenders: dict[str, Trial] = {}
    for label, store in stores.items():
        contenders |= rates(label, store, work, scale)
    goals = [
        Goal(f"Weir {operation}", tuple(f"{rival} {operation}" for rival in rivals), bound)
        for operation in OPERATIONS
    ]
    return Row(name, title, unit, contenders, goals, most_repeats=3 if work == HUGE else None)


BLOCKING = Work(100_000, 64)
PIPELINED = Work(100_000, 64, depth=64)
DEEP = Work(100_000, 64, depth=1024)
LARGE = Work(64, MIB)
HUGE = Work(2, 64 * MIB, seconds=0.2)

LOCAL = {"Weir": Store("weir", "shm"), "Valkey": Store("valkey", "unix")}
SMALL = {**LOCAL, "bare ring": Store("ring")}
SHARING = {"Valkey on the client's core": Store("valkey", "unix", one_core=True)}
LONG = {**LOCAL, "Weir in place": Store("weir", "in-place"), "memcpy": Store("memcpy")}
TCP = {"Weir": Store("weir", "tcp"), "Valkey": Store("valkey", "tcp")}
SOCKETS = {"polling socket": Store("socket", "poll"), "blocking socket": Store("socket", "block")}
VALKEY = ["Valkey"]

ROWS = [
    row("store-blocking", "64-byte values, blocking", BLOCKING, SMALL | SHARING, VALKEY, 15),
    row("store-pipelined", "64-byte values, 64 at a time", PIPELINED, SMALL, VALKEY, 10),
    row("store-deep", "64-byte values, 1,024 at a time", DEEP, SMALL, VALKEY, 10),
    row("store-1m", "1 MiB values", LARGE, LONG, VALKEY, 4),
    row("store-64m", "64 MiB values", HUGE, LONG, VALKEY, 4),
    row("store-tcp-blocking", "64-byte values, blocking, `tcp`", BLOCKING, TCP, VALKEY, 1),
    row("store-tcp-pipelined", "64-byte values, 64 at a time, `tcp`", PIPELINED, TCP, VALKEY, 1),
    row("store-tcp-1m", "1 MiB values, `tcp`", LARGE, TCP | SOCKETS, list(SOCKETS), 0.85),
    row("store-tcp-64m", "64 MiB values, `tcp`", HUGE, TCP | SOCKETS, list(SOCKETS), 0.85),
    Row(
        "store-memory",
        "the server's memory with a million 64-byte values",
        "MB",
        {"Weir": resident(LOCAL["Weir"]), "Valkey": resident(Store("valkey", "lean"))},
        [Goal("Weir", ("Valkey",), 1, at_most=True)],
        most_repeats=1,
    ),
]

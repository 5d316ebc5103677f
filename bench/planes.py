"""Parts of a 512^3 array of floats in a file: Weir, ADIOS2 BP5 and HDF5. The programs are in
planes/. The files are read from the page cache, and take 8 GiB of it."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from arrays import KEEP_PAGES, flush, remove
from measure import Bench, Goal, Row, Trial

STEPS = 3
STEP_GIGABYTES = 512**3 * 4 / 1e9


@dataclass(frozen=True)
class Store:
    program: str
    location: str
    layout: str = ""  # the writer's settings, as the program's source describes
    accesses: tuple[str, ...] = ("",)  # the reader's; the quickest counts, for each selection


WEIR = {
    "Weir": Store("weir", "usual.weir"),
    "Weir in sheets": Store("weir", "sheets.weir", "?tile=1x32x32"),
}
PEERS = {
    "BP5": Store("adios2", "run.bp"),
    "HDF5": Store("hdf5", "contiguous.h5", "", ("", "direct")),
    "HDF5 in cubes": Store("hdf5", "cubes.h5", "32", ("", "direct")),
}
UNTILED = {"Weir untiled": Store("weir", "untiled.weir", "?tile=off")}
PLANES = {"z": "z plane", "y": "y plane", "x": "x plane"}
PARTS = {**PLANES, "box": "128³ box", "point": "point through all steps"}


def seconds(bench: Bench, store: Store, settings: str, task: str, steps: int = STEPS) -> float:
    arguments = [store.location, settings, str(steps), task]
    environment = KEEP_PAGES if store.program == "adios2" else {}
    return float(bench.run(f"planes-{store.program}", arguments, environment))


@functools.cache
def best_access(bench: Bench, store: Store, task: str, steps: int) -> str:
    path = bench.folder / store.location
    if not path.exists():
        seconds(bench, store, store.layout, "write", steps)
        flush(path)
    if len(store.accesses) == 1:
        return store.accesses[0]
    return min(store.accesses, key=lambda access: rehearsed(bench, store, access, task, steps))


def rehearsed(bench: Bench, store: Store, access: str, task: str, steps: int) -> float:
    """The first run brings back any page that the system has dropped."""
    return min(seconds(bench, store, access, task, steps) for _ in range(2))


def read_seconds(bench: Bench, store: Store, task: str, steps: int = STEPS) -> float:
    return rehearsed(bench, store, best_access(bench, store, task, steps), task, steps)


# ---- Trials ----

latest: dict[tuple[Store, str], float] = {}


def part(store: Store, task: str) -> Trial:
    def trial(bench: Bench) -> float:
        latest[store, task] = 1 / read_seconds(bench, store, task)
        return latest[store, task]

    return trial


def worst_plane(store: Store) -> Trial:
    """The least of the rates last measured."""
    return lambda bench: min(
        latest.get((store, task)) or part(store, task)(bench) for task in PLANES
    )


def whole_read(store: Store) -> Trial:
    return lambda bench: STEP_GIGABYTES / read_seconds(bench, store, "whole", 1)


def whole_write(store: Store) -> Trial:
    def trial(bench: Bench) -> float:
        # The first write is a rehearsal, for the reason given in arrays.file_write().
        for _ in range(2):
            remove(bench.folder / store.location)
            rate = STEP_GIGABYTES / seconds(bench, store, store.layout, "write", 1)
        seconds(bench, store, "", "box", 1)  # only to verify
        remove(bench.folder / store.location)
        return rate

    return trial


# ---- Rows ----


def against_peers(subject: str, title: str, bound: float) -> Goal:
    return Goal(f"{subject}, {title}", tuple(f"{peer}, {title}" for peer in PEERS), bound)


ALL = {**WEIR, **PEERS}
WHOLE = {"Weir": WEIR["Weir"], **UNTILED, "BP5": PEERS["BP5"], "HDF5": PEERS["HDF5"]}
WHOLE_GOALS = [Goal("Weir", tuple(UNTILED), 0.9), Goal("Weir", ("BP5", "HDF5"), 1)]

ROWS = [
    Row(
        "planes",
        "parts of a 512³ array, from an open file",
        "reads/s",
        {
            **{
                f"{name}, {title}": part(store, task)
                for task, title in PARTS.items()
                for name, store in ALL.items()
            },
            **{f"{name}, worst plane": worst_plane(store) for name, store in ALL.items()},
        },
        [
            *(against_peers("Weir", title, 1) for title in PARTS.values()),
            against_peers("Weir", "worst plane", 2),
        ],
        most_repeats=3,
    ),
    Row(
        "cube-write",
        "file write of a 512³ array",
        "GB/s",
        {name: whole_write(store) for name, store in WHOLE.items()},
        WHOLE_GOALS,
        most_repeats=3,
    ),
    Row(
        "cube-read",
        "file read of a 512³ array",
        "GB/s",
        {name: whole_read(store) for name, store in WHOLE.items()},
        WHOLE_GOALS,
        most_repeats=3,
    ),
]

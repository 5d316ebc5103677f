"""The overlay beside Open MPI. docs/performance.md has the method, and overlay/ the
programs."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence

from measure import Bench, Goal, Row, Trial, TrialFailed
from network import last_line_number, run

WALL, CPU = 0, 1
MPIRUN = (
    "mpirun --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 "
    "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
).split()
LINEAR = (
    "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_reduce_algorithm 1 "
    "--mca coll_tuned_bcast_algorithm 1"
).split()
BRIEFLY = ["timeout", "--foreground", "--signal=KILL", "3"]
# Daemons and fan-out.
STAR, TREE = (1, 2), (21, 4)

Command = Callable[[Bench], Sequence[object]]


def weir(
    test: str, count: int, shape: tuple[int, int], threads: int = 1, program: str = "weir"
) -> Command:
    return lambda bench: [
        bench.programs / f"overlay-{program}",
        test,
        count,
        bench.programs.parent / "bin/weir",
        *shape,
        threads,
    ]


def open_mpi(test: str, count: int, flags: Sequence[str] = ()) -> Command:
    return lambda bench: [*MPIRUN, *flags, "-n", 16, bench.programs / "overlay-mpi", test, count]


def bare(test: str, count: int) -> Command:
    return lambda bench: [bench.programs / "overlay-bare", test, count]


def output_of(bench: Bench, command: Sequence[object]) -> str:
    return run(bench, command, TMPDIR=str(bench.folder))


def printed(command: Command, field: int, scale: float) -> Trial:
    return lambda bench: scale * last_line_number(output_of(bench, command(bench)), field)


def timed(command: Command, expected: str = "") -> Trial:
    """Milliseconds from start to finish, which include making the network namespace."""

    def trial(bench: Bench) -> float:
        start = time.perf_counter()
        output = output_of(bench, command(bench))
        seconds = time.perf_counter() - start
        time.sleep(0.2)  # for what it has left to end
        if output != expected:
            raise TrialFailed(f"it printed {output!r}")
        return seconds * 1e3

    return trial


def waves(name: str, title: str, test: str, count: int, field: int, bound: float) -> Row:
    threads = int(test == "pipelined")  # one batches sends, and slows a lone wave
    commands = {
        "Weir": weir(test, count, STAR, threads),
        f"Weir, thread {'off' if threads else 'on'}": weir(test, count // 5, STAR, 1 - threads),
        "Weir, 21 daemons": weir(test, count, TREE, threads),
        "Open MPI": open_mpi(test, min(count, 10_000)),
        "Open MPI, linear": open_mpi(test, min(count, 10_000), LINEAR),
    }
    if test == "single":
        commands["bare sockets"] = bare(test, count)
    peers = ("Open MPI", "Open MPI, linear")
    return Row(
        name,
        title,
        "µs",
        {contender: printed(command, field, 1e6) for contender, command in commands.items()},
        [Goal(subject, peers, bound, at_most=True) for subject in ("Weir", "Weir, 21 daemons")],
    )


def tree_exec(leaves: int) -> Command:
    words = ["tree", "exec", "--local", leaves, "--", "true"]
    return lambda bench: [bench.programs.parent / "bin/weir", *words]


def lasting_tree_exec(bench: Bench) -> Sequence[object]:
    """Each leaf of a session that has a name is a process."""
    script = '"$0" tree up b --local 64 && "$0" tree exec --session b -- true && "$0" tree down b'
    return ["env", "WEIR_TREE_STATE=state", "sh", "-c", script, bench.programs.parent / "bin/weir"]


def unless_hung(trial: Trial) -> Trial:
    """Open MPI 4's mpirun now and then hangs when its programs end at once. Those do not count."""

    def patient(bench: Bench) -> float:
        for _ in range(9):
            with contextlib.suppress(TrialFailed):
                return trial(bench)
        return trial(bench)

    return patient


ROWS = [
    waves("waves", "pipelined 8-byte sums of 16, `tcp`", "pipelined", 50_000, WALL, 1),
    waves("waves-cpu", "the CPU time of each", "pipelined", 50_000, CPU, 1),
    waves("wave", "one sum at a time", "single", 2000, WALL, 1.5),
    Row(
        "tree-exec",
        "`true` on 64 local leaves, start to finish",
        "ms",
        {
            "Weir": timed(tree_exec(64)),
            "Weir, `up` and `down`": timed(lasting_tree_exec),
            "mpirun": unless_hung(timed(lambda _: [*BRIEFLY, *MPIRUN, "-n", 64, "true"])),
            "bare spawns": timed(bare("spawn", 64)),
        },
        [Goal("Weir", ("mpirun",), 0.5, at_most=True)],
    ),
    Row(
        "recovery",
        "from the kill of an inner daemon to the next sum of all 16",
        "ms",
        {"Weir": printed(weir("recovery", 0, TREE), 0, 1e3)},
        [Goal("Weir", (), 1000, at_most=True)],
    ),
    Row(
        "daemon-memory",
        "private memory of the largest of 21 idle daemons",
        "MiB",
        {"Weir": printed(weir("idle", 1, TREE), 0, 2**-20)},
        [Goal("Weir", (), 4, at_most=True)],
        most_repeats=1,
    ),
    Row(
        "daemon-cpu",
        "CPU of the busiest of 21 idle daemons",
        "%",
        {"Weir": printed(weir("idle", 10, TREE), 1, 100)},
        [Goal("Weir", (), 0.1, at_most=True)],
        most_repeats=1,
    ),
]

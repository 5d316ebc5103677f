"""Messages, calls and remote memory: `weir perf` beside UCX, libfabric, Open MPI and the bare
limits. docs/performance.md has the method, and network/ the programs."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from measure import Bench, Goal, Row, Trial, TrialFailed

MIB = 1 << 20
ISOLATE = Path(__file__).resolve().parent / "network/isolate"
ENVIRONMENT = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    # The namespace makes any user root.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
TCP_PROVIDERS = {"UCX_TLS": "tcp", "FI_PROVIDER": "tcp"}

# From the seconds that one operation takes to a row's figure.
Unit = Callable[[float], float]


def microseconds(seconds: float) -> float:
    return seconds * 1e6


def one_way(round_trip: float) -> float:
    return microseconds(round_trip) / 2


def millions(seconds: float) -> float:
    return 1e-6 / seconds


def gigabytes(seconds: float) -> float:
    return MIB / seconds / 1e9


def run(bench: Bench, command: Sequence[object], **environment: str) -> str:
    return bench.run(str(ISOLATE), list(map(str, command)), {**ENVIRONMENT, **environment})


def last_line_number(output: str, field: int, separator: str | None = None) -> float:
    try:
        return float(output.splitlines()[-1].split(separator)[field])
    except (IndexError, ValueError) as error:
        raise TrialFailed(f"no figure in: {output}") from error


# ---- Contenders ----


def weir(transport: str, words: str, unit: Unit = float, **environment: str) -> Trial:
    """The figure of the last test in `words`, which `weir perf` gives in that test's own unit."""

    def trial(bench: Bench) -> float:
        command = [bench.programs.parent / "bin/weir", "perf", *words.split(), "--json", "--poll"]
        command += ["--transport", transport, "--cpus", ",".join(map(str, bench.cpus))]
        output = run(bench, [*command, "--time", "100ms"], **TCP_PROVIDERS, **environment)
        return unit(json.loads(output.splitlines()[-1])["value"])

    return trial


def bare(words: str, size: int, count: int, unit: Unit) -> Trial:
    def trial(bench: Bench) -> float:
        command = [bench.programs / "network-bare", *words.split(), size, count, *bench.cpus]
        return unit(last_line_number(run(bench, command), 0))

    return trial


def open_mpi(test: str, count: int, unit: Unit) -> Trial:
    launch = (
        "mpirun -n 2 --oversubscribe --bind-to none --mca mpi_yield_when_idle 0 --mca pml ob1 "
        "--mca btl self,vader --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    )

    def trial(bench: Bench) -> float:
        command = [*launch.split(), bench.programs / "network-mpi", test, count, *bench.cpus]
        # Or it would meet the session folder of the real root.
        return unit(last_line_number(run(bench, command, TMPDIR=str(bench.folder)), 0))

    return trial


def ucx(transports: str, words: str, size: int, count: int, unit: Unit) -> Trial:
    port, overall_latency = 13337, 3
    legs = 2 if "_lat" in words else 1

    def trial(bench: Bench) -> float:
        command = ["--server", port, f"ucx_perftest -c {bench.cpus[1]}"]
        command += ["ucx_perftest", "127.0.0.1", "-c", bench.cpus[0], "-f", "-v", "-t"]
        command += [*words.split(), "-s", size, "-n", count, "-w", count // 4]
        output = run(bench, command, UCX_TLS=transports)
        return unit(legs * last_line_number(output, overall_latency, ",") / 1e6)

    return trial


def libfabric(words: str, size: int, count: int, unit: Unit) -> Trial:
    port, megabytes_a_second = 47592, 5  # that column has the most digits
    tool = f"fi_pingpong {words} -S {size} -I {count}"

    def trial(bench: Bench) -> float:
        command = ["--server", port, f"taskset -c {bench.cpus[1]} {tool}"]
        command += ["taskset", "-c", bench.cpus[0], *tool.split(), "127.0.0.1"]
        return unit(2 * size / last_line_number(run(bench, command), megabytes_a_second) / 1e6)

    return trial


def both_ways(goal: Goal) -> list[Goal]:
    return [goal, replace(goal, best=True)]


def against(subjects: Sequence[str], rivals: Sequence[str], bound: float) -> list[Goal]:
    return [Goal(subject, tuple(rivals), bound) for subject in subjects]


# ---- Rows ----

LOCAL_PEERS = {
    "UCX tagged": ucx("sm,self", "tag_lat", 8, 150_000, microseconds),
    "UCX active": ucx("sm,self", "ucp_am_lat", 8, 150_000, microseconds),
    "Open MPI": open_mpi("ping-pong", 150_000, microseconds),
    "libfabric": libfabric("-p shm -e rdm", 8, 50_000, microseconds),
}
SOCKETS = ("socket, polling", "socket, blocking")
# Trials for each repeat, where the noise is wider than the goal's margin.
NOISY = 3

ROWS = [
    Row(
        "shm-latency",
        "8 bytes there and back, and a null RPC, `shm`",
        "µs",
        {
            "messages": weir("shm", "latency", lambda one_leg: 2 * one_leg),
            "RPC": weir("shm", "rpc"),
            **LOCAL_PEERS,
        },
        [
            *both_ways(Goal("messages", tuple(LOCAL_PEERS), 1, at_most=True)),
            *both_ways(Goal("RPC", tuple(LOCAL_PEERS), 2, at_most=True)),
        ],
        trials=NOISY,
    ),
    Row(
        "rpc-rate",
        "pipelined null RPCs, `shm`, beside bare messages one way",
        "million/s",
        {
            "Weir": weir("shm", "rpc-rate"),
            "Weir messages": weir("shm", "rate"),
            "Weir messages, 64 a batch": weir("shm", "rate --depth 64"),
            "UCX tagged": ucx("sm,self", "tag_bw", 8, 1_500_000, millions),
            "UCX active": ucx("sm,self", "ucp_am_bw", 8, 1_500_000, millions),
            "Open MPI": open_mpi("flood", 1 << 20, millions),
        },
        both_ways(Goal("Weir", ("UCX tagged", "UCX active", "Open MPI"), 0.5)),
        trials=NOISY,
    ),
    Row(
        "shm-rma",
        "1 MiB RMA, `shm`",
        "GB/s",
        {
            "read": weir("shm", "read"),
            "write": weir("shm", "write"),
            "read, registered memory": weir("shm", "read --registered"),
            "UCX get": ucx("sm,self", "ucp_get", MIB, 3000, gigabytes),
            "memcpy": bare("memcpy block", MIB, 4000, gigabytes),
        },
        against(["read", "write"], ["memcpy"], 0.9),
    ),
    Row(
        "tcp-latency",
        "8 bytes one way, `tcp`",
        "µs",
        {
            "Weir": weir("tcp", "latency"),
            SOCKETS[0]: bare("ping-pong poll", 8, 8000, one_way),
            SOCKETS[1]: bare("ping-pong block", 8, 2000, one_way),
        },
        [Goal("Weir", SOCKETS, 1.1, at_most=True)],
        trials=NOISY,
    ),
    Row(
        "tcp-bandwidth",
        "1 MiB at a time, `tcp`",
        "GB/s",
        {
            "messages": weir("tcp", "bandwidth"),
            "read": weir("tcp", "read"),
            "write": weir("tcp", "write"),
            SOCKETS[0]: bare("flood poll", MIB, 400, gigabytes),
            SOCKETS[1]: bare("flood block", MIB, 400, gigabytes),
        },
        against(["messages", "read", "write"], SOCKETS, 0.9),
        trials=NOISY,
    ),
    Row(
        "long-rpc",
        "a call with 1 MiB each way",
        "µs",
        {
            "shm": weir("shm", "rpc --size 1MiB"),
            "tcp": weir("tcp", "rpc --size 1MiB"),
            SOCKETS[0]: bare("ping-pong poll", MIB, 200, microseconds),
        },
        [],
    ),
    Row(
        "ucx-latency",
        "8 bytes one way, `ucx` over TCP",
        "µs",
        {
            "Weir": weir("ucx", "latency"),
            "UCX tagged": ucx("tcp", "tag_lat", 8, 8000, one_way),
            "UCX active": ucx("tcp", "ucp_am_lat", 8, 8000, one_way),
            # With wake-up and error handling, which Weir needs to sleep and to survive a peer.
            "UCX active, `-I -e`": ucx("tcp", "ucp_am_lat -I -e", 8, 8000, one_way),
        },
        [Goal("Weir", ("UCX tagged", "UCX active"), 1.1, at_most=True)],
        trials=NOISY,
    ),
    Row(
        "ucx-bandwidth",
        "1 MiB at a time, `ucx` over TCP",
        "GB/s",
        {
            "messages": weir("ucx", "bandwidth"),
            "read": weir("ucx", "read"),
            "write": weir("ucx", "write"),
            "read, by UCX's RMA": weir("ucx", "read", WEIR_UCX_RMA="always"),
            "write, by UCX's RMA": weir("ucx", "write", WEIR_UCX_RMA="always"),
            "UCX tagged": ucx("tcp", "tag_bw", MIB, 300, gigabytes),
            "UCX get": ucx("tcp", "ucp_get -O 4", MIB, 100, gigabytes),
            "UCX put": ucx("tcp", "ucp_put_bw -O 4", MIB, 100, gigabytes),
        },
        [
            Goal("messages", ("UCX tagged",), 0.9),
            *against(["read", "read, by UCX's RMA"], ["UCX get"], 0.9),
            *against(["write", "write, by UCX's RMA"], ["UCX put"], 0.9),
        ],
    ),
    Row(
        "ofi-latency",
        "8 bytes one way, `ofi` over TCP",
        "µs",
        {
            "Weir": weir("ofi", "latency"),
            "libfabric": libfabric("-p tcp -e rdm", 8, 8000, one_way),
        },
        [Goal("Weir", ("libfabric",), 1.1, at_most=True)],
    ),
    Row(
        "ofi-bandwidth",
        "1 MiB at a time, `ofi` over TCP",
        "GB/s",
        {
            "messages, in turns": weir(
                "ofi", "latency --size 1MiB", lambda us: gigabytes(us / 1e6)
            ),
            "read": weir("ofi", "read"),
            "write": weir("ofi", "write"),
            "libfabric": libfabric("-p tcp -e rdm", MIB, 200, lambda both: gigabytes(both / 2)),
        },
        against(["messages, in turns", "read", "write"], ["libfabric"], 0.9),
    ),
    Row(
        "idle-memory",
        "memory for each of 1,000 idle connections",
        "bytes",
        {"on shm": weir("shm", "idle"), "on tcp": weir("tcp", "idle")},
        [Goal("on shm", (), 2048, at_most=True), Goal("on tcp", (), 2048, at_most=True)],
        most_repeats=1,
    ),
    *(
        Row(
            f"{transport}-idle",
            f"8 bytes one way, `{transport}`, beside 1,000 idle connections",
            "µs",
            {"with them": weir(transport, "idle latency"), "alone": weir(transport, "latency")},
            [Goal("with them", ("alone",), 1.1, at_most=True)],
            trials=NOISY,
        )
        for transport in ("shm", "tcp")
    ),
]

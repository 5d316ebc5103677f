"""weir perf and weir ping."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

TESTS = "latency rate bandwidth rpc rpc-rate read write atomic register allocate".split()
QUICK = ["--time", "2ms", "--json"]


def figures(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def server(weir):
    process = weir.start("perf", "--serve", "perf.contact")
    process.wait_for("serving")
    return process


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx", "ofi"])
@pytest.mark.parametrize("flags", [[], ["--registered", "--size", "70001", "--depth", "3"]])
def test_perf_runs_each_test_with_both_ends_here(weir, transport, flags):
    rows = figures(weir("perf", "--transport", transport, *QUICK, *flags))
    assert [row["test"] for row in rows] == TESTS
    assert all(row["value"] > 0 and row["transport"] == transport for row in rows)
    read = rows[TESTS.index("read")]
    assert (read["size"], read["depth"]) == ((70001, 3) if flags else (1 << 20, 4))
    assert not list(Path().iterdir())


def test_perf_prints_a_line_for_each_test_asked_for(weir):
    lines = weir("perf", "RPC", "idle", "latency", "--connections=20", "--time=2ms").stdout
    assert re.fullmatch(
        r"over shm to weir\[\d+\].*\nrpc +0 B .* us .*\nidle .* bytes .*\nlatency +8 B .*\n", lines
    )


def test_a_server_outlasts_its_clients_and_removes_its_file(weir, server):
    killed = weir.start("perf", "write", "--connect", "perf.contact", "--time", "30s")
    assert killed.stdout.readline().startswith(b"over shm")
    killed.kill()
    for transport in "shm", "tcp":
        result = weir("perf", "read", "--connect=perf.contact", "--transport", transport, *QUICK)
        assert figures(result)[0]["transport"] == transport
    server.terminate()
    server.finish(-signal.SIGTERM)
    assert not Path("perf.contact").exists()


@pytest.mark.parametrize("test", ["latency", "rate", "rpc-rate", "read"])
def test_perf_fails_when_its_server_dies(weir, server, test):
    client = weir.start("perf", test, "--connect", "perf.contact", "--time", "30s")
    assert client.stdout.readline().startswith(b"over shm")
    server.kill()
    assert f"{test}: lost weir[{server.pid}]" in client.finish(1).stderr


def test_perf_does_not_replace_another_kind_of_file(weir):
    Path("notes").write_text("my results\n")
    assert "not a contact file" in weir("perf", "--serve", "notes", status=1).stderr
    assert Path("notes").read_text() == "my results\n"


@pytest.mark.parametrize(
    "line, status, complaint",
    [
        ("perf speed", 2, "no test 'speed'"),
        ("perf --size big", 2, "--size"),
        ("perf --size 4", 2, "at least 8"),
        ("perf --size 2GiB", 2, "at most 1GiB"),
        ("perf --depth 0", 2, "--depth"),
        ("perf --time never", 2, "--time"),
        ("perf --cpus 0", 2, "two CPUs"),
        ("perf --listen lo", 2, "--serve"),
        ("perf --serve a --connect b", 2, "for the client"),
        ("perf --serve a rpc", 2, "client chooses"),
        ("perf --cpus 0,1000", 1, "CPU 1000"),
        ("perf --transport pigeon", 1, "pigeon"),
        ("perf --connect absent", 1, "absent"),
        ("ping absent", 1, "absent"),
        ("ping stream:absent", 1, "no writer"),
        ("ping stream:live?full=drop", 2, "no options"),
        ("ping a --times 0", 2, "--times"),
    ],
)
def test_wrong_arguments_are_named(weir, line, status, complaint):
    result = weir(*line.split(), status=status)
    assert complaint in result.stderr and result.stdout == ""


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_ping_names_the_server_and_times_each_round_trip(weir, server, transport):
    flags = ["--times=4", "--interval=0", "--timeout=60s", "--transport", transport]
    first, *trips, last = weir("ping", "perf.contact", *flags).stdout.splitlines()
    assert first.startswith(f"weir[{server.pid}]") and f"over {transport}" in first
    times = [float(line.split()[1]) for line in trips]
    assert len(times) == 4 and f"least {min(times)}," in last and f"most {max(times)} us" in last


def test_ping_fails_on_a_stopped_or_dead_server(weir, server):
    pinger = weir.start("ping", "perf.contact", "--times=10000", "--interval=10ms", "--timeout=1m")
    assert b"connected" in pinger.stdout.readline()
    server.send_signal(signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)
    weir("ping", "perf.contact", "--timeout=50ms", status=1)
    server.kill()
    server.wait()
    assert "lost" in pinger.finish(1).stderr
    assert "cannot connect" in weir("ping", "perf.contact", status=1).stderr


def test_a_stream_answers_ping_without_gaining_a_reader(weir, writer):
    writer("stream:live").write("x", 1).commit()
    assert "1 round trip:" in weir("ping", "stream:live", "--times=1", "--timeout=1m").stdout
    assert "0 attached, 1 awaited" in weir("status", "stream:live").stdout
    assert "weir perf --serve" in weir("perf", "--connect", "live.contact", status=1).stderr

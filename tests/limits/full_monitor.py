"""The limits of a running hub. test_files.py has those of a sample, and tests/overlay/filter that
of a merge, with a lower bound in place of 256 MiB."""

import contextlib
import re
import select
import socket
import time

import pytest
from monitoring import Center, Traffic, job_entry, lustre, put
from processes import PATIENCE

LISTING = "41|al|fusion|n1\n"


@pytest.fixture
def center(weir, monkeypatch):
    with Center(weir, monkeypatch) as center:
        yield center


def await_owner(center):
    """Waits until the hub has job 41's user, which only a listing can tell it."""
    center.collect("oss1")
    with Traffic(lambda n: lustre("oss1", "obdfilter/f-OST0000/job_stats", job_entry(41, n))):
        center.await_values(("user", "al", "", "write_bytes"))


def test_words_of_the_jobs_command(center):
    put("jobs", LISTING)
    put("long.ini", "[monitor]\njobs = slurm\njobs_command = cat" + " jobs" * 64)
    assert "over 64 words" in center("serve", "--config", "long.ini", status=1).stderr
    center.serve("jobs = slurm\njobs_command = cat" + " jobs" * 63)
    await_owner(center)


def test_size_of_the_listing(center):
    put("jobs", "41|bo||n1\n".ljust((64 << 20) + 1))
    hub = center.serve("jobs = slurm\njobs_command = cat jobs\njobs_interval = 2s")
    hub.wait_for("wrote over 64 MiB")
    put("jobs", LISTING.ljust(64 << 20))
    await_owner(center)


def test_time_for_the_listing(center):
    put("jobs", LISTING)
    put("list.sh", "cat jobs")
    hub = center.serve("jobs = slurm\njobs_command = sh list.sh\njobs_interval = 100ms")
    await_owner(center)
    center("set", "interval=5s")
    start = time.monotonic()
    put("list.sh", "exec sleep 300")
    hub.wait_for("has not ended within 60 s")
    assert time.monotonic() - start > 55
    center("set", "interval=30ms")
    await_owner(center)


def test_clients_of_the_endpoint(center):
    hub = center.serve("", "--prometheus=0")
    center("set", "interval=5s")
    port = int(re.search(r"127\.0\.0\.1:(\d+)/metrics", hub.said.decode())[1])
    with contextlib.ExitStack() as stack:

        def connect():
            return stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))

        def ask():
            client = connect()
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            return client

        start = time.monotonic()
        idle = [connect() for _ in range(15)]
        assert ask().recv(12) == b"HTTP/1.1 200"
        idle.append(connect())
        late = ask()
        assert not select.select([late, *idle], [], [], 2)[0]
        assert late.recv(12) == b"HTTP/1.1 200" and idle[0].recv(1) == b""
        assert time.monotonic() - start > 25

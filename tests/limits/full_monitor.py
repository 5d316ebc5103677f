"""The limits of a running hub. test_files.py has those of a sample."""

import contextlib
import json
import re
import select
import socket
import time

import pytest
from monitoring import Center, Traffic, job_entry, lustre, put
from processes import PATIENCE, capped, until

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


class Crowd:
    """Simulated servers with so many busy jobs that their sums take about 256 MiB."""

    FILESYSTEM = "f" * 240
    ENTRY = """- job_id: {}
  read_bytes: {{ samples: 1, unit: bytes, min: 1, max: 1, sum: N }}
  write_bytes: {{ samples: 1, unit: bytes, min: 1, max: 1, sum: N }}
  punch: {{ samples: N, unit: reqs }}
"""
    # A sum is a key with 3 bytes around it, and a number of 8. Jobs and hosts have 255 bytes.
    JOB_BYTES = sum(
        len(f"{group}\t\t\tserver_{metric}") + names + 3 + 8
        for group, names in (("job", 255), ("filesystem", 240 + 255), ("server", 255 + 255))
        for metric in ("read_bytes", "write_bytes", "operations")
    )
    FITTING = ((256 << 20) - 1024) // JOB_BYTES  # the rest is for the hosts' own sums

    def __init__(self, center, **jobs):
        self.center, self.texts, self.last_jobs = center, {}, {}
        for letter, count in jobs.items():
            self.employ(letter, count)
        self.traffic = Traffic(self.write, pause=1)
        cap = capped(200, 4)
        self.collectors = [
            center.collect(letter * 255, "compute", leaf, preexec_fn=cap)
            for leaf, letter in enumerate(jobs)
        ]
        self.hub = center.serve("", interval="6s", preexec_fn=cap)

    def employ(self, letter, count):
        names = [str(number).rjust(255, letter) for number in range(count)]
        self.texts[letter] = "".join(map(self.ENTRY.format, names)).encode()
        self.last_jobs[letter] = names[-1]

    def write(self, count):
        for letter, text in list(self.texts.items()):
            path = f"obdfilter/{self.FILESYSTEM}-OST0000/job_stats"
            lustre(letter * 255, path, text.replace(b"N", b"%d" % count))

    def is_gathered(self):
        """Whether one gathering had the last job of each server."""
        time.sleep(0.5)
        flags = "--json", "--timeout=100", "--by=job", "--name"
        answers = [
            json.loads(self.center("status", *flags, job).stdout) for job in self.last_jobs.values()
        ]
        return all(one["metrics"] and one["time"] == answers[0]["time"] for one in answers)


def test_sums_of_a_gathering(center):
    half = Crowd.FITTING // 2
    crowd = Crowd(center, a=half, b=Crowd.FITTING - half)
    with crowd.traffic:
        until(crowd.is_gathered)
        assert "256 MiB; ask for one group" in center("status", "--timeout=100", status=1).stderr
        crowd.employ("a", half + 2)
        said = crowd.hub.finish(1).stderr
    assert "cannot gather the sums" in said and "256 MiB" in said
    assert all("256 MiB" in collector.finish(1).stderr for collector in crowd.collectors)


def test_sums_of_one_host(center):
    crowd = Crowd(center, a=Crowd.FITTING + 2)
    with crowd.traffic:
        said = crowd.collectors[0].finish(1).stderr
    assert "this host's sums" in said and "at most 256 MiB" in said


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

"""The commands with live peers."""

import json
import os
import select
import signal
from pathlib import Path

import numpy as np
import pytest
from processes import PATIENCE, until
from puppet import Puppet, field, write_steps


def status(weir):
    return json.loads(weir("status", "stream:s", "--json").stdout)


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_the_reader_first(weir, sample, transport):
    receiver = weir.start("cp", f"stream:s?transport={transport}", "out.weir", "--verbose")
    receiver.wait_for("waiting for the writer of stream:s")
    weir("cp", "run.weir", "stream:s")
    assert "copied 5 steps, 536 B" in receiver.finish().stderr
    weir("diff", "run.weir", "out.weir")


def test_the_writer_first(weir, sample):
    sender = weir.start("cp", "run.weir", "stream:s")
    sender.wait_for("waiting for a reader of stream:s")
    weir("cp", "stream:s", "run.weir", status=1)  # must not count as the awaited reader
    weir("diff", "stream:s", "run.weir")
    sender.finish()


def test_a_timeout_that_is_given_limits_the_wait(weir, sample):
    assert "no writer came" in weir("cp", "stream:s?timeout=100ms", "out", status=1).stderr
    weir("cp", "run.weir", "stream:s?timeout=100ms", status=1)


def test_a_stream_is_not_copied_to_itself(weir):
    assert "overwrite the source" in weir("cp", "stream:s", "stream:./s", status=1).stderr


def test_a_lost_stream_fails_but_keeps_the_steps(weir, writer, values):
    copy = weir.start("cp", "stream:s", "out.weir")
    out = write_steps(writer("stream:s"), range(3))
    until(lambda: [reader["next_step"] for reader in status(weir)["readers"]] == [3])
    out.kill()
    assert "stopped after 3 steps" in copy.finish(status=1).stderr
    assert values("out.weir", "n", dtype=int) == [0, 1, 2]
    assert weir.ls("out.weir")["writer"] == "lost"


def test_part_of_a_stream_is_copied_without_waiting_for_its_end(weir, writer, values):
    copy = weir.start("cp", "stream:s", "out.weir", "--steps", "1:3")
    write_steps(writer("stream:s"), range(3))
    copy.finish()
    assert values("out.weir", "n", dtype=int) == [1, 2]
    assert values("out.weir", "mesh", dtype="int32") == [0, 1, 2, 3]


def test_an_unknown_variable_of_a_stream(weir, sample):
    weir.start("cp", "run.weir", "stream:s")
    assert "no variable 'Q';" in weir("cp", "stream:s", "null:", "--var=Q", status=1).stderr


def test_ls_and_dump_observe(weir, writer, values):
    out = write_steps(writer("stream:s?budget=1MiB"), range(3))
    Path("weir.ini").write_text("[live]\nfrom = stream:s\n")
    listing = weir.ls("live")
    assert listing["steps"] == 3
    assert [(v["name"], v["max"]) for v in listing["variables"]] == [
        ("mesh", 3),
        ("T", 211),
        ("n", 2),
    ]
    assert values("stream:s", "T") == field(2).ravel().tolist()
    assert status(weir)["awaited_readers"] == 1

    assert values("stream:s", "T", "--step=1") == field(1).ravel().tolist()
    out.close()


def test_status_names_the_reader_that_holds_the_writer(weir, writer, start):
    out = writer("run.weir")
    for _ in range(8):
        out.commit(x=np.zeros(1 << 17))
    out.close()
    sender = weir.start("cp", "run.weir", "stream:s?budget=3MiB")
    reader = Puppet(start).order("attach", "stream:s").order("next")
    until(lambda: status(weir)["readers"][0]["holds_writer"])
    text = weir("status", "stream:s").stdout
    assert f"weir[{sender.pid}]" in text and "budget of 3 MiB, full=block" in text
    assert f"puppet[{reader.process.pid}]" in text and "holds the writer back" in text

    sender.send_signal(signal.SIGINT)
    assert "interrupted" in sender.finish(status=-signal.SIGINT).stderr


def test_status_counts_dropped_steps(weir, writer, start):
    out = writer("stream:s?budget=3MiB&full=drop").commit(x=1)
    Puppet(start).order("attach", "stream:s").order("next")
    for _ in range(8):
        out.commit(x=np.zeros(1 << 17))
    report = status(weir)
    assert (
        report["dropped"] >= 5
        and f"{report['dropped']} dropped" in weir("status", "stream:s").stdout
    )


def test_status_needs_a_live_stream(weir, sample):
    assert "stream:s" in weir("status", "stream:s", status=1).stderr
    assert "run.weir" in weir("status", "run.weir", status=1).stderr


def test_progress_is_drawn_on_a_terminal_and_then_removed(weir, writer):
    out = write_steps(writer("run.weir"), range(2))
    ours, theirs = os.openpty()
    copy = weir.start("cp", "run.weir", "out.weir", stderr=theirs)
    shown = b""
    while b"[####################] 100%  2 steps" not in shown:
        assert select.select([ours], [], [], PATIENCE)[0] and shown.count(b"\r") < 300, shown
        shown += os.read(ours, 4096)
    out.close()
    copy.finish()
    while not shown.endswith(b"\r\x1b[K"):
        assert select.select([ours], [], [], PATIENCE)[0]
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)

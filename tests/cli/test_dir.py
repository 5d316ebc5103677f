"""weir dir, and the commands on a stream that meets in the directory."""

import json
import signal

import pytest

STREAM = "stream:job/live?meet=directory"


@pytest.fixture
def host(weir):
    process = weir.start("dir", "host")
    process.wait_for("hosting")
    return process


def test_entries_are_created_listed_shown_and_removed(weir, host):
    weir("dir", "create", "/job/b")
    weir("dir", "create", "/job/a", 'say "\x1b"')
    assert "exists" in weir("dir", "create", "/job/a", status=1).stderr
    assert weir("dir", "list").stdout == "/job/a  0 members\n/job/b  0 members\n"
    assert 'metadata  say "\\x1b"\n' in weir("dir", "show", "/job/a").stdout
    entry = json.loads(weir("dir", "show", "/job/a", "--json").stdout)
    assert (entry["metadata"], entry["members"]) == ('say "\x1b"', [])
    weir("dir", "remove", "/job/a")
    assert "no '/job/a'" in weir("dir", "show", "/job/a", status=1).stderr
    assert json.loads(weir("dir", "list", "/job/a", "--json").stdout) == []


def test_a_subtree_is_delegated(weir, host, tmp_path):
    rack = {"WEIR_DIRECTORY": "rack"}
    weir.start("dir", "host", env=rack).wait_for("hosting")
    weir("dir", "delegate", "/rack", "rack")
    weir("dir", "create", "/rack/pool")
    assert weir("dir", "list").stdout == f"/rack -> {tmp_path}/rack\n"
    assert weir("dir", "list", env=rack).stdout == "/rack/pool  0 members\n"
    weir("dir", "reclaim", "/rack")
    assert weir("dir", "list").stdout == ""


def test_a_watch_follows_a_stream_across_a_takeover(weir, host, sample):
    standby = weir.start("dir", "host")
    standby.wait_for("standing by")
    watch = weir.start("dir", "watch", "/job/live")
    assert watch.stdout.readline() == b"absent\n"
    host.kill()
    sender = weir.start("cp", "run.weir", STREAM)
    assert any(line.endswith(b"1 member: writer\n") for line in watch.stdout)
    assert json.loads(weir("status", STREAM, "--json").stdout)["readers"] == []
    weir("diff", STREAM, "run.weir")
    sender.finish()
    assert b"absent\n" in watch.stdout
    for process in watch, standby:
        process.send_signal(signal.SIGTERM)
        process.finish()


def test_without_a_host_it_says_what_to_start(weir):
    result = weir("dir", "list", "--json", status=1)
    assert "weir serve" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("dir make /a", "not an action"),
        ("dir show", "show needs PATH"),
        ("dir remove /a --json", "does not take --json"),
        ("dir list --listen lo", "does not take --listen"),
    ],
)
def test_misuse_exits_with_2(weir, line, complaint):
    assert complaint in weir(*line.split(), status=2).stderr

"""The limits of hooks, of what a run records, and of what it keeps of a leaf."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from processes import capped
from workflows import lines, shell, write

BOTH_SIDES = pytest.mark.parametrize("past", [False, True])


def hook(event, script):
    return {"on": event, "command": ["sh", "-c", script]}


@BOTH_SIDES
def test_events_that_wait_for_hooks(weir, past):
    hooks = [hook("start", "echo start >>trace")] * (100 + past) + [hook("end", "echo end >>trace")]
    said = weir("run", write(shell("m", "true"), hooks=hooks), preexec_fn=capped(10, 2)).stderr
    assert lines() == ["start"] * 100 + ["end"]
    assert ("100 events wait for their hooks" in said) == past


def test_time_for_a_hook(weir):
    hooks = [hook("end", "sleep 25; echo slow >>trace"), hook("end", "exec sleep 300")]
    began = time.monotonic()
    said = weir("run", write(shell("m", "true"), hooks=hooks)).stderr
    assert lines() == ["slow"] and said.count("took too long") == 1
    assert time.monotonic() - began > 25 + 29


@BOTH_SIDES
def test_time_for_a_simulated_git(weir, monkeypatch, past):
    for folder in ".git", "bin":
        Path(folder).mkdir()
    script = "exec sleep 300" if past else "sleep 1; echo '# branch.oid c0ffee'"
    Path("bin/git").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    said = weir("run", write(shell("m", "true"))).stderr
    assert ("over 3 s, so no commit is recorded" in said) == past
    assert ('"c0ffee"' in weir("prov", "system", "--json").stdout) != past


@BOTH_SIDES
def test_stderr_of_a_leaf(weir, past):
    script = f"printf %{65535 + past}sZ '' >&2"
    said = weir("tree", "exec", "--local", "1", "--", "sh", "-c", script).stderr
    assert " " * 65535 in said and ("Z" in said) != past


@pytest.mark.parametrize("kind, past", [("inputs", False), ("outputs", True)])
def test_declared_files(weir, kind, past):
    """1,024 links lead to a folder of 1,024 files, and each path counts."""
    Path("files").mkdir()
    for number in range(1024):
        Path(f"files/{number}").touch()
        os.symlink("files", f"link{number}")
    Path("more").touch()
    script = "touch more files/*" if kind == "outputs" else "true"
    write(shell("m", script, **{kind: ["link*/*", *["more"] * past]}))
    said = weir("run", "w.cfg", preexec_fn=capped(100, 2)).stderr
    assert (f"has over 1048576 declared {kind}; the rest are not recorded" in said) == past
    with closing(sqlite3.connect("weir-runs/w.1/provenance.db")) as database:
        counts = database.execute("SELECT count(*), sum(location = 'more') FROM accesses")
        assert counts.fetchone() == (1 << 20, 0)

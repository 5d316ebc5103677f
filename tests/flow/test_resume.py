"""Runs that are killed, and go on."""

import resource
import shutil
from pathlib import Path

import pytest
from processes import SOURCE
from workflows import gate, kill, lines, noting, open_gate, processes_of_runs, shell, until, write


@pytest.fixture
def midway(weir):
    """A runner whose first module is done, and whose second is waiting at its gate."""
    long = shell("long", f"echo long >>trace; {gate('long')}; echo end >>trace", depends=["first"])
    runner = weir.start("run", write(noting("first"), long, noting("last", depends=["long"])))
    until(lambda: lines() == ["first", "long"])
    return runner


def kill_runner(runner):
    runner.kill()
    runner.wait()


def test_a_module_that_still_runs_is_adopted(weir, midway):
    kill_runner(midway)
    assert "add --resume" in weir("run", "w.cfg", status=1).stderr
    second = weir.start("run", "w.cfg", "--resume")
    second.wait_for("1 done and 1 still running")
    open_gate("long")
    second.finish()
    assert lines() == ["first", "long", "end", "last"]


def test_a_module_that_ended_unseen_is_not_repeated(weir, midway):
    kill_runner(midway)
    open_gate("long")
    until(lambda: processes_of_runs() == ({}, {}))
    weir("run", "w.cfg", "--resume")
    assert lines() == ["first", "long", "end", "last"]


def test_a_module_that_nobody_holds_is_ended_before_it_is_repeated(weir, midway):
    orphans, shepherds = processes_of_runs()
    kill_runner(midway)
    kill(*shepherds)
    second = weir.start("run", "w.cfg", "--resume")
    until(lambda: lines() == ["first", "long", "long"])
    assert not orphans.keys() & processes_of_runs()[0].keys()
    open_gate("long")
    second.finish()
    assert lines()[3:] == ["end", "last"]


def test_a_runner_whose_shepherd_dies_ends_its_tasks(weir, midway):
    kill(*processes_of_runs()[1])
    assert "that holds the tasks was ended" in midway.finish(1).stderr
    assert processes_of_runs() == ({}, {})


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_a_second_runner_is_refused(weir, midway, flags):
    assert f"[{midway.pid}]" in weir("run", "w.cfg", *flags, status=1).stderr
    open_gate("long")
    midway.finish()
    assert lines() == ["first", "long", "end", "last"]


def test_a_failed_module_may_be_mended_but_a_finished_one_may_not(weir):
    weir("run", write(noting("first"), shell("bad", "exit 1", depends=["first"])), status=1)
    write(noting("first", "changed"), noting("bad", depends=["first"]))
    assert "w.cfg:2: the command" in weir("run", "w.cfg", "--resume", status=1).stderr
    write(noting("new", depends=["bad"]), noting("first"), noting("bad", depends=["first"]))
    for _ in range(2):
        weir("run", "w.cfg", "--resume")
    assert lines() == ["first", "bad", "new"]
    weir("run", "w.cfg")
    assert len(lines()) == 6


LOOP = {"s": {"g": {"order": ["m"], "until": "n >= 2"}, "h": {"order": ["z"], "depends": ["g"]}}}


def write_loop():
    count = shell("m", "echo m{iteration} >>trace; echo n={iteration} >$WEIR_VALUES")
    return write(count, shell("z", "echo z >>trace; [ -e mended ]", when="n == 2"), workflow=LOOP)


def test_a_journal_that_is_cut_anywhere_still_resumes(weir):
    Path("mended").touch()
    weir("run", write_loop())
    whole, done = Path("weir-runs/w.1/journal").read_bytes(), lines()
    assert done == ["m0", "m1", "m2", "z"]
    repeated = []
    for size in range(0, len(whole), len(whole) // 12):
        shutil.rmtree("weir-runs")
        Path("trace").write_text("")
        Path("weir-runs/w.1").mkdir(parents=True)
        Path("weir-runs/w.1/journal").write_bytes(whole[:size] + bytes(size % 2 * 30))
        weir("run", "w.cfg", "--resume")
        repeated.append(len(lines()))
        assert lines() == done[len(done) - repeated[-1] :]
    assert repeated == sorted(repeated, reverse=True)
    assert {4, 3, 2, 1} <= set(repeated)


def test_a_run_of_version_1_resumes(weir):
    shutil.copytree(SOURCE / "tests/flow/version-1", "weir-runs/w.1")
    Path("mended").touch()
    weir("run", write_loop(), "--resume")
    assert lines() == ["z"]


def test_a_journal_of_a_later_version_is_refused(weir):
    Path("weir-runs/w.1").mkdir(parents=True)
    Path("weir-runs/w.1/journal").write_bytes(b"WEIRFLOW\2\0\0\0")
    assert "of version 2" in weir("run", write(noting("m")), "--resume", status=1).stderr


def test_a_full_disk_stops_the_run_and_loses_nothing(weir):
    script = f"{gate('m')}; echo {{n}} >>trace"
    runner = weir.start("run", write(shell("m", script, sweep={"n": list(range(1, 61))}), cores=1))
    runner.wait_for("has begun")
    resource.prlimit(runner.pid, resource.RLIMIT_FSIZE, (8192, 8192))
    open_gate("m")
    assert "journal" in runner.finish(1).stderr
    assert 0 < len(lines()) < 60
    weir("run", "w.cfg", "--resume")
    assert lines() == [str(n) for n in range(1, 61)]

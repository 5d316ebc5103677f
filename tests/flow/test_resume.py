"""Runs that are killed, and go on."""

import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from processes import SOURCE, until
from workflows import STEPPER, gate, kill, lines, noting, open_gate, processes_of_runs, shell, write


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


def test_steps_whose_reports_were_lost_fire_all_the_same(weir):
    sim = {"command": [STEPPER, "write", "run.weir", 4, 2], "outputs": ["run.weir"]}
    runner = weir.start("run", write(sim, noting("each", "{step}", each_step="run.weir")))
    until(lambda: lines() == ["0", "1"])
    kill_runner(runner)
    open_gate("stepper")
    until(lambda: processes_of_runs() == ({}, {}))
    shutil.rmtree("weir-runs/w.1/reports")
    weir("run", "w.cfg", "--resume")
    assert lines() == list("0123")


def test_steps_whose_reports_cannot_be_read_fire_all_the_same(weir):
    spools = "$WEIR_RUN/reports/$WEIR_ATTEMPT"
    script = f"env -u WEIR_RUN {STEPPER} write run.weir 4; mkdir {spools}; seq 99 >{spools}/{1:016}"
    sim = shell("sim", script, outputs=["run.weir"])
    result = weir("run", write(sim, noting("each", "{step}", each_step="run.weir")))
    assert "reports are missing" in result.stderr
    assert lines() == list("0123")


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


def test_a_new_run_ends_what_has_lost_its_shepherd(weir, midway):
    orphans, shepherds = processes_of_runs()
    kill_runner(midway)
    kill(*shepherds)
    weir("run", write(noting("other")))
    assert orphans and processes_of_runs()[0] == {}


def test_runners_that_start_at_once_do_not_both_run(weir):
    write(shell("m", f"echo m >>trace; {gate('m')}"))
    runners = [weir.start("run", "w.cfg", *["--resume"][: i % 2]) for i in range(6)]
    until(lambda: [runner.poll() for runner in runners].count(None) == len(lines()))
    assert len(lines()) <= 1


def test_a_runner_looks_past_a_folder_that_another_has_only_just_made(weir, midway):
    Path("weir-runs/w.2").mkdir()
    for flags in [], ["--resume"]:
        assert "is running it" in weir("run", "w.cfg", *flags, status=1).stderr


def test_a_copy_of_the_folder_has_no_hold_on_the_original(weir, midway):
    shutil.copytree(".", "copy", ignore=shutil.ignore_patterns("copy", "provenance.db*"))
    live = "weir-runs/w.1/provenance.db"  # of which a plain copy could be torn
    with closing(sqlite3.connect(live)) as ours, closing(sqlite3.connect(f"copy/{live}")) as theirs:
        ours.backup(theirs)
    assert "nothing of it is running" in weir("run", "copy/w.cfg", "--stop", status=1).stderr
    open_gate("copy/long")
    weir("run", "copy/w.cfg", "--resume")
    open_gate("long")
    midway.finish()
    assert lines() == ["first", "long", "end", "last"]


def test_rounds_may_be_added_to_a_finished_run(weir):
    for rounds in 1, 3:
        workflow = {"s": {"g": {"order": ["m"], "iterations": rounds}}}
        weir("run", write(noting("m", "{iteration}"), workflow=workflow), "--resume")
    assert lines() == ["0", "1", "2"]
    write(noting("m", "{iteration}"), workflow={"s": {"g": {"order": ["m", "m"]}}})
    assert "places in groups" in weir("run", "w.cfg", "--resume", status=1).stderr


def test_a_new_module_holds_back_what_follows_a_finished_one(weir):
    modules = shell("new", "sleep .05; echo new >>trace"), noting("a"), noting("b")
    for order in ["a"], ["new", "a", "b"]:
        weir("run", write(*modules, workflow={"s": {"g": {"order": order}}}, cores=2), "--resume")
    assert lines() == ["a", "new", "b"]


def test_an_ending_counts_only_for_the_attempt_that_had_it(weir):
    """A power failure cuts the journal, so that the next attempt has a number from before."""
    weir("run", write(shell("m", f"echo m >>trace; [ ! -e again ] || {gate('m')}")))
    Path("weir-runs/w.1/journal").write_bytes(b"")
    Path("again").touch()
    runner = weir.start("run", "w.cfg", "--resume")
    until(lambda: len(lines()) == 2)
    kill_runner(runner)
    kill(*processes_of_runs()[1])
    Path("again").unlink()
    weir("run", "w.cfg", "--resume")
    assert len(lines()) == 3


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

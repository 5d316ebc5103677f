"""What a run records, and that it does so whatever becomes of its runner."""

import json
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from actors import ACTOR, ASK, WEIR, actor, edges, prov
from processes import BUILD, require, run, until
from workflows import gate, lines, open_gate, processes_of_runs, shell, write

FIXTURE = Path(__file__).parent / "version-1"
DATABASE = "weir-runs/w.1/provenance.db"
ATTEMPTS, SERIES = 4, 10


def ask(topic, *subject, after=0, offset=0, limit=0, newest_first=0):
    numbers = map(str, (topic, after, offset, limit, newest_first))
    return json.loads(run(ASK, *numbers, *subject).stdout)


def recorded(location="run.weir"):
    """The steps that a reader sees so far."""
    result = run("sh", "-c", f"{WEIR} prov series {location} n --json || true")
    return json.loads(result.stdout)["step"] if result.stdout else []


def test_process_and_workflow(weir):
    modules = [
        {"name": "many", "command": ["true"], "sweep": {"i": {"from": 1, "to": 10}}},
        shell("bad", "test -e fixed || exit 3"),
        shell("after", "true", depends=["bad"]),
    ]
    first = Path(write(*modules)).read_text()
    weir("run", "w.cfg", status=1)
    assert "failed (exit 3)" in weir("prov", "attempts", "--only", "FAILED").stdout
    assert [skip["task"] for skip in prov("skips")["skips"]] == ["after"]
    Path("fixed").touch()
    Path("w.cfg").write_text(first + "# second\n")
    weir("run", "w.cfg", "--resume")

    (listed,) = prov("runs")["runs"]
    assert (listed["run"], listed["state"], listed["tasks"]["done"]) == ("w.1", "done", 12)
    whole = prov("show", "weir-runs/w.1/")
    assert [(s["version"], s["outcome"]) for s in whole["sessions"]] == [(1, "failed"), (2, "done")]
    assert [module["name"] for module in whole["plan"]["modules"]] == ["many", "bad", "after"]
    assert weir("prov", "workflow", "--version", "1").stdout == first
    assert weir("prov", "workflow").stdout.endswith("# second\n")
    assert prov("skips")["skips"] == []
    attempts = prov("attempts")["attempts"]
    assert [one["attempt"] for one in attempts] == list(range(1, 14))
    tries = prov("attempts", "--module", "bad")["attempts"]
    assert [(one["code"], one["session"]) for one in tries] == [(3, 1), (0, 2)]
    assert all(one["started"] <= one["ended"] for one in attempts)
    page = ask(ATTEMPTS, newest_first=1, offset=1, limit=2)
    assert (page["attempts"], page["total"]) == ([attempts[-2], attempts[-3]], 13)
    assert ask(ATTEMPTS, newest_first=1, after=page["next"], limit=1)["attempts"] == [attempts[-4]]


SECRETS = {
    "API_TOKEN": "hunter2",
    "MYSQL_PWD": "hunter2",
    "aws_access_key_id": "hunter2",
    "https_proxy": "http://me:hunter2@proxy:80/",
    "DATABASE": "host=db password='hunter2 x' port=5",
    "HEADER": "Authorization: Bearer hunter2",
    "PLAIN": "ghp_hunter2" + "x" * 30,
    "SIGNING": "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----",
}
HARMLESS = {"AUTHOR": "me", "KEYBOARD": "us", "REMOTE": "ssh://git@host:22/x", "BYTES": "\udcff"}


def test_the_system_is_recorded_without_secrets(weir):
    require(shutil.which("git"), "git")
    Path("script").write_text("#!/bin/sh -e\n")
    Path("script").chmod(0o755)
    words = ["./script", "--password", "hunter2", "--api-key=hunter2", "--key", "x"]
    write(
        {"name": "a", "command": words, "environment": {"MY_SECRET": "hunter2"}},
        shell("b", f"{ACTOR} to=null: close"),
    )
    run("sh", "-c", "git init -q . && git add . && git -c user.name=a -c user.email=a commit -qm a")
    commit = run("git", "rev-parse", "HEAD").stdout.strip()
    Path("script").write_text("#!/bin/sh -e\ntrue\n")
    weir("run", "w.cfg", env={**os.environ, **SECRETS, **HARMLESS, "LOADEDMODULES": "gcc/12:mpi/4"})

    assert b"hunter2" not in Path(DATABASE).read_bytes()
    system = prov("system")
    (session,) = system["sessions"]
    assert {**HARMLESS, "BYTES": "\\xff"}.items() <= session["environment"].items()
    assert session["environment"]["https_proxy"] == "http://me:(secret)@proxy:80/"
    assert (session["source"]["commit"], session["source"]["changed"]) == (commit, True)
    assert (session["modules"], system["hosts"]) == (["gcc/12", "mpi/4"], [os.uname().nodename])
    command = prov("attempts", "--module", "a")["attempts"][0]["command"]
    assert command[1:] == ["--password", "(secret)", "--api-key=(secret)", "--key", "x"]
    programs = {program["path"]: program for program in system["programs"]}
    assert programs[str(Path("script").resolve())]["interpreter"] == "/bin/sh -e"
    elf = run("readelf", "-d", "-n", "-p", ".comment", ACTOR).stdout
    found = programs[ACTOR]
    assert len(found["libraries"]) == elf.count("(NEEDED)") and found["compilers"]
    assert all(
        fact in elf for fact in [*found["libraries"], *found["compilers"], found["build_id"]]
    )
    assert f"{commit}, with changes" in weir("prov", "system").stdout


def start_in_stages(weir, *stages):
    """A writer that makes each stage's commits once its gate is open, and a task for each step."""
    calls = "".join(f" await={i}.open commit={n} touch={i}.done" for i, n in enumerate(stages))
    sim = actor("sim", f"to=f {calls} await=end.open close", outputs={"f": "run.weir"})
    note = shell("note", "echo {step} >>trace", each_step="run.weir")
    return weir.start("run", write(sim, note))


def play(stage):
    open_gate(stage)
    until(Path(f"{stage}.done").exists)


def test_a_killed_runner_loses_nothing_and_the_next_is_found(weir):
    runner = start_in_stages(weir, 2, 3, 1)
    play(0)
    until(lambda: len(lines()) == 2)
    assert prov("runs")["runs"][0]["state"] == "running"
    runner.kill()
    runner.wait()
    assert prov("runs")["runs"][0]["state"] == "lost"
    play(1)
    runner = weir.start("run", "w.cfg", "--resume")
    until(lambda: len(lines()) == 5)
    play(2)
    until(lambda: recorded() == list(range(6)))
    open_gate("end")
    runner.finish()
    assert edges("used", "run.weir") == {
        ("run.weir", f"note[step={k}]"): ([], [k]) for k in range(6)
    }


def test_a_program_that_cannot_call_is_heard_through_its_spool(weir):
    script = f"{gate('go')}; {ACTOR} to=f commit=2 await=end.open close"
    write(
        shell("sim", script, outputs={"f": "run.weir"}),
        shell("note", "echo {step} >>trace", each_step="run.weir"),
    )
    runner = weir.start("run", "w.cfg")
    until(Path("weir-runs/w.1/contact").exists)
    os.remove("weir-runs/w.1/contact")
    open_gate("go")
    until(lambda: len(lines()) == 2)
    open_gate("end")
    runner.finish()
    assert recorded() == [0, 1]


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def test_a_stopped_runner_and_a_locked_database_hold_nothing_back(weir, monkeypatch):
    """There are more steps than the runner queues, so its rows must catch up from the spool."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0")
    steps = 30_000
    calls = f"to=null: commit=100 touch=0.done await=1.open commit={steps} touch=1.done"
    write(
        actor("sim", f"{calls} await=2.open close"),
        shell("last", "echo ran >trace", depends=["sim"]),
    )
    runner = weir.start("run", "w.cfg")
    until(lambda: len(recorded("null:")) == 100)
    (pid,) = processes_of_runs()[0]
    before = resident(pid)
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM steps").fetchone()
        runner.send_signal(signal.SIGSTOP)
        play(1)
        assert resident(pid) - before < 1 << 20
        runner.send_signal(signal.SIGCONT)
        open_gate(2)
        until(lines)
    runner.finish()
    series = ask(SERIES, "null:", "n", limit=1)
    assert [series[key] for key in ("stride", "min", "max")] == [steps + 100, [0], [steps + 99]]
    assert series["mean"] == [pytest.approx((steps + 99) / 2)]


def test_it_works_on_a_file_system_without_locks(weir, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests/libshared_fs_shim.so"))
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
    weir("run", write(actor("sim", "to=run.weir commit=2 close")))
    assert recorded() == [0, 1]


def adopt(spool):
    """A module that leaves these bytes as its reports."""
    Path("spool").write_bytes(spool)
    folder = "$WEIR_RUN/reports/$WEIR_ATTEMPT"
    return write(shell("old", f"mkdir {folder} && cp spool {folder}/0000000000000001"))


def check_details(location):
    (units,) = prov("attributes", location)["attributes"]
    assert (units["variable"], units["name"], units["value"]) == ("T", "units", "K")
    assert prov("ranks", location, "T")["ranges"] == [{"rank": 0, "ranks": 1, "min": 2, "max": 4}]


def test_version_1_is_read(weir):
    shutil.copytree(FIXTURE / "weir-runs", "weir-runs")
    assert edges("made", "1.txt") == {
        ("note[step=1]", "1.txt"): ([], []),
        ("cut.weir", "note[step=1]"): ([], [1]),
        ("cut", "cut.weir"): ([], []),
        ("stream:live", "cut"): (["T"], [0, 1]),
        ("sim", "stream:live"): ([], []),
    }
    assert prov("series", "stream:live", "T")["max"] == [2, 3, 4]
    check_details("stream:live")
    assert prov("system")["hosts"] == ["node1"] and prov("show")["state"] == "done"
    weir("run", adopt((FIXTURE / "spool").read_bytes()))
    assert prov("series", "/srv/w/run.weir", "T")["mean"] == [1, 2, 3]
    check_details("/srv/w/run.weir")


def test_a_cut_spool_gives_its_whole_steps_and_a_damaged_one_is_kept(weir):
    spool = (FIXTURE / "spool").read_bytes()
    weir("run", adopt(spool[:-90]))
    assert recorded("/srv/w/run.weir") == [0, 1]
    for damaged, cause in [
        (spool[:-90] + b"?" + spool[-89:], "fails its checksum"),
        (spool[:8] + b"\2" + spool[9:], "of version 2"),
    ]:
        result = run("sh", "-c", f"{WEIR} run {adopt(damaged)} || true")
        assert cause in result.stderr
    assert len(list(Path("weir-runs").glob("*/reports/1/*"))) == 2


HALF_WRITTEN = """import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.executemany("INSERT INTO hosts VALUES (?)", [(str(i) * 99,) for i in range(999)])
os._exit(0)"""


def test_a_run_that_cannot_be_read_does_not_hide_the_others(weir):
    shutil.copytree(FIXTURE / "weir-runs", "weir-runs")
    for name in "junk.1", "later.1":
        shutil.copytree("weir-runs/w.1", f"weir-runs/{name}")
    Path("weir-runs/junk.1/provenance.db").write_bytes(b"junk" * 999)
    with closing(sqlite3.connect("weir-runs/later.1/provenance.db")) as later:
        later.execute("PRAGMA user_version = 2")
    run(sys.executable, "-c", HALF_WRITTEN, DATABASE)
    assert Path(DATABASE + "-journal").exists()
    states = {one["run"]: one["state"] for one in prov("runs")["runs"]}
    assert states == {"w.1": "done", "junk.1": "damaged", "later.1": "damaged"}
    assert prov("system", "w.1")["hosts"] == ["node1"]
    assert "upgrade Weir" in weir("prov", "show", "later.1", status=1).stderr
    result = weir("prov", "made", "1.txt")
    assert "sim: w.1" in result.stdout and "leaves out junk.1" in result.stderr
    assert "there is no run 'w.2'" in weir("prov", "show", "w.2", status=1).stderr
    weir("prov", "runs", "--dot", status=2)

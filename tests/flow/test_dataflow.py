"""Streams, pools, firing for each step, and rules, with programs that use Weir."""

from pathlib import Path

import pytest
from processes import until
from workflows import STEPPER, gate, lines, noting, open_gate, reader, series, shell, sim, write


@pytest.mark.parametrize("place", ["stream:live", "pool:/p/steps", "a \\, 'b' #$c.weir"])
def test_every_reader_gets_every_step(weir, place):
    weir("run", write(reader("a", place), sim(5, place), reader("b", place)))
    assert lines("a") == lines("b") == series(*range(5))


def test_a_users_own_sections_hold_beside_the_wired_ones(weir):
    Path("weir.ini").write_text("[fields]\nto = unused.weir\n[mine]\nto = mine.weir\n")
    script = f"{STEPPER} write fields 1 && {STEPPER} write mine 2"
    weir("run", write(shell("m", script, outputs={"fields": "wired.weir"})))
    assert sorted(path.name for path in Path().glob("*.weir")) == ["mine.weir", "wired.weir"]


def test_a_sweep_of_coupled_pairs_keeps_within_the_budget(weir):
    ends = sim("{n}", "stream:s{n}"), {**reader("out{n}", "stream:s{n}"), "name": "out"}
    groups = {"sweep": {"n": [1, 2, 3]}, "a": {"order": ["sim"]}, "b": {"order": ["out"]}}
    weir("run", write(*ends, workflow={"s": groups}, cores=2))
    assert [len(lines(f"out{n}")) for n in (1, 2, 3)] == [1, 2, 3]


def test_a_module_fires_while_its_writer_runs(weir):
    script = "weir dump run.weir T --step $WEIR_STEP --raw >t{step:02} && echo {step} >>trace"
    write(
        sim(6, "run.weir", 4),
        shell("each", script, each_step="run.weir", when="max(T) > 3", outputs=["t{step:02}"]),
        shell("last", "ls t0* >all", inputs=["t*"]),
    )
    runner = weir.start("run", "w.cfg")
    until(lambda: lines() == ["1", "2", "3"])
    open_gate("stepper")
    runner.finish()
    assert lines("all") == [f"t0{step}" for step in range(1, 6)]


def test_a_stream_fires_with_no_reader(weir):
    weir("run", write(sim(3, "stream:s"), noting("each", "{step}", each_step="stream:s")))
    assert lines() == ["0", "1", "2"]


def test_a_writer_that_starts_over_fires_each_step_once(weir):
    script = f"[ -e again ] && exec {STEPPER} write r 5; touch again; {STEPPER} write r 3; exit 1"
    each = "weir dump r.weir T --step {step} && echo {step} >>trace"
    write(shell("sim", script, outputs=["r.weir"], retries=1), shell("e", each, each_step="r.weir"))
    weir("run", "w.cfg")
    assert lines() == list("01234")


def test_a_rule_steers_from_the_next_step(weir):
    rules = [
        {"when": "max(T) >= 5", "steer": {"gain": 10}},
        {"when": "step == 4", "steer": {"gain": -1}},
    ]
    weir("run", write(sim(7, "stream:s", rules=rules), reader("out", "stream:s")))
    assert lines("out") == series(0, 1, 2, 30, 40, -5, -6)


def test_rules_are_not_applied_again_after_a_resume(weir):
    rules = [{"when": f"step == {n}", "steer": {"gain": 10 * n}} for n in (1, 2, 4)]
    write(sim(6, "run.weir", 4, rules=rules), reader("out", "run.weir"))
    runner = weir.start("run", "w.cfg")
    runner.wait_for("gain = 20")
    until(lambda: weir.ls("run.weir")["steps"] == 4)
    runner.kill()
    runner.wait()
    runner = weir.start("run", "w.cfg", "--resume")
    runner.wait_for("1 still running")
    open_gate("stepper")
    assert "gain = 10" not in runner.finish().stderr
    assert lines("out")[:5] == series(0, 1, 20, 60, 80)


def test_a_rule_hears_another_modules_value(weir):
    rule = {"when": "judge:verdict == 1", "steer": {"gain": 100}}
    write(
        sim(4, "run.weir", 2, rules=[rule]),
        shell("judge", "echo verdict={step} >$WEIR_VALUES", each_step="run.weir"),
        reader("out", "run.weir"),
        hooks=[{"on": "rule", "command": ["touch", "stepper.open"]}],
    )
    weir("run", "w.cfg")
    assert lines("out")[-1] == "3 300"


def test_a_rule_switches_a_stream_to_a_file_and_the_reader_follows(weir):
    rule = {"when": "min(T) >= 2", "switch": {"fields": "slow.weir"}}
    said = weir("run", write(sim(6, "stream:s", rules=[rule]), reader("out", "stream:s"))).stderr
    assert "fields goes to slow.weir" in said
    assert lines("out") == series(*range(6))
    assert weir.ls("slow.weir")["steps"] == 3


def test_firings_follow_from_a_stream_to_a_file_and_back(weir):
    moves = {0: "b.weir", 2: "stream:s"}
    rules = [{"when": f"step == {n}", "switch": {"fields": to}} for n, to in moves.items()]
    peek = f"{STEPPER} peek {{step_location}} {{step_index}}"
    script = f"echo {{step}} $([ {{step_location}} = stream:s ] || {peek}) >>trace"
    weir("run", write(sim(4, "stream:s", rules=rules), shell("e", script, each_step="stream:s")))
    assert lines() == ["0", "1 1", "2 2", "3"]


def test_a_reader_is_stopped_when_its_writer_fails_before_opening(weir):
    write(shell("sim", "exit 1", outputs=["stream:s"]), reader("out", "stream:s"))
    assert "1 failed, 1 stopped" in weir("run", "w.cfg", status=1).stderr


@pytest.mark.parametrize("ending, status", [("exit 1", 1), ("true", 0)])
def test_a_reader_that_ends_before_it_attaches_holds_nobody_up(weir, ending, status):
    # The writer has steps long before the living reader comes, whose place must stay free.
    late = f"{gate('steps')}; sleep .25; {STEPPER} read f out"
    write(
        sim(3, "stream:a \\#s?timeout=never"),
        shell("dead", ending, inputs={"f": "stream:a \\#s"}),
        shell("late", late, inputs={"f": "stream:a \\#s"}),
        shell("each", "touch steps.open", each_step="stream:a \\#s"),
    )
    assert "dead ended without reading stream:a #s" in weir("run", "w.cfg", status=status).stderr
    assert lines("out") == series(0, 1, 2)


def test_a_retry_starts_both_ends_of_a_stream_again(weir):
    script = f"[ -e again ] && exec {STEPPER} read stream:s out; touch again; exit 1"
    weir("run", write(sim(3, "stream:s"), shell("out", script, inputs=["stream:s"], retries=1)))
    assert lines("out") == series(0, 1, 2)


@pytest.mark.parametrize("retries, status", [(0, 1), (1, 0)])
def test_a_failed_viewer_does_not_stop_the_simulation(weir, retries, status):
    script = "echo view >>trace; [ $(grep -c view trace) = 2 ]"
    viewer = shell("viewer", script, inputs=["stream:s"], retries=retries, rejoin=True)
    wait = f"until [ $(grep -c view trace) -gt {retries} ]; do sleep 0.01; done; echo sim >>trace"
    Path("trace").touch()
    weir("run", write(shell("sim", wait, outputs=["stream:s"]), viewer), status=status)
    assert lines() == ["view"] * (retries + 1) + ["sim"]


def test_a_pool_that_was_lost_is_filled_again(weir):
    put = shell("put", "echo put >>trace; echo 42 | weir put /p key", outputs=["pool:/p"])
    get = shell("get", "[ -e mended ] && weir get /p key >value", inputs=["pool:/p"])
    write(put, {**get, "depends": ["put"]}, noting("other"), pools=[{"path": "/p", "servers": 2}])
    weir("run", "w.cfg", status=1)
    Path("mended").touch()
    assert "its writers run again" in weir("run", "w.cfg", "--resume").stderr
    assert sorted(lines()) == ["other", "put", "put"]
    assert lines("value") == ["42"]


def test_a_pool_outlives_a_killed_runner(weir):
    put = shell("put", "echo 42 | weir put /p key; echo put >>trace", outputs=["pool:/p"])
    wait = shell("wait", f"echo wait >>trace; {gate('m')}", depends=["put"])
    get = shell("get", "weir get /p key >value", inputs=["pool:/p"], depends=["wait"])
    runner = weir.start("run", write(put, wait, get))
    until(lambda: len(lines()) == 2)
    runner.kill()
    runner.wait()
    open_gate("m")
    weir("run", "w.cfg", "--resume")
    assert (lines(), lines("value")) == (["put", "wait"], ["42"])

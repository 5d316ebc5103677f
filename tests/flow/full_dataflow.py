"""Firings, switches, skips and pools, where they meet failures and resumes."""

import json
import random
from pathlib import Path

import pytest
from workflows import (
    STEPPER,
    lines,
    noting,
    open_gate,
    reader,
    series,
    shell,
    sim,
    write,
)


@pytest.mark.parametrize("seed", range(2))
def test_firings_that_end_in_any_order_and_fail_are_each_done_once(weir, seed):
    choose = random.Random(seed)
    failing = {step for step in range(24) if choose.random() < 0.3}
    for step in failing:
        Path(f"fail{step}").touch()
    script = "! rm fail{step} 2>&- && echo {step} >>trace"
    each = shell("each", script, each_step="r.weir", parallel=4, when="step % 7")
    wanted = {step for step in range(24) if step % 7}
    said = weir("run", write(sim(24, "r.weir"), each, cores=5), status=1).stderr
    assert f"{1 + len(wanted - failing)} tasks done, {len(wanted & failing)} failed" in said
    assert f"{1 + len(wanted)} tasks done\n" in weir("run", "w.cfg", "--resume").stderr
    assert sorted(map(int, lines())) == sorted(wanted)
    assert [log.name for log in Path("weir-runs/w.1/logs").iterdir()] == ["sim.log"]


def test_a_module_fires_for_each_file_of_anothers_firings(weir):
    write(
        sim(3, "r.weir", 2),
        shell("plot", "echo {step} >i{step}", each_step="r.weir", outputs=["i{step}"]),
        shell(
            "copy", "[ -e mended ] && cp i{step} c{step}", each_step="i{step}", outputs=["c{step}"]
        ),
    )
    runner = weir.start("run", "w.cfg")
    runner.wait_for("copy[step=1] failed")
    open_gate("stepper")
    runner.finish(1)
    Path("mended").touch()
    assert "7 tasks done" in weir("run", "w.cfg", "--resume").stderr
    nodes = json.loads(weir("prov", "made", "c2", "--json").stdout)["nodes"]
    assert {node["task"] for node in nodes if "task" in node} == {
        "sim",
        "plot[step=2]",
        "copy[step=2]",
    }


def test_a_step_that_its_writer_did_not_live_to_report_still_fires(weir):
    more = f"{STEPPER} write 'r.weir?mode=append' 1"
    script = f"[ -e r.weir ] && exec {more}; {more}; WEIR_RUN= {more}; exit 1"
    each = noting("each", "{step}", each_step="r.weir")
    weir("run", write(shell("sim", script, outputs=["r.weir"], retries=1), each))
    assert lines() == list("012")


def test_a_module_that_never_fires_says_so(weir):
    write(shell("m", "touch a.txt", outputs=["a.txt"]), noting("each", each_step="a.txt"))
    assert "each never fired: no step was committed" in weir("run", "w.cfg").stderr


@pytest.mark.parametrize("limit, seen", [(2, ["0", "1", "2", "after"]), (9, [])])
def test_modules_may_wait_for_what_a_rule_switches_to(weir, limit, seen):
    rule = {"when": f"min(T) >= {limit}", "switch": {"fields": "run.weir, detail.weir"}}
    write(
        sim(6, "run.weir", rules=[rule]),
        shell("all", "echo {step} >>all", each_step="run.weir"),
        noting("each", "{step}", each_step="detail.weir"),
        noting("after", inputs=["detail.weir"], depends=["each"]),
    )
    weir("run", "w.cfg")
    assert (lines(), lines("all")) == (seen, list("012345"))


def test_a_rules_step_keeps_counting_after_a_switch(weir):
    rules = [
        {"when": "step == 1", "switch": {"fields": "b.weir"}},
        {"when": "step == 3", "steer": {"gain": 10}},
    ]
    weir("run", write(sim(5, "a.weir", rules=rules), reader("out", "b.weir")))
    assert lines("out") == series(2, 3, 40)


@pytest.mark.parametrize("skipped, ran", [("a", ["b"]), ("sim", [])])
def test_a_stream_does_without_a_skipped_reader_but_not_its_writer(weir, skipped, ran):
    modules = reader("a", "stream:s"), sim(3, "stream:s?timeout=never"), reader("b", "stream:s")
    write(*[{**one, "when": "0"} if one["name"] == skipped else one for one in modules])
    for flags in [], ["--resume"]:
        weir("run", "w.cfg", *flags)
    assert [name for name in "ab" if lines(name) == series(0, 1, 2)] == ran
    assert len(json.loads(weir("prov", "attempts", "--json").stdout)["attempts"]) == 2 * len(ran)


def test_a_writer_at_its_budget_goes_on_without_any_of_its_readers(weir):
    readers = [shell(name, "exit 1", inputs=["stream:s"]) for name in "ab"]
    write(sim(3000, "stream:s?timeout=never&budget=64KiB"), *readers)
    assert "1 task done, 2 failed" in weir("run", "w.cfg", status=1).stderr


def test_a_failed_viewer_neither_holds_the_simulation_back_nor_repeats_it(weir):
    script = f"echo sim >>trace; {STEPPER} write f 9"
    viewer = shell("viewer", "exit 1", inputs=["stream:s"], rejoin=True)
    write(shell("sim", script, outputs={"f": "stream:s?timeout=1s"}), viewer)
    assert "1 task done, 1 failed" in weir("run", "w.cfg", status=1).stderr
    assert "1 task done, 1 skipped" in weir("run", "w.cfg", "--resume").stderr
    assert lines() == ["sim"]


def test_a_lost_pool_is_filled_again_in_order_by_a_loop_and_by_firings(weir):
    put = "echo +{iteration} >>trace; echo {iteration} | weir put /p k; echo -{iteration} >>trace"
    get = "[ -e mended ] && weir get /p k >value && weir get /p s0 >>value"
    modules = [
        shell("put", put, outputs=["pool:/p"]),
        sim(1, "r.weir"),
        shell("each", "echo s | weir put /p s{step}", each_step="r.weir", outputs=["pool:/p"]),
        shell("get", get, inputs=["pool:/p"], depends=["put", "each"]),
    ]
    groups = {module["name"]: {"order": [module["name"]]} for module in modules}
    groups["put"].update(until="iteration == 1", iterations=3)
    weir("run", write(*modules, workflow={"s": groups}), status=1)
    Path("mended").touch()
    weir("run", "w.cfg", "--resume")
    assert (lines(), lines("value")) == (["+0", "-0", "+1", "-1"] * 2, ["1", "s"])


def test_a_finished_loop_leaves_no_work_for_a_resume(weir):
    modules = noting("put", outputs=["pool:/p/x"]), noting("get", inputs=["pool:/p/x"])
    write(*modules, workflow={"s": {"g": {"order": ["put", "get"], "until": "1"}}})
    for flags in [], ["--resume"]:
        weir("run", "w.cfg", *flags)
    assert lines() == ["put", "get"]

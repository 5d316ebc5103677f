"""Kills the runner, its shepherd and its modules at random, and resumes until the run ends."""

import json
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from processes import is_forked
from workflows import STEPPER, gate, kill, lines, open_gate, processes_of_runs, write

STEPS = 6
SEEDS = int(os.environ.get("KILL_SEEDS", "4"))


def guarded(name, script, key="", **settings):
    """A module that notes a second copy of its task, and fails if any part of it is killed."""
    lock = f"exec 9>locks/{name}{key}; flock -n 9 || [ $? != 1 ] || touch twice"
    return {"name": name, "command": ["sh", "-ec", f"{lock}; {script}"], **settings}


def write_workflow(retries):
    Path("locks").mkdir()
    modules = [
        guarded("deck", "sleep .02; echo {n} >d{n}", "{n}", sweep={"n": [1, 2]}, outputs=["d{n}"]),
        guarded(
            "sim",
            f"STEPPER_SLOW=1 {STEPPER} write fields {STEPS}",
            inputs=["d*"],
            outputs={"fields": "stream:live, run.weir"},
        ),
        guarded("live", f"{STEPPER} read in seen", inputs={"in": "stream:live"}, outputs=["seen"]),
        guarded(
            "each",
            "weir dump run.weir T --step {step} >t{step}",
            "{step}",
            each_step="run.weir",
            outputs=["t{step}"],
        ),
        guarded(
            "loop",
            "sleep .01; echo {iteration} >i{iteration}; echo left=$((2-{iteration})) >$WEIR_VALUES",
            outputs=["i{iteration}"],
        ),
        guarded(
            "end",
            f"{gate('struck')}; cat seen t[0-9] i[0-9] >result",
            inputs=["seen", "t*", "i*"],
            outputs=["result"],
        ),
    ]
    groups = {module["name"]: {"order": [module["name"]]} for module in modules}
    groups["loop"].update(until="left == 0", iterations=9)
    write(*modules, workflow={"s": groups}, defaults={"retries": retries})


def strike(choose, runner):
    tasks, shepherds = processes_of_runs()
    tasks = list(filter(is_forked, tasks))
    victims = choose.choice(
        [[runner.pid]] * 3
        + [choose.sample(sorted(tasks), min(len(tasks), 1))] * 3
        + [[runner.pid, *tasks], [runner.pid, *shepherds], [*shepherds]]
        + [[*shepherds, *tasks, runner.pid]]
    )
    kill(*victims)
    open_gate("struck")  # or the run might end before the first strike


def run_under_fire(weir, choose):
    """Gives the number of strikes."""
    strikes = 0
    while True:
        runner = weir.start("run", "w.cfg", "--resume")
        runner.wait_for("logs")
        while strikes < 12:
            try:
                runner.wait(choose.uniform(0, 0.08))
                break
            except subprocess.TimeoutExpired:
                strike(choose, runner)
                strikes += 1
        said = runner.communicate(timeout=120)[1]
        if runner.returncode == 0:
            return strikes
        strikes += strikes >= 12
        assert runner.returncode in (1, -9) and strikes < 16, said


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_run_under_fire_ends_with_the_same_outputs_and_lineage(weir, seed):
    write_workflow(retries=seed % 2)
    assert run_under_fire(weir, random.Random(seed)) > 0
    assert not Path("twice").exists()
    assert processes_of_runs()[0] == {}

    steps = range(STEPS)
    dumps = [weir("dump", "run.weir", "T", "--step", str(step)).stdout for step in steps]
    assert lines("result") == [f"{n} {n}" for n in steps] + "".join(dumps).splitlines() + list(
        "012"
    )

    def ask(*question):
        return json.loads(weir("prov", *question, "--json").stdout)

    attempts = ask("attempts")["attempts"]
    assert "running" not in {attempt["state"] for attempt in attempts}
    done = Counter(attempt["task"] for attempt in attempts if attempt["state"] == "done")
    expected = {"deck[n=1]", "deck[n=2]", "sim", "live", "end"}
    expected |= {f"each[step={n}]" for n in steps} | {f"loop[iteration={n}]" for n in range(3)}
    assert set(done) == expected
    assert {task for task, count in done.items() if count > 1} <= {"sim", "live"}
    assert {node["task"] for node in ask("made", "result")["nodes"] if "task" in node} == expected
    assert ask("series", "stream:live", "T")["max"] == [n + 3 for n in steps]

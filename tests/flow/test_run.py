"""Order, conditions, failures and stopping, with shell commands as modules."""

import itertools
import os
import pty
import random
import signal
import subprocess
from pathlib import Path

import pytest
from processes import until
from workflows import gate, lines, noting, open_gate, processes_of_runs, shell, write


def meeting(name, other):
    return shell(name, f"touch {name}.open; {gate(other)}", time_limit=60)


def test_sets_and_groups_run_at_once(weir):
    groups = {name: {"order": [name]} for name in "abc"}
    modules = [meeting(a, b) for a, b in zip("abcd", "bcda", strict=True)]
    weir("run", write(*modules, workflow={"one": groups, "two": {"g": {"order": ["d"]}}}))


def random_workflow(choose):
    """Gives the modules, the sets, and for each group its set and the groups that it waits for."""
    modules, sets, groups = [], {}, {}
    for s in range(choose.randint(1, 3)):
        sets[f"s{s}"] = {"num_set_runs": choose.randint(1, 2)}
        for _ in range(choose.randint(1, 3)):
            name = f"g{len(groups)}"
            order = [f"{name}m{i}" for i in range(choose.randint(1, 2))]
            depends = choose.sample(sorted(groups), min(len(groups), choose.randint(0, 2)))
            group = {"order": order, "iterations": choose.randint(1, 2), "depends": depends}
            sets[f"s{s}"][name], groups[name] = group, (f"s{s}", group)
            for module in order:
                task = f"{module} {{run}} {{iteration}} {{n}}"
                script = f"echo + {task} >>trace; echo - {task} >>trace"
                modules.append(shell(module, script, sweep={"n": [0, 1][: choose.randint(1, 2)]}))
    return modules, sets, groups


@pytest.mark.parametrize("seed", range(8))
def test_the_order_and_the_budget_are_those_of_a_naive_model(weir, seed):
    choose = random.Random(seed)
    modules, sets, groups = random_workflow(choose)
    cores = choose.randint(1, 4)
    weir("run", write(*modules, workflow=sets), "--cores", str(cores))

    points = {module["name"]: module["sweep"]["n"] for module in modules}
    tasks = [
        (owner, name, run, (iteration, position), f"{module} {run} {iteration} {n}")
        for name, (owner, group) in groups.items()
        for run in range(sets[owner]["num_set_runs"])
        for iteration in range(group["iterations"])
        for position, module in enumerate(group["order"])
        for n in points[module]
    ]
    trace = lines()
    assert sorted(trace) == sorted(f"{sign} {task[-1]}" for task in tasks for sign in "+-")
    for (set_a, a, run_a, turn_a, first), (set_b, b, run_b, turn_b, second) in itertools.product(
        tasks, tasks
    ):
        awaited = a in groups[b][1]["depends"]
        if set_a != set_b:
            precedes = awaited
        else:
            precedes = run_a < run_b or run_a == run_b and (awaited or a == b and turn_a < turn_b)
        assert not precedes or trace.index(f"- {first}") < trace.index(f"+ {second}")
    assert max(itertools.accumulate(1 if line[0] == "+" else -1 for line in trace)) <= cores


def test_files_order_modules_through_sweeps(weir):
    write(
        shell("sum", "cat out/*.twice >sum", inputs=["out/*.twice"], outputs=["sum"]),
        shell(
            "twice",
            "cat in/{n} in/{n} >out/{n}.twice",
            sweep={"n": [1, 2, 3]},
            inputs=["./in/{n}"],
            outputs=["out/{n}.twice"],
        ),
        shell("make", "echo {n} >in/{n}", sweep={"n": [3, 2, 1]}, outputs=["in/{n}"]),
    )
    weir("run", "w.cfg")
    assert lines("sum") == list("112233")


def test_a_program_waits_for_the_task_that_builds_it(weir):
    build = "sleep .05; printf '#!/bin/sh\\necho built >>trace' >made; chmod +x made"
    weir("run", write({"command": ["./made"]}, shell("build", build, outputs=["made"]), cores=2))
    assert lines() == ["built"]


def test_a_module_finds_its_program_on_its_own_path(weir):
    Path("bin").mkdir()
    for name in "mine", "true":
        Path("bin", name).write_text(f"#!/bin/sh\necho {name} >>trace")
        Path("bin", name).chmod(0o755)
    modules = [{"command": [name]} for name in ("mine", "true")]
    weir("run", write(*modules, defaults={"environment": {"PATH": "bin"}}))
    assert sorted(lines()) == ["mine", "true"]


def test_modules_that_share_a_pools_keys_all_get_a_core(weir):
    count = len(os.sched_getaffinity(0)) + 1
    write(*[noting(f"m{i}", inputs=["pool:/p"]) for i in range(count)])
    assert (
        f"within {min(count, max(count - 1, 64))} cores" in weir("run", "w.cfg", "--dry-run").stdout
    )


def test_a_retry_meets_nothing_of_the_try_before(weir):
    hold = f"setsid flock lock sh -c 'touch held.open; sleep 600' & {gate('held')}; exit 1"
    script = f"[ -e held.open ] && exec flock -n lock true; {hold}"
    weir("run", write(shell("m", script, retries=1)))


def test_a_sweep_that_fails_throughout_does_not_flood_the_terminal(weir):
    write(shell("m", "echo cause; exit 1", sweep={"n": {"from": 1, "to": 110}}))
    said = weir("run", "w.cfg", status=1).stderr
    assert (said.count("| cause"), said.count("Its log is")) == (10, 101)
    assert "more tasks fail" in said and "110 failed" in said


def test_words_arrive_unchanged_and_modules_run_in_the_files_folder(weir):
    words = ["a b", "it's", '"q"', "$HOME", "`id`", "a\\b", "", "*", "x\ny", "; ls", "é"]
    Path("the $folder").mkdir()
    script = 'printf "<%s>" "$@" "$X"'
    module = {"name": "a/b 'c' $d", "command": ["sh", "-c", script, "sh", *words]}
    weir("run", write({**module, "environment": {"X": "$Y z"}}, path="the $folder/my w.cfg"))
    (log,) = Path("the $folder/weir-runs/my w.1/logs").iterdir()
    assert log.read_text() == "".join(f"<{word}>" for word in [*words, "$Y z"])


@pytest.mark.parametrize(
    "policy, status, ran", [("stop", 1, ["other"]), ("ignore", 0, ["after", "other", "reader"])]
)
def test_a_failure_stops_what_depends_on_it(weir, policy, status, ran):
    write(
        shell("bad", "echo the cause; touch bad.open; exit 3", on_failure=policy, outputs=["x"]),
        noting("after", depends=["bad"]),
        noting("reader", inputs=["x"]),
        shell("other", f"{gate('bad')}; echo other >>trace"),
    )
    said = weir("run", "w.cfg", status=status).stderr
    assert "bad failed: exit status 3" in said
    assert "| the cause" in said
    assert sorted(lines()) == ran


def test_abort_stops_the_others(weir):
    bad = shell("bad", f"{gate('long')}; exit 1", on_failure="abort")
    write(shell("long", "touch long.open; sleep 600"), bad, cores=2)
    assert "1 failed, 1 stopped" in weir("run", "w.cfg", status=1).stderr
    assert processes_of_runs()[0] == {}


@pytest.mark.parametrize("retries, status", [(1, 1), (2, 0)])
def test_retries(weir, retries, status):
    script = "echo try >>trace; [ $(wc -l <trace) = 3 ]"
    weir("run", write(shell("m", script, retries=retries, retry_delay="10ms")), status=status)
    assert len(lines()) == retries + 1


def test_a_time_limit_fails_a_task_that_exits_well_when_told(weir):
    write(shell("m", "trap 'exit 0' TERM; sleep 600 & wait", time_limit="200ms"))
    assert "ran past its time limit" in weir("run", "w.cfg", status=1).stderr
    assert processes_of_runs()[0] == {}


def test_conditions_choose_a_branch(weir):
    write(
        shell("probe", 'echo " size = 7 " >$WEIR_VALUES; exit 4', on_failure="ignore"),
        noting("big", when="probe:size > 5 and probe:exit == 4", depends=["probe"]),
        noting("small", when="size <= 5", depends=["probe"], outputs=["s"]),
        noting("reads_small", inputs=["s"]),
        noting("follows", depends=["small", "big"]),
        noting("odd", "odd{n}", sweep={"n": [1, 2]}, when="n % 2", depends=["follows"]),
    )
    assert "3 skipped" in weir("run", "w.cfg").stderr
    assert lines() == ["big", "follows", "odd1"]


def test_a_condition_without_its_value_fails(weir):
    write(noting("m", when="x > 1"))
    assert "w.cfg:2: 'x > 1': no task has reported 'x'" in weir("run", "w.cfg", status=1).stderr
    assert lines() == []


def test_each_point_of_a_sweep_loops_until_its_own_condition(weir):
    step = shell("m", "echo {n}.{iteration} >>trace; echo left=$(({n}-{iteration})) >$WEIR_VALUES")
    group = {"order": ["m"], "sweep": {"n": [1, 3]}, "until": "left == 0"}
    then = {"order": ["end"], "depends": ["g"]}
    never = {"when": "0", "g": {"order": ["end"]}}
    write(step, noting("end"), workflow={"s": {"g": group, "then": then}, "never": never})
    assert "7 tasks done, 1 skipped" in weir("run", "w.cfg").stderr
    assert sorted(lines()[:-1]) == ["1.0", "1.1", "3.0", "3.1", "3.2", "3.3"]
    assert lines()[-1] == "end"


def test_a_loop_that_runs_out_says_so(weir):
    write(noting("m"), workflow={"s": {"num_set_runs": 2, "until": "0", "g": {"order": ["m"]}}})
    assert "does not hold after the last of 2 rounds" in weir("run", "w.cfg").stderr
    assert lines() == ["m", "m"]


def test_hooks_hear_of_events_in_order(weir):
    script = 'read -r line; echo "$WEIR_EVENT:$WEIR_MODULE:$WEIR_OUTCOME:$line" >>trace'
    hook = {"on": ["start", "retry", "failure", "end"], "command": ["sh", "-c", script]}
    write(shell("m", "exit 2", retries=1), hooks=[hook, {"on": "end", "command": ["false"]}])
    assert "the hook 'false' failed" in weir("run", "w.cfg", status=1).stderr
    assert lines() == [
        "start:::w.1 has begun",
        "retry:m::m failed: exit status 2. Retry 1 of 1 follows",
        "failure:m::m failed: exit status 2",
        "end::failed:w.1 failed: 0 tasks done, 1 failed",
    ]


@pytest.mark.parametrize("way", ["interrupt", "stop", "stop without a runner"])
def test_stopping_leaves_no_process(weir, way):
    script = f"setsid sleep 600 & sleep 600 & echo began >>trace; {gate('m')}"
    write(shell("m", script, inputs=["pool:/p"]), noting("after", depends=["m"]))
    runner = weir.start("run", "w.cfg")
    until(lines)
    if way == "stop without a runner":
        runner.kill()
        runner.wait()
    if way == "interrupt":
        runner.send_signal(signal.SIGINT)
        assert "was stopped" in runner.finish(-signal.SIGINT).stderr
    else:
        weir("run", "w.cfg", "--stop")
    assert processes_of_runs()[0] == {}
    until(lambda: processes_of_runs() == ({}, {}))
    assert "nothing of it is running" in weir("run", "w.cfg", "--stop", status=1).stderr
    open_gate("m")
    weir("run", "w.cfg", "--resume")
    assert lines() == ["began", "began", "after"]


def test_ctrl_c_leaves_no_process_though_it_has_ended_the_reader_of_the_messages(weir):
    trap = "trap 'touch other.open; sleep .3; exit' TERM"
    script = f"{trap}; setsid sleep 600 & echo >>trace; {gate('m')}"
    other = shell("other", f"trap '' TERM; echo >>trace; {gate('other')}; exit 1")
    hook = {"on": "end", "command": ["sh", "-c", "echo $WEIR_OUTCOME >outcome"]}
    runner = weir.start("run", write(shell("m", script), other, hooks=[hook], cores=2))
    until(lambda: len(lines()) == 2)
    runner.stderr.close()
    runner.send_signal(signal.SIGINT)
    assert runner.wait() == -signal.SIGINT
    assert (processes_of_runs()[0], lines("outcome")) == ({}, ["stopped"])


def test_ctrl_c_drops_the_notices_that_wait(weir):
    script = f"echo $WEIR_EVENT >>trace; {gate('hook')}"
    hook = {"on": ["start", "failure", "end"], "command": ["sh", "-c", script]}
    runner = weir.start("run", write(shell("m", "exit 1"), hooks=[hook]))
    runner.wait_for("m failed")
    until(lines)
    runner.send_signal(signal.SIGINT)
    until(lambda: processes_of_runs() == ({}, {}))
    with pytest.raises(subprocess.TimeoutExpired):
        runner.wait(0.25)
    open_gate("hook")
    runner.wait()
    assert lines() == ["start", "end"]


def test_a_hook_may_be_the_command_itself(weir):
    write(noting("m"), hooks=[{"on": "end", "command": ["weir", "--version"]}])
    weir("run", "w.cfg", env={**os.environ, "PATH": "/usr/bin:/bin"})
    assert lines("weir-runs/w.1/hooks.log")[0].startswith("weir ")


def test_a_run_within_a_task_goes_with_that_task(weir):
    write(shell("inner", f"echo inner >>trace; {gate('inner')}"), path="inner.cfg")
    outer = "weir run inner.cfg & until [ -s trace ]; do sleep .01; done; kill -9 $! $$"
    weir("run", write(shell("outer", outer)), status=1)
    tasks, shepherds = processes_of_runs()
    assert not tasks and all(words[1].endswith(b"/w.1") for words in shepherds.values())
    until(lambda: processes_of_runs() == ({}, {}))  # a shepherd ends a moment after its runner


def test_a_terminal_shows_live_states(weir):
    write(shell("waits", gate("m")), noting("later", depends=["waits"]))
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(weir.path, ["weir", "run", "w.cfg"], {**os.environ, "TERM": "xterm"})
    shown = b""
    while b"1 running, 1 waiting" not in shown:
        shown += os.read(terminal, 4096)
    open_gate("m")
    while b"2 tasks done" not in shown:
        shown += os.read(terminal, 4096)
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)
    assert b"later" in shown.split(b"1 running, 1 waiting")[0]

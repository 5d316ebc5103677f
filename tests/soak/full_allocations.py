"""Each allocation of a command fails in turn. The worker must neither crash, hang nor leak."""

import argparse
import itertools

import pytest
from ledgers import Commits, Keys, steps_in
from program import WEIR
from stage import Stage
from workflows import shell, write

COMMANDS = [
    "write run.weir?codec=zlib 200 3",
    "write old.weir?rewind=2&keep=2 200 3",
    "write run.weir?async=on 200 3",
    "write run.bp 200 3",
    "write stream:live?readers=0 200 3",
    "write pool:/p/steps 200 3",
    "scan old.weir 0 0",
    "scan old.bp 0 0",
    "change /p 200 3 row",
    "save tuples 200 2",
    "front s 200 0 a:0",
]


@pytest.fixture
def stage(tmp_path):
    stage = Stage(argparse.Namespace(seed=0, patience=20, brief=True, folder=tmp_path))
    stage.environment["WEIR_TREE_STATE"] = str(tmp_path / "tree")
    yield stage
    stage.abandon(with_stacks=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_allocation_fails_in_turn(stage, command):
    verb, place = command.split()[:2]
    if "/p" in place:
        stage.start("server", WEIR, "serve", "--pool", "/p", "--memory", "64MiB")
        stage.command("pool", "wait", "/p")
    if verb == "front":
        (stage.disk.path / "s.ini").write_text("[session]\nname=s\n[domain a]\nhosts=localhost\n")
        stage.command("tree", "up", "s.ini")
    worker, keys = stage.worker("worker"), Keys()

    def carry_out(to_pass, to_fail):
        if place.startswith("old"):
            worker.order("write", place.split("?")[0], 100, 3).wait()
        if verb == "change":
            keys.hear(worker.order("change", place, 100, 3, "row").wait().lines)
        failed = worker.scarcity.failed
        worker.scarcity.to_pass, worker.scarcity.to_fail = to_pass, to_fail
        lines = worker.order(command + "\nstop\nstop" * (verb == "front")).wait().lines
        worker.scarcity.to_fail = 0
        if verb == "scan":
            assert set(steps_in(lines)) <= {100, 101, 102}
        elif verb == "change":
            keys.hear(lines)
            keys.hear(worker.order("scan-keys", place, 0, 0, "row").wait().lines)
            keys.settle()
        elif (
            place.startswith(("run", "pool"))
            and "async" not in place
            and Commits(lines).acknowledged
        ):
            Commits(lines).check(
                steps_in(worker.order("scan", place.split("?")[0], 0, 0).wait().lines)
            )
        return worker.scarcity.failed > failed

    carry_out(0, 0)
    assert worker.outcome == "WEIR_OK"
    stage.lasting = {worker: worker.holdings()}
    for to_pass in itertools.count():
        print("allocation", to_pass)
        if not carry_out(to_pass, 1):
            break
        if verb == "change":
            carry_out(to_pass, 20)
        stage.until(lambda: not stage.leaks(), lambda: f"a leak: {stage.leaks()}")
    growth = stage.growth["worker"]["heap"]
    assert to_pass > 5 and growth < 4096, f"a leak of {growth} bytes in {to_pass} failures"


def test_each_allocation_of_reading_a_workflow_fails_in_turn(stage):
    modules = shell("a", "true", outputs=["x"]), shell("b", "true", inputs=["x"], sweep={"n": [1]})
    path = write(*modules, path=stage.disk.path / "w.cfg")
    for to_pass in itertools.count():
        runner = stage.start("runner", WEIR, "run", path, "--dry-run", famine=(to_pass, 1))
        runner.join()
        runner.check_exit()
        if not runner.scarcity.failed:
            break
    assert to_pass > 20

"""`weir run` through the launchers that need no Slurm: what takes longer."""

from pathlib import Path

import promises
import pytest
from processes import BUILD, run, until
from workflows import lines, processes_of_runs, shell, write


@pytest.mark.parametrize("way", ["local", "mpi", "ssh"], indirect=True)
@pytest.mark.parametrize(
    "check",
    [
        promises.check_a_stream_joins_modules,
        promises.check_a_failure_fails_the_run,
        promises.check_an_interrupt_leaves_nothing,
        promises.check_resuming_adopts_what_runs,
        promises.check_resuming_ends_what_has_no_shepherd,
    ],
)
def test_a_launcher(weir, way, check):
    check(weir, way)


def test_the_example_archives_each_run(weir, ssh, monkeypatch):
    promises.copy_example(monkeypatch)
    for _ in range(2):
        weir("run", "archive.cfg")
        promises.check_example_results(weir)
        for name in "run.weir", "images":
            run("diff", "-r", name, Path(ssh[-1]).parent / "heat" / name)
    there = "ssh://archive/~/heat/"
    assert f"wrote     {there}run.weir" in weir("prov", "used", "run.weir", "T").stdout
    assert f"wrote     {there}images" in weir("prov", "used", "images/T-0001.png").stdout
    for name in "run.weir", "images":
        assert "./heat" in weir("prov", "made", there + name).stdout


def test_a_file_that_is_fetched_fires_modules_and_is_traced_to_its_host(weir, ssh):
    run(BUILD / "examples/writer", "far.weir")
    Path("here").mkdir()
    there = f"ssh://far{Path.cwd()}/far.weir"
    touch = {"command": ["touch", "seen-{step}"], "outputs": ["seen-{step}"]}
    write(
        {"name": "fetch", "command": ["weir", "cp", there, "."], "outputs": ["far.weir"]},
        {"name": "look", "each_step": "far.weir", **touch},
        path="here/w.cfg",
    )
    weir("run", "here/w.cfg")
    assert len(list(Path("here").glob("seen-*"))) == weir.ls("far.weir")["steps"] > 1
    assert f"read      {there}" in weir("prov", "made", "here/seen-1").stdout


def test_a_pools_servers_run_on_its_hosts(weir, ssh):
    by_ssh = "grep -lz WEIR_ATTEMPT=0 $(grep -lzx WEIR_RUN=$WEIR_RUN /proc/*/environ) | " + (
        "xargs grep -lz ^SSH_CONNECTION= | sed s/environ/cmdline/ | xargs grep -lzx serve"
    )
    script = f"echo 42 | weir put /p k && weir get /p k >value; {by_ssh} >servers; true"
    pools = [{"path": "/p", "hosts": "node[1-2]"}]
    write(shell("m", script), pools=pools)
    assert "w.cfg:4: tasks cannot reach servers" in weir("run", "w.cfg", status=1).stderr
    weir("run", write(shell("m", script), pools=pools, listen="lo"))
    assert (lines("value"), len(lines("servers"))) == (["42"], 2)
    until(lambda: processes_of_runs() == ({}, {}))

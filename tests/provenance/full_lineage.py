"""More seeds, more rows than a page, more runs than are kept open, and kills at random."""

import json
import os
import random
import time
from pathlib import Path

import pytest
from actors import actor, attempts_in, edges, prov
from model import check_random_programs
from processes import until
from workflows import shell, write


@pytest.mark.parametrize("seed", range(1, 8))
def test_random_programs_match_a_naive_model(weir, seed):
    check_random_programs(weir, seed)


def test_pages_are_joined(weir):
    weir("run", write({"name": "m", "command": ["true"], "sweep": {"i": {"from": 1, "to": 2100}}}))
    assert [one["attempt"] for one in prov("attempts")["attempts"]] == list(range(1, 2101))
    assert len(weir("prov", "attempts").stdout.splitlines()) == 2101


def test_a_chain_through_many_runs(weir):
    Path("0").touch()
    for i in range(70):
        weir("run", write(shell("m", f"cp {i} {i + 1}", inputs=[str(i)], outputs=[str(i + 1)])))
    everyone = {(f"w.{i + 1}", 1) for i in range(70)}
    assert attempts_in("made", "70") == attempts_in("used", "0") == everyone
    assert [one["run"] for one in prov("runs")["runs"]] == [f"w.{70 - i}" for i in range(70)]


@pytest.mark.parametrize("seed", range(4))
def test_lineage_is_whole_after_kills_of_the_runner(weir, seed):
    rng, stages, each = random.Random(seed), 6, 500
    calls = "".join(f" await={i}.open commit={each}" for i in range(stages))
    steps = list(range(stages * each))
    relay = "from=f to=g relay=T close detach"
    write(
        actor("sim", f"to=f {calls} close", outputs={"f": "stream:live"}),
        actor("cut", relay, 2, inputs={"f": "stream:live"}, outputs={"g": "cut.weir"}),
    )
    for stage in range(stages - 1):
        runner = weir.start("run", "w.cfg", "--resume")
        until(Path("cut.weir").exists)
        Path(f"{stage}.open").touch()
        time.sleep(rng.uniform(0, 0.3))
        runner.kill()
        runner.wait()
    Path(f"{stages - 1}.open").touch()
    weir("run", "w.cfg", "--resume")
    assert edges("made", "cut.weir")["stream:live", "cut"] == (["T"], steps)
    assert (
        prov("series", "stream:live", "n")["max"] == prov("series", "cut.weir", "T")["min"] == steps
    )
    assert [one["state"] for one in prov("attempts")["attempts"]] == ["done", "done"]


@pytest.mark.parametrize("seconds, commit", [(0, "abc"), (600, None)])
def test_a_run_does_not_wait_long_for_a_simulated_git(weir, monkeypatch, seconds, commit):
    for folder in ".git", "bin":
        Path(folder).mkdir()
    Path("bin/git").write_text(f"#!/bin/sh\necho '# branch.oid abc'; exec sleep {seconds}\n")
    Path("bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    weir("run", write(shell("m", "true")))
    (session,) = json.loads(weir("prov", "system", "--json").stdout)["sessions"]
    assert (session["source"] or {}).get("commit") == commit

"""`steer =` in weir.ini: by hand, and by a workflow's rules."""

import os
import time
from pathlib import Path

import pytest
from actors import ACTOR, actor, prov
from processes import run, until
from workflows import write


def configure(steer, to="run.weir"):
    Path("new.ini").write_text(f"[f]\nto = {to}\nsteer = {steer}\n")
    os.rename("new.ini", "weir.ini")


def test_values_are_read_as_they_are_typed():
    text = "\ufeff[F]\r\nto = null:\r\n STEER = Dt = -1e-2 & mode=a\\&b\\ c&fast=TRUE& ; note\r\n"
    Path("weir.ini").write_text(text)
    said = run(ACTOR, *"to=f say=dt say=mode say=fast say=other close".split()).stdout
    assert said.splitlines() == [
        "-1e-2 -0.01 WEIR_OK",
        "a&b c -1 WEIR_INVALID",
        "TRUE 1 WEIR_OK",
        "none -1 WEIR_NOT_FOUND",
    ]


@pytest.mark.parametrize(
    "lines, cause",
    [
        ("to = null:\nsteer = dt", "weir.ini:3: steer: option 'dt' has no value"),
        ("to = null:\nsteer = dt=1&DT=2", "weir.ini:3: steer: 'DT' is given twice"),
        ("to = null:\nsteer = =2", "has no name"),
        ("steer = dt=1", "weir.ini:2: [f] cannot be written; add to = LOCATION"),
    ],
)
def test_a_wrong_line_is_named(weir, lines, cause):
    Path("weir.ini").write_text(f"[f]\n{lines}\n")
    result = weir("info", status=1)
    assert cause in result.stdout + result.stderr


def test_an_edit_reaches_all_ranks_whole_or_not_at_all(start, weir):
    configure("dt=2")
    edits = [("dt=3", "run.weir"), ("dt=4", "run.weir?codec=nonsense"), ("", "run.weir")]
    calls = "".join(f" touch=at{i} await=go{i} commit=2" for i in range(len(edits)))
    environment = {**os.environ, "RANKS": "3"}
    program = start(ACTOR, *f"to=f commit=1 {calls} close".split(), env=environment)
    for i, edit in enumerate(edits):
        until(Path(f"at{i}").exists)
        configure(*edit)
        time.sleep(0.05)  # rank 0 leaves 30 times the cost of a look before the next
        Path(f"go{i}").touch()
    assert "is refused" in program.finish().stderr
    steps = [
        weir("dump", "run.weir", "dt", "--step", str(k), "--raw", text=False) for k in range(7)
    ]
    values = [set(memoryview(step.stdout).cast("d")) for step in steps]
    assert values == [{2}, {2}, {3}, {3}, {3}, {3}, {1}]


@pytest.mark.parametrize("to", ["run.weir", "run.weir?async=on", "null:"])
def test_a_rule_holds_from_the_very_next_step(weir, to):
    rules = [{"when": f"n == {k}", "steer": {"dt": k + 10}} for k in (0, 4, 5)]
    write(actor("sim", "to=f commit=8 close", ranks=2, outputs={"f": to}, rules=rules))
    weir("run", "w.cfg")
    series = prov("series", to.split("?")[0], "dt")
    assert series["min"] == series["max"] == [1, 10, 10, 10, 10, 14, 15, 15]
    assert len(prov("events")["events"]) == 3

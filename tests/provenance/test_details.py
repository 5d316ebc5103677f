"""Attributes, and the ranges of ranks."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from actors import ACTOR, actor, prov
from processes import run
from workflows import write

DATABASE = "weir-runs/w.1/provenance.db"


def units(*arguments):
    found = prov("attributes", "run.weir", "T", *arguments)["attributes"]
    return [(one["step"], one["value"]) for one in found]


def test_attributes_are_recorded_as_they_change(weir):
    calls = "commit=1 label=K commit=2 label=K labels commit=1 label=C commit=1 label=F commit=1"
    weir("run", write(actor("sim", f"to=run.weir {calls} close", ranks=2)))
    assert units() == [(1, "K"), (4, "C"), (5, "F")]
    assert [units("--step", str(k)) for k in (0, 3, 4)] == [[], [(1, "K")], [(4, "C")]]
    found = {one["name"]: one for one in prov("attributes", "run.weir")["attributes"]}
    assert {name: one["value"] for name, one in found.items() if not one["variable"]} == {
        "small": [-128, 127],
        "least": -(2**63),
        "most": [2**63 - 1, str(2**64 - 1)],
        "tenth": 13421773 / 2**27,
        "odd": [None, "-Infinity", 2],
        "wave": [1, -2],
        "words": ["a", "", "\\xff\033"],
        "letters": "ab",
        "none": [],
        "many": [7] + [0] * 2047,
        "api_token": "(secret)",
    }
    assert [(one["type"], one["count"]) for one in found.values() if one["cut"]] == [
        ("uint16", 3000)
    ]
    assert b"hunter2" not in Path(DATABASE).read_bytes()
    text = weir("prov", "attributes", "run.weir").stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert {"4 T units string C", "3 - tenth float32 0.1"} <= set(rows)
    assert "0, 0] (cut short)" in text and "\033" not in text
    assert "no step 6" in weir("prov", "attributes", "run.weir", "--step", "6", status=1).stderr
    assert "no variable 'Q'" in weir("prov", "attributes", "run.weir", "Q", status=1).stderr

    long = "a" + "é" * 3000
    weir("run", write(actor("sim", f"to=run.weir?rewind=5 label={long} commit=1 close")))
    assert units() == [(1, "K"), (4, "C"), (5, long[:2048])]
    assert units("--run", "w.1", "--step", "5") == [(5, "F")]


def spool_size(calls):
    folder = Path(f"run-{len(os.listdir())}")
    (folder / "reports").mkdir(parents=True)
    environment = {**os.environ, "WEIR_RUN": str(folder), "WEIR_ATTEMPT": "1"}
    run(ACTOR, "to=null:", *calls.split(), "close", env=environment)
    (spool,) = folder.glob("reports/1/*")
    return spool.stat().st_size


def test_attributes_that_stay_add_nothing_to_a_step():
    first = spool_size("labels commit=1") - spool_size("commit=1")
    assert first > 4096
    assert spool_size("labels commit=20 labels commit=20") - spool_size("commit=40") == first


def ranges(*arguments):
    return [tuple(one.values()) for one in prov("ranks", *arguments)["ranges"]]


def test_each_ranks_range_is_recorded_on_request(weir):
    def sim(name, to, **environment):
        module = actor(name, f"to={to} commit=3 close")
        return {**module, "environment": {"RANKS": "3", **environment}}

    write(
        sim("each", "stream:live?readers=0", WEIR_REPORT_RANKS="100"),
        sim("pairs", "pairs.weir", WEIR_REPORT_RANKS="2"),
        sim("plain", "plain.weir"),
        sim("over", "over.weir", WEIR_REPORT_RANKS="16385"),
    )
    weir("run", "w.cfg")
    assert ranges("stream:live", "T") == [(r, 1, 2 + r, 4 + r) for r in range(3)]
    assert ranges("pairs.weir", "T", "--step", "1") == [(0, 2, 1, 4), (2, 1, 3, 5)]
    assert weir("prov", "ranks", "pairs.weir", "T").stdout.split() == (
        "T, step 2 rank min max 0-1 2 5 2 4 6".split()
    )
    assert ranges("pairs.weir", "dt", "--step", "2") == [(0, 2, 1, 1), (2, 1, 1, 1)]
    with closing(sqlite3.connect(DATABASE)) as database:
        query = "SELECT DISTINCT step FROM ranges JOIN names ON id = variable WHERE name = 'dt'"
        assert database.execute(query).fetchall() == [(0,)]
    for subject in ("plain.weir", "T"), ("over.weir", "T"), ("pairs.weir", "n"):
        assert "WEIR_REPORT_RANKS" in weir("prov", "ranks", *subject, status=1).stderr
    assert "over the limit of 16384" in Path("weir-runs/w.1/logs/over.log").read_text()

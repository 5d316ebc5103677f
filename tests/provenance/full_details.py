"""The limit on attributes."""

from pathlib import Path

from actors import actor, prov
from workflows import write


def test_attributes_past_the_limit_are_left_out_and_the_rest_go_on(weir):
    calls = "to=null: label=K commit=1 crowd=70000 commit=1 label=C commit=1 close"
    weir("run", write(actor("sim", calls)))
    found = prov("attributes", "null:", "--step", "2")["attributes"]
    expected = {f"a{i}": i for i in range(65535)} | {"units": "C"}
    assert {one["name"]: one["value"] for one in found} == expected
    assert Path("weir-runs/w.1/logs/sim.log").read_text().count("first 65536 attributes") == 1

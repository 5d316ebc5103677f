import os
import re

import numpy as np
from puppet import field, write_steps


def by_name(listing):
    return {variable["name"]: variable for variable in listing["variables"]}


def pick(variable, keys):
    return [variable[key] for key in keys.split()]


def test_ranges_cover_all_steps_and_a_constant_counts_once(weir, sample):
    listing = weir.ls("run.weir")
    assert pick(listing, "steps first_time last_time writer") == [5, 0, 2, "finished"]
    assert [
        pick(v, "name type shape steps min max mean constant") for v in listing["variables"]
    ] == [
        ["mesh", "int32", [4], 1, 0, 3, 1.5, True],
        ["T", "float64", [3, 4], 5, 0, 411, 205.5, False],
        ["n", "int64", [], 5, 0, 4, 2, False],
    ]
    assert weir("ls", "run.weir").stdout.split("run 1: ")[0] == (
        "run.weir: 5 steps, time 0 to 2\n"
        "  NAME  TYPE     SHAPE   STEPS     MIN  MAX\n"
        "  mesh  int32    [4]     constant  0    3\n"
        "  T     float64  [3, 4]  5         0    411\n"
        "  n     int64    scalar  5         0    4\n"
    )


def test_variables_come_go_and_change(weir, writer):
    out = writer("run.weir").attribute("early", "units", "K")
    out.commit(early=1.5, grows=np.zeros(2, "int8")).commit().commit(grows=np.full(3, 2.5)).close()
    found = by_name(weir.ls("run.weir"))
    assert pick(found["early"], "steps varies attributes") == [1, False, {"units": "K"}]
    assert pick(found["grows"], "steps varies shape min max") == [2, True, [3], 0, 2.5]


def test_json_is_valid_and_exact_for_awkward_values(weir, writer):
    out = writer("run.weir").attribute("filled", "_FillValue", -99.0)
    out.attribute("", "odd", [np.nan, -np.inf]).attribute("", "big", np.uint64(2**64 - 1))
    out.attribute("", "one", ["x"]).attribute("", "z", 1 - 2j).attribute("", "empty", "")
    out.commit(
        nans=np.full(3, np.nan),
        mixed=np.array([np.nan, -np.inf, 1, np.inf]),
        filled=np.array([-99.0, 3]),
        unsigned=np.array([2**64 - 2, 2**64 - 1], "uint64"),
        signed=np.array([-(2**63), 2**53 + 1]),
        single=np.float32(0.1),
        wave=np.array([3 + 4j]),
        text="hello",
    ).close()
    listing = weir.ls("run.weir")
    assert {n: pick(v, "min max nan_count fill_count") for n, v in by_name(listing).items()} == {
        "nans": [None, None, 3, 0],
        "mixed": ["-Infinity", "Infinity", 1, 0],
        "filled": [3, 3, 0, 1],
        "unsigned": [2**64 - 2, 2**64 - 1, 0, 0],
        "signed": [-(2**63), 2**53 + 1, 0, 0],
        "single": [float(np.float32(0.1))] * 2 + [0, 0],
        "wave": [5, 5, 0, 0],
        "text": [None, None, 0, 0],
    }
    assert listing["attributes"] == {
        "odd": ["NaN", "-Infinity"],
        "big": 2**64 - 1,
        "one": ["x"],
        "z": {"real": 1, "imag": -2},
        "empty": "",
    }


def test_names_stay_text(weir, writer):
    hostile = 'a\x1b[2J\n\x9b"\\é😀'
    broken = os.fsdecode(b"b\xff\xed\xa0\x80\xc0\xaf\xe2")
    out = writer("run.weir").attribute(hostile, hostile, hostile).dimensions(hostile, hostile)
    out.write(hostile, [1]).write(broken, hostile).commit().close()
    writer("other.weir").commit().close()
    assert list(by_name(weir.ls("run.weir"))) == [hostile, r"b\xff\xed\xa0\x80\xc0\xaf\xe2"]
    for shown in [
        weir("ls", "run.weir", "--attributes").stdout,
        weir("dump", "run.weir", broken).stdout,
        weir("diff", "run.weir", "other.weir", status=1).stdout,
        weir("dump", "other.weir", hostile, status=1).stderr,
    ]:
        assert r'a\x1b[2J\x0a\xc2\x9b"\é😀' in shown
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown)


def test_attributes_and_dimension_names(weir, writer):
    out = writer("run.weir").dimensions("T", "y", "x").attribute("T", "range", [0.5, 2])
    out.attribute("", "title", "trial").commit(T=field(0)).close()
    notes = weir("ls", "run.weir", "--attributes").stdout.split("\n\n")[1]
    assert notes.split("run 1: ")[0] == '  T(y, x)\n  T:range = [0.5, 2]\n  :title = "trial"\n'


def test_a_file_without_steps(weir, writer):
    writer("run.weir").close()
    assert pick(weir.ls("run.weir"), "steps variables") == [0, []]
    assert weir("ls", "run.weir").stdout.startswith("run.weir: 0 steps\nrun 1: steps 0:0, 1 rank")


def test_each_run_has_a_profile(weir, writer, tmp_path):
    for _ in range(4):
        writer("run.weir?mode=append").commit(T=field(0)).close()
    runs = weir.ls("run.weir")["runs"]
    assert [pick(run, "first_step end_step bytes ranks closed") for run in runs] == [
        [step, step + 1, 96, 1, True] for step in range(4)
    ]
    assert all(0 < run["commit"]["most"] < run["elapsed"] for run in runs)
    brief, full = (weir("ls", "run.weir", *flags).stdout for flags in ([], ["--profile"]))
    assert "run 1:" not in brief and "run 4: steps 3:4, 1 rank, 96 B in " in brief
    assert "run 1:" in full and full.count("  blocked ") == 4

    (tmp_path / "run.weir" / "remarks").write_text("spoilt")
    assert "'remarks' is damaged" in weir("check", "run.weir", status=1).stderr
    assert weir.ls("run.weir")["steps"] == 4


def test_a_growing_file_is_listed_as_it_is(weir, writer):
    write_steps(writer("run.weir"), range(2))
    assert pick(weir.ls("run.weir"), "steps writer") == [2, "live"]
    assert "still being written" in weir("ls", "run.weir").stderr


def test_a_dead_writers_steps_are_used_with_a_warning(weir, writer):
    write_steps(writer("run.weir"), range(3)).write("T", field(9)).kill()
    assert pick(weir.ls("run.weir"), "steps writer") == [3, "lost"]
    for line in ["ls run", "check run", "dump run T", "dump run T --step 0", "cp run out"]:
        assert "warning: the writer of run did not finish" in weir(*line.split()).stderr
    assert "warning" in weir("diff", "run", "out").stderr
    assert pick(weir.ls("out"), "steps writer") == [3, "finished"]

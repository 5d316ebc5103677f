"""What made this, and what used this."""

import os
import shutil
from pathlib import Path

import pytest
from actors import ACTOR, WEIR, actor, attempts_in, edges, prov
from model import check_random_programs
from processes import BUILD, require, run
from workflows import shell, write

NONE = [], []


def test_steps_and_variables_are_traced_through_a_stream_that_is_gone(weir):
    Path("deck").write_text("input")
    write(
        actor("sim", "to=f commit=4 close", 2, inputs=["deck"], outputs={"f": "stream:live"}),
        actor(
            "cut",
            "from=f to=g relay=T close detach",
            3,
            inputs={"f": "stream:live"},
            outputs={"g": "cut.weir"},
        ),
        shell("plot", "echo >{step}.png", each_step="cut.weir", outputs=["{step}.png"]),
    )
    weir("run", "w.cfg")
    assert edges("made", "1.png") == {
        ("plot[step=1]", "1.png"): NONE,
        ("cut.weir", "plot[step=1]"): ([], [1]),
        ("cut", "cut.weir"): NONE,
        ("stream:live", "cut"): (["T"], [0, 1]),
        ("sim", "stream:live"): NONE,
        ("deck", "sim"): NONE,
    }
    assert edges("used", "stream:live", "T", "--step", "2") == {
        ("stream:live", "cut"): (["T"], [2]),
        ("cut", "cut.weir"): ([], [2, 3]),
        **{("cut.weir", f"plot[step={k}]"): ([], [k]) for k in (2, 3)},
        **{(f"plot[step={k}]", f"{k}.png"): NONE for k in (2, 3)},
    }
    assert edges("used", "stream:live", "P") == {}
    assert len(attempts_in("used", "deck")) == 6

    series = prov("series", "stream:live", "T")
    assert [series[key] for key in ("step", "time", "min", "max", "mean")] == [
        [0, 1, 2, 3],
        [0, 0.5, 1, 1.5],
        [0, 1, 2, 3],
        [3, 4, 5, 6],
        [1.5, 2.5, 3.5, 4.5],
    ]
    assert prov("series", "stream:live", "P")["mean"] == [0, -1, -2, -3]
    variables = {
        v["name"]: (v["type"], v["shape"]) for v in prov("series", "cut.weir")["variables"]
    }
    assert variables == {**dict.fromkeys(["T", "P", "dt"], ("float64", [6])), "n": ("int64", [])}
    assert "  read      stream:live: T; steps 0-1 (of w.1" in weir("prov", "made", "1.png").stdout
    assert "steps 0-3: P, T, dt, n" in weir("prov", "data").stdout
    assert not list(Path("weir-runs/w.1/reports").iterdir())
    for subject in ["nothing"], ["cut.weir", "Q"], ["cut.weir", "--step", "4"]:
        assert "no run in" in weir("prov", "made", *subject, status=1).stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_only_what_was_read_counts_even_without_a_close(weir, ranks):
    run(ACTOR, "to=old.weir", "commit=6", "close")
    calls = "from=old.weir next read=T read=P next next read=T next read=n seek=0 seek=5 read=P"
    write(actor("a", f"{calls} {'detach' if ranks > 1 else ''}", ranks))
    weir("run", "w.cfg")
    read = {name: edges("used", "old.weir", name) for name in ("T", "P", "n", "dt")}
    steps = {name: found.get(("old.weir", "a"), NONE)[1] for name, found in read.items()}
    assert steps == {"T": [0, 2], "P": [0, 5], "n": [3], "dt": []}


def test_a_step_belongs_to_the_try_and_the_run_that_wrote_it(weir):
    first = f"{ACTOR} to=run.weir commit=4 touch=tried die"
    second = f"{ACTOR} 'to=run.weir?rewind=2' commit=3 close"
    write(shell("sim", f"if [ -e tried ]; then {second}; else {first}; fi", retries=1))
    weir("run", "w.cfg")
    copy = {"name": "copy", "command": [WEIR, "cp", "run.weir", "x.weir", "--steps", "1:2"]}
    write(copy, path="v.cfg")
    weir("run", "v.cfg")
    assert attempts_in("made", "run.weir", "--step", "1") == {("w.1", 1)}
    assert attempts_in("made", "run.weir", "--step", "2") == {("w.1", 2)}
    assert prov("series", "run.weir", "n")["max"] == [0, 1, 0, 1, 2]
    weir("run", write(actor("sim", "to=run.weir commit=2 close")))
    assert attempts_in("made", "x.weir") == {("v.1", 1), ("w.1", 1)}
    assert attempts_in("made", "run.weir") == {("w.2", 1)}
    assert attempts_in("made", "run.weir", "--run", "w.1") == {("w.1", 1), ("w.1", 2)}
    assert attempts_in("used", "run.weir") == set()
    assert attempts_in("used", "run.weir", "--run", "w.1") == {("v.1", 1)}


def test_patterns_folders_and_files_that_changed(weir):
    odd = 'a "b\\" &amp; $c'
    write(
        shell(
            "part", "mkdir -p d; echo {i} >d/{i}.txt", sweep={"i": [1, 2]}, outputs=["d/{i}.txt"]
        ),
        shell("sum", "cat d/*.txt >sum", inputs=["d/*.txt"], outputs=["sum"], depends=["part"]),
        shell("pack", "mkdir -p out; echo >out/x", inputs=["d"], outputs=["out"], depends=["part"]),
    )
    Path("d").mkdir()
    weir("run", "w.cfg")
    parts = {(f"part[i={i}]", f"d/{i}.txt") for i in (1, 2)}
    assert set(edges("made", "sum")) == {
        *parts,
        *[(file, "sum") for _, file in parts],
        ("sum", "sum"),
    }
    assert parts < set(edges("made", "out/x"))
    assert {("d/1.txt", "sum"), ("d/1.txt", "pack")} < set(edges("used", "d/1.txt"))

    Path("sum").write_text("by hand")
    assert "sum has changed since w.1 made it" in weir("prov", "made", "sum").stderr
    late = {"name": "late", "command": ["cp", "sum", odd], "inputs": ["sum"], "outputs": [odd]}
    weir("run", write(late))
    assert "which had changed since" in weir("prov", "made", odd).stdout
    assert r'label="a \"b\\\" &amp;amp; $c"' in weir("prov", "made", odd, "--dot").stdout

    Path("moved").mkdir()
    for name in "weir-runs", "d", "sum":
        shutil.move(name, "moved")
    assert parts < set(edges("made", "moved/sum"))
    os.chdir("moved/d")
    assert len(attempts_in("made", "1.txt")) == 1


@pytest.mark.parametrize("to", ["run.weir?async=on", "run.weir?stats=off", "run.nc", "run.bp"])
def test_a_step_is_told_with_its_statistics_once_it_can_be_read(weir, to):
    require(".nc" not in to or (BUILD / "lib/weir/weir-engine-netcdf.so").exists(), "NetCDF")
    path = to.split("?")[0]
    dump = [WEIR, "dump", path, "T", "--step", "{step}"]
    write(
        actor("sim", "to=f commit=3 close", 2, outputs={"f": to}),
        {"name": "look", "command": dump, "each_step": path},
    )
    weir("run", "w.cfg")
    assert prov("series", path, "T")["max"] == [3, 4, 5]
    assert prov("series", path, "P")["min"] == [0, -1, -2]
    used = edges("used", path)
    assert used == {(path, f"look[step={k}]"): (["T"], [k]) for k in range(3)}


def test_a_stream_that_nobody_reads_has_statistics_unless_they_are_turned_off(weir):
    for setting, expected in ("on", [2, 3]), ("off", [None, None]):
        sim = actor("sim", "to=stream:s?readers=0 commit=2 close")
        weir("run", write({**sim, "environment": {"WEIR_REPORT_STATISTICS": setting}}))
        assert prov("series", "stream:s", "T")["max"] == expected
        assert prov("series", "stream:s", "n")["max"] == [0, 1]


def test_random_programs_match_a_naive_model(weir):
    check_random_programs(weir, seed=0)

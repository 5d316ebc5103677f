"""BP4 and BP5, through the plugin, against ADIOS2's own Python package."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from processes import BUILD, build_setting, require, run
from puppet import NUMERIC, Orders, field, run_ranks, write_steps

PREFIX = Path(build_setting("WEIR_TEST_ADIOS2"))
PLUGINS = BUILD / "tests/adios2"
ADIOS2 = [PREFIX / "bin/python", Path(__file__).with_name("adios2_program.py")]

both = pytest.mark.parametrize("version", ["bp4", "bp5"])


@pytest.fixture(autouse=True)
def plugin(scratch_folder, monkeypatch):
    require((PLUGINS / "weir-engine-adios2.so").exists(), f"ADIOS2 in {PREFIX}")
    monkeypatch.setenv("WEIR_PLUGIN_PATH", str(PLUGINS))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(PREFIX / "lib"))
    # Otherwise parts of ADIOS2 call an outside host.
    monkeypatch.setenv("ATOM_SERVER_HOST", "0.0.0.0")
    monkeypatch.setenv("FORMAT_SERVER_HOST", "127.0.0.1")
    monkeypatch.setenv("ADIOS2_IP", "127.0.0.1")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")


def by_name(listing):
    return {variable["name"]: variable for variable in listing["variables"]}


@pytest.mark.parametrize("engine", ["BP3", "BP4", "BP5"])
def test_weir_reads_what_adios2_writes(weir, raw, engine):
    run(*ADIOS2, "write", engine, "run.bp", "4")
    listing = weir.ls("run.bp")
    variables = by_name(listing)
    assert (listing["steps"], listing["writer"]) == (4, "finished")
    assert listing["attributes"] == {"names": ["one", "three"], "levels": [1.5, 2.5]}
    assert variables["T"]["attributes"] == {"units": "K"}
    assert (variables["T"]["shape"], variables["T"]["blocks"]) == ([6, 4], 2)
    assert (variables["odd"]["steps"], variables["odd"]["shape"]) == (2, [3])

    def read(name, dtype, *flags):
        return np.frombuffer(raw("run.bp", name, *flags), dtype).tolist()

    for name in "T", "packed":
        assert read(name, "f8") == [100 * step + i for step in range(4) for i in range(24)]
        assert read(name, "f8", "--step=2", "--start=3,1", "--count=2,2") == [213, 214, 217, 218]
    assert read("n", "i4") == [0, 1, 2, 3] and read("odd", "c8") == [1j] * 4
    assert read("own", "i2", "--step=1") == [*range(100, 104), *range(100, 108)]
    assert raw("run.bp", "word", "--step=2") == b"stepstep"
    assert read("each", "i8", "--step=3") == [5]
    weir("cp", "run.bp", "copy.weir")
    weir("diff", "run.bp", "copy.weir")
    assert weir("query", "run.bp", "T", "--above=322").stdout.split()[-3:] == ["3", "5,3", "323"]


@both
def test_what_weir_cannot_hold_is_refused_or_skipped(weir, version):
    run(*ADIOS2, "write", version, "run.bp", "2", "unusual")
    assert "'deep' has too many dimensions" in weir("check", "run.bp", status=1).stderr
    assert weir("check", "run.bp?unsupported=skip").stderr.count("'deep'") == 1


@both
def test_adios2_reads_what_many_ranks_write(weir, raw, version):
    ranks = [Orders() for _ in range(3)]
    large = np.arange(3 * 1200 * 1000, dtype="int32").reshape(3, 1200, 1000)
    for rank, orders in enumerate(ranks):
        orders.attribute("T", "units", "K").attribute("", "names", ["one", "three"])
        for step in range(3):
            # Each rank also writes a wrong row, which the rank before it hides.
            rows = np.vstack([-field(step)[:1], field(step)[rank]])[0 if rank else 1 :]
            orders.write("T", rows, (max(rank - 1, 0), 0), (3, 4))
            orders.commit(time=step / 2, n=step + rank, word=f"rank {rank}")
    run_ranks(f"run.bp?format={version}", ranks)
    steps = json.loads(run(*ADIOS2, "read", "run.bp").stdout)
    assert [step["T"] for step in steps] == [field(step).tolist() for step in range(3)]
    assert [(step["n"], step["word"]) for step in steps] == [(n, "rank 0") for n in range(3)]
    assert (steps[0]["@T/units"], steps[0]["@names"]) == ("K", ["one", "three"])
    assert Path("run.bp/md.idx").read_bytes()[37] == int(version[-1])

    ranks = [Orders().write("L", large[r : r + 1], (r, 0, 0), large.shape) for r in range(3)]
    run_ranks(
        f"run.bp?format={version}", [o.write("own", large[1], local=True).commit() for o in ranks]
    )
    assert raw("run.bp", "L") == large.tobytes() and raw("run.bp", "own") == large[1].tobytes() * 3


@both
def test_a_copy_keeps_everything(weir, writer, version):
    source = writer("run.weir").dimensions("T", "y", "x").dimensions("", "tick")
    source.attribute("T", "range", [0.5, 1]).attribute("mesh", "units", "m").attribute(
        "late", "n", 1
    )
    write_steps(source, range(2)).commit()
    source.write("late", np.ones((2, 2)), constant=True).write(
        "none", np.ones((0, 2)), None, (0, 2)
    )
    source.write("letters", np.array([b"a", b"\0", b"b"])).write("own", np.arange(3), local=True)
    source.write("waves", np.array([1j, 2], "complex64"))
    for name in NUMERIC.split()[:-2]:
        source.write(name, np.arange(3).astype(name)).attribute(
            name, "most", np.dtype(name).type(2)
        )
    source.commit(text="x" * 5000).commit(text="", T=np.ones((7, 2))).close()
    weir("cp", "run.weir", f"adios2:copy?format={version}&sync=commit&stats=off")
    weir("diff", "run.weir", "copy")
    theirs, ours = weir.ls("run.weir"), weir.ls("copy")
    assert ours["engine"] == "adios2" and by_name(ours) == by_name(theirs)
    assert (ours["step_dimension"], ours["last_time"]) == ("tick", 0.5)
    weir("cp", "copy", "end.weir", "--steps=4:")
    assert weir("dump", "end.weir", "mesh").stdout == "0 1 2 3\n"
    assert sorted(os.listdir()) == ["copy", "end.weir", "run.weir"]


@both
def test_a_run_may_have_no_steps(weir, writer, version):
    writer(f"run.bp?format={version}").close()
    listing = weir.ls("run.bp")
    assert (listing["steps"], listing["writer"]) == (0, "finished")


@both
def test_a_rank_may_have_no_particles(weir, writer, version):
    writing = writer(f"run.bp?format={version}").write("p", np.ones(0), local=True).commit()
    writing.write("p", np.ones(0), local=True).write("p", np.ones(2), local=True).commit().close()
    assert weir("dump", "run.bp", "p", "--step=1").stdout.endswith("1 1\n")
    assert "ok, 2 steps" in weir("check", "run.bp").stdout


def test_an_attribute_changes_in_bp5_only(weir, writer):
    writer("run.weir").attribute("", "a", 1).commit(n=0).attribute("", "a", 2).commit(n=1).close()
    weir("cp", "run.weir", "five.bp?format=bp5")
    weir("diff", "run.weir", "five.bp")
    assert "keeps its first value" in weir("cp", "run.weir", "four.bp?format=bp4").stderr
    assert weir.ls("four.bp")["attributes"] == {"a": 1}


@both
def test_a_step_that_cannot_be_held_is_refused_whole(weir, writer, version):
    live = writer(f"run.bp?format={version}").commit(n=0)
    with pytest.raises(AssertionError, match="cannot change its type"):
        live.commit(other=1, n=0.5)
    live.commit(n=1).close()
    assert weir("dump", "run.bp", "n").stdout.split()[3::4] == ["0", "1"]
    assert list(by_name(weir.ls("run.bp"))) == ["n"]


@both
def test_weirs_writer_is_followed_and_a_kill_loses_no_step(weir, writer, version):
    location = f"run.bp?format={version}"
    write_steps(writer("same.weir"), range(4)).close()
    live = write_steps(writer(location), range(2))
    assert weir.ls("run.bp")["writer"] == "live"
    assert "another writer" in weir("cp", "same.weir", location, "--force", status=1).stderr
    follower = weir.start("cp", "run.bp", "copy.weir")
    follower.wait_for("waiting for")
    write_steps(live, range(2, 4)).write("T", field(9)).kill()
    assert "its 4 committed steps" in follower.finish().stderr
    weir("diff", "copy.weir", "same.weir")

    replacing = writer(location)
    assert weir.ls("run.bp")["steps"] == 4
    replacing.commit(n=0).close()
    assert weir.ls("run.bp")["steps"] == 1


@both
def test_an_adios2_program_is_followed_if_asked(weir, start, version):
    program = start(*ADIOS2, "write", version, "run.bp", "3", "slow", stdin=subprocess.PIPE)
    program.wait_for("committed 0")
    assert weir.ls("run.bp")["writer"] == "lost"
    follower = weir.start("cp", "run.bp?timeout=60s", "copy.weir")
    follower.wait_for("waiting for")
    program.stdin.write(b"\n\n\n")
    program.finish()
    follower.finish()
    assert weir.ls("copy.weir")["steps"] == 3
    weir("diff", "run.bp", "copy.weir")


@both
@pytest.mark.parametrize("part", ["md.idx", "md.0", "data.0"])
def test_a_part_that_is_cut_short_or_missing_is_an_error(weir, writer, version, part):
    write_steps(writer(f"run.bp?format={version}"), range(3)).close()
    path = Path("run.bp", part)
    os.truncate(path, path.stat().st_size // 2 + 1)
    assert weir("check", "run.bp", status=1).stderr
    path.unlink()
    assert weir("check", "run.bp", status=1).stderr


def test_wrong_settings_and_other_files_are_left_alone(weir, writer):
    write_steps(writer("run.bp"), range(1)).close()
    Path("mine.bp").mkdir()
    Path("mine.bp/notes").touch()
    writer("old.bp").close()
    for location, message in [
        ("x.bp?format=bp5&subfiles=2", "'subfiles' is for BP3 only"),
        ("x.bp?format=bp5&mode=append", "create"),
        ("mine.bp?format=bp5", "not ADIOS2's"),
        ("old.bp?format=bp5", "remove it first"),
    ]:
        assert message in weir("cp", "run.bp", location, "--force", status=1).stderr
    assert sorted(os.listdir()) == ["mine.bp", "old.bp", "run.bp"]
    assert weir.ls("run.bp?format=bp5")["engine"] == "bp"


@pytest.mark.parametrize(
    "topic",
    "attributes blocks commit conversions lending misuse queries selections statistics steps"
    " values".split(),
)
def test_the_scenarios_of_every_engine(topic):
    settings = {"WEIR_TEST_ADIOS2": "1", "WEIR_TEST_FILTER": "BP?: *"}
    assert "OK ] BP5: " in run(BUILD / f"tests/array_{topic}", env=os.environ | settings).stdout


@both
def test_version_1_reads_and_a_later_table_is_refused(weir, writer, version):
    write_steps(writer("expected.weir").dimensions("T", "y", "x"), range(2)).close()
    stored = Path(__file__).parents[1] / f"formats/version-1/{version}.bp"
    weir("diff", "expected.weir", stored)
    variables = by_name(weir.ls(stored))
    assert variables["mesh"]["constant"] and variables["T"]["dimensions"] == ["y", "x"]
    run(*ADIOS2, "write", version.upper(), "later.bp", "1", "later")
    assert "a later Weir" in weir("ls", "later.bp", status=1).stderr

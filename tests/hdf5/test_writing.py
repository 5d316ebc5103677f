"""What Weir writes, as h5py, h5dump and xarray see it."""

import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from processes import FERRET_DATA, require, run
from puppet import Orders, Puppet, field, run_ranks, write_steps

LAYOUTS = ["stacked", "groups"]
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def writer(start):
    return lambda location: Puppet(start).order("open", location)


def test_steps_are_the_first_dimension_of_ordinary_datasets():
    orders = Orders().dimensions("T", "y", "x").dimensions("x", "x").attribute("T", "units", "K")
    orders.attribute("", "title", "a run").attribute("wave/z", "band", [1, 2])
    orders.write("x", np.arange(4.0) / 2, constant=True)
    for step in range(3):
        orders.write("wave/z", np.array([step + 1j]))
        orders.commit(time=step / 4, T=field(step), U=-field(step), phase="ice" * step)
    run_ranks("x.h5?codec=zlib&sync=commit", [orders])

    with h5py.File("x.h5") as file:
        assert np.array_equal(file["T"], [field(step) for step in range(3)])
        assert [(d.label, d[0].name) for d in file["T"].dims] == [
            ("time", "/time"),
            ("y", "/y"),
            ("x", "/x"),
        ]
        assert file["wave/z"][:, 0].tolist() == [1j, 1 + 1j, 2 + 1j]
        assert file["wave/z"].attrs["band"].tolist() == [1, 2]
    assert "(2,2,0): 208, 209, 210, 211" in run("h5dump", "x.h5").stdout
    with xarray.open_dataset("x.h5") as data:
        assert data["T"].sel(time=0.25, x=1.5).values.tolist() == [103, 107, 111]
        assert (data["T"].dims, data["U"].dims) == (
            ("time", "y", "x"),
            ("time", "dim0_3", "dim1_4"),
        )
        assert (data["T"].units, data.title) == ("K", "a run")
        assert data["phase"].values.tolist() == ["", "ice", "iceice"]
        assert set(data.variables) == {"T", "U", "phase", "time", "x"}


def test_what_was_not_written_is_a_declared_fill_value():
    orders = Orders().attribute("own", "missing_value", -1)
    orders.write("half", [5], shape=[2]).commit(early=1.0, own=2).commit(late=3).commit()
    run_ranks("x.h5", [orders])
    with xarray.open_dataset("x.h5") as data:
        seen = {name: data[name].fillna(0).values.tolist() for name in data}
    assert seen == {
        "half": [[5, 0], [0, 0], [0, 0]],
        "early": [1, 0, 0],
        "own": [2, 0, 0],
        "late": [0, 3, 0],
    }


def test_dimension_names_that_clash_still_open_in_xarray(weir):
    orders = (
        Orders()
        .dimensions("a", "n")
        .dimensions("b", "n")
        .dimensions("c", "g/m")
        .dimensions("g/m", "g/m")
    )
    orders.write("g/m", [7], constant=True).commit(a=[1, 2], b=[1, 2, 3], c=[4], n=[[0]], step=[1])
    run_ranks("x.h5, x.weir", [orders])
    with xarray.open_dataset("x.h5") as data:
        assert [data[name].dims[1] for name in "abc"] == ["n_2", "n_3", "m"]
    weir("diff", "x.weir", "x.h5")


def test_tiles_come_from_every_rank():
    whole = np.random.default_rng(1).integers(0, 99, (3, 700, 900))
    cuts = [0, 1, 400, 900]
    ranks = [
        Orders().write("a", whole[..., a:b], [0, 0, a], whole.shape).commit()
        for a, b in zip(cuts, cuts[1:])
    ]
    run_ranks("x.h5?codec=zlib", ranks)
    with h5py.File("x.h5") as file:
        assert file["a"].compression == "gzip" and np.array_equal(file["a"][0], whole)


def changing_run():
    ranks = [Orders().write("mesh", [1, 2], constant=True), Orders()]
    for step in range(3):
        ranks[0].attribute("", "cycle", step).write("grows", np.arange(step + 1.0))
        for rank, orders in enumerate(ranks):
            orders.write("cloud", np.full(rank + step + 1, rank), local=True).commit(time=step)
    return ranks


def test_groups_hold_what_changes(weir):
    run_ranks("x.h5?layout=groups, x.weir", changing_run())
    weir("diff", "x.weir", "x.h5")
    run("h5dump", "x.h5")
    with h5py.File("x.h5") as file:
        assert [step.attrs["cycle"] for step in file.values()] == [0, 1, 2]
        assert file["step_000002/mesh"] == file["step_000000/mesh"]
        assert file["step_000001/cloud/1"][()].tolist() == [1, 1, 1]
    with xarray.open_dataset("x.h5", group="step_000002") as data:
        assert data["grows"].values.tolist() == [0, 1, 2]


def test_a_step_that_cannot_be_stacked_is_refused_and_leaves_nothing(writer):
    live = writer("x.h5").write("gap", [1], shape=[2]).commit(a=[1, 2])
    refusals = {
        "'a' changes its shape": lambda: live.write("a", [1]),
        "'a' changes its type": lambda: live.write("a", [1.0, 2.0]),
        "'b' is a local array": lambda: live.write("b", [1], local=True),
        "'gap' changes a fill value": lambda: live.attribute("gap", "_FillValue", 3).write(
            "gap", [1, 2]
        ),
    }
    for words, write in refusals.items():
        write()
        with pytest.raises(AssertionError) as refusal:
            live.commit(ghost=1)
        assert words in str(refusal.value) and "layout=groups" in str(refusal.value)
    live.commit(a=[3, 4]).close()
    with h5py.File("x.h5") as file:
        assert file["a"][()].tolist() == [[1, 2], [3, 4]] and "ghost" not in file


def test_an_attribute_that_changes_keeps_its_last_value_with_a_warning(writer):
    live = writer("x.h5")
    for step in range(3):
        live.attribute("n", "scale", step).attribute("", "words", ["a"] * (step + 1)).commit(n=step)
    live.close().process.wait_for("keeps only the last value")
    with h5py.File("x.h5") as file:
        assert (file["n"].attrs["scale"], len(file.attrs["words"])) == (2, 3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reserved_and_awkward_names_come_back(weir, layout):
    orders = Orders()
    for name in "weir_steps", "DIMENSION_LIST", "_NCProperties", "a/b", "g/", "CLASS", "NAME":
        orders.attribute("", name, 1).attribute("a", name, "x")
    names = ["a", "a/b", "/a", ".", "g//h", "weir_xdmf/0", "step_time", "time", "_a_1"]
    for number, name in enumerate(names):
        orders.write(name, [number])
    orders.commit(time=9)
    run_ranks(f"x.h5?layout={layout}, x.weir", [orders])
    weir("diff", "x.weir", "x.h5")
    run("h5dump", "x.h5")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_killed_writer_leaves_its_committed_steps(weir, writer, layout):
    live = write_steps(writer(f"x.h5?layout={layout}"), range(3)).write("n", 3)
    assert (
        "another writer"
        in weir("cp", "--force", FIXTURES / "stacked-1.h5", "x.h5", status=1).stderr
    )
    live.kill()
    assert "did not finish" in weir("cp", "x.h5", "saved.weir").stderr
    write_steps(writer("expected.weir"), range(3)).close()
    weir("diff", "expected.weir", "saved.weir")
    run("h5dump", "x.h5")


def test_a_step_without_room_fails_and_the_file_stays_whole(weir, writer):
    live = writer("x.h5").commit(n=0)
    resource.prlimit(live.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    with pytest.raises(AssertionError, match="no room"):
        live.commit(large=np.zeros(1 << 18))
    live.commit(n=1).close()
    assert weir.ls("x.h5")["steps"] == 2


def test_a_real_netcdf_file_is_the_same_in_xarray(weir):
    source = FERRET_DATA / "coads_climatology.cdf"
    require(source.exists(), "ferret-datasets")
    weir("cp", source, "x.h5")
    weir("diff", source, "x.h5")
    original, copy = (xarray.open_dataset(path, decode_times=False) for path in (source, "x.h5"))
    xarray.testing.assert_equal(copy[list(original)], original)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stored_files_stay_readable_and_later_ones_are_refused(weir, writer, layout):
    write_steps(writer("expected.weir"), range(2)).close()
    shutil.copy(FIXTURES / f"{layout}-1.h5", "x.h5")
    weir("diff", "expected.weir", "x.h5")
    with h5py.File("x.h5", "a") as file:
        file.attrs["weir_format"] = np.uint64(2)
    assert "newer Weir" in weir("ls", "x.h5", status=1).stderr

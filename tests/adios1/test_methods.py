"""Each of ADIOS's methods does its work on one of Weir's engines."""

from pathlib import Path

import pytest
from processes import BUILD, require, run
from toolchains import PROGRAMS, WeirTools, bpls, launch

BP, DATASPACES, DIMES, FLEXPATH = "0345"
TO_BP = "POSIX MPI MPI_LUSTRE MPI_AMR MPI_AGGREGATE ADAPTIVE".split()


def printed_for(ranks):
    """What steps.c reads of a writer with so many ranks."""
    steps = [[100 * s + 10 * y + x for y in range(ranks) for x in range(4)] for s in range(3)]
    return "".join(" ".join(map(str, values)) + " K\n" for values in steps)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    return WeirTools().build(PROGRAMS / "steps.c", mpi=False, folder=folder)


@pytest.fixture(scope="module")
def parallel(tmp_path_factory):
    return WeirTools().build(PROGRAMS / "steps.c", folder=tmp_path_factory.mktemp("parallel"))


def require_plugin(name):
    require((BUILD / f"lib/weir/weir-engine-{name}.so").exists(), f"the {name} plugin")


@pytest.mark.parametrize("method", TO_BP)
def test_a_file_method_writes_bp(serial, method):
    assert run(serial, "write", "a, b?.dat", method, "verbose=2;stripe_count=4").stderr == ""
    assert "double T 3*{1, 4} = 0 / 203" in bpls("a, b?.dat", "-l")
    assert run(serial, "read", "a, b?.dat", BP, "").stdout == printed_for(1)
    assert [path.name for path in Path().iterdir()] == ["a, b?.dat"]


def test_aggregators_become_subfiles(serial, parallel):
    run(*launch(3), parallel, "write", "x.bp", "MPI_AGGREGATE", "num_aggregators=2;num_ost=2")
    assert sorted(path.name for path in Path("x.bp.dir").iterdir()) == ["x.bp.0", "x.bp.1"]
    assert "double T 3*{3, 4} = 0 / 223" in bpls("x.bp", "-l")
    assert run(serial, "read", "x.bp", BP, "").stdout == printed_for(3)


@pytest.mark.parametrize(
    "method, plugin, name, listing",
    [("PHDF5", "hdf5", "x.h5", ["h5dump", "-H"]), ("NC4", "netcdf", "x.nc", ["ncdump", "-h"])],
)
def test_hdf5_and_netcdf(serial, parallel, method, plugin, name, listing):
    require_plugin(plugin)
    run(*launch(2), parallel, "write", name, method, "")
    assert "units" in run(*listing, name).stdout
    assert run(serial, "read", name, BP, "").stdout == printed_for(2)


def test_null_stores_nothing(serial):
    run(serial, "write", "x.bp", "NULL", "")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "method, reader", [("DATASPACES", DATASPACES), ("NSSI", DATASPACES), ("DIMES", DIMES)]
)
def test_a_pool_keeps_the_steps_after_the_writer(serial, serve, weir, method, reader):
    serve()
    run(serial, "write", "x.bp", method, "pool=/p")
    assert weir.ls("pool:/p/x.bp")["steps"] == 3
    assert run(serial, "read", "x.bp", reader, "pool=/p").stdout == printed_for(1)
    assert not Path("x.bp").exists()


def test_a_pool_that_is_not_served_is_named(serial):
    assert "/adios" in run(serial, "write", "x.bp", "DART", "timeout=0.1s", status=1).stderr


def test_a_stream_goes_from_three_ranks_to_two(parallel, start):
    reader = start(*launch(2), parallel, "read", "x.bp", FLEXPATH, "")
    run(*launch(3), parallel, "write", "x.bp", "FLEXPATH", "QUEUE_SIZE=4")
    assert reader.finish().stdout == printed_for(3)


def test_two_methods_both_write(serial, start):
    writer = start(serial, "write", "x.bp", "DATATAP", "", "MPI", "")
    assert run(serial, "read", "x.bp", FLEXPATH, "").stdout == printed_for(1)
    writer.finish()
    assert run(serial, "read", "x.bp", BP, "").stdout == printed_for(1)


def test_two_formats_get_a_file_each(serial):
    require_plugin("hdf5")
    run(serial, "write", "x.bp", "MPI", "", "PHDF5", "")
    for name in "x.bp", "x.bp.h5":
        assert run(serial, "read", name, BP, "").stdout == printed_for(1)


def test_a_reader_follows_a_bp_file_that_is_yet_to_come(serial, start):
    reader = start(serial, "read", "x.bp", BP, "")
    run(serial, "write", "x.bp", "MPI", "")
    assert reader.finish().stdout == printed_for(1)


@pytest.mark.parametrize("section", ["fields", "x.bp"])
def test_weir_ini_makes_programs_for_files_stream(serial, start, weir, section):
    to, source = "to = stream:live, kept.weir?async=on\n", "from = stream:live\n"
    Path("weir.ini").write_text(f"[{section}]\n{to}" + "[x.bp]\n" * (section != "x.bp") + source)
    reader = start(serial, "read", "x.bp", BP, "")
    run(serial, "write", "x.bp", "MPI", "")
    assert reader.finish().stdout == printed_for(1)
    assert not Path("x.bp").exists()
    assert run(serial, "read", "kept.weir", BP, "").stdout == printed_for(1)


def test_a_parameter_takes_effect_or_is_named(serial):
    assert "colour" in run(serial, "write", "x.bp", "MPI", "colour=red").stderr
    assert "sync" in run(serial, "write", "x.bp", "MPI", "sync=maybe", status=1).stderr


@pytest.mark.parametrize(
    "method, message", [("VAR_MERGE", "is not supported; use MPI"), ("MIP", "'MIP' is unknown")]
)
def test_a_refused_method_says_why(serial, method, message):
    assert message in run(serial, "write", "x.bp", method, "", status=1).stderr

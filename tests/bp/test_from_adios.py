"""Weir reads, and appends to, what the real ADIOS 1.13 library writes."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from bpls import bpls, entries, values
from processes import BUILD, build_setting, mpirun, require, run
from puppet import Orders, run_ranks

PROGRAM = BUILD / "tests/bp_adios_write"
RANKS = 3

CONFIGURATION = """<?xml version="1.0"?>
<adios-config host-language="{language}">
  <adios-group name="run" time-index="tick" stats="On">
    <var name="rows" type="integer"/>
    <var name="first" type="integer"/>
    {variables}
  </adios-group>
  <method group="run" method="{method}">{parameters}</method>
  {analysis}
  <buffer max-size-MB="4"/>
</adios-config>"""
IN_C = """
    <var name="own" type="integer"/>
    <var name="word" type="string"/>
    <var name="longest" type="long double"/>
    <global-bounds dimensions="rows,5" offsets="first,0">
      <var name="field" path="/deep" type="double" dimensions="2,5" transform="{transform}"/>
      <var name="timed" type="double" dimensions="tick,2,5" transform="{transform}"/>
      <var name="narrow" type="complex" dimensions="2,5"/>
      <var name="wide" type="double complex" dimensions="2,5"/>
      <var name="counted" type="integer" dimensions="2,5"/>
    </global-bounds>
    <var name="local" type="integer" dimensions="own"/>
    <global-bounds dimensions="JoinedDim,2" offsets="0,0">
      <var name="joined" type="integer" dimensions="own,2"/>
    </global-bounds>
    <attribute name="units" path="/deep/field" type="string" value="K"/>
    <attribute name="scale" path="" type="double" value="2.5"/>
    <attribute name="said" path="" var="word"/>"""
IN_FORTRAN = """
    <global-bounds dimensions="5,rows" offsets="0,first">
      <var name="plain" type="double" dimensions="5,2"/>
      <var name="timed" type="double" dimensions="5,2,tick"/>
      <var name="packed" type="double" dimensions="5,2" transform="zlib"/>
    </global-bounds>"""


def configure(
    method="MPI", parameters="", language="C", variables=IN_C, transform="none", analysis=""
):
    variables = variables.format(transform=transform)
    Path("run.xml").write_text(CONFIGURATION.format(**locals()))


def adios(mode, first, end, ranks=RANKS, **settings):
    require(PROGRAM.exists(), "libadios-openmpi-dev")
    environment = {**os.environ, **settings, "ASAN_OPTIONS": "detect_leaks=0"}
    run(*mpirun(ranks), PROGRAM, "run.xml", "run.bp", mode, str(first), str(end), env=environment)


def expected(steps, length=lambda rank: 10, ranks=RANKS):
    return [1000 * s + 100 * r + i for s in steps for r in range(ranks) for i in range(length(r))]


@pytest.mark.parametrize(
    "method, parameters, transform",
    [("MPI", "", "none"), ("POSIX", "", "zlib"), ("MPI_AGGREGATE", "num_aggregators=2", "none")],
)
def test_what_each_method_writes_and_appends(weir, raw, method, parameters, transform):
    configure(method, f"{parameters};num_ost=2" if parameters else "", transform=transform)
    adios("w", 0, 3)
    assert Path("run.bp.dir").exists() == (method != "MPI")

    def read(name, dtype, *flags):
        return np.frombuffer(raw("run.bp", name, *flags), dtype).tolist()

    listing = weir.ls("run.bp")
    variables = {variable["name"]: variable for variable in listing["variables"]}
    assert listing["steps"] == 3 and listing["attributes"] == {"scale": 2.5, "said": "later"}
    assert variables["/deep/field"]["attributes"] == {"units": "K"}
    for name, dtype in ("/deep/field", "f8"), ("timed", "f8"), ("counted", "i4"):
        assert variables[name]["shape"] == [6, 5]
        assert (variables[name]["min"], variables[name]["max"]) == (0, 2209)
        assert read(name, dtype) == expected(range(3))
    assert read("timed", "f8", "--step=1", "--start=1,3", "--count=2,2") == [1008, 1009, 1103, 1104]
    for name, dtype in ("narrow", "c8"), ("wide", "c16"):
        assert read(name, dtype) == [complex(n, -(n % 100)) for n in expected(range(3))]
    assert read("local", "i4") == expected(range(3), lambda rank: rank + 1)
    assert variables["joined"]["shape"] == [6, 2]
    assert read("joined", "i4") == expected(range(3), lambda rank: 2 * rank + 2)
    assert read("own", "i4") == [1, 1, 1] and raw("run.bp", "word") == b"firstlaterlater"


@pytest.mark.parametrize("method", ["MPI", "POSIX"])
def test_the_two_take_turns_at_appending(weir, raw, method):
    configure(method)
    adios("w", 0, 1)
    counted = np.array(expected([1]), "int32").reshape(6, 5)
    ranks = [Orders().write("counted", counted[r : r + 2], (r, 0), (6, 5)) for r in (0, 2, 4)]
    run_ranks("run.bp?mode=append&group=run", [orders.commit() for orders in ranks])
    adios("a", 2, 3)
    assert np.frombuffer(raw("run.bp", "counted"), "i4").tolist() == expected(range(3))
    assert values(entries(bpls("-d", "run.bp", "counted"))["counted"].body) == expected(range(3))
    weir("check", "run.bp")


def test_posix_appends_after_a_step_that_some_subfiles_lack(weir, raw):
    """As when their ranks were idle, or had been moved. At first, one has had no step at all."""
    configure("POSIX")
    ranks = [Orders() for _ in range(RANKS)]
    for step, rank in enumerate([1, 0]):
        ranks[rank].write("counted", np.array(expected([step]), "int32").reshape(6, 5))
        for orders in ranks:
            orders.commit()
    run_ranks(f"run.bp?subfiles={RANKS}&group=run&index=commit", ranks)
    adios("a", 2, 3)
    assert np.frombuffer(raw("run.bp", "counted"), "i4").tolist() == expected(range(3))
    ranks = [Orders() for _ in range(RANKS)]
    ranks[2].write("counted", np.array(expected([3]), "int32").reshape(6, 5))
    run_ranks("run.bp?mode=append&group=run", [orders.commit() for orders in ranks])
    adios("a", 4, 5)
    assert np.frombuffer(raw("run.bp", "counted"), "i4").tolist() == expected(range(5))
    assert values(entries(bpls("-d", "run.bp", "counted"))["counted"].body) == expected(range(5))
    assert "ok, 5 steps" in weir("check", "run.bp").stdout


def test_groups_lists_and_what_weir_cannot_hold(weir):
    configure(transform="bzip2")
    adios("w", 0, 1, ranks=1, WRITE_LISTS="1", WRITE_LONG_DOUBLE="1")
    assert "long double; unsupported=skip" in weir("check", "run.bp", status=1).stderr
    skipping = "run.bp?unsupported=skip"
    assert "'longest' is left out" in weir("dump", skipping, "counted").stderr
    assert "transform 'bzip2'" in weir("dump", skipping, "timed", status=1).stderr

    lists = weir.ls("run.bp?group=lists")
    assert [variable["name"] for variable in lists["variables"]] == ["rank"]
    assert lists["attributes"] == {"levels": [1, 2, 4], "names": ["one", "three"]}
    assert "the nearest is 'lists'" in weir("ls", "run.bp?group=list", status=1).stderr


def test_statistics_and_histograms_are_those_of_adios(weir):
    configure(analysis='<analysis adios-group="run" var="counted" break-points="3,104"/>')
    adios("w", 0, 1, WRITE_HISTOGRAM="1")
    weir("cp", "run.bp", "copy.bp?breaks=counted:3;104", "--var=counted")
    for path in "run.bp", "copy.bp":
        (told,) = [
            variable["attributes"]
            for variable in weir.ls(f"{path}?view=adios")["variables"]
            if variable["name"] == "counted"
        ]
        assert told["bp:breaks"] == [3, 104]
        bins = np.reshape(told["bp:frequencies"], (RANKS, 3)).tolist()
        assert sorted(zip(told["bp:min"], map(round, told["bp:sum"]), bins)) == [
            (0, 45, [3, 7, 0]),
            (100, 1045, [0, 4, 6]),
            (200, 2045, [0, 0, 10]),
        ]


def test_fortran_order(weir, raw):
    require(PROGRAM.exists() and shutil.which("mpif90"), "libadios-openmpi-dev and gfortran")
    libraries = build_setting("WEIR_TEST_ADIOS_FLAGS").split(";")
    source = Path(__file__).with_name("adios") / "write.f90"
    run("mpif90", "-fallow-argument-mismatch", source, "-o", "write", "-ladiosf", *libraries)
    configure(language="Fortran", variables=IN_FORTRAN)
    run(*mpirun(RANKS), "./write")
    shapes = {variable["name"]: variable["shape"] for variable in weir.ls("run.bp")["variables"]}
    for name in "plain", "timed", "packed":
        assert shapes[name] == [6, 5]
        assert np.frombuffer(raw("run.bp", name)).tolist() == expected(range(2))

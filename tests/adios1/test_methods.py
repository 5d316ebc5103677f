"""Each of ADIOS's methods does its work on one of Weir's engines."""

import json
import re
import select
import struct
import subprocess
import time
from pathlib import Path

import pytest
from processes import BUILD, SOURCE, require, run, until
from toolchains import PROGRAMS, WeirTools, bpls, launch
from workflows import write

BP, DATASPACES, DIMES, FLEXPATH = "0345"
TO_BP = "POSIX MPI MPI_LUSTRE MPI_AMR MPI_AGGREGATE ADAPTIVE".split()
LUSTRE = [SOURCE / "tests/shim/lustre.c", "-D_GNU_SOURCE", "-rdynamic"]


def printed_for(ranks, count=3):
    """What steps.c reads of a writer with so many ranks."""
    steps = [[100 * s + 10 * y + x for y in range(ranks) for x in range(4)] for s in range(count)]
    return "".join(" ".join(map(str, values)) + " K\n" for values in steps)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    return WeirTools().build(PROGRAMS / "steps.c", *LUSTRE, mpi=False, folder=folder)


@pytest.fixture(scope="module")
def parallel(tmp_path_factory):
    return WeirTools().build(PROGRAMS / "steps.c", folder=tmp_path_factory.mktemp("parallel"))


def require_plugin(name):
    require((BUILD / f"lib/weir/weir-engine-{name}.so").exists(), f"the {name} plugin")


@pytest.mark.parametrize("method", TO_BP)
def test_a_file_method_writes_bp(serial, method):
    assert run(serial, "write", "a, b?.dat", method, "verbose=2").stderr == ""
    assert "double T 3*{1, 4} = 0 / 203" in bpls("a, b?.dat", "-l")
    assert run(serial, "read", "a, b?.dat", BP, "").stdout == printed_for(1)
    assert [path.name for path in Path().iterdir()] == ["a, b?.dat"]


def test_aggregators_become_subfiles(serial, parallel):
    run(*launch(3), parallel, "write", "x.bp", "MPI_AGGREGATE", "num_aggregators=2;num_ost=2")
    assert sorted(path.name for path in Path("x.bp.dir").iterdir()) == ["x.bp.0", "x.bp.1"]
    assert "double T 3*{3, 4} = 0 / 223" in bpls("x.bp", "-l")
    assert run(serial, "read", "x.bp", BP, "").stdout == printed_for(3)


def stripes_asked(*command):
    """The sizes and counts that a writer asks of a pretended Lustre."""
    Path("layouts").touch()
    assert run("env", "PRETENDED_LUSTRE=layouts", *command).stderr == ""
    layouts = [bytes.fromhex(word) for word in Path("layouts").read_text().split()[1::2]]
    return {struct.unpack_from("<IH", layout, 24) for layout in layouts}


@pytest.mark.parametrize(
    "method, parameters, asked",
    [
        ("MPI_LUSTRE", "stripe_count=16,stripe_size=4194304,block_size=4194304", {(4 << 20, 16)}),
        ("MPI_LUSTRE", "stripe_count=-1;stripe_size=0", {(1 << 20, 2000)}),
        ("MPI_LUSTRE", "stripe_count=0", set()),
        ("MPI_AMR", "stripe_count=2;stripe_size=65536;num_aggregators=1", {(65536, 2)}),
        ("MPI_AGGREGATE", "num_ost=1", {(1 << 20, 1)}),
        ("MPI_AGGREGATE", "striping=0;stripe_count=2", set()),
        ("MPI", "", set()),
    ],
)
def test_a_methods_stripes_are_asked_of_lustre(serial, method, parameters, asked):
    assert stripes_asked(serial, "write", "x.bp", method, parameters) == asked
    assert Path("x.bp.dir").exists() == ("num_" in parameters)
    assert run(serial, "read", "x.bp", BP, "").stdout == printed_for(1)


def test_stripes_that_cannot_be_had_are_named(serial):
    command = serial, "write", "x.bp", "MPI_LUSTRE", "stripe_size=1000"
    assert "multiple of 64KiB" in run("env", "PRETENDED_LUSTRE=layouts", *command, status=1).stderr
    assert run(*command).stderr.count("without stripe_size=1000") == 1
    assert run(serial, "read", "x.bp", BP, "").stdout == printed_for(1)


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


def paused_writer(start, program, method):
    return start("env", "PAUSE=1", program, "write", "x.bp", method, "", stdin=subprocess.PIPE)


def allow_step(writer, step):
    writer.stdin.write(b".")
    writer.stdin.flush()
    if step < 2:
        writer.wait_for(f"before step {step + 1}")


@pytest.mark.parametrize("method", [BP, FLEXPATH])
def test_a_reader_with_no_timeout_waits_for_a_stream(serial, start, method):
    Path("weir.ini").write_text("[x.bp]\nto = stream:live\n")
    reader = start("env", "IMPATIENT=1", serial, "read", "x.bp", method, "")
    writer = paused_writer(start, serial, "MPI")
    for step, line in enumerate(printed_for(1).splitlines(keepends=True)):
        allow_step(writer, step)
        assert reader.stdout.readline().decode() == line
    writer.finish()
    reader.finish()


def test_a_killed_writer_ends_its_stream_with_a_message(serial, start):
    reader = start(serial, "read", "x.bp", FLEXPATH, "")
    writer = paused_writer(start, serial, "FLEXPATH")
    allow_step(writer, 0)
    assert reader.stdout.readline() == b"0 1 2 3 K\n"
    writer.kill()
    result = reader.finish()
    assert result.stdout == "" and "stream:x.bp" in result.stderr


def test_adios_reads_a_bp_file_between_steps_and_after_a_kill(serial, start):
    writer = paused_writer(start, serial, "MPI")
    for step, listed in enumerate(["T {1, 4} = 0 / 3", "T 2*{1, 4} = 0 / 103"]):
        allow_step(writer, step)
        assert listed in bpls("x.bp", "-l")
    writer.kill()
    writer.wait()
    assert "T 2*{1, 4} = 0 / 103" in bpls("x.bp", "-l")
    assert [path.name for path in Path().iterdir()] == ["x.bp"]


@pytest.mark.parametrize("section", ["", "[fields]\nto = x.bp\n"])
@pytest.mark.parametrize("meddling", ["move", "append"])
def test_a_bp_file_is_anybodys_between_steps(serial, start, weir, meddling, section):
    Path("weir.ini").write_text(section)
    writer = paused_writer(start, serial, "MPI")
    allow_step(writer, 0)
    allow_step(writer, 1)
    if meddling == "move":
        Path("x.bp").rename("old.bp")
    else:
        weir("cp", "x.bp", "old.bp")
        weir("cp", "old.bp", "x.bp?mode=append&group=fields")
    allow_step(writer, 2)
    assert writer.finish().returncode == 0
    assert "T 2*{1, 4} = 0 / 103" in bpls("old.bp", "-l")
    listed = "T {1, 4} = 200 / 203" if meddling == "move" else "T 5*{1, 4} = 0 / 203"
    assert listed in bpls("x.bp", "-l")
    assert sorted(path.name for path in Path().iterdir()) == ["old.bp", "weir.ini", "x.bp"]


@pytest.mark.parametrize("ending", ["finalize", "exit", "kill"])
def test_a_watched_bp_file_is_closed_between_steps_but_its_run_goes_on(
    serial, start, weir, monkeypatch, ending
):
    Path("weir.ini").write_text("[x.bp]\nto = x.bp\n")
    if ending == "exit":
        monkeypatch.setenv("CARELESS", "1")
    writer = paused_writer(start, serial, "MPI")
    allow_step(writer, 0)
    assert weir.ls("x.bp")["writer"] == "finished"
    assert weir("dump", "x.bp", "T").stdout == "0 1 2 3\n"
    weir("cp", "x.bp", "null:")
    assert run("env", "STEPS=1", serial, "read", "x.bp", BP, "").stderr == ""

    def listing():
        return weir.ls("x.bp?follow=run")

    assert listing()["writer"] == "live"
    allow_step(writer, 1)
    if ending == "kill":
        writer.kill()
        writer.wait()
        assert (listing()["steps"], listing()["writer"]) == (2, "lost")
    else:
        allow_step(writer, 2)
        writer.finish()
        assert (listing()["steps"], listing()["writer"]) == (3, "finished")
        assert sorted(path.name for path in Path().iterdir()) == ["weir.ini", "x.bp"]
    assert weir.ls("x.bp")["writer"] == "finished"


def test_an_edit_of_weir_ini_switches_a_running_program(serial, start, weir):
    Path("weir.ini").write_text("[fields]\nto = stream:live?readers=0\n")
    writer = paused_writer(start, serial, "MPI")
    allow_step(writer, 0)
    Path("weir.ini").write_text("[fields]\nto = kept.weir\n")
    time.sleep(0.3)  # a writer that has just looked at the file skips its next look
    allow_step(writer, 1)
    allow_step(writer, 2)
    writer.finish()
    assert weir("dump", "kept.weir", "T").stdout == "200 201 202 203\n"


class Edited:
    """A writer of steps.c that takes each step when it is told to, and whose section is edited."""

    STEPS = 24

    def __init__(self, start, *command):
        self.process = start(
            *("env", "PAUSE=1", "WEIR_LOG=info", f"STEPS={self.STEPS}", *command),
            *("write", "x.bp", "MPI", ""),
            stdin=subprocess.PIPE,
        )
        self.done = 0

    @staticmethod
    def edit(to):
        Path("edited").write_text(f"[x.bp]\nto = {to}\n")
        Path("edited").rename("weir.ini")

    def step(self):
        self.process.stdin.write(b".")
        self.process.stdin.flush()
        self.done += 1
        if self.done < self.STEPS:
            self.process.wait_for(f"before step {self.done}\n")

    def switch(self, to):
        """Gives the first step that goes to the new destinations."""
        self.edit(to)
        while True:
            time.sleep(0.02)  # a writer that has just looked at the file skips its next look
            self.step()
            if f"new destinations from step {self.done} on".encode() in self.process.said:
                return self.done

    def finish(self):
        while self.done < self.STEPS:
            self.step()
        self.process.finish()


def stored_steps(path):
    """The numbers of the steps in a BP file, as ADIOS reads it."""
    firsts = re.findall(r"\( ?(?:\d+,)?0,0\) (\d+)", bpls(path, "-d", "-n", "4"))
    return [int(first) // 100 for first in firsts]


@pytest.mark.parametrize(
    "legs, variables",
    [
        (["x.bp", "stream:live", "x.bp", "stream:live"], []),
        (["stream:live", "x.bp", "stream:live", "x.bp"], ["TRANSFORM=zlib"]),
        (["x.bp", "other.weir", "x.bp", "other.weir"], ["TRANSFORM=zlib"]),
    ],
)
def test_a_reader_follows_a_program_to_and_from_a_bp_file(serial, start, weir, legs, variables):
    Edited.edit(legs[0])
    reader = start("env", f"STEPS={Edited.STEPS}", serial, "read", "x.bp", BP, "")
    writer = Edited(start, *variables, serial)
    printed = printed_for(1, Edited.STEPS).splitlines(keepends=True)
    writer.step()
    assert reader.stdout.readline().decode() == printed[0]
    in_file, first = [], 0
    for leg, following in zip(legs, legs[1:]):
        writer.step()
        end = writer.switch(following)
        if leg == "x.bp":
            in_file += range(first, end)
            assert stored_steps("x.bp") == in_file
        first = end
    writer.finish()
    assert reader.finish().stdout == "".join(printed[1:])
    assert stored_steps("x.bp") == in_file + [*range(first, writer.done)] * (legs[-1] == "x.bp")
    listing = weir.ls("bp:x.bp?view=adios&group=fields")
    (t,) = [variable for variable in listing["variables"] if variable["name"] == "T"]
    assert (t["attributes"].get("bp:transform") == "zlib") == bool(variables)


def test_a_step_waits_for_the_next_calculation(serial, start, weir, monkeypatch):
    Path("weir.ini").write_text("[fields]\nto = x.weir?async=on&budget=1MiB\n")
    monkeypatch.setenv("IDLE", "1")
    writer = paused_writer(start, serial, "MPI")

    def calculate_until_stored(steps):
        writer.stdin.write(b"+")
        writer.stdin.flush()
        until(lambda: Path("x.weir/head-000001").exists() and weir.ls("x.weir")["steps"] == steps)

    allow_step(writer, 0)
    calculate_until_stored(1)
    allow_step(writer, 1)
    assert weir.ls("x.weir")["steps"] == 1
    calculate_until_stored(2)
    allow_step(writer, 2)
    writer.finish()
    assert run(serial, "read", "x.weir", BP, "").stdout == printed_for(1)


@pytest.mark.parametrize(
    "method, reader, place, section",
    [
        ("DATATAP", FLEXPATH, "", ""),
        ("DIMES", DIMES, "pool=/p;", ""),
        ("MPI", BP, "", "[x.bp]\nto = stream:live?defer=never&transport=tcp\n"),
    ],
)
def test_staging_waits_for_the_next_calculation(
    serial, serve, start, method, reader, place, section
):
    Path("weir.ini").write_text(section)
    if place:
        serve()
    program = ["env", "PAUSE=1", "IDLE=1", "WEIR_LOG=debug", serial, "write", "x.bp"]
    writer = start(*program, method, place + "defer=never", stdin=subprocess.PIPE)
    allow_step(writer, 0)
    far = start(serial, "read", "x.bp", reader, place + "transport=tcp")
    first, *rest = printed_for(1).splitlines(keepends=True)
    writer.wait_for("is deferred")
    assert not select.select([far.stdout], [], [], 0)[0]
    writer.stdin.write(b"+")
    writer.stdin.flush()
    assert far.stdout.readline().decode() == first
    allow_step(writer, 1)
    allow_step(writer, 2)
    assert far.finish().stdout == "".join(rest)
    writer.finish()


@pytest.mark.parametrize("others, place", [(["MPI", ""], "x.bp"), ([], "null:")])
def test_provenance_reaches_the_workflow(serial, weir, others, place):
    write({"name": "sim", "command": [str(serial), "write", "x.bp", *others, "PROVENANCE", ""]})
    weir("run", "w.cfg")
    series = json.loads(weir("prov", "series", place, "T", "--json").stdout)
    assert (series["min"], series["max"]) == ([0, 100, 200], [3, 103, 203])


def test_a_section_may_deny_adaptive_its_subfiles(serial):
    Path("weir.ini").write_text("[fields]\nto = x.bp?subfiles=0\n")
    run(serial, "write", "x.bp", "ADAPTIVE", "")
    assert "T 3*{1, 4}" in bpls("x.bp") and not Path("x.bp.dir").exists()


def test_adaptive_spreads_a_weir_file(serial):
    run(serial, "write", "x.weir", "ADAPTIVE", "num_aggregators=3")
    assert len(list(Path("x.weir").glob("data-*"))) == 3
    assert run(serial, "read", "x.weir", BP, "").stdout == printed_for(1)


def test_a_parameter_takes_effect_or_is_named(serial):
    assert "colour" in run(serial, "write", "x.bp", "MPI", "colour=red").stderr
    assert "sync" in run(serial, "write", "x.bp", "MPI", "sync=maybe", status=1).stderr


@pytest.mark.parametrize(
    "method, message", [("VAR_MERGE", "is not supported; use MPI"), ("MIP", "'MIP' is unknown")]
)
def test_a_refused_method_says_why(serial, method, message):
    assert message in run(serial, "write", "x.bp", method, "", status=1).stderr

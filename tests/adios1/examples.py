"""Runs the programs of Debian's libadios-examples, unchanged, on Weir and on ADIOS 1.13."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from processes import require, run
from toolchains import AdiosTools, WeirTools, assert_same, bpls, launch

INSTALLED = Path("/usr/share/doc/libadios-examples/examples")
GRIDS = ["rectilinear2d", "structured2d", "tri2d", "uniform2d"]

# The programs that succeed on ADIOS 1.13, writers first. Each list runs in one folder.
SERIES = {
    "C/arrays": ["arrays_write", "arrays_read"],
    "C/attributes": [
        "attributes_write",
        "attributes_read",
        "../read_all/read_all attributes.bp",
        "../read_all/read_all_v1 attributes.bp",
    ],
    "C/global-array": [
        "adios_global",
        "adios_read_global",
        "adios_read_chunk",
        "adios_read_gpp",
        "adios_read_writeblock",
        "adios_global_no_xml",
        "no_xml_write_byid",
        "read_no_xml_write_byid",
        "adios_global_2files",
        "adios_global_aggregate_by_color",
    ],
    "C/global-array-time": [
        "adios_globaltime",
        "adios_read_globaltime",
        "adios_read_globaltime_streaming",
        "adios_globaltime_no_xml",
    ],
    "C/joined-array": ["joined-array"],
    "C/manual": ["1_nonadios_example", "2_adios_write", "3_adios_read", "4_adios_nfiles"],
    "C/query": ["write_table", "write_vars"],
    "C/scalars": ["scalars_write", "scalars_read"],
    "C/schema": [*(f"{g}{form} 2 2" for g in GRIDS for form in ("", "_noxml")), "triangle2d"],
    "C/stat": ["stat_write"],
    "C/time_aggregation": ["time_aggregation", "time_aggregation_no_xml"],
    "C/transforms": ["adios_global", "adios_read_subv", "adios_read_wb_subpg"],
    "Fortran/arrays": ["arrays_write", "arrays_read"],
    "Fortran/global-array": ["adios_global", "adios_global_no_xml", "no_xml_write_byid"],
    "Fortran/global-array-time": ["adios_globaltime"],
    "Fortran/scalars": ["scalars_write", "scalars_read"],
    "Fortran/schema": ["tri2d_noxml_seperate 2 2", *(f"{grid}_noxml 2 2" for grid in GRIDS)],
}
LARGE = 100 << 20


def stored(path):
    """Every variable, block, statistic, attribute, mesh and value that bpls finds."""
    if path.suffix != ".bp":
        return hashlib.sha256(path.read_bytes()).hexdigest()
    sample = ["-s", "9999000", "-c", "2000"] * (path.stat().st_size >= LARGE)
    return bpls(path, "-lamD") + bpls(path, "-ad", *sample)


def outcomes(tools, series, commands, top):
    """Runs a series in a copy under `top`. Gives what each program printed, and what it stored."""
    require(INSTALLED.exists(), "libadios-examples")
    shutil.copytree(INSTALLED, top)
    # Some include "public/adios.h", as in ADIOS's source tree.
    (top / "public").symlink_to(tools.headers)
    folder = top / series
    results = {}
    for command in commands:
        name, *arguments = command.split()
        source = folder / f"{name}.{'c' if series.startswith('C') else 'F90'}"
        mpi = source.resolve().parent.name not in ("query", "read_all")
        old_read = name.endswith("_v1")
        program = tools.build(source, f"-I{top}", mpi=mpi, old_read=old_read, folder=folder)
        for path in folder.glob("*.bp"):
            os.utime(path, (0, 0))
        before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
        # Each rank's output is kept apart, since their order among each other is not fixed.
        apart = ["--output-filename", f"{top}/out/{program.name}:nocopy"] * mpi
        printed = run(*launch(4 * mpi), *apart, program, *arguments, cwd=folder).stdout
        ranks = sorted(top.glob(f"out/{program.name}/*/rank.*/stdout"))
        assert len(ranks) == 4 * mpi
        results[command] = {"printed": "----\n".join([printed, *map(Path.read_text, ranks)])}
        for path in sorted([*folder.glob("*.bp"), *folder.glob("*.dat")]):
            if before.get(path) != path.stat().st_mtime_ns:
                results[command][path.name] = stored(path)
                if path.stat().st_size >= LARGE:
                    path.unlink()
    return results


def allow_for_faults(expected, found):
    """Two results of ADIOS 1.13 are wrong."""
    if "adios_read_wb_subpg" in expected:
        # Elements 2 to 7 of a compressed block that counts from 20: it skips the first two twice.
        result = expected["adios_read_wb_subpg"]
        result["printed"] = result["printed"].replace("24 25 26 27 0 0", "22 23 24 25 26 27")
    if "stat_write" in expected:
        # bpls loses the boxes of the blocks, in this file of its own with a time index.
        for result in expected["stat_write"], found["stat_write"]:
            result["adios_stat.bp"] = re.sub(r"(block \d+:) \[.*\]", r"\1", result["adios_stat.bp"])


def compare(series, scratch, commands=None):
    commands = commands or SERIES[series]
    expected = outcomes(AdiosTools(), series, commands, scratch / "adios")
    found = outcomes(WeirTools(), series, commands, scratch / "weir")
    assert any(len(result) > 1 for result in expected.values()), "nothing was stored"
    allow_for_faults(expected, found)
    for command in commands:
        assert list(found[command]) == list(expected[command]), command
        for what, text in expected[command].items():
            assert_same(text, found[command][what], f"{command}: {what}")

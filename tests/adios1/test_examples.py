"""Programs print and store the same on Weir as on ADIOS 1.13. full_examples.py has many more."""

import os
from pathlib import Path

import pytest
from examples import compare
from processes import run
from toolchains import PROGRAMS, AdiosTools, WeirTools, assert_same, bpls, launch


@pytest.mark.parametrize(
    "series, commands",
    [
        ("C/global-array", ["adios_global", "adios_read_global"]),
        ("Fortran/scalars", ["scalars_write", "scalars_read"]),
    ],
)
def test_some_of_adios_s_examples(series, commands, tmp_path):
    compare(series, tmp_path, commands)


@pytest.mark.parametrize("source", ["tour.c", "tour.F90"])
def test_a_tour_of_the_calls(source):
    results = []
    for tools in AdiosTools(), WeirTools():
        folder = Path(type(tools).__name__)
        folder.mkdir()
        program = tools.build(PROGRAMS / source, mpi=False, folder=folder)
        result = run(program, cwd=folder, env={**os.environ, "WEIR_LOG": "off"})
        printed = result.stdout
        if source == "tour.F90":
            old = tools.build(PROGRAMS / "tour_old.F90", mpi=False, old_read=True, folder=folder)
            printed += run(old, cwd=folder).stdout
        results.append(printed + bpls(folder / "tour.bp", "-lad"))
    assert_same(*results, source)
    if source == "tour.F90":  # each step's minimum, maximum, mean and deviation
        figures = [1, 101, 201, 12, 112, 212, 6.5, 106.5, 206.5, 3.45, 3.45, 3.45]
        assert list(map(float, result.stderr.split())) == figures


def test_restarts_overlaps_and_other_corners():
    results = []
    for tools in AdiosTools(), WeirTools():
        folder = Path(type(tools).__name__)
        folder.mkdir()
        program = tools.build(PROGRAMS / "corners.c", folder=folder)
        result = run(*launch(2), program, cwd=folder)
        results.append(result.stdout)
    assert "no buffer" not in result.stderr
    assert "restarted with 201\n1 11 12 13 -1\n" in results[1]
    assert_same(results[0].replace("mesh structure uniform is not supported", ""), results[1], "")

"""Meshes through other engines, and the XDMF file. full_vtk.py has the real readers."""

from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from meshes import AWKWARD, TIMES, formula, run_on
from puppet import Orders, Puppet, run_ranks


def shown(path):
    """Each step's time, and the values that its attributes refer to."""
    for grid in ElementTree.parse(path).iterfind(".//Grid[@GridType='Uniform']"):
        values = {}
        for attribute in grid.iter("Attribute"):
            file, dataset = attribute.find("DataItem").text.split(":")
            with h5py.File(file) as opened:
                values[attribute.get("Name")] = opened[dataset][()]
        yield float(grid.find("Time").get("Value")), values


@pytest.mark.parametrize("case", ["uniform 1", "rectilinear 2", "structured 3", "wedges 3"])
def test_a_mesh_passes_through_other_engines(weir, case):
    orders, points, centers = run_on(case)
    run_ranks("run.weir", [orders])
    weir("cp", "run.weir", "run.nc")
    assert not weir("cp", "run.nc", "run.h5").stderr
    steps = list(shown("run.xmf"))
    assert [time for time, _ in steps] == TIMES
    for step, (_, values) in enumerate(steps):
        assert np.array_equal(values["T"], formula(points, step))
        assert np.array_equal(values[AWKWARD], formula(centers, step))
    weir("diff", "run.nc", "run.h5")


def test_names_stay_text():
    names = {
        '"/><Grid>]]>': '"/><Grid>]]>',
        "a\nb\x01": "a\nb\ufffd",
        "\udcff\udcc3": "\ufffd\ufffd",
    }
    orders = Orders().mesh("<m>&", "uniform", points=[1])
    for name in names:
        orders.center(name, "<m>&", "points").write(name, [1])
    run_ranks("x.h5", [orders.commit()])
    assert list(next(shown("x.xmf"))[1]) == list(names.values())


def test_what_does_not_fit_is_left_out_with_a_warning(start):
    live = Puppet(start).order("open", "x.h5").mesh("m", "uniform", points=[2])
    with pytest.raises(AssertionError, match="mesh 'bad' needs coordinates"):
        live.mesh("bad", "structured")
    live.center("T", "m", "points").center("P", "m", "cells").center("Q", "bad", "cells")
    live.commit(T=[1, 2], P=[1, 2], Q=[1]).close()
    live.process.wait_for("its mesh 'bad' is not declared")
    live.process.wait_for("variable 'P' has length 2, where mesh 'm' has 1 cells")
    assert list(next(shown("x.xmf"))[1]) == ["T"]


def test_a_stale_description_goes_and_a_users_own_stays():
    run_ranks("x.h5", [run_on("uniform 2")[0]])
    run_ranks("x.h5", [Orders().commit(n=1)])
    run_ranks("y.h5?xdmf=off", [run_on("uniform 2")[0]])
    assert not list(Path().glob("*.xmf"))
    Path("x.xmf").write_text("mine")
    run_ranks("x.h5", [run_on("uniform 2")[0]])
    assert Path("x.xmf").read_text() == "mine"

"""Meshes in ParaView itself, with no window: through Weir's plugin, and as XDMF."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from interpreter import python_with_weir
from meshes import CASES, TIMES, check_view, run_on
from processes import require, run
from puppet import Orders, run_ranks


def paraview(*words):
    require(find_spec("paraview"), "Debian's python3-paraview")
    result = run(*python_with_weir(), Path(__file__).with_name("paraview_cases.py"), *words)
    assert not result.stderr
    return result.stdout and json.loads(result.stdout)


@pytest.mark.parametrize(
    "written, read, times", [("weir", "weir", [0, 1, 2]), ("h5", "xmf", TIMES)]
)
def test_every_value_lies_where_it_was_written(written, read, times):
    for case in CASES:
        run_ranks(f"{case}.{written}", [run_on(case)[0]])
    for case, steps in zip(
        CASES, paraview("view", *[Path.cwd() / f"{case}.{read}" for case in CASES])
    ):
        assert [step["time"] for step in steps] == times
        check_view(case, steps)


def test_a_stream_is_shown_live_and_so_is_its_next_writer():
    paraview("live")


def test_a_growing_file_gains_steps():
    paraview("growing")


def test_steps_that_have_expired_are_not_offered():
    paraview("expiring")


def test_what_does_not_fit_is_left_out_with_a_warning():
    orders = Orders().mesh("grid", "uniform", points=[2, 2])
    orders.center("T", "grid", "points").center("long", "grid", "points")
    orders.mesh("torn", "unstructured", ["at"], "cells", 1).mesh("bare", "rectilinear", ["x"])
    orders.commit(T=np.eye(2), long=np.ones(5), at=np.eye(3), cells=np.array([[0, 3]]))
    run_ranks("run.weir", [orders])
    (mesh,), warned = paraview("misfits", "run.weir")
    assert mesh["values"] == {"T": [[1], [0], [0], [1]]}
    assert sorted(line.split("'")[1] for line in warned) == ["bare", "long", "torn"]


def test_what_cannot_be_read_is_left_out_too():
    (mesh,), warned = paraview("holes")
    assert mesh["values"] == {"T": [[1]] * 4}
    assert [line.split("'")[1] for line in warned] == ["part"]

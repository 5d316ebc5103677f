"""The XDMF of every kind of mesh, read by the two VTK readers that ParaView offers."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from meshes import CASES, TIMES, check_view, run_on
from processes import SOURCE, require, run
from puppet import Orders, run_ranks

# Read now, since a test runs with no WEIR_ settings.
PYTHON = Path(os.environ.get("WEIR_VTK_PYTHON", SOURCE / "build/tools/vtk-base/bin/python"))

pytestmark = pytest.mark.parametrize("reader", ["2", "3"])


def view(reader, *paths):
    require(PYTHON.exists(), "VTK's Python, from `scripts/packages full` or in $WEIR_VTK_PYTHON")
    result = run(
        PYTHON, Path(__file__).with_name("vtk_view.py"), reader, *map(os.path.abspath, paths)
    )
    assert not result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("layout", ["stacked", "groups"])
def test_every_value_lies_where_it_was_written(reader, layout):
    Path("a run").mkdir()
    # The older reader cannot take values on the cells of a flat grid.
    on_cells = {case: reader == "3" or case[-1] == "3" or "tri" in case for case in CASES}
    for case in CASES:
        run_ranks(f"a run/{case} & co.h5?layout={layout}", [run_on(case, on_cells[case])[0]])
    for case, steps in zip(CASES, view(reader, *[f"a run/{case} & co.xmf" for case in CASES])):
        assert [step["time"] for step in steps] == TIMES
        check_view(case, steps, on_cells[case])


def test_particles_that_come_and_go_beside_a_grid(reader):
    orders = Orders().mesh("grid", "uniform", points=[2, 2]).center("T", "grid", "points")
    orders.mesh("dust", "unstructured", ["at"]).center("mass", "dust", "points")
    for count in 1, 2, 3:
        orders.commit(
            T=np.full((2, 2), count), at=np.full((count, 3), count / 2), mass=np.arange(count)
        )
    run_ranks("x.h5?layout=groups", [orders])
    (steps,) = view(reader, "x.xmf")
    assert [step["time"] for step in steps] == [0, 1, 2]
    for count, step in enumerate(steps, 1):
        grid, dust = sorted(step["meshes"], key=lambda mesh: "mass" in mesh["values"])
        assert grid["values"]["T"] == [[count]] * 4 and dust["points"] == [[count / 2] * 3] * count
        assert dust["values"]["mass"] == [[n] for n in range(count)]


@pytest.mark.parametrize("layout", ["stacked", "groups"])
def test_every_type_and_number_of_components_on_a_mesh_that_moves(reader, layout):
    kinds = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()
    arrays = {kind: np.arange(6, dtype=kind).reshape(2, 3) for kind in kinds}
    arrays.update({kind: np.iinfo(kind).max - arrays[kind] for kind in kinds[:8]})
    arrays["u8"] >>= np.uint64(2)
    arrays.update({f"of{n}": np.arange(6.0 * n).reshape(2, 3, n) for n in (1, 2, 9)})
    orders = Orders().mesh("m", "structured", ["at"])
    for name in arrays:
        orders.center(name, "m", "points")
    at = np.arange(18.0).reshape(2, 3, 3)
    orders.commit(at=at, **arrays).commit(at=at + 1, **arrays)
    run_ranks(f"x.h5?layout={layout}", [orders])
    (mesh,) = view(reader, "x.xmf")[0][1]["meshes"]
    assert np.array_equal(mesh["points"], at.reshape(6, 3) + 1)
    for name, array in arrays.items():
        expected = array.reshape(6, -1)
        assert np.allclose(np.array(mesh["values"][name])[:, : expected.shape[1]], expected), name

"""Runs on every kind of mesh. Each value is a formula of where it lies and of the step."""

import itertools

import numpy as np
from puppet import Orders

TIMES = [0.25, 1.5, 4.0]
AXES = [np.array([1.0, 2, 4, 8]), np.array([-1.0, 0, 3]), np.array([10.0, 15])]
CELL_SHAPES = {
    "lines": 2,
    "triangles": 3,
    "quadrilaterals": 4,
    "tetrahedra": 4,
    "pyramids": 5,
    "wedges": 6,
    "hexahedra": 8,
}
CASES = [
    *[f"{kind} {ndim}" for kind, ndim in itertools.product(["uniform", "rectilinear"], "123")],
    *[f"{kind} {ndim}" for kind, ndim in itertools.product(["structured", "interleaved"], "23")],
    "particles 3",
    "triangles 2",
    *[f"{shape} 3" for shape in CELL_SHAPES],
]
VTK_TYPES = dict(zip(CELL_SHAPES, [(3, 4), (5,), (9,), (10,), (14,), (13,), (12,)]))
AWKWARD = 'a<b> & "c": d\'é%b'


def formula(places, step):
    return places @ np.array([1, 100, 10000.0])[: places.shape[-1]] + step / 2


def grid_points(axes):
    return np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], axis=-1)


def grid_centers(points):
    for d in range(points.ndim - 1):
        points = (np.delete(points, 0, d) + np.delete(points, -1, d)) / 2
    return points


def declare(orders, mesh, case):
    """Gives the places of the points and of the cells' centres."""
    kind, ndim = case.split()[0], int(case[-1])
    names = [f"{mesh}/{axis}" for axis in "xyz"[:ndim]]
    points = grid_points(AXES[:ndim])
    if kind == "uniform":
        form = {
            "points": [4, 3, 2][:ndim],
            "origin": [1, -2, 5][:ndim],
            "spacing": [0.5, 2, 3][:ndim],
        }
        orders.mesh(mesh, kind, **form)
        points, arrays = grid_points([o + s * np.arange(n) for n, o, s in zip(*form.values())]), []
    elif kind == "rectilinear":
        orders.mesh(mesh, kind, names)
        arrays = AXES
    else:
        points = points + points[..., ::-1] / 8
        is_grid = kind in ("structured", "interleaved")
        points = points if is_grid else points.reshape(-1, ndim)
        apart = kind in ("structured", "quadrilaterals")
        names, arrays = (names, np.moveaxis(points, -1, 0)) if apart else (names[:1], [points])
        if is_grid:
            orders.mesh(mesh, "structured", names)
    for name, array in zip(names, arrays):
        orders.write(name, array, constant=True)
    if kind == "particles":
        orders.mesh(mesh, "unstructured", names)
        return points, points
    if kind not in CELL_SHAPES:
        return points, grid_centers(points)
    cells = np.arange(CELL_SHAPES[kind], dtype="int32") + np.array([[0], [3]], "int32")
    orders.mesh(mesh, "unstructured", names, f"{mesh}/cells", list(CELL_SHAPES).index(kind) + 1)
    orders.write(f"{mesh}/cells", cells, constant=True)
    return points, points[cells].mean(axis=1)


def run_on(case, on_cells=True):
    """The orders of a run, and the places of its points and cells."""
    orders = Orders()
    points, centers = declare(orders, "m", case)
    for name, on in ("T", "points"), ("V", "points"), (AWKWARD, "cells"):
        orders.center(name, "m", on)
    for step, time in enumerate(TIMES):
        values = formula(points, step)
        if on_cells:
            orders.write(AWKWARD, formula(centers, step))
        orders.commit(time=time, T=values, V=(values[..., None] * [1, 2, 3]).astype("float32"))
    return orders, points, centers


def in_space(places):
    places = places.reshape(-1, places.shape[-1])
    return np.pad(places, [(0, 0), (0, 3 - places.shape[1])])


def check_view(case, steps, on_cells=True):
    """Holds what vtk_view.py made of a run to the formula."""
    for number, step in enumerate(steps):
        (mesh,) = step["meshes"]
        points, values = np.array(mesh["points"]), mesh["values"]
        centers = np.array([points[cell].mean(axis=0) for cell in mesh["cells"]])
        assert np.allclose(points, in_space(run_on(case)[1])), case
        assert np.allclose(centers, in_space(run_on(case)[2])), case
        assert np.allclose(np.ravel(values["T"]), formula(points, number), atol=0), case
        assert np.allclose(values["V"], formula(points, number)[:, None] * [1, 2, 3]), case
        if on_cells:
            assert np.allclose(np.ravel(values[AWKWARD]), formula(centers, number)), case
        if case.split()[0] in VTK_TYPES:
            assert set(mesh["types"]) <= set(VTK_TYPES[case.split()[0]]), case

"""A step as VTK data sets. docs/arrays/meshes.md is the manual."""

from __future__ import annotations

import math
import warnings
from collections.abc import Container
from typing import Any

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints

from .errors import Invalid, NotFound
from .reader import Step
from .values import Array
from .variable import Variable

# VTK's number for each, and its corners.
CELL_SHAPES = {
    "none": (model.VTK_VERTEX, 1),
    "lines": (model.VTK_LINE, 2),
    "triangles": (model.VTK_TRIANGLE, 3),
    "quadrilaterals": (model.VTK_QUAD, 4),
    "tetrahedra": (model.VTK_TETRA, 4),
    "pyramids": (model.VTK_PYRAMID, 5),
    "wedges": (model.VTK_WEDGE, 6),
    "hexahedra": (model.VTK_HEXAHEDRON, 8),
}

Fields = dict[str, Any]


def in_space(values: Any, filler: Any) -> list[Any]:
    given = list(values) if isinstance(values, list) else np.atleast_1d(values).tolist()
    return [*given, *[filler] * (3 - len(given))]


def lend(values: Array) -> Any:
    """VTK keeps the array alive."""
    return numpy_to_vtk(np.ascontiguousarray(values))


def coordinates(step: Step, fields: Fields) -> list[Array]:
    names = fields["coordinates"]
    return [step[name][...] for name in ([names] if isinstance(names, str) else names)]


def points_of(step: Step, fields: Fields) -> tuple[Any, tuple[int, ...]]:
    """Also gives their shape."""
    arrays = coordinates(step, fields)
    places = arrays[0] if len(arrays) == 1 and arrays[0].ndim > 1 else np.stack(arrays, axis=-1)
    rows = places.reshape(-1, places.shape[-1])
    points = vtkPoints()
    points.SetData(lend(np.pad(rows, [(0, 0), (0, 3 - rows.shape[1])])))
    return points, places.shape[:-1]


def uniform(step: Step, fields: Fields) -> Any:
    grid = model.vtkImageData()
    grid.SetDimensions(in_space(fields["points"], 1))
    grid.SetOrigin(in_space(fields.get("origin", []), 0))
    grid.SetSpacing(in_space(fields.get("spacing", []), 1))
    return grid


def rectilinear(step: Step, fields: Fields) -> Any:
    x, y, z = in_space(coordinates(step, fields), np.zeros(1))
    grid = model.vtkRectilinearGrid()
    grid.SetDimensions(x.size, y.size, z.size)
    grid.SetXCoordinates(lend(x.ravel()))
    grid.SetYCoordinates(lend(y.ravel()))
    grid.SetZCoordinates(lend(z.ravel()))
    return grid


def structured(step: Step, fields: Fields) -> Any:
    points, shape = points_of(step, fields)
    grid = model.vtkStructuredGrid()
    grid.SetDimensions(in_space(shape[::-1], 1))
    grid.SetPoints(points)
    return grid


def unstructured(step: Step, fields: Fields) -> Any:
    points, shape = points_of(step, fields)
    kind, corners = CELL_SHAPES[fields.get("cell_shape", "none")]
    count = math.prod(shape)
    ids = step[fields["cells"]][...] if corners > 1 else np.arange(count)
    # VTK would follow a wrong number out of its memory.
    if ids.size % corners or (ids.size and not 0 <= ids.min() <= ids.max() < count):
        raise Invalid(f"its cells are not sets of {corners} of its {count} points")
    cells = model.vtkCellArray()
    cells.SetData(corners, numpy_to_vtk(ids.astype(np.int64).ravel(), deep=True))
    grid = model.vtkUnstructuredGrid()
    grid.SetPoints(points)
    grid.SetCells(kind, cells)
    return grid


KINDS = {make.__name__: make for make in (uniform, rectilinear, structured, unstructured)}


def declared(step: Step) -> dict[str, Fields]:
    meshes: dict[str, Fields] = {}
    for key, value in step.attrs.items():
        if key.startswith("mesh."):
            name, _, field = key.removeprefix("mesh.").rpartition(".")
            meshes.setdefault(name, {})[field] = value
    return {name: fields for name, fields in meshes.items() if fields.get("name") == name}


def make_mesh(step: Step, fields: Fields) -> Any:
    if fields["version"] != 1:
        raise Invalid(f"it is of version {fields['version']}, which needs a later Weir")
    return KINDS[fields["kind"]](step, fields)


def lay(variable: Variable, mesh: Any) -> None:
    on_cells = variable.attrs.get("centering") == "cells"
    count = mesh.GetNumberOfCells() if on_cells else mesh.GetNumberOfPoints()
    if count not in (variable.size, math.prod(variable.shape[:-1])):
        places = "cells" if on_cells else "points"
        raise Invalid(f"its shape is {variable.shape}, but its mesh has {count} {places}")
    array = lend(variable[...].reshape(count, variable.size // count if count else 1))
    array.SetName(variable.name)
    data = mesh.GetCellData() if on_cells else mesh.GetPointData()
    # VTK's filters for images complain of one that has no active scalars.
    is_first_scalar = array.GetNumberOfComponents() == 1 and not data.GetScalars()
    (data.SetScalars if is_first_scalar else data.AddArray)(array)


def to_vtk(step: Step, variables: Container[str] | None = None) -> Any:
    """A vtkMultiBlockDataSet with a block for each mesh, which outlasts the step.

    In a step that declares no mesh, arrays of one shape share a grid of their indices. What does
    not fit, was not all written or can no longer be observed is left out with a warning.
    """
    forms, meshes = declared(step), {}
    for name, fields in forms.items():
        try:
            meshes[name] = make_mesh(step, fields)
        except (Invalid, NotFound, KeyError, TypeError, ValueError) as error:
            warnings.warn(f"the mesh {name!r} is left out: {error}", stacklevel=2)
    for name, variable in step.items():
        if variable.dtype.kind not in "iuf" or (variables is not None and name not in variables):
            continue
        place = variable.attrs.get("mesh")
        if not forms and 1 <= len(variable.shape) <= 3:
            place = "x".join(map(str, variable.shape))
            if place not in meshes:
                meshes[place] = uniform(step, {"points": variable.shape[::-1]})
        try:
            if place in meshes:
                lay(variable, meshes[place])
        except (Invalid, NotFound) as error:
            warnings.warn(f"{name!r} is left out: {error}", stacklevel=2)
    blocks = model.vtkMultiBlockDataSet()
    for index, (name, mesh) in enumerate(meshes.items()):
        blocks.SetBlock(index, mesh)
        blocks.GetMetaData(index).Set(blocks.NAME(), name)
    return blocks

"""Prints as JSON what VTK's reader makes of each XDMF file, step by step. Run by VTK's Python.

vtk_view.py 2|3 FILE...
"""

import json
import sys

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
from vtkmodules.vtkIOXdmf3 import vtkXdmf3Reader


def arrays(data):
    found = [data.GetArray(i) for i in range(data.GetNumberOfArrays())]
    return {a.GetName(): [a.GetTuple(i) for i in range(a.GetNumberOfTuples())] for a in found}


def corners(cell):
    return [cell.GetPointId(i) for i in range(cell.GetNumberOfPoints())]


def meshes(data):
    if data.IsA("vtkMultiBlockDataSet"):
        return [mesh for i in range(data.GetNumberOfBlocks()) for mesh in meshes(data.GetBlock(i))]
    cells = range(data.GetNumberOfCells())
    return [
        {
            "points": [data.GetPoint(i) for i in range(data.GetNumberOfPoints())],
            "cells": [corners(data.GetCell(i)) for i in cells],
            "types": [data.GetCellType(i) for i in cells],
            "values": {**arrays(data.GetPointData()), **arrays(data.GetCellData())},
        }
    ]


def steps(path):
    reader = vtkXdmfReader() if sys.argv[1] == "2" else vtkXdmf3Reader()
    reader.SetFileName(path)
    reader.UpdateInformation()
    for time in reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()):
        reader.UpdateTimeStep(time)
        yield {"time": time, "meshes": meshes(reader.GetOutputDataObject(0))}


if __name__ == "__main__":
    json.dump([list(steps(path)) for path in sys.argv[2:]], sys.stdout)

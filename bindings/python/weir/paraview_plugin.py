"""ParaView's source "Weir". docs/arrays/meshes.md is the manual."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from paraview.util.vtkAlgorithm import VTKPythonAlgorithmBase, smhint, smproperty, smproxy
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

# ParaView loads this file by its path, and not as part of the package.
sys.path.append(str(Path(__file__).resolve().parent.parent))

import weir
from weir.vtk import to_vtk


def kept_steps(reader: weir.Reader) -> range:
    """Under keep=, the earliest are gone, and a search by halves finds where they end."""
    end = reader.step_count()
    first, kept, tried = 0, end, 0
    while first < kept:
        try:
            reader.seek(tried)
            kept = tried
        except weir.NotFound:
            first = tried + 1
        tried = (first + kept) // 2
    return range(first, end)


@smproxy.source(name="Weir")
@smhint.xml('<LiveSource interval="100"/>')
class Source(VTKPythonAlgorithmBase):
    """Any step of a file or pool, or the newest of a stream."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=1, outputType="vtkMultiBlockDataSet")
        self._location = ""
        self._variables: set[str] | None = None
        self._reader: weir.Reader | None = None
        self._steps = range(0)
        self._newest = vtkMultiBlockDataSet()

    def _is_live(self) -> bool:
        return self._location.lower().startswith("stream:")

    def _open(self) -> weir.Reader:
        if not self._reader:
            observe = "&observe=on" if "?" in self._location else "?observe=on"
            self._reader = weir.Reader(self._location + (observe if self._is_live() else ""))
        return self._reader

    def _close(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None

    @smproperty.stringvector(name="Location", default_values="")
    def SetLocation(self, location: str | None) -> None:
        self._close()
        self._location = (location or "").strip()
        self._newest = vtkMultiBlockDataSet()
        self.Modified()

    @smproperty.stringvector(name="Variables", default_values="")
    def SetVariables(self, names: str | None) -> None:
        self._variables = {name.strip() for name in (names or "").split(",")} - {""} or None
        self.Modified()

    @smproperty.doublevector(
        name="TimestepValues", information_only="1", si_class="vtkSITimeStepsProperty"
    )
    def GetTimestepValues(self) -> list[int]:
        return list(self._steps)

    def _take_newest(self) -> bool:
        reader = self._open()
        try:
            if step := reader.next_step(0):
                self._newest = to_vtk(step, self._variables)
                reader.release()
                return True
        except weir.Timeout:
            return False
        except weir.PeerLost as error:
            print(f"weir: {error}", file=sys.stderr)
        self._close()  # so as to meet the next writer of that name
        return False

    def GetNeedsUpdate(self) -> bool:
        """ParaView asks at each interval. It never waits for a step to be written."""
        if not self._location:
            return False
        if self._is_live():
            has_news = self._take_newest()
        else:
            has_news = bool(self._reader and self._reader.step_count() != self._steps.stop)
        if has_news:
            self.Modified()
        return has_news

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        about = outputs.GetInformationObject(0)
        about.Remove(Pipeline.TIME_STEPS())
        about.Remove(Pipeline.TIME_RANGE())
        has_times = self._location and not self._is_live()
        self._steps = kept_steps(self._open()) if has_times else range(0)
        if self._steps:
            about.Set(Pipeline.TIME_STEPS(), self.GetTimestepValues(), len(self._steps))
            about.Set(Pipeline.TIME_RANGE(), [self._steps[0], self._steps[-1]], 2)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        data = self._newest
        if self._steps:
            index = int(outputs.GetInformationObject(0).Get(Pipeline.UPDATE_TIME_STEP()))
            index = min(max(index, self._steps[0]), self._steps[-1])
            data = to_vtk(self._open().seek(index), self._variables)
        vtkMultiBlockDataSet.GetData(outputs, 0).ShallowCopy(data)
        return 1

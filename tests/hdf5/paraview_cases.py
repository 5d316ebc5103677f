"""Run in ParaView's Python by full_paraview.py: paraview_cases.py CASE [ARGUMENT]..."""

import inspect
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import weir
from paraview import simple
from vtk_view import meshes
from weir.vtk import to_vtk

inspect.getargspec = inspect.getfullargspec  # ParaView 5.11.0 loads no plugin without it
simple.LoadPlugin(str(Path(weir.__file__).with_name("paraview_plugin.py")), ns=vars(simple))


def shown(source, *time):
    source.UpdatePipeline(*time)
    return meshes(source.GetClientSideObject().GetOutputDataObject(0))


def has_news(source):
    """What ParaView's window does at each interval."""
    if answer := source.GetClientSideObject().GetNeedsUpdate():
        source.SMProxy.MarkModified(source.SMProxy)
    return answer


def view(*paths):
    def steps(path):
        xdmf = path.endswith(".xmf")
        source = simple.Xdmf3ReaderS(FileName=[path]) if xdmf else simple.Weir(Location=path)
        source.UpdatePipelineInformation()
        return [{"time": time, "meshes": shown(source, time)} for time in source.TimestepValues]

    json.dump([steps(path) for path in paths], sys.stdout)


def live():
    source = simple.Weir(Location="stream:live", Variables=" T, absent")
    assert not has_news(source) and shown(source) == []
    for run in 0, 100:
        with weir.Writer("stream:live?readers=0") as writer:
            for number in range(run, run + 3):
                wanted = [(number + i,) for i in range(6)]
                for _ in range(3000):
                    writer.write("T", np.arange(6.0).reshape(2, 3) + number)
                    writer.write("P", np.zeros((2, 3)))
                    writer.commit()
                    if has_news(source) and shown(source)[0]["values"] == {"T": wanted}:
                        break
                    time.sleep(0.01)
                else:
                    raise AssertionError(f"step {number} was never shown")
        (last,) = shown(source)
        assert last["points"][5] == (2, 1, 0)
    contour = simple.Contour(source, ContourBy=["POINTS", "T"], Isosurfaces=[102.5])
    contour.UpdatePipeline()
    assert contour.GetDataInformation().GetBounds()[:2] == (0, 0.5)


def growing():
    with weir.Writer("run.weir") as writer:
        writer.write("T", np.zeros(2))
        writer.commit()
        source = simple.Weir(Location="run.weir")
        assert shown(source)[0]["values"] == {"T": [(0,), (0,)]} and not has_news(source)
        writer.write("T", np.ones(2))
        writer.commit()
        assert has_news(source) and shown(source, 1)[0]["values"] == {"T": [(1,), (1,)]}


def expiring():
    with weir.Writer("run.weir?keep=2") as writer:
        for number in range(5):
            writer.write("T", np.full(1, float(number)))
            writer.commit()
    source = simple.Weir(Location="run.weir")
    assert shown(source, 0)[0]["values"] == {"T": [(3,)]} and not has_news(source)
    assert list(source.TimestepValues) == [3, 4]


def misfits(path):
    with weir.Reader(path) as reader, warnings.catch_warnings(record=True) as caught:
        data = to_vtk(reader.seek(0))
    json.dump([meshes(data), [str(warning.message) for warning in caught]], sys.stdout)


def holes():
    with weir.Writer("run.weir") as writer:
        writer.write("part", np.ones(2), shape=(4,), start=(0,))
        writer.write("T", np.ones(4))
        writer.commit()
    misfits("run.weir")


globals()[sys.argv[1]](*sys.argv[2:])

"""The routes for data, and `weir plot`, against NumPy."""

import contextlib
import csv
import http.client
import io
import os
import random
import shutil
import signal
import struct
import subprocess
import zlib
from pathlib import Path
from select import select as readable
from urllib.parse import urlencode

import h5py
import netCDF4
import numpy as np
import pytest
from api import (
    HOSTILE,
    calling,
    cube,
    long_line,
    masked,
    patchy,
    serving,
    write_on_request,
    write_samples,
)
from interpreter import python_with_weir
from numpy.testing import assert_allclose, assert_array_equal
from processes import FERRET_DATA, PATIENCE, require, run, until

RUN = {"data": "run.weir"}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    run(*python_with_weir(), *calling(write_samples, folder))
    return folder


@pytest.fixture(scope="module")
def api(samples):
    with serving(samples) as client:
        yield client


def test_data_sets_and_their_variables_are_listed(api):
    assert {row["id"] for row in api.get("runs")["datasets"]} == {
        "run.weir",
        "other, b?.weir",
        "kept.weir",
        "meshes.weir",
    }
    assert [row["format"] for row in api.get("runs", q="KEPT")["datasets"]] == ["weir"]
    listing = api.get("variables", **RUN)
    assert [listing[key] for key in ("state", "steps", "step", "time")] == ["finished", 5, 4, 2]
    variables = {variable["name"]: variable for variable in listing["variables"]}
    assert variables["T"]["shape"] == [7, 40, 300] and variables["T"]["units"] == "K"
    assert variables[HOSTILE]["dimensions"] == ["@dim"] and variables["x"]["constant"]
    assert variables["u"]["attributes"] == {"_FillValue": -999}
    assert api.get("variables", data="kept.weir")["first_step"] == 7
    assert api.get("series", data="kept.weir", var="n")["max"] == [7, 8, 9]


def test_random_selections_are_those_of_numpy(api):
    chance = random.Random(1)
    for _ in range(60):
        step, size = chance.randrange(5), chance.choice([3, 17, 500])
        ranges = [sorted(chance.sample(range(n + 1), 2)) for n in (7, 40, 300)]
        fixed = chance.choice([None, 0, 1, 2])
        select = ",".join(f"{a}" if d == fixed else f"{a}:{b}" for d, (a, b) in enumerate(ranges))
        key = [
            a if d == fixed else slice(a, b, -((a - b) // size)) for d, (a, b) in enumerate(ranges)
        ]
        got = api.arrays("values", **RUN, var="T", step=step, select=select, size=size)
        expected = cube(step)[tuple(key)]
        assert_array_equal(got["values"].reshape(got["shape"]), expected.astype("f4"))
        assert (got["min"], got["max"], got["select"]) == (expected.min(), expected.max(), select)
        if fixed != 2:
            assert_allclose(got[f"axis{expected.ndim - 1}"], np.arange(300)[key[2]] ** 1.5)
            assert got["axes"][-1]["units"] == "m"


def test_values_are_masked_unpacked_and_precise_enough(api):
    assert_array_equal(api.arrays("values", **RUN, var="T")["values"], cube(4)[3].astype("f4").flat)
    assert_array_equal(api.arrays("values", **RUN, var="u")["values"], masked(4).flat)
    assert_array_equal(api.arrays("values", **RUN, var="v")["values"], (cube(4)[1] + 1e9).flat)
    assert api.get("values", **RUN, var="packed")["values"] == [10, 9.5, 9, 8.5, None]
    assert api.get("series", **RUN, var="packed", steps="0:1")["min"] == [8.5]
    assert api.get("values", **RUN, var="c", step=0)["values"] == [5, 1]
    assert api.get("values", **RUN, var="part", block=1)["values"] == [4, 5, 6, 7]
    assert api.get("values", **RUN, var="energy")["values"] == [16]


@pytest.mark.parametrize(
    "name, select, y, x",
    [
        ("even/points", ":,1:", [-1, -0.5, 0], [12, 14, 16]),
        ("even/cells", ":,:,4", [-0.75, -0.25], [11, 13, 15]),
        ("uneven/points", "1:,:", [4, 2], [0, 1, 4, 9]),
        ("uneven/cells", ":,1:,0", [6, 3], [2.5, 6.5]),
    ],
)
def test_a_mesh_gives_coordinates(api, name, select, y, x):
    got = api.get("values", data="meshes.weir", var=name, select=select)
    assert (got["axis0"], got["axis1"]) == (y, x)
    units = "km" if name.startswith("uneven") else None
    assert [(axis["name"], axis["units"]) for axis in got["axes"]] == [("y", None), ("x", units)]


def test_what_nobody_wrote_is_masked(api):
    for size, stride in (11, 1), (6, 2), (4, 3):
        got = api.arrays("values", **RUN, var="patchy", size=size)
        assert_array_equal(got["values"], patchy()[::stride, ::stride].flat)
    content = api.raw("download", **RUN, var="patchy", select="2:,3:8", format="npy")
    assert_array_equal(np.load(io.BytesIO(content)), patchy()[2:, 3:8], strict=True)

    with netCDF4.Dataset("part.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", 4)
        for kind in "f4", "f8":
            file.createVariable(kind, kind, ("x",))[:2] = [1, 2]
    with serving() as other:
        for kind in "f4", "f8":
            assert other.get("values", data="part.nc", var=kind)["values"] == [1, 2, None, None]
            assert other.get("series", data="part.nc", var=kind)["mean"] == [1.5]


def test_what_is_outside_the_valid_range_is_masked_as_netcdf4_does():
    ranges = {
        "both": ("f4", {"valid_range": np.array([2, 5], "f4")}),
        "least": ("f8", {"valid_min": 3.0}),
        "most": ("i2", {"valid_max": np.int16(4)}),
        "packed": ("i2", {"valid_range": np.array([2, 5], "i2"), "scale_factor": -10.0}),
        "none": ("f8", {"valid_min": 30.0}),
    }
    with netCDF4.Dataset("valid.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", 8)
        for name, (kind, attributes) in ranges.items():
            file.createVariable(name, kind, ("x",))[:] = range(8)
            file[name].setncatts(attributes)
    with serving() as api, netCDF4.Dataset("valid.nc") as file:
        for name in ranges:
            subject, expected = {"data": "valid.nc", "var": name}, file[name][:]
            assert 0 < expected.mask.sum()
            assert api.get("values", **subject)["values"] == expected.tolist()
            series = api.get("series", **subject)
            assert series["min"] + series["max"] + series["mean"] == [
                None if number is np.ma.masked else number
                for number in (expected.min(), expected.max(), expected.mean())
            ]
            rows = api.raw("download", **subject).decode().split()[1:]
            assert [row.endswith(",") for row in rows] == list(expected.mask)


def test_a_reduced_line_keeps_its_extremes(api):
    got = api.arrays("values", **RUN, var="line", size=100)
    bins = np.split(long_line(), range(2001, 200_001, 2001))
    assert_array_equal(got["high"], [part.max() for part in bins])
    assert_array_equal(got["low"], [part.min() for part in bins])
    assert_allclose(got["values"], [part.mean() for part in bins], atol=1e-12)


def test_a_point_is_exact(api):
    point = api.get("point", **RUN, var="T", step=1, select="2,3,4")
    assert (point["value"], point["coordinates"]) == (cube(1)[2, 3, 4], [2, 3, 8])
    assert api.get("point", **RUN, var="grid/n", select="0")["text"] == str(2**62 + 1)
    assert api.get("point", **RUN, var="c", select="1")["text"] == "(4-1j)"
    assert api.get("point", **RUN, var="label", step=3)["text"] == "<step 3>"
    assert api.get("point", **RUN, var="u", select="4,6")["value"] is None


def test_series(api):
    got = api.arrays("series", **RUN, var="u")
    for name, summary in ("min", np.nanmin), ("max", np.nanmax), ("mean", np.nanmean):
        assert_allclose(got[name], [summary(masked(k).astype("f8")) for k in range(5)], atol=1e-7)
    energy = api.get("series", **RUN, var="energy")
    assert (energy["step"], energy["time"], energy["mean"]) == (
        [0, 1, 3, 4],
        [0, 0.5, 1.5, 2],
        [0, 1, 9, 16],
    )
    coarse = api.get("series", **RUN, var="energy", size=2)
    assert (coarse["stride"], coarse["min"], coarse["max"], coarse["mean"]) == (
        3,
        [0, 9],
        [1, 16],
        [0.5, 12.5],
    )
    got = api.get("series", **RUN, expr="T^2", steps="1:3")
    assert_allclose(got["max"], [(cube(k) ** 2).max() for k in (1, 2)])
    text = api.raw("download", **RUN, var="energy", series=1, steps="3:").decode()
    assert text.split() == ["step,time,min,max,mean", "3,1.5,9,9,9", "4,2,16,16,16"]


def test_an_earlier_step_may_stand_in(api):
    def names(**query):
        return [one["name"] for one in api.get("variables", **RUN, step=2, **query)["variables"]]

    assert names(earlier=1) == [*names(), "energy"]
    got = api.get("values", **RUN, expr="energy + 1", step=2, earlier=1)
    assert (got["step"], got["values"]) == (1, [2])
    assert "in step 2" in api.refusal(404, "values", **RUN, var="energy", step=2)
    assert "in step 2" in api.refusal(404, "point", **RUN, var="absent", step=2, earlier=1)
    assert "no step 5" in api.refusal(404, "values", **RUN, var="energy", step=5, earlier=1)


def test_histograms(api):
    got = api.arrays("histogram", **RUN, var="T", bins=20)
    counts, edges = np.histogram(cube(4), 20)
    assert_array_equal(got["counts"], counts)
    assert_allclose(got["edges"], edges)
    got = api.get("histogram", **RUN, expr="abs(u)", select="0:10,:", min=1, max=2, bins=3)
    values = abs(masked(4)[:10])
    assert got["counts"] == list(np.histogram(values[~np.isnan(values)], 3, (1, 2))[0])
    assert (got["below"], got["above"], got["masked"]) == (
        (values < 1).sum(),
        (values > 2).sum(),
        270,
    )


def test_the_calculator(api):
    def computed(text):
        return api.arrays("values", **RUN, expr=text, step=1, type="float64")["values"]

    u, v = masked(1).astype("f8").ravel(), (cube(1)[1] + 1e9).ravel()
    assert_allclose(computed("sqrt(u^2+v^2)"), np.hypot(u, v))
    assert_allclose(computed("u/v^2/energy - max(u)"), u / v**2 - np.nanmax(u))
    assert_allclose(computed('"other, b?.weir":T - T'), 1)
    assert_array_equal(computed("grid/n/2")[1:], [-0.5, 3.5])
    assert_allclose(computed("tau/v + u/v + u/v"), 7 + 2 * u / v, rtol=1e-14)


@pytest.mark.parametrize(
    "status, query, cause",
    [
        (400, {"expr": "sqrt(u"}, "column 7: expected ')'"),
        (404, {"expr": "u + w"}, "column 5: run.weir has no variable 'w'"),
        (404, {"expr": "u/v + w"}, "column 7: run.weir has no variable 'w'"),
        (404, {"expr": "'u/v'"}, "no variable 'u/v'"),
        (400, {"expr": "u + T"}, "'T' has the shape [7, 40, 300], but 'u' has [40, 300]"),
        (403, {"expr": "'../run.weir':T"}, "outside"),
        (400, {"var": "label"}, "is text"),
        (404, {"var": "T", "step": 5}, "no step 5"),
        (400, {"var": "T", "select": "7,:,:"}, "outside the shape"),
        (400, {"var": "T", "select": ":,:"}, "for each dimension"),
        (400, {"var": "T", "size": "0"}, "size"),
        (400, {"var": "T", "size": "5,0"}, "size"),
        (400, {"var": "T", "stpe": 1}, "'stpe' is unknown"),
        (400, {}, "either var or expr"),
    ],
)
def test_a_wrong_question_gets_its_cause(api, status, query, cause):
    assert cause in api.refusal(status, "values", **RUN, **query)


@pytest.mark.parametrize(
    "target, cause",
    [
        ("variables?data=run.weir&earlier=2", "earlier='2'"),
        ("point?data=run.weir&var=label&earlier=", "earlier=''"),
        ("values?data=run.weir&var=T&step=1&step=2", "'step' is given twice"),
        ("download?data=run.weir&var=u&series=y", "series='y'"),
        ("download?data=run.weir&var=u&series=1&select=0,:", "takes no select"),
        ("file?path=a.log&download=all", "download='all'"),
        ("file?path=a.log&offset=0.5", "whole number"),
    ],
)
def test_a_parameter_is_refused_rather_than_passed_over(api, target, cause):
    with api.open("GET", f"/api/{target}") as response:
        assert response.status == 400 and cause in response.read().decode()


def test_downloads(api):
    def loaded(name, **query):
        return np.load(io.BytesIO(api.raw("download", **RUN, var=name, format="npy", **query)))

    def opened(name, **query):
        content = api.raw("download", **RUN, var=name, format="netcdf", **query)
        Path("got.nc").unlink(missing_ok=True)
        Path("got.nc").write_bytes(content)
        return netCDF4.Dataset("got.nc")

    assert_array_equal(loaded("T", steps="1:3"), [cube(1), cube(2)], strict=True)
    assert_array_equal(loaded("u", select="4,:"), masked(4)[4], strict=True)
    assert loaded("grid/n")[0] == 2**62 + 1 and loaded("c")[1] == 4 - 1j and loaded("energy") == 16
    with opened("T", steps="3:", select="2,:,10:20") as got:
        assert_array_equal(got["T"][:], [cube(k)[2, :, 10:20] for k in (3, 4)])
        assert (got["T"].dimensions, got["T"].units, got["x"].units) == (
            ("time", "y", "x"),
            "K",
            "m",
        )
        assert_allclose(got["x"][:], np.arange(10, 20) ** 1.5)
        assert (list(got["time"][:]), list(got["step"][:])) == ([1.5, 2], [3, 4])
    assert list(loaded("energy", steps=":")) == [0, 1, 9, 16]
    with opened("energy", steps="2:") as got:
        assert (list(got["step"][:]), list(got["energy"][:])) == ([3, 4], [9, 16])
    assert "no variable" in api.refusal(404, "download", **RUN, var="energy", steps="2:3")
    with opened("grid/n") as got:
        assert list(got["grid_n"][:]) == [2**62 + 1, -4, 7]
    with opened("small", steps=":") as got:
        assert got["small"][:].tolist() == [[0, None, 2]] * 5
    with opened("c", step=0) as got:
        assert got["c"][:].tolist() == [[3, 4], [0, -1]]

    rows = list(csv.reader(io.StringIO(api.raw("download", **RUN, var=HOSTILE).decode())))
    assert rows == [
        ["step", "time", "'@dim", "'" + HOSTILE],
        ["4", "2", "0", "-1.5"],
        ["4", "2", "1", "2"],
    ]
    text = api.raw("download", **RUN, var="u", select="2:5,4:7")
    table = np.genfromtxt(io.BytesIO(text), delimiter=",", skip_header=1)
    assert_array_equal(table[:, 4].astype("f4"), masked(4)[2:5, 4:7].flat)
    assert_allclose(table[:, 2:4], [(y, x**1.5) for y in range(2, 5) for x in range(4, 7)])


def test_a_damaged_file_gives_its_cause_and_breaks_a_download(samples):
    shutil.copytree(samples / "run.weir", "run.weir")
    (part,) = Path("run.weir").glob("data-*")
    content = bytearray(part.read_bytes())
    content[content.index(cube(3)[3, 20, :8].tobytes())] ^= 1
    part.write_bytes(content)
    Path("junk.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(range(200)))
    with serving() as api:
        assert "checksum" in api.refusal(422, "values", **RUN, var="T", step=3)
        assert "damaged" in api.refusal(422, "variables", data="junk.h5")
        assert len(api.get("series", **RUN, var="T")["step"]) == 5
        with pytest.raises(http.client.IncompleteRead):
            api.raw("download", **RUN, var="T", steps=":", format="npy")


def write_endless(path):
    """Nothing is stored, so a reader is given zeros for hours."""
    with h5py.File(path, "w") as file:
        file.create_dataset("T", (1 << 42,), "f8", chunks=(1 << 16,))


def test_long_work_neither_holds_others_up_nor_outlasts_its_client():
    write_endless("endless.h5")
    subject = {"data": "endless.h5", "var": "T"}
    with serving() as api, contextlib.ExitStack() as stack:

        def ask(route, **query):
            return stack.enter_context(api.asking(f"/api/{route}?{urlencode(subject | query)}"))

        downloads = [ask("download", format="npy") for _ in range(6)]
        for _ in range(4):
            answered, _, _ = readable(downloads, [], [], PATIENCE)
            downloads.remove(answered[0])
        for reduction in [ask("values") for _ in range(3)]:
            reduction.close()
        assert api.get("point", **subject, select="5")["value"] == 0


def test_a_viewer_does_not_lock_a_simulation_out_of_its_hdf5_file():
    with serving() as api:
        for step in range(2):
            with h5py.File("out.h5", "a") as file:
                file[f"T{step}"] = [step, 1.5]
            assert api.get("values", data="out.h5", var=f"T{step}")["values"] == [step, 1.5]


def test_an_hdf5_file_that_changes_spoils_no_answer_and_a_crash_ends_no_server():
    write_endless("endless.h5")
    subject = urlencode({"data": "endless.h5", "var": "T"})
    with serving() as api:
        download = api.open("GET", f"/api/download?{subject}&format=npy")
        with api.asking(f"/api/values?{subject}") as reduction:
            while not readable([reduction], [], [], 0.05)[0]:
                os.utime("endless.h5")
            assert b" 409 " in reduction.recv(20)
        os.utime("endless.h5")
        with pytest.raises(http.client.IncompleteRead):
            download.read(1 << 28)

        for _ in range(2):
            api.get("variables", data="endless.h5")
            watcher = api.open("GET", "/api/events?list=notes")
            os.kill(api.pid, signal.SIGSEGV)
            with pytest.raises((http.client.IncompleteRead, ConnectionError)):
                watcher.read()
            until(lambda: b"revived=" in Path(f"/proc/{api.pid}/cmdline").read_bytes())
        assert api.get("point", data="endless.h5", var="T", select="5")["value"] == 0


def test_a_finished_file_of_one_step_goes_with_every_step_but_a_live_one_does_not(start, samples):
    shutil.copytree(samples / "run.weir", "run.weir")
    command = *python_with_weir(), *calling(write_on_request, "new.weir")
    writer = start(*command, stdin=subprocess.PIPE, bufsize=0)
    subject = {**RUN, "expr": "energy + max(new.weir:T)"}
    with serving() as api:
        writer.stdin.write(b"\n")
        next(event for event in api.events(data="new.weir") if event["steps"])
        assert api.get("series", **subject)["step"] == [0]
        writer.finish()
        assert api.get("series", **subject)["max"] == [
            k**2 + cube(0)[0].max() for k in (0, 1, 3, 4)
        ]


def test_the_speed_of_real_winds(weir):
    require(FERRET_DATA.exists(), "ferret-datasets")
    shutil.copy(FERRET_DATA / "coads_climatology.cdf", "winds.cdf")
    with serving() as api, netCDF4.Dataset("winds.cdf") as winds:
        got = api.arrays("values", data="winds.cdf", expr="sqrt(UWND^2+VWND^2)", step=6)
        expected = np.hypot(winds["UWND"][6], winds["VWND"][6]).filled(np.nan)
        assert_allclose(got["values"].reshape(90, 180), expected, rtol=1e-6)
        assert_array_equal(got["axis0"], winds["COADSY"][:])


@pytest.mark.parametrize(
    "location, name",
    [
        ("live.weir",) * 2,
        ("stream:live?readers=0", "stream:live"),
        ("pool:/p/f", "pool:/p/f@.weir"),
    ],
)
def test_a_live_writer_is_followed(start, serve, location, name):
    if name.startswith("pool"):
        serve()
    with serving() as api:
        events = api.events(data=name)
        assert next(events)["steps"] == 0
        command = *python_with_weir(), *calling(write_on_request, location)
        writer = start(*command, stdin=subprocess.PIPE, bufsize=0)
        for step in range(3):
            writer.stdin.write(b"\n")
            assert next(event for event in events if event["steps"] > step)["state"] == "live"
            got = api.arrays("values", data=name, var="T", type="float64")
            assert got["step"] == step
            assert_array_equal(got["values"], cube(step)[0].flat)
            maxima = api.get("series", data=name, var="T")["max"]
            assert maxima == [cube(k)[0].max() for k in range(step + 1)]
        assert [row["id"] for row in api.get("runs")["datasets"]] == [name]
        writer.finish()
        assert next(event for event in events if event["state"] != "live")["state"] == "finished"


def read_png(path):
    content, packed, at = Path(path).read_bytes(), b"", 8
    while at < len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        packed += content[at + 8 : at + 8 + size] * (kind == b"IDAT")
        at += size + 12
    width, height = struct.unpack_from(">II", content, 16)
    rows = np.frombuffer(zlib.decompress(packed), "u1").reshape(height, -1)
    assert not rows[:, 0].any(), "a row is filtered"
    return rows[:, 1:].reshape(height, width, 3)


def test_plot_draws_the_values_where_they_belong(weir, samples):
    file = samples / "run.weir"
    flags = "--select 0:10,0:60 --colormap gray --min 0 --max 4 --pixels 400x300".split()
    weir("plot", file, "u * 0 + energy", "--step", "1", *flags, "-o", "field.png")
    image = read_png("field.png")
    assert image.shape == (300, 400, 3)
    assert list(image[225, 160]) == [0x40] * 3 and list(image[100, 160]) == [0xC9, 0xDC, 0xF7]
    weir("plot", samples / "meshes.weir", "sea", *flags[2:], "-o", "field.png")
    assert list(read_png("field.png")[[60, 225], 160, 0]) == [0x40, 0xFF]

    for name, peak in ("line", 0.62), ("energy", 1):
        weir("plot", file, name, "-o", "line.png")
        image = read_png("line.png")[:545].astype(int)
        rows, columns = np.nonzero(image[..., 2] - image[..., 0] > 40)
        share = (columns[rows.argmin()] - columns.min()) / np.ptp(columns)
        assert share == pytest.approx(peak, abs=0.02)

    weir("plot", file, "energy", "--series", "--step", "2", "-o", "line.png")
    assert "column 4" in weir("plot", file, "T +", "-o", "x.png", status=1).stderr
    assert "no variable 'W'" in weir("plot", file, "W", "-o", "x.png", status=1).stderr
    assert "-o FILE.png" in weir("plot", file, "T", status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["field.png", "line.png"]

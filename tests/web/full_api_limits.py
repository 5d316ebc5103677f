"""The dashboard's rows of docs/limits.md, from both sides."""

import contextlib
import json
import os
import socket
import time
from pathlib import Path
from select import select as readable

import h5py
import pytest
from api import serving
from processes import BUILD, PATIENCE, run
from workflows import shell, write


@pytest.fixture
def api():
    with serving() as client:
        yield client


def write_hdf5(path, **shapes):
    with h5py.File(path, "w") as file:
        for name, shape in shapes.items():
            file.create_dataset(name, shape, "f4")
    return path


def test_connections_and_how_long_they_may_be_silent(api):
    with contextlib.ExitStack() as stack:
        began = time.monotonic()
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", api.port)))
            for _ in range(255)
        ]
        last = stack.enter_context(api.asking("/api/session"))
        assert b" 200 " in last.recv(20)
        extra = stack.enter_context(api.asking("/api/session"))
        with contextlib.suppress(ConnectionError):
            assert not readable([extra], [], [], 1)[0] or extra.recv(20) == b""
        silent[0].settimeout(30 + PATIENCE)
        assert silent[0].recv(1) == b"" and time.monotonic() - began > 29
    assert api.get("session")["role"] == "owner"


def test_samples(api):
    subject = {"data": write_hdf5("a.h5", field=(1025, 2048), line=(65537,))}
    got = api.arrays("values", **subject, var="field", select=":1024,:", size=2048)
    assert len(got["values"]) == 1 << 21
    assert "2097152" in api.refusal(413, "values", **subject, var="field", size=2048)
    for select, count in (":65536", 65536), (":", 32769):
        got = api.arrays("values", **subject, var="line", select=select, size=10**6)
        assert len(got["values"]) == count


def test_points_of_a_series(api):
    run(BUILD / "bench/web-data", "long.weir", "131072", "1")
    subject = {"data": "long.weir", "var": "T"}
    while not (series := api.arrays("series", **subject, size=131072))["complete"]:
        pass
    assert len(series["step"]) == 131072
    assert "131072" in api.refusal(400, "series", **subject, size=131073)


def test_variables_and_data_sets_of_an_expression(api):
    files = [write_hdf5(f"{n}.h5", **{f"v{i}": (1,) for i in range(33)}) for n in "abcde"]
    for terms, most in ([f"v{i}" for i in range(33)], 32), ([f"{f}:v0" for f in files], 4):
        assert api.get("values", data="a.h5", expr="+".join(terms[:most]))["values"] == [0]
        assert f"may use {most}" in api.refusal(413, "values", data="a.h5", expr="+".join(terms))


def test_things_that_are_watched(api):
    def watch(numbers):
        return api.open("GET", "/api/events?" + "&".join(f"file={n}.log" for n in numbers))

    with contextlib.ExitStack() as stack:
        for first in range(0, 256, 64):
            assert stack.enter_context(watch(range(first, first + 64))).status == 200
        for numbers, cause in ([256], "at most 256"), (range(65), "watch 64"):
            refused = watch(numbers)
            assert refused.status == 413 and cause in json.load(refused)["error"]
        assert stack.enter_context(watch([255])).status == 200


def test_rows_of_a_list(api):
    for number in range(10_000):
        Path(f"{number}.nc").touch()
        Path(f"{number}.cfg").touch()
    for truncated in False, True:
        listing = api.get("runs")
        assert (len(listing["datasets"]), listing["truncated"]) == (10_000, truncated)
        assert len(api.get("workflows")["workflows"]) == 10_000
        Path("more.nc").touch()
        Path("more.cfg").touch()


@pytest.mark.parametrize("inputs, truncated", [(998, False), (999, True)])
def test_nodes_of_a_lineage(api, weir, inputs, truncated):
    for number in range(inputs):
        Path(f"{number}.in").touch()
    weir("run", write(shell("m", "touch out.txt", inputs=["*.in"], outputs=["out.txt"])))
    graph = api.get("lineage", path="out.txt")
    assert (len(graph["nodes"]), graph["truncated"]) == (1000, truncated)


def test_files_and_data_sets_of_a_run(api, weir):
    script = "seq -f %04g.txt 0 5000 | xargs touch; seq -f %g.nc 0 1000 | xargs touch"
    weir("run", write(shell("m", script, outputs=["*.txt", "*.nc"])))
    record = api.get("run", run="weir-runs/w.1")
    assert [row["path"] for row in record["files"]] == [f"{n:04}.txt" for n in range(1, 5001)]
    assert len(record["datasets"]) == 1000


def test_a_collection(api):
    def size_of(item):
        return Path(f".weir-web/layouts/{item['id']}.json").stat().st_size

    first = api.post("layouts", name="a", layout="")
    room = (256 << 10) - size_of(first)
    assert "256 KiB" in api.refusal(413, "layouts", "POST", name="a", layout="x" * (room + 40))
    for _ in range(32):
        api.post("layouts", name="a", layout="x" * (room - 40))
    assert "8 MiB" in api.refusal(413, "layouts", "POST", name="a", layout="x" * 2000)

    note = api.post("notes", data=write_hdf5("a.h5"), text="a")
    for number in range(9998):
        os.link(f".weir-web/notes/{note['id']}.json", f".weir-web/notes/{number:016x}.json")
    api.post("notes", data="a.h5", text="the last")
    assert "10000" in api.refusal(413, "notes", "POST", data="a.h5", text="too many")
    assert len(api.get("notes")["notes"]) == 10_000


def test_rows_of_a_simulated_slurm(monkeypatch):
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    for name, row, count in ("squeue", "|u|p|R|0|1|2|n|a", 5000), ("sinfo", "|up|1|1|idle", 5001):
        Path("bin", name).write_text(f"#!/bin/sh\nseq -f '%g{row}' {count}\n")
        Path("bin", name).chmod(0o755)
    with serving() as api:
        queue = api.get("queue")
    assert queue["jobs"][-1]["id"] == queue["partitions"][-1]["name"] == "5000"

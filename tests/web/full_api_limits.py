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
from api import calling, serving, write_to_pool
from interpreter import python_with_weir
from monitoring import Center, lustre
from processes import BUILD, PATIENCE, capped, run, until
from workflows import shell, sim, write


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "2")  # each takes 64 MiB of address space
    with serving(preexec_fn=capped(60, 4)) as client:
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


def test_a_request_waits_a_minute_for_its_turn(api):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("endless", (1 << 42,), "f8", chunks=(1 << 16,))
        file.create_dataset("field", (1024, 1789), "f4", fillvalue=-1 / 3e20)
    download = "/api/download?data=a.h5&var=endless&format=npy"
    answer = (
        "/api/values?data=a.h5&var=field&size=2048&type=float64"  # nearly 14 MiB, with its axes
    )
    with contextlib.ExitStack() as stack:

        def ask(target):
            """A large buffer would hide the reading from the server."""
            connection = stack.enter_context(api.asking(target))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 200_000)
            return connection

        def await_answer(waiting):
            """The slow readers must not fall silent meanwhile."""
            while not readable([waiting], [], [], 0.25)[0]:
                assert all(reader.recv(80_000, socket.MSG_WAITALL) for reader in slow)
            return waiting.recv(4096)

        slow = []
        for target in [download] * 4 + [answer] * 2:
            slow.append(ask(target))
            assert b" 200 " in slow[-1].recv(20)
        assert api.get("runs")["datasets"]  # beside nearly 28 MiB
        slow.append(ask(answer))
        assert b" 200 " in slow[-1].recv(20)

        began = time.monotonic()
        for work, waiting in {"downloads": ask(download), "answers": ask("/api/runs")}.items():
            said = await_answer(waiting)
            assert b" 503 " in said and time.monotonic() - began > 59
            while not said.endswith(b"}"):
                said += await_answer(waiting)
            assert f"busy with other {work}; try again" in said.decode()

        waiting = ask("/api/runs")
        assert not readable([waiting], [], [], 1)[0]
        slow.pop().close()
        assert b" 200 " in await_answer(waiting)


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


def test_points_from_provenance(api, weir):
    weir("run", write(sim(16_385, "stream:s?readers=0")))
    subject = {"data": "stream:s", "var": "T"}
    for steps, stride, count in (":16384", 1, 16_384), (":", 2, 8193):
        series = api.get("series", **subject, steps=steps, size=131072)
        assert (series["source"], series["stride"]) == ("provenance", stride)
        assert series["step"] == series["min"] == list(range(0, stride * count, stride))
    assert series["max"][-1] == 16_384 + 3
    rows = api.raw("download", **subject, series=1).decode().splitlines()[1:]
    assert [int(row.split(",")[0]) for row in rows] == list(range(16_385))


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
        listing = api.get("workflows")
        assert (len(listing["workflows"]), listing["truncated"]) == (10_000, truncated)
        Path("more.nc").touch()
        Path("more.cfg").touch()


def test_runs_in_a_list(api, weir):
    def copy_run(number):
        Path(f"weir-runs/w.{number}").mkdir()
        os.link("weir-runs/w.1/provenance.db", f"weir-runs/w.{number}/provenance.db")

    weir("run", write(shell("m", "true")))
    for number in range(2, 10_001):
        copy_run(number)
    for truncated in False, True:
        listing = api.get("runs")
        assert [row["state"] for row in listing["runs"]] == ["done"] * 10_000
        assert listing["truncated"] == truncated
        copy_run(10_001 + truncated)
    assert api.get("run", run="weir-runs/w.10002")["state"] == "done"


def test_entries_of_a_folder(api):
    Path("many").mkdir()
    for numbers, truncated in (range(10_000), False), (["more"], True):
        for number in numbers:
            Path(f"many/{number}").touch()
        listing = api.get("folder", path="many")
        assert (len(listing["entries"]), listing["truncated"]) == (10_000, truncated)


def test_data_sets_of_a_pool(api, serve):
    serve()
    for numbers, truncated in ((0, 100), False), ((100, 101), True):
        run(*python_with_weir(), *calling(write_to_pool, *numbers))
        listing = api.get("runs")
        names = {row["id"] for row in listing["datasets"]}
        assert names == {f"pool:/p/{number:03}@.weir" for number in range(100)}
        assert listing["truncated"] == truncated
    assert api.get("values", data="pool:/p/100@.weir", var="n")["values"] == [100]


@pytest.mark.parametrize("inputs, truncated", [(998, False), (999, True)])
def test_nodes_of_a_lineage(api, weir, inputs, truncated):
    for number in range(inputs):
        Path(f"{number}.in").touch()
    weir("run", write(shell("m", "touch out.txt", inputs=["*.in"], outputs=["out.txt"])))
    graph = api.get("lineage", path="out.txt")
    assert (len(graph["nodes"]), graph["truncated"]) == (1000, truncated)


def record_of(api, weir, module):
    weir("run", write(module))
    return api.get("run", run="weir-runs/w.1")


def touching(count, ending):
    script = f"seq -f %06g.{ending} {count} | xargs touch"
    return shell("m", script, outputs=[f"*.{ending}"])


BOTH_SIDES = pytest.mark.parametrize("past", [False, True])


@BOTH_SIDES
def test_files_of_a_run(api, weir, past):
    record = record_of(api, weir, touching(5000 + past, "txt"))
    assert [row["path"] for row in record["files"]] == [
        f"{n + past:06}.txt" for n in range(1, 5001)
    ]
    assert record["truncated"] == past


@BOTH_SIDES
def test_data_sets_of_a_run(api, weir, past):
    record = record_of(api, weir, touching(1000 + past, "nc"))
    assert (len(record["datasets"]), record["truncated"]) == (1000, past)


@BOTH_SIDES
def test_events_of_a_run(api, weir, past):
    """One rule or the other begins to hold at each step."""
    rules = [{"when": f"min(T) % 2 == {rest}"} for rest in (0, 1)]
    record = record_of(api, weir, sim(1000 + past, "null:", rules=rules))
    assert (len(record["events"]), record["truncated"]) == (1000, past)


@BOTH_SIDES
def test_outputs_of_a_run(weir, past):
    """All but the last lie outside the folder, so that no other limit is met. They are links to
    two files, which are quicker to make and to touch."""
    for folder in "site", "outside":
        Path(folder).mkdir()
    run("touch", "0", "1")
    for number in range(99_999 + past):
        os.link(str(number % 2), f"outside/{number}")
    script = "touch ../0 ../1 z.txt"
    weir("run", write(shell("m", script, outputs=["../outside/*", "z.txt"]), path="site/w.cfg"))
    with serving("site", preexec_fn=capped(60, 1)) as api:
        record = api.get("run", run="weir-runs/w.1")
    assert [row["path"] for row in record["files"]] == ([] if past else ["z.txt"])
    assert record["truncated"] == past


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


@pytest.mark.parametrize("jobs, partitions", [(5000, 5000), (5001, 5000), (5000, 5001)])
def test_rows_of_a_simulated_slurm(monkeypatch, jobs, partitions):
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    programs = ("squeue", "|u|p|R|0|1|2|n|a", jobs), ("sinfo", "|up|1|1|idle", partitions)
    for name, row, count in programs:
        Path("bin", name).write_text(f"#!/bin/sh\nseq -f '%g{row}' {count}\n")
        Path("bin", name).chmod(0o755)
    with serving() as api:
        queue = api.get("queue")
    assert queue["jobs"][-1]["id"] == queue["partitions"][-1]["name"] == "5000"
    assert queue["truncated"] == (5001 in (jobs, partitions))


@BOTH_SIDES
def test_rows_from_the_monitor(weir, monkeypatch, past):
    """Each target gives one row, and so do the host and the system."""
    for number in range(4998 + past):
        lustre("oss1", f"obdfilter/f-OST{number:04x}/num_exports", 1)
    with Center(weir, monkeypatch) as center, serving() as api:
        center.collect("oss1")
        center.serve()
        center("set", "interval=1s")
        found = until(lambda: (answer := api.get("monitor"))["metrics"] and answer)
        assert (len(found["metrics"]), found["truncated"]) == (5000, past)
        narrowed = api.get("monitor", group="target")
        assert (len(narrowed["metrics"]), narrowed["truncated"]) == (4998 + past, False)

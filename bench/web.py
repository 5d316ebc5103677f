"""The dashboard's server, as a client sees it. Each trial starts a new one."""

from __future__ import annotations

import http.client
import json
import re
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from measure import TRIAL_SECONDS, Bench, Goal, Row, Trial, TrialFailed

PERIOD, SIDE, STEPS, FRAMES, VIEWERS = 1021, 512, 100_000, 40, 20
FILES: dict[str, tuple[str, int, list[int]]] = {
    "cube.weir": ("", 1, [SIDE] * 3),
    "rows.weir": ("?tile=off", 1, [SIDE] * 3),
    "long.weir": ("", STEPS, [16]),
    "longer.weir": ("", 10 * STEPS, [16]),
    "wide.weir": ("", STEPS, [4096]),
    "movie.weir": ("", FRAMES, [1024, 1024]),
}

# The value at an index, given the answer's head.
Expected = Callable[[int, dict[str, int]], int]


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    token: str

    def check(self, route: str, array: str, expected: Expected, **query: str) -> None:
        """Asks, and verifies a hundred values of an array."""
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TRIAL_SECONDS)
        target = f"/api/{route}?var=T&format=binary&{urlencode(query)}"
        client.request("GET", target, headers={"Authorization": f"Bearer {self.token}"})
        response = client.getresponse()
        content = response.read()
        client.close()
        if response.status != 200:
            raise TrialFailed(content.decode())
        start = 4 + struct.unpack_from("<I", content)[0]
        head = json.loads(content[4:start])
        about = head["arrays"][array]
        kind = "f" if about["type"] == "float32" else "d"
        values = memoryview(content)[start + about["offset"] :]
        places = range(0, about["count"], max(about["count"] // 100, 1))
        found = [struct.unpack_from(kind, values, i * struct.calcsize(kind))[0] for i in places]
        wanted = [expected(i, head) for i in places]
        if not found or not head.get("complete", True) or found != wanted:
            raise TrialFailed(f"wrong values from {target}")

    def slice(self, file: str, axis: int, index: int) -> None:
        def expected(i: int, _: object) -> int:
            place = list(divmod(i, SIDE))
            place.insert(axis, index)
            return ((place[0] * SIDE + place[1]) * SIDE + place[2]) % PERIOD

        select = ",".join(str(index) if d == axis else ":" for d in range(3))
        self.check("values", "values", expected, data=file, select=select)

    def series(self, file: str = "long.weir") -> None:
        def expected(i: int, head: dict[str, int]) -> int:
            _, steps, (length,) = FILES[file]
            if not steps / 2000 <= head["stride"] <= steps / 1000:
                raise TrialFailed(f"{steps} steps came in strides of {head['stride']}")
            first = i * head["stride"]
            return min(first % PERIOD + min(head["stride"], steps - first) - 1 + length, PERIOD) - 1

        self.check("series", "max", expected, data=file, size="2000")

    def frame(self, step: int) -> None:
        self.check(
            "values", "values", lambda i, _: (i + step) % PERIOD, data="movie.weir", step=str(step)
        )


@contextmanager
def serving(bench: Bench, *files: str) -> Iterator[Server]:
    for file in files:
        if not (bench.folder / file).exists():
            options, steps, shape = FILES[file]
            bench.run("web-data", [f"{file}{options}", *map(str, [steps, *shape])], {})
    command = [str(bench.programs.parent / "bin/weir"), "web", str(bench.folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            address = urlsplit(process.stdout.readline().decode().strip())
            if not address.port:
                raise TrialFailed("weir web did not start")
            yield Server(process.pid, address.port, address.query.removeprefix("token="))
        finally:
            process.terminate()


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - began)


def slice_time(file: str, axis: int) -> Trial:
    def trial(bench: Bench) -> float:
        with serving(bench, file) as server:
            return milliseconds(lambda: server.slice(file, axis, 200))

    return trial


def series_time(file: str, again: bool = False) -> Trial:
    def trial(bench: Bench) -> float:
        with serving(bench, file) as server:
            first = milliseconds(partial(server.series, file))
            return milliseconds(partial(server.series, file)) if again else first

    return trial


def playback(bench: Bench) -> float:
    with serving(bench, "movie.weir") as server:
        return 1e3 * FRAMES / sum(milliseconds(partial(server.frame, k)) for k in range(FRAMES))


def memory(bench: Bench) -> float:
    with serving(bench, "cube.weir", "long.weir", "movie.weir") as server:

        def view(viewer: int) -> None:
            server.series()
            for turn in range(3):
                server.frame(viewer + turn)
                server.slice("cube.weir", turn if viewer % 5 == 0 else turn % 2, viewer)

        with ThreadPoolExecutor(VIEWERS) as pool:
            list(pool.map(view, range(VIEWERS)))
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        return int(peak[0]) / 1024


SLICES = {
    f"{name} fixed{label}": slice_time(file, axis)
    for file, label in (("cube.weir", ""), ("rows.weir", ", `tile=off`"))
    for axis, name in enumerate("zyx")
}

ROWS = [
    Row(
        "web-slice",
        "the first slice of a 512³ `float32` field",
        "ms",
        SLICES,
        [Goal(name, (), 100, at_most=True) for name in SLICES if "tile" not in name],
    ),
    Row(
        "web-series",
        "min, max and mean of 100,000 steps",
        "ms",
        {
            "steps of 64 B": series_time("long.weir"),
            "steps of 16 KiB": series_time("wide.weir"),
            "asked again": series_time("long.weir", again=True),
        },
        [Goal(f"steps of {size}", (), 200, at_most=True) for size in ("64 B", "16 KiB")],
    ),
    Row(
        "web-playback",
        "steps of a 1024² field, unreduced, one after another",
        "steps/s",
        {"Weir": playback},
        [Goal("Weir", (), 20)],
    ),
    Row(
        "web-memory",
        "the server's peak memory, with 20 viewers asking for all of these at once",
        "MiB",
        {"Weir": memory},
        [Goal("Weir", (), 100, at_most=True)],
        most_repeats=3,
    ),
]

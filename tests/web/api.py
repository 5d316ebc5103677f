"""A client of a real `weir web`, and the data that the tests of its API look at."""

import contextlib
import http.client
import json
import os
import socket
import struct
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
from processes import BUILD, PATIENCE, Background, until

HOSTILE = '=cmd|"<b>x</b>", y'
FILL = -999


def cube(step):
    return np.random.default_rng(step).normal(size=(7, 40, 300))


def masked(step):
    values = cube(step)[0].astype("f4")
    values[3:9, 5:50] = np.nan
    return values


def patchy():
    values = np.arange(99, dtype="f4").reshape(9, 11)
    written = np.zeros(values.shape, bool)
    written[1:4, 2:6] = written[4:7, 6:10] = True
    return np.where(written, values, np.nan)


def long_line():
    values = np.sin(np.arange(200_001) / 999)
    values[123_457] = 50
    return values


def write_meshes(out):
    even = {"kind": "uniform", "points": [4, 3], "origin": [10.0, -1.0], "spacing": [2.0, 0.5]}
    uneven = {"kind": "rectilinear", "coordinates": ["east", "north"]}
    out.write("east", np.array([0.0, 1, 4, 9]), attrs={"units": "km"})
    out.write("north", np.array([8, 4, 2], "i4"))
    out.write("depth", np.array([0.0, 10]), attrs={"positive": "down"})
    out.write("sea", np.array([[1.0] * 4, [4] * 4]), dims=("depth", "east"))
    for mesh, fields in ("even", even), ("uneven", uneven):
        for key, value in {"name": mesh, "version": 1, **fields}.items():
            out.set_attribute(f"mesh.{mesh}.{key}", value)
        for centering, shape in ("points", (3, 4)), ("cells", (2, 3, 5)):
            place = {"mesh": mesh, "centering": centering}
            out.write(f"{mesh}/{centering}", np.zeros(shape), attrs=place)
    out.commit()


def write_samples(folder):
    """Runs in a Python that can import weir."""
    import weir

    os.chdir(folder)
    for name, shift in ("run.weir", 0), ("other, b?.weir", 1):
        with weir.Writer(name.replace(",", "\\,").replace("?", "\\?")) as out:
            out.write("x", np.arange(300) ** 1.5, constant=True, attrs={"units": "m"})
            out.write("line", long_line(), constant=True)
            for step in range(5):
                out.write("T", cube(step) + shift, dims=("z", "y", "x"), attrs={"units": "K"})
                filled = np.nan_to_num(masked(step), nan=FILL)
                out.write("u", filled, dims=("y", "x"), attrs={"_FillValue": np.float32(FILL)})
                out.write("v", cube(step)[1] + 1e9, dims=("y", "x"))
                out.write("tau/v", 7)
                for y, x in (1, 2), (4, 6):
                    out.write("patchy", patchy()[y : y + 3, x : x + 4], shape=(9, 11), start=(y, x))
                out.write("grid/n", np.array([2**62 + 1, -step, 7]))
                out.write("c", np.array([3 + 4j, step - 1j], "c8"))
                packing = {"scale_factor": -0.5, "add_offset": 10.0, "_FillValue": np.int16(4)}
                out.write("packed", np.arange(5, dtype="i2"), attrs=packing)
                out.write("small", np.arange(3, dtype="i1"), attrs={"_FillValue": np.int8(1)})
                out.write(HOSTILE, np.array([-1.5, 2]), dims=("@dim",))
                out.write("label", f"<step {step}>")
                out.write("part", np.arange(3.0), local=True)
                out.write("part", np.arange(4.0) + step, local=True)
                if step != 2:
                    out.write("energy", step**2)
                out.commit(time=step / 2)
    with weir.Writer("kept.weir?keep=3") as out:
        for step in range(10):
            out.write("n", step)
            out.commit()
    with weir.Writer("meshes.weir") as out:
        write_meshes(out)


def write_with_gaps(location):
    import weir

    with weir.Writer(location) as out:
        for step in range(20_000):
            for name, is_due in ("third", step % 3 == 0), ("late", step >= 17_000):
                if is_due:
                    out.write(name, step)
            out.commit()


def write_to_pool(first, end):
    import weir

    for number in range(int(first), int(end)):
        with weir.Writer(f"pool:/p/{number:03}") as out:
            out.write("n", number)
            out.commit()


def write_on_request(location):
    """Commits a step for each line of its input."""
    import sys

    import weir

    with weir.Writer(location) as out:
        for step, _ in enumerate(sys.stdin):
            out.write("T", cube(step)[0])
            out.commit()
            print(f"committed {step}", file=sys.stderr, flush=True)


def calling(function, *arguments):
    """Python's arguments to run a function of this module."""
    here = Path(__file__).parent
    paths = [str(here), str(here.parent / "support")]
    start = f"import sys; sys.path[:0] = {paths}; import api"
    return ["-B", "-c", f"{start}; api.{function.__name__}(*sys.argv[1:])", *map(str, arguments)]


class Client:
    def __init__(self, port, token, pid=None):
        self.port, self.token, self.pid = port, token, pid

    def using(self, token):
        return Client(self.port, token)

    def open(self, method, target, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, target, body, {**sent, "Connection": "close", **dict(headers)})
        return connection.getresponse()

    def asking(self, target):
        """A connection that has sent a request, and reads no answer."""
        connection = socket.create_connection(("127.0.0.1", self.port))
        headers = f"Host: localhost\r\nAuthorization: Bearer {self.token}"
        connection.sendall(f"GET {target} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        return connection

    def ask(self, method, route, query=(), body=None, status=200):
        text = None if body is None else json.dumps(body)
        with self.open(method, f"/api/{route}?{urlencode(query)}", text) as response:
            content = response.read()
        assert response.status == status, content
        return content

    def raw(self, route, **query):
        return self.ask("GET", route, query)

    def get(self, route, **query):
        return json.loads(self.raw(route, **query), parse_constant=lambda word: 1 / 0)

    def send(self, method, route, /, **body):
        return json.loads(self.ask(method, route, body=body))

    def post(self, route, /, **body):
        return self.send("POST", route, **body)

    def refusal(self, status, route, method="GET", **fields):
        query, body = (fields, None) if method == "GET" else ((), fields)
        return json.loads(self.ask(method, route, query, body, status))["error"]

    def arrays(self, route, **query):
        content = self.raw(route, format="binary", **query)
        start = 4 + struct.unpack_from("<I", content)[0]
        answer = json.loads(content[4:start])
        for name, array in answer.pop("arrays").items():
            assert start % 8 == array["offset"] % 8 == 0
            place = start + array["offset"]
            answer[name] = np.frombuffer(content, array["type"], array["count"], place)
        return answer

    def events(self, **watched):
        """Yields the data of each event, until the server ends the stream."""
        with self.open("GET", f"/api/events?{urlencode(watched)}") as response:
            assert response.status == 200
            beats = 0
            for line in response:
                beats += line == b":\n"
                assert beats < 20, "no event came"
                if line.startswith(b"data: "):
                    yield json.loads(line[6:])


def await_state(api, run, state):
    return until(lambda: (found := api.get("run", run=run))["state"] == state and found)


@contextlib.contextmanager
def serving(folder=".", *flags, **options):
    """Gives the owner's client, and requires that the server then ends well."""
    server = Background([BUILD / "bin/weir", "web", folder, *flags], **options)
    try:
        address = urlsplit(server.stdout.readline().decode())
        assert address.hostname == "127.0.0.1", server.stderr.read()
        yield Client(address.port, address.query.removeprefix("token=").strip(), server.pid)
        server.terminate()
        server.finish()
    finally:
        server.end()

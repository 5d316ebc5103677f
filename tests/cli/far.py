"""What the tests of `weir cp` over ssh share. The far host is this one, behind a real sshd."""

import contextlib
import re
import shlex
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from processes import BUILD, require
from sshd import sshd

AWKWARD = 'it\'s "a" $HOME `id` * [x] \\ ; é'


def far(path):
    return f"ssh://far{Path.cwd()}/{path}"


def ends(pulls, source, destination):
    return (far(source), destination) if pulls else (source, far(destination))


def noise(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, "uint8")


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def steps_in(weir, location):
    return weir.ls(location)["steps"] if Path(location).exists() else 0


either_way = pytest.mark.parametrize("pulls", [False, True], ids=["push", "pull"])


@pytest.fixture(scope="module")
def server():
    require(shutil.which("rsync"), "rsync")
    with sshd(forwarding=True) as ssh:
        yield ssh


@pytest.fixture
def ssh(server, scratch_folder, monkeypatch):
    monkeypatch.setenv("WEIR_SSH", shlex.join(server))
    monkeypatch.setenv("WEIR_REMOTE_PROGRAM", str(BUILD / "bin/weir"))
    return server


class Wire:
    """Stands between ssh and sshd, counts the bytes, and cuts a connection at `limit`."""

    def __init__(self, port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.bytes, self.limit, self.logins = port, 0, float("inf"), 0
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                pair = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))
                self.logins += 1
                for way in pair, pair[::-1]:
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=way, daemon=True).start()

    def carry(self, source, sink):
        with contextlib.suppress(OSError):
            while self.bytes < self.limit and (data := source.recv(65536)):
                self.bytes += len(data)
                sink.sendall(data)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def reset(self, limit=float("inf")):
        self.bytes, self.limit = 0, limit


@pytest.fixture
def wire(ssh, monkeypatch):
    wire = Wire(int(re.search(r"Port (\d+)", Path(ssh[-1]).read_text())[1]))
    monkeypatch.setenv("WEIR_SSH", shlex.join([*ssh, "-p", str(wire.listener.getsockname()[1])]))
    with wire.listener:
        yield wire

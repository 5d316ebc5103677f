"""The directory's keys in a real etcd."""

import http.client
import json
import shutil
import socket
from base64 import b64encode
from pathlib import Path

import pytest
from processes import require

# What etcd's gateway gave after `dir create /notes kept`, `dir delegate /rack2 /site/rack2` and
# `serve --pool /job7/pool`.
KEYS = Path(__file__).with_name("version-1") / "etcd.json"


@pytest.fixture
def etcd(start, monkeypatch):
    """etcd(method, **body) calls the gateway of a server on loopback, which the command uses."""
    require(shutil.which("etcd"), "etcd-server")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ours, peers = (f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b))
    flags = [f"--{name}-urls=http://{ours}" for name in ("listen-client", "advertise-client")]
    flags += [f"--{name}-urls=http://{peers}" for name in ("listen-peer", "initial-advertise-peer")]
    flags += [f"--initial-cluster=default=http://{peers}", "--data-dir=etcd"]
    start(shutil.which("etcd"), *flags, env={}).wait_for("ready to serve client requests")
    monkeypatch.setenv("WEIR_DIRECTORY", f"etcd://{ours}")

    def call(method, **body):
        connection = http.client.HTTPConnection(ours, timeout=60)
        connection.request("POST", f"/v3/kv/{method}", json.dumps(body))
        with connection.getresponse() as response:
            assert response.status == 200
            return json.load(response)

    return call


def test_version_1_opens_whole_until_a_later_one_takes_it_over(weir, etcd):
    etcd("txn", success=[{"request_put": pair} for pair in json.loads(KEYS.read_text())])
    listing = "/job7/pool  1 member\n/notes  0 members\n/rack2 -> /site/rack2\n"
    assert weir("dir", "list").stdout == listing
    assert json.loads(weir("dir", "show", "/notes", "--json").stdout)["metadata"] == "kept"
    (member,) = json.loads(weir("dir", "show", "/job7/pool", "--json").stdout)["members"]
    assert "host=node1" in member["address"]

    mark = b64encode(b"/weir/1/superseded").decode()
    etcd("put", key=mark)
    for words in ["list"], ["show", "/notes"], ["create", "/more"], ["remove", "/notes"]:
        assert "upgrade Weir" in weir("dir", *words, status=1).stderr
    etcd("deleterange", key=mark)
    assert weir("dir", "list").stdout == listing

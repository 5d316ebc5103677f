from pathlib import Path

import numpy as np
import pytest
from far import server, ssh, wire  # noqa: F401
from puppet import Puppet, write_steps


@pytest.fixture
def writer(start):
    """writer(location) gives a live writer."""
    return lambda location: Puppet(start).order("open", location)


@pytest.fixture
def sample(writer):
    """run.weir, with five steps of write_steps()."""
    write_steps(writer("run.weir"), range(5)).close()


@pytest.fixture
def values(weir):
    """values(location, name, *flags) gives what `dump --raw` writes, as a list."""

    def read(location, name, *flags, dtype="float64"):
        raw = weir("dump", location, name, "--raw", *flags, text=False).stdout
        return np.frombuffer(raw, dtype).tolist()

    return read


@pytest.fixture
def array(weir, values):
    """array(location, name, step) gives a variable with its type and shape."""

    def read(location, name, step=0):
        (variable,) = [v for v in weir.ls(location)["variables"] if v["name"] == name]
        flat = values(location, name, f"--step={step}", dtype=variable["type"])
        return np.array(flat, variable["type"]).reshape(variable["shape"])

    return read


@pytest.fixture
def damage():
    """damage(folder, pattern) flips a bit where a .weir file holds those bytes."""

    def flip(folder, pattern):
        (path,) = [path for path in Path(folder).iterdir() if pattern in path.read_bytes()]
        content = bytearray(path.read_bytes())
        content[content.index(pattern) + 1] ^= 4
        path.write_bytes(content)

    return flip

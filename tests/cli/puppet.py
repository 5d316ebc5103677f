"""Writes test data through the C interface, by way of puppet.c."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
from processes import BUILD, run

PROGRAM = BUILD / "tests/puppet"
NUMERIC = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
TYPES = [*NUMERIC.split(), "string", "bytes8"]  # in the order of weir_type_t
MESH_KINDS = ["uniform", "rectilinear", "structured", "unstructured"]


def texts(items):
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def typed(value):
    """The type and the bytes of an array, a number, a string or a list of strings."""
    array = np.asarray(value)
    if array.dtype.kind == "U":
        return bytes([TYPES.index("string") + 1]), texts(array.ravel().tolist())
    return bytes([TYPES.index(array.dtype.name) + 1]), array.tobytes()


class Orders:
    """The calls of one rank, kept for run_ranks()."""

    def __init__(self):
        self.script = b""

    def send(self, order):
        self.script += order

    def order(self, verb, name="", detail=b"", type_=b"", data=b""):
        fields = [os.fsencode(field) for field in (verb, name, detail, type_, data)]
        self.send(b"".join(struct.pack("Q", len(field)) + field for field in fields))
        return self

    def write(self, name, value, start=None, shape=None, local=False, constant=False):
        count = np.shape(value)
        shape = [] if local else shape or count
        extents = [n for part in (shape, start or [], count) for n in [*part, *[0] * 16][:16]]
        if constant:
            self.order("constant", name)
        box = struct.pack("i48Q", len(count), *extents) if count else b""
        return self.order("write", name, box, *typed(value))

    def attribute(self, variable, name, value):
        return self.order("list" if np.ndim(value) else "attribute", variable, name, *typed(value))

    def dimensions(self, variable, *names):
        return self.order("dimensions", variable, data=texts(names))

    def mesh(self, name, kind, coordinates=(), cells="", cell_shape=0, **uniform):
        keys = "points", "origin", "spacing"
        axes = [n for key in keys for n in [*uniform.get(key, ()), 0, 0, 0][:3]]
        form = struct.Struct("N8xi3Q6d32xi0Q")
        fields = form.pack(form.size, MESH_KINDS.index(kind) + 1, *axes, cell_shape)
        return self.order(
            "mesh", name, fields, data=texts([*[*coordinates, "", "", ""][:3], cells])
        )

    def center(self, variable, mesh, on):
        return self.order("centering", variable, type_=bytes([1 + (on == "cells")]), data=mesh)

    def commit(self, time=None, **variables):
        for name, value in variables.items():
            self.write(name, value)
        if time is not None:
            self.order("time", data=struct.pack("d", time))
        return self.order("commit")

    def close(self):
        return self.order("close")


class Puppet(Orders):
    """A live process, which has made each call by the time that its method returns."""

    def __init__(self, start):
        self.process = start(PROGRAM, stdin=subprocess.PIPE)

    def send(self, order):
        self.process.stdin.write(order)
        self.process.stdin.flush()
        answer = self.process.stdout.readline().decode(errors="replace")
        assert answer == "ok\n", answer

    def kill(self):
        self.process.kill()
        self.process.wait()


def run_ranks(location, ranks):
    """Writes a location with one process for each Orders."""
    files = [Path(f"orders.{rank}") for rank in range(len(ranks))]
    for file, orders in zip(files, ranks):
        file.write_bytes(Orders().order("open", location).script + orders.close().script)
    run(PROGRAM, *files)


def field(step):
    return np.arange(12.0).reshape(3, 4) + 100 * step


def write_steps(writer, steps):
    """Steps of a small run: a constant `mesh`, T = field(step) and n = step."""
    for step in steps:
        if step == 0:
            writer.write("mesh", np.arange(4, dtype="int32"), constant=True)
        writer.commit(time=step / 2, T=field(step), n=step)
    return writer

"""An mpi4py communicator as Weir's table of collectives, so that any MPI serves."""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from .native import OK, library

PEER_LOST = 3
MESSAGE = CFUNCTYPE(c_int, c_uint64, c_int, c_void_p, c_size_t)


class Table(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("duplicate", CFUNCTYPE(c_int, c_uint64, POINTER(c_uint64), *[POINTER(c_int)] * 2)),
        ("release", CFUNCTYPE(None, c_uint64)),
        ("broadcast", CFUNCTYPE(c_int, c_uint64, c_void_p, c_size_t)),
        ("minimum", CFUNCTYPE(c_int, c_uint64, POINTER(c_int64))),
        ("send", MESSAGE),
        ("receive", MESSAGE),
    ]


def finish(request: Any) -> None:
    """Sleeps where MPI's own wait would spin."""
    for attempt in itertools.count():
        if request.Test():
            return
        library.weir_backoff(attempt)


def memory(address: int, size: int) -> Any:
    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


class Group:
    """It must outlive the writer or reader that it is given to."""

    def __init__(self, comm: Any, on_failure: Callable[[BaseException], None]) -> None:
        self.comms = [comm]
        self.on_failure = on_failure
        fields: Any = Table._fields_[1:]
        entries = [
            kind(functools.partial(self.guarded, getattr(self, name))) for name, kind in fields
        ]
        self.table = Table(ctypes.sizeof(Table), *entries)

    def guarded(self, function: Callable[..., None], *arguments: Any) -> int:
        try:
            function(*arguments)
        except BaseException as error:  # it cannot pass through C
            self.on_failure(error)
            return int(library.weir_fail(PEER_LOST, b"%s", b"a collective failed"))
        return OK

    def duplicate(self, handle: int, copy: Any, rank: Any, ranks: Any) -> None:
        comm = self.comms[handle].Dup()
        copy[0], rank[0], ranks[0] = len(self.comms), comm.rank, comm.size
        self.comms.append(comm)

    def release(self, copy: int) -> None:
        self.comms[copy].Free()

    def broadcast(self, copy: int, address: int, size: int) -> None:
        finish(self.comms[copy].Ibcast(memory(address, size)))

    def minimum(self, copy: int, value: Any) -> None:
        from mpi4py import MPI

        mine, least = (c_int64 * 1)(value[0]), (c_int64 * 1)()
        finish(self.comms[copy].Iallreduce([mine, MPI.INT64_T], [least, MPI.INT64_T], MPI.MIN))
        value[0] = least[0]

    def send(self, copy: int, to: int, address: int, size: int) -> None:
        finish(self.comms[copy].Isend(memory(address, size), to))

    def receive(self, copy: int, source: int, address: int, size: int) -> None:
        finish(self.comms[copy].Irecv(memory(address, size), source))

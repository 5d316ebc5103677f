"""What a writer and a reader share: opening, one thread at a time, and Ctrl-C."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Generator
from typing import Any, Union

from . import native
from .errors import Invalid, check
from .group import Group
from .values import encode

Name = Union[str, "os.PathLike[str]"]


def watch(caught: list[BaseException]) -> Generator[bool, object, None]:
    """Tells C whether a signal's handler has raised. Python runs the handler as this is resumed, so
    the exception comes within the `try`, where at the start of a function it would not."""
    while True:
        try:
            while True:
                yield bool(caught)
        except GeneratorExit:
            return
        except BaseException as error:
            caught.append(error)


class Handle:
    def __init__(self, opener: Any, name: Name, comm: Any, config: Name | None) -> None:
        self.pointer = ctypes.c_void_p()
        self.lock = threading.RLock()
        self.caught: list[BaseException] = []
        self.group = None if comm is None else Group(comm, self.caught.append)
        watcher = watch(self.caught)
        next(watcher)
        self.options = native.Options(
            size=ctypes.sizeof(native.Options),
            collectives=self.group and ctypes.addressof(self.group.table),
            config=None if config is None else os.fsencode(config),
            interrupted=native.Interrupted(watcher.send),
        )
        place = ctypes.byref(self.pointer)
        self.check(opener(place, encode(os.fspath(name)), ctypes.byref(self.options)))

    def check(self, status: int) -> None:
        if self.caught:
            error = self.caught[0]
            self.caught.clear()
            raise error
        check(status)

    def status(self, function: Any, *arguments: Any) -> int:
        with self.lock:
            if not self.pointer:
                raise Invalid("it has been closed")
            return int(function(self.pointer, *arguments))

    def call(self, function: Any, *arguments: Any) -> None:
        self.check(self.status(function, *arguments))

    def end(self, function: Any) -> None:
        with self.lock:
            pointer, self.pointer = self.pointer, ctypes.c_void_p()
            if pointer:
                self.check(function(pointer) or native.OK)

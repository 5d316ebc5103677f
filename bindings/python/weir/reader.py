from __future__ import annotations

import ctypes
import math
import operator
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from . import native
from .errors import NotFound, Timeout
from .handle import Handle, Name
from .native import library
from .values import attributes_of, decode, encode
from .variable import Stay, Variable

# A wait is made of several this long, so that Ctrl-C ends it.
SLICE = 0.1


class Step(Mapping[str, Variable]):
    """A step's variables by name. They can be read until the reader moves on."""

    def __init__(self, reader: Reader, stay: Stay) -> None:
        self._reader = reader  # which would otherwise close when its last name went
        self._stay = stay
        self._step: native.Step = library.weir_current_step(stay.handle.pointer).contents
        self.index: int = self._step.index
        self.time: float | None = self._step.time if self._step.has_time else None
        self.dimension = decode(self._step.dimension) if self._step.dimension else None

    @property
    def attrs(self) -> dict[str, Any]:
        with self._stay:
            return attributes_of(self._step)

    def __getitem__(self, name: str) -> Variable:
        found = ctypes.POINTER(native.Variable)()
        with self._stay as handle:
            handle.call(library.weir_find_variable, encode(name), ctypes.byref(found))
            return Variable(self, self._stay, found.contents)

    def __iter__(self) -> Iterator[str]:
        with self._stay:
            return iter([decode(self._step.variables[i].contents.name) for i in range(len(self))])

    def __len__(self) -> int:
        with self._stay:
            return int(self._step.variable_count)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<weir.Step {self.index}>"


def let_go(handle: Handle) -> None:
    if not handle.group:  # with other ranks it would be a collective
        handle.end(library.weir_reader_close)


class Reader:
    """Reads the steps of a location, or of a section of weir.ini. Iterating waits for each.

    With `comm`, an mpi4py communicator, opening, moving to a step and closing are collective.
    """

    def __init__(self, name: Name, comm: Any = None, *, config: Name | None = None) -> None:
        self._handle = Handle(library.weir_reader_open, name, comm, config)
        self._stay = Stay(self._handle)
        weakref.finalize(self, let_go, self._handle)

    def _move(self, function: Any, *arguments: Any) -> int:
        self._stay.is_over = True
        self._stay = Stay(self._handle)
        return self._handle.status(function, *arguments)

    def next_step(self, timeout: float | None = None) -> Step | None:
        """The next step, or None once the writer has closed. Raises Timeout, which may be retried,
        and PeerLost if the writer died."""
        slices, wait = math.inf, SLICE
        if timeout is not None and timeout != math.inf:
            slices = max(int(timeout / SLICE), 1)
            wait = max(timeout, 0) / slices
        with self._handle.lock:
            while True:  # ranks count slices, since their clocks would differ
                status = self._move(library.weir_next_step, wait)
                slices -= 1
                if status == native.END:
                    return None
                try:
                    self._handle.check(status)
                    return Step(self, self._stay)
                except Timeout:
                    if slices == 0:
                        raise

    def __iter__(self) -> Iterator[Step]:
        while step := self.next_step():
            yield step

    def step_count(self) -> int:
        """One past the last step that a file or pool has now."""
        count = ctypes.c_uint64()
        self._handle.call(library.weir_step_count, ctypes.byref(count))
        return count.value

    def seek(self, index: int) -> Step:
        """Moves to a step of a file or pool. A negative index counts from the end."""
        with self._handle.lock:
            place = operator.index(index) + (self.step_count() if index < 0 else 0)
            if not 0 <= place < 2**64:
                raise NotFound(f"there is no step {index}")
            self._handle.check(self._move(library.weir_seek, place))
            return Step(self, self._stay)

    def release(self) -> None:
        """Leaves the step early, so that a stream's writer can reuse its memory."""
        with self._handle.lock:
            self._handle.check(self._move(library.weir_release_step))

    def close(self) -> None:
        with self._handle.lock:
            self._stay.is_over = True
            self._handle.end(library.weir_reader_close)

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if kind is None or not self._handle.group:  # the other ranks may not have failed
            self.close()

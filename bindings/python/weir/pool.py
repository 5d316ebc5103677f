from __future__ import annotations

import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Iterator, MutableMapping
from typing import Any, Union

import numpy as np

from . import native
from .errors import Busy, Invalid, NotFound, check
from .handle import Name
from .native import library
from .values import decode, encode

Part = Union[str, bytes]
Key = Union[Part, tuple[Part, Part]]

# A wait is made of several this long, so that Ctrl-C ends it.
SLICE = 0.1
IF_ABSENT = 1


def key_of(key: Key) -> native.Key:
    parts = key if isinstance(key, tuple) else (key, b"")
    if len(parts) != 2 or not all(isinstance(part, (str, bytes)) for part in parts):
        raise TypeError(f"a key is str or bytes, or a row and a column of those, not {key!r}")
    row, column = (p.encode(errors="surrogateescape") if isinstance(p, str) else p for p in parts)
    return native.Key(row, len(row), column, len(column))


class Pool(MutableMapping[Key, bytes]):
    """A pool's values by key: `pool["row"]` or `pool["row", "column"]`.

    A value that is put may be anything with a buffer, such as a numpy array, and comes back as
    bytes. With no `path` the pool lives in this object. Several threads may use one at once.
    """

    def __init__(
        self,
        path: str | None = None,
        *,
        bucket: str = "",
        directory: Name | None = None,
        timeout: float = 60,
    ) -> None:
        options = native.PoolOptions(
            size=ctypes.sizeof(native.PoolOptions),
            directory=None if directory is None else os.fsencode(directory),
            bucket=encode(bucket),
            timeout=timeout,
        )
        self._pointer = ctypes.c_void_p()
        name = None if path is None else encode(path)
        check(library.weir_pool_open(ctypes.byref(self._pointer), name, ctypes.byref(options)))
        self._finalizer = weakref.finalize(self, library.weir_pool_close, self._pointer)
        self._finalizer.atexit = False  # a daemon thread may be in a call
        self._idle = threading.Condition()
        self._users = 0
        self._is_closed = False

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._idle:
            self._check_open()
            self._users += 1
        try:
            yield
        finally:
            with self._idle:
                self._users -= 1
                self._idle.notify_all()

    def _check_open(self) -> None:
        if self._is_closed:
            raise Invalid("the pool has been closed")

    def _run(self, start: Any, *arguments: Any) -> None:
        request = ctypes.c_void_p()
        with self._in_use():
            try:
                check(start(self._pointer, *arguments, None, ctypes.byref(request)))
                while library.weir_request_wait(request, SLICE) == native.TIMEOUT:
                    if library.weir_request_done(request):
                        break
                    self._check_open()
                check(library.weir_request_status(request))
            finally:
                library.weir_request_free(request)

    def wait(self, key: Key, timeout: float | None = None) -> bytes:
        """The key's value, once there is one. Raises Timeout, or with a timeout of 0 NotFound."""
        value = ctypes.c_void_p()
        seconds = -1 if timeout is None else max(timeout, 0)
        try:
            self._run(library.weir_get_value_start, key_of(key), seconds, ctypes.byref(value))
            size = library.weir_value_size(value)
            return bytes((ctypes.c_char * size).from_address(library.weir_value_data(value)))
        finally:
            library.weir_value_release(value)

    def _put(self, key: Key, value: Any, flags: int) -> None:
        view = memoryview(value)
        data = np.frombuffer(view if view.c_contiguous and view.nbytes else view.tobytes(), "u1")
        self._run(library.weir_put_start, key_of(key), data.ctypes.data, data.size, flags)

    def put_if_absent(self, key: Key, value: Any) -> bool:
        """Whether this was the put that gave the key its value."""
        try:
            self._put(key, value, IF_ABSENT)
        except Busy:
            return False
        return True

    def _names(self, start: Any, *arguments: Any) -> list[str]:
        cells = ctypes.POINTER(native.Cells)()
        try:
            self._run(start, *arguments, None, ctypes.byref(cells))
            names = (cells.contents.items[i].name for i in range(cells.contents.count))
            return [decode(ctypes.string_at(name.data, name.size)) for name in names]
        finally:
            library.weir_cells_free(cells)

    def rows(self) -> list[str]:
        return self._names(library.weir_list_rows_start)

    def columns(self, row: Part) -> list[str]:
        return self._names(library.weir_list_columns_start, key_of(row))

    def __getitem__(self, key: Key) -> bytes:
        return self.wait(key, 0)

    def __setitem__(self, key: Key, value: Any) -> None:
        self._put(key, value, 0)

    def __delitem__(self, key: Key) -> None:
        self._run(library.weir_drop_start, key_of(key))

    def __contains__(self, key: Any) -> bool:
        try:
            self._run(library.weir_key_info_start, key_of(key), 0, (ctypes.c_uint64 * 16)())
        except NotFound:
            return False
        return True

    def __iter__(self) -> Iterator[Key]:
        for row in self.rows():
            for column in self.columns(row):
                yield (row, column) if column else row

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def clear(self) -> None:
        for key in self:
            with contextlib.suppress(NotFound):
                del self[key]

    def close(self) -> None:
        """Ends the calls that other threads are in."""
        with self._idle:
            self._is_closed = True
            self._idle.wait_for(lambda: self._users == 0)
        self._finalizer()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self.close()

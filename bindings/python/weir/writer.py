from __future__ import annotations

import ctypes
import math
import operator
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
import numpy.typing as npt

from . import native
from .errors import Invalid
from .handle import Handle, Name
from .native import library
from .values import (
    STRING,
    Array,
    as_array,
    decode,
    encode,
    lent_memory,
    pack_attribute,
    texts,
    type_of,
)

# The size of a reserved array from which a needless copy deserves a warning.
COSTLY_COPY = 1 << 20


def extents(what: str, numbers: Sequence[int], ndim: int) -> Any:
    if len(numbers) != ndim:
        raise Invalid(f"{what} is {tuple(numbers)}, but the array has {ndim} dimensions")
    if not all(0 <= operator.index(n) < 2**64 for n in numbers):
        raise Invalid(f"{what} is {tuple(numbers)}, but each must be from 0 to 2**64 - 1")
    return native.Extents(*numbers)


def box_of(
    name: str,
    count: Sequence[int],
    shape: Sequence[int] | None,
    start: Sequence[int] | None,
    local: bool,
    joined: bool,
) -> native.Box:
    if (shape is not None) + local + joined > 1 or (start is not None and shape is None):
        raise Invalid("give either shape, with any start; or local; or joined")
    ndim = len(count)
    if ndim > native.MAX_DIMS:
        raise Invalid(f"{name!r} has {ndim} dimensions; the limit is {native.MAX_DIMS}")
    if joined and not ndim:
        raise Invalid(f"{name!r} has no dimension to be joined along; make it an array of one")
    box = native.Box(ndim, count=extents("count", count, ndim))
    if not local:
        box.shape = extents("shape", count if shape is None else shape, ndim)
        box.start = extents("start", [0] * ndim if start is None else start, ndim)
    if joined:
        box.shape[0] = native.JOINED
    return box


def abandon(handle: Handle) -> None:
    if handle.pointer:
        warnings.warn("a weir.Writer was never closed, so its readers get no end", stacklevel=1)
        if not handle.group:  # with other ranks it would be a collective
            handle.end(library.weir_writer_abort)


class Writer:
    """Writes steps to a location, or to a section of weir.ini.

    With `comm`, an mpi4py communicator, opening, committing and closing are collective. A `with`
    block closes the writer, or after an exception aborts it.
    """

    def __init__(self, name: Name, comm: Any = None, *, config: Name | None = None) -> None:
        self._handle = Handle(library.weir_writer_open, name, comm, config)
        self._reserved: list[tuple[str, weakref.ref[Any]]] = []
        weakref.finalize(self, abandon, self._handle)

    def write(
        self,
        name: str,
        value: npt.ArrayLike,
        *,
        shape: Sequence[int] | None = None,
        start: Sequence[int] | None = None,
        local: bool = False,
        joined: bool = False,
        constant: bool = False,
        dims: Sequence[str] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds an array, a number or a string to the step. It may be changed again on return.

        By default it is the whole variable. Otherwise it is the block at `start` of `shape`, a
        `local` array, or a block that is `joined` to the other ranks' along the first dimension.
        """
        array = as_array("" if isinstance(value, str) else value)
        ndim = array.ndim
        box = box_of(name, array.shape, shape, start, local, joined)
        self._describe(name, constant, dims, attrs)
        if isinstance(value, str):
            self._handle.call(library.weir_write, encode(name), STRING, None, encode(value))
            return
        strides = (ctypes.c_int64 * ndim)(*array.strides)
        memory = native.Memory(ctypes.sizeof(native.Memory), strides=strides)
        self._handle.call(
            library.weir_write_from,
            encode(name),
            type_of(array.dtype),
            ctypes.byref(box) if ndim else None,
            None if array.flags.c_contiguous else ctypes.byref(memory),
            array.ctypes.data,
        )

    def reserve(
        self,
        name: str,
        count: int | Sequence[int],
        dtype: npt.DTypeLike = float,
        *,
        shape: Sequence[int] | None = None,
        start: Sequence[int] | None = None,
        local: bool = False,
        joined: bool = False,
        constant: bool = False,
        dims: Sequence[str] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> Array:
        """As write(), but gives an array of `count` elements to fill before the commit, which for a
        stream is the readers' own memory. Like np.empty(), it starts with no defined values.

        It stays valid: if it is still in use at the commit, it is copied then, and later changes
        do not reach the step.
        """
        count = (count,) if isinstance(count, (int, np.integer)) else count
        element: np.dtype[Any] = np.dtype(dtype)
        type_ = type_of(element)
        box = box_of(name, count, shape, start, local, joined)
        self._describe(name, constant, dims, attrs)
        data, loan = ctypes.c_void_p(), ctypes.c_void_p()
        status = self._handle.status(
            library.weir_reserve_lasting,
            encode(name),
            type_,
            ctypes.byref(box) if box.ndim else None,
            ctypes.byref(data),
            ctypes.byref(loan),
        )
        size = math.prod(box.count[: box.ndim]) * element.itemsize if loan else 0
        memory = lent_memory(data, size, loan)  # first, since Ctrl-C may come with a loan
        self._handle.check(status)
        if len(memory) >= COSTLY_COPY:
            self._reserved.append((name, weakref.ref(memory)))
        array: Array = np.frombuffer(memory, element)
        return array.reshape(count)

    def _describe(
        self, name: str, constant: bool, dims: Sequence[str] | None, attrs: Mapping[str, Any] | None
    ) -> None:
        if constant:
            self._handle.call(library.weir_set_constant, encode(name))
        if dims is not None:
            self.set_dimensions(name, dims)
        for key, item in (attrs or {}).items():
            self.set_attribute(key, item, name)

    def set_attribute(self, name: str, value: Any, variable: str | None = None) -> None:
        """Sets a number, a string, or a list of either, from this step on."""
        attribute, _kept = pack_attribute(name, value)
        owner = None if variable is None else encode(variable)
        self._handle.call(library.weir_set_attribute, owner, ctypes.byref(attribute))

    def set_dimensions(self, variable: str | None, names: Sequence[str]) -> None:
        """Names a variable's dimensions, or with None the axis of the steps."""
        names = [names] if isinstance(names, str) else names
        owner = None if variable is None else encode(variable)
        self._handle.call(library.weir_set_dimensions, owner, len(names), texts(names))

    def commit(self, time: float | None = None) -> None:
        """Ends the step, on all ranks or none."""
        if time is not None:
            self._handle.call(library.weir_set_time, time)
        held = [name for name, memory in self._reserved if memory() is not None]
        self._reserved.clear()
        self._handle.call(library.weir_commit)
        for name in held:
            advice = "was still in use at commit(), which costs a copy; `del` it first"
            warnings.warn(f"the array reserved for {name!r} {advice}", RuntimeWarning, stacklevel=2)

    @overload
    def steering(self, name: str, default: str) -> str: ...
    @overload
    def steering(self, name: str, default: float) -> float: ...
    @overload
    def steering(self, name: str, default: None = None) -> float | None: ...

    def steering(self, name: str, default: str | float | None = None) -> str | float | None:
        """The value that `steer =` in weir.ini gives `name` since the last commit, or `default`.
        It is text if `default` is, and otherwise a float."""
        with self._handle.lock:
            text = library.weir_steering_text(self._handle.pointer, encode(name))
            if self._handle.pointer and text is None:
                return default
            if text is not None and isinstance(default, str):
                return decode(text)
            number = ctypes.c_double()
            self._handle.call(library.weir_steering, encode(name), ctypes.byref(number))
            return number.value

    def flush(self) -> None:
        """Under async=on, waits until every committed step is in its file."""
        self._handle.call(library.weir_flush)

    def close(self) -> None:
        """Marks the end, and waits for a stream's readers to take the steps."""
        self._handle.end(library.weir_writer_close)

    def abort(self) -> None:
        """Ends as if the program had died: the committed steps stay, and readers get PeerLost."""
        self._handle.end(library.weir_writer_abort)

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if kind is None:
            self.close()
        elif not self._handle.group:  # the other ranks may not have failed, and would not come
            self.abort()

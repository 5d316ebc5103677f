"""One variable of a step, sliced as numpy slices."""

from __future__ import annotations

import ctypes
import math
import operator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import native
from .errors import Invalid
from .handle import Handle
from .native import library
from .values import DTYPES, STRING, Array, attributes_of, decode, encode, lent_memory, type_of


class Stay:
    """A reader's time in one step. Within `with`, what Weir says of the step stays in place."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self.is_over = False

    def __enter__(self) -> Handle:
        self.handle.lock.acquire()
        if self.is_over or not self.handle.pointer:
            self.handle.lock.release()
            raise Invalid("the reader has left this step; read its variables before moving on")
        return self.handle

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self.handle.lock.release()


class Block(NamedTuple):
    start: tuple[int, ...]
    shape: tuple[int, ...]
    rank: int


class Statistics(NamedTuple):
    """Of the values that are neither NaN nor a fill value."""

    values: int
    nans: int
    fills: int
    min: float
    max: float
    mean: float
    deviation: float


class Part(NamedTuple):
    box: native.Box
    strides: Any
    shape: tuple[int, ...]  # with a 1 for each plain index
    finish: tuple[Any, ...]  # the index that removes those, adds new axes and reverses


def spell_out(key: Any, ndim: int) -> list[Any]:
    items = list(key) if isinstance(key, tuple) else [key]
    dots = [i for i, item in enumerate(items) if item is Ellipsis]
    missing = ndim - sum(item is not None for item in items) + len(dots)
    if missing < 0 or len(dots) > 1:
        raise IndexError(f"{key!r} does not fit {ndim} dimensions")
    at = dots[0] if dots else len(items)
    return items[:at] + [slice(None)] * missing + items[at + 1 :]


def select(key: Any, shape: tuple[int, ...]) -> Part:
    box, strides = native.Box(len(shape)), native.Extents()
    finish: list[Any] = []
    dimensions = enumerate(shape)
    for item in spell_out(key, len(shape)):
        if item is None:
            finish.append(None)
            continue
        d, extent = next(dimensions)
        if isinstance(item, slice):
            taken = range(extent)[item]
            finish.append(slice(None, None, 1 if taken.step > 0 else -1))
        elif isinstance(item, (bool, np.bool_)) or np.ndim(item) > 0:
            raise TypeError("a variable takes integers and slices; index the array that they give")
        elif -extent <= operator.index(item) < extent:
            taken = range(item % extent, item % extent + 1)
            finish.append(0)
        else:
            raise IndexError(f"index {item} is outside dimension {d}, of {extent}")
        box.start[d] = min(taken[0], taken[-1]) if taken else 0
        box.count[d], strides[d] = len(taken), abs(taken.step) if len(taken) > 1 else 1
    return Part(box, strides, tuple(box.count[: len(shape)]), tuple(finish))


class Variable:
    """`variable[2, 10:20, ::4]` reads just that, into a new array. `variable[...]` is all of it."""

    def __init__(self, step: object, stay: Stay, variable: native.Variable) -> None:
        self._step, self._stay, self._variable = step, stay, variable
        self.name = decode(variable.name)
        self.ndim: int = variable.ndim
        self.constant: bool = variable.constant
        self.local: bool = variable.kind == native.LOCAL
        self.dtype: np.dtype[Any] = DTYPES.get(variable.type, np.dtype(object))
        # A local array has no shape, and reads as its blocks end to end.
        self.shape: tuple[int, ...] = (
            (variable.bytes // self.dtype.itemsize,)
            if self.local
            else tuple(variable.shape[d] for d in range(self.ndim))
        )
        names = variable.dimensions
        self.dims = tuple(decode(names[d]) for d in range(self.ndim)) if names else None

    @property
    def attrs(self) -> dict[str, Any]:
        with self._stay:
            return attributes_of(self._variable)

    @property
    def blocks(self) -> list[Block]:
        """What each call of write() added, by rank."""
        with self._stay:
            blocks = (self._variable.blocks[i].contents for i in range(self._variable.block_count))
            ndim = self.ndim
            return [Block(tuple(b.start[:ndim]), tuple(b.count[:ndim]), b.rank) for b in blocks]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.name!r} is a scalar, and has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: Any) -> Any:
        return self.read(key)

    def read(
        self,
        key: Any = ...,
        *,
        block: int | None = None,
        dtype: npt.DTypeLike = None,
        out: Array | None = None,
    ) -> Any:
        """As indexing, but also within one `block`, converted to `dtype`, or into `out`."""
        with self._stay as handle:
            shape = self.shape
            if block is not None:
                block = range(self._variable.block_count)[block]
                shape = tuple(self._variable.blocks[block].contents.count[: self.ndim])
            if self._variable.type == STRING:
                return self._read_text(handle, block)
            part = select(key, shape)
            is_whole = self.local and block is None
            if is_whole and key is not Ellipsis:
                raise Invalid(f"{self.name!r} is a local array; read all of it, or give a block")
            target = self._target(part, dtype, out)
            selection = native.Selection(
                size=ctypes.sizeof(native.Selection),
                name=encode(self.name),
                type=type_of(target.dtype),
                in_block=block is not None,
                block=block or 0,
                out=target.ctypes.data,
                out_bytes=target.nbytes,
            )
            if self.ndim and not is_whole:
                selection.box, selection.stride = ctypes.pointer(part.box), part.strides
            handle.call(library.weir_read_selections, ctypes.byref(selection), 1)
        if out is None:
            return target[part.finish]
        if any(index == slice(None, None, -1) for index in part.finish):
            out[...] = target[part.finish].copy()
        return out

    def _target(self, part: Part, dtype: npt.DTypeLike, out: Array | None) -> Array:
        if out is None:
            return np.empty(part.shape, self.dtype if dtype is None else dtype)
        shape = np.broadcast_to(0, part.shape)[part.finish].shape
        if out.shape != shape or not (out.flags.c_contiguous and out.flags.writeable):
            raise Invalid(f"out must be a writable array in C order, of shape {shape}")
        if dtype is not None and np.dtype(dtype) != out.dtype:
            raise Invalid(f"out is {out.dtype}, but dtype is {np.dtype(dtype)}")
        return out.reshape(part.shape)

    def _read_text(self, handle: Handle, block: int | None) -> str:
        if block is None:
            function, size = library.weir_read, self._variable.bytes
        else:
            function, size = library.weir_read_block, self._variable.blocks[block].contents.bytes
        text = ctypes.create_string_buffer(size)
        handle.call(function, encode(self.name), STRING, block, text, size)
        return decode(text.value)

    def view(self, key: Any = ...) -> Array:
        """A read-only array, which on one node is the writer's own memory. It stays valid: if it is
        still in use when the reader moves on, it is copied then."""
        with self._stay as handle:
            part = select(key, self.shape)
            if max(part.strides) > 1 or (self.local and key is not Ellipsis):
                raise Invalid("a view takes a box of a global array, with no stride; use read()")
            box = ctypes.byref(part.box) if self.ndim and not self.local else None
            data, loan = ctypes.c_void_p(), ctypes.c_void_p()
            places = ctypes.byref(data), ctypes.byref(loan)
            type_ = type_of(self.dtype)
            handle.call(library.weir_borrow_lasting, encode(self.name), type_, box, *places)
        memory = lent_memory(data, math.prod(part.shape) * self.dtype.itemsize, loan)
        array: Array = np.frombuffer(memoryview(memory).toreadonly(), self.dtype)
        return array.reshape(part.shape)[(*part.finish, ...)]

    def statistics(self) -> Statistics:
        """From what the writer stored, if it did; otherwise the data is read."""
        found = native.Statistics(ctypes.sizeof(native.Statistics))
        with self._stay as handle:
            name = encode(self.name)
            handle.call(library.weir_statistics, name, native.ALL_BLOCKS, ctypes.byref(found))
        counts = found.count, found.nan_count, found.fill_count
        return Statistics(*counts, found.min, found.max, found.mean, found.deviation)

    def __array__(self, dtype: npt.DTypeLike = None, copy: bool | None = None) -> Array:
        return np.asarray(self.read(), dtype)

    def __repr__(self) -> str:
        return f"<weir.Variable {self.name!r} {self.dtype} {self.shape}>"

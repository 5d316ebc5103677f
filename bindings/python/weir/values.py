"""Text, types and attributes, between Python and C."""

from __future__ import annotations

import ctypes
import weakref
from typing import Any

import numpy as np
import numpy.typing as npt

from . import native
from .errors import Invalid

Array = npt.NDArray[Any]

STRING = 13
NAMES = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()
DTYPES: dict[int, np.dtype[Any]] = {i + 1: np.dtype(name) for i, name in enumerate(NAMES)}
DTYPES[14] = np.dtype("S1")
TYPES = {dtype: number for number, dtype in DTYPES.items()}


def encode(text: str) -> bytes:
    if "\0" in text:
        raise Invalid(f"{text!r} has a zero character, which would cut it short")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def texts(items: Any) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(items))(*map(encode, items))


def type_of(dtype: np.dtype[Any]) -> int:
    if dtype not in TYPES:
        raise TypeError(f"Weir has no type for {dtype}; convert it with astype()")
    return TYPES[dtype]


def as_array(value: npt.ArrayLike) -> Array:
    """In this machine's byte order, and without a copy if it is that already."""
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise TypeError("a mask would be lost; write filled(), and set the attribute _FillValue")
    array = np.asarray(value)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def lent_memory(data: ctypes.c_void_p, size: int, loan: ctypes.c_void_p) -> Any:
    """A buffer that gives the loan back when the last array on it goes."""
    memory = (ctypes.c_char * size).from_address(data.value or 0)
    weakref.finalize(memory, native.library.weir_loan_release, loan).atexit = False
    return memory


def pack_attribute(name: str, value: Any) -> tuple[native.Attribute, Any]:
    """Also gives what the attribute points to, which must be kept."""
    array = as_array(value)
    if array.ndim > 1:
        raise Invalid(f"attribute {name!r} has {array.ndim} dimensions, and may have one")
    kept: Any
    if array.dtype.kind == "U":
        kept = texts([value] if array.ndim == 0 else value)
        type_, address = STRING, ctypes.addressof(kept)
    else:
        kept = np.ascontiguousarray(array)
        type_, address = type_of(array.dtype), kept.ctypes.data
    return native.Attribute(encode(name), type_, array.ndim == 1, array.size, address), kept


def unpack_attribute(attribute: native.Attribute) -> Any:
    values: Any
    if attribute.type == STRING:
        pointers = ctypes.cast(attribute.data, ctypes.POINTER(ctypes.c_char_p))
        values = [decode(pointers[i]) for i in range(attribute.count)]
    else:
        values = np.empty(attribute.count, DTYPES[attribute.type])
        ctypes.memmove(values.ctypes.data, attribute.data, values.nbytes)
    return values if attribute.is_list else values[0]


def attributes_of(owner: native.Step | native.Variable) -> dict[str, Any]:
    attributes = (owner.attributes[i].contents for i in range(owner.attribute_count))
    return {decode(attribute.name): unpack_attribute(attribute) for attribute in attributes}

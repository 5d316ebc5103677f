"""libweir, and its structs as ctypes has them. ctypes releases the GIL in every call."""

from __future__ import annotations

import os
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

PACKAGE = Path(os.path.abspath(__file__)).parent
LIBRARY_FOLDER = PACKAGE / "native/lib" if (PACKAGE / "native").is_dir() else PACKAGE.parents[2]
# Where the command, the headers and the library are installed.
PREFIX = LIBRARY_FOLDER.parent
library = CDLL(str(LIBRARY_FOLDER / "libweir.so.1"))

MAX_DIMS = 16
JOINED = 2**64 - 1
ALL_BLOCKS = 2**64 - 1
OK, END, TIMEOUT = 0, 1, 2
SCALAR, GLOBAL, LOCAL = 1, 2, 3

Extents = c_uint64 * MAX_DIMS
Interrupted = CFUNCTYPE(c_bool, c_void_p)


class Bytes(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Box(Structure):
    _fields_ = [("ndim", c_int), ("shape", Extents), ("start", Extents), ("count", Extents)]


class Memory(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("shape", Extents),
        ("start", Extents),
        ("fortran_order", c_bool),
        ("strides", POINTER(c_int64)),
    ]


class Options(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("collectives", c_void_p),
        ("handle", c_uint64),
        ("config", c_char_p),
        ("interrupted", Interrupted),
        ("context", c_void_p),
    ]


class Attribute(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("is_list", c_bool),
        ("count", c_size_t),
        ("data", c_void_p),
    ]


class Block(Structure):
    _fields_ = [
        ("start", POINTER(c_uint64)),
        ("count", POINTER(c_uint64)),
        ("bytes", c_uint64),
        ("rank", c_int),
        ("index", c_uint32),
    ]


class Variable(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("kind", c_int),
        ("constant", c_bool),
        ("ndim", c_int),
        ("shape", POINTER(c_uint64)),
        ("dimensions", POINTER(c_char_p)),
        ("bytes", c_uint64),
        ("block_count", c_size_t),
        ("blocks", POINTER(POINTER(Block))),
        ("attribute_count", c_size_t),
        ("attributes", POINTER(POINTER(Attribute))),
    ]


class Step(Structure):
    _fields_ = [
        ("index", c_uint64),
        ("has_time", c_bool),
        ("time", c_double),
        ("dimension", c_char_p),
        ("variable_count", c_size_t),
        ("variables", POINTER(POINTER(Variable))),
        ("attribute_count", c_size_t),
        ("attributes", POINTER(POINTER(Attribute))),
    ]


class Selection(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("type", c_int),
        ("in_block", c_bool),
        ("block", c_size_t),
        ("out", c_void_p),
        ("out_bytes", c_size_t),
        ("memory", POINTER(Memory)),
        ("box", POINTER(Box)),
        ("stride", POINTER(c_uint64)),
        ("points", c_void_p),
        ("point_count", c_size_t),
        ("first_step", c_uint64),
        ("step_count", c_uint64),
    ]


class Statistics(Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_uint64) for name in ("count", "nan_count", "fill_count")],
        *[(name, c_double) for name in ("min", "max", "mean", "deviation")],
        ("exact_min", c_uint64),
        ("exact_max", c_uint64),
    ]


class Key(Structure):
    _fields_ = [
        ("row", c_char_p),
        ("row_size", c_size_t),
        ("column", c_char_p),
        ("column_size", c_size_t),
    ]


class PoolOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("directory", c_char_p),
        ("bucket", c_char_p),
        ("transport", c_char_p),
        ("timeout", c_double),
        ("wait", c_double),
    ]


class Cell(Structure):
    _fields_ = [("name", Bytes), ("size", c_uint64), ("data", c_void_p)]


class Cells(Structure):
    _fields_ = [("count", c_size_t), ("items", POINTER(Cell))]


def declare(result: Any, **functions: tuple[Any, ...]) -> None:
    for name, parameters in functions.items():
        function = getattr(library, f"weir_{name}")
        function.restype, function.argtypes = result, parameters


P, TEXT = c_void_p, c_char_p

declare(TEXT, version=(), last_error=(), steering_text=(P, TEXT))
declare(POINTER(Step), current_step=(P,))
declare(P, value_data=(P,))
declare(c_size_t, value_size=(P,))
declare(c_bool, request_done=(P,))
declare(
    None,
    backoff=(c_uint64,),
    writer_abort=(P,),
    loan_release=(P,),
    pool_close=(P,),
    value_release=(P,),
    request_free=(P,),
    cells_free=(P,),
)
declare(
    c_int,
    fail=(c_int, TEXT, TEXT),
    writer_open=(P, TEXT, P),
    write_from=(P, TEXT, c_int, P, P, P),
    write=(P, TEXT, c_int, P, P),
    reserve_lasting=(P, TEXT, c_int, P, P, P),
    set_attribute=(P, TEXT, P),
    set_dimensions=(P, TEXT, c_int, P),
    set_constant=(P, TEXT),
    set_time=(P, c_double),
    commit=(P,),
    steering=(P, TEXT, P),
    flush=(P,),
    writer_close=(P,),
    reader_open=(P, TEXT, P),
    next_step=(P, c_double),
    release_step=(P,),
    seek=(P, c_uint64),
    step_count=(P, P),
    find_variable=(P, TEXT, P),
    read=(P, TEXT, c_int, P, P, c_size_t),
    read_block=(P, TEXT, c_int, c_size_t, P, c_size_t),
    read_selections=(P, P, c_size_t),
    borrow_lasting=(P, TEXT, c_int, P, P, P),
    statistics=(P, TEXT, c_size_t, P),
    reader_close=(P,),
    pool_open=(P, TEXT, P),
    request_wait=(P, c_double),
    request_status=(P,),
    put_start=(P, Key, P, c_size_t, c_int, P, P),
    get_value_start=(P, Key, c_double, P, P, P),
    key_info_start=(P, Key, c_double, P, P, P),
    drop_start=(P, Key, P, P),
    list_rows_start=(P, P, P, P, P),
    list_columns_start=(P, Key, P, P, P, P),
)

"""A BP3 file as a big-endian machine lays it out. ADIOS's bpls vouches for the one made here."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from bpls import bpls, entries, values

RANKS, STEPS = 2, 2
TYPES = {"i2": 1, "i4": 2, "i8": 4, "u2": 51, "f4": 5, "f8": 6, "c8": 10, "c16": 11}
BYTE, STRING = 0, 9
VALUE, OFFSET, DIMENSIONS, PAYLOAD, TIME, BITMAP, STATISTICS, TRANSFORM = 0, 3, 4, 6, 8, 9, 10, 11


def pack(layout, *numbers):
    return struct.pack(">" + layout, *numbers)


def text(words):
    return pack("H", len(words)) + words.encode()


def field(step, kind):
    numbers = np.arange(RANKS * 3).reshape(RANKS, 3) + 300 * step + 258
    return (numbers * (1 - 2j if kind[0] == "c" else 1)).astype(kind)


def dimensions(*rows):
    return pack("BH", len(rows), 24 * len(rows)) + b"".join(pack("QQQ", *row) for row in rows)


def card(time, offset, *items):
    items = [
        pack("BQ", OFFSET, offset),
        pack("BQ", PAYLOAD, offset),
        pack("BI", TIME, time),
        *items,
    ]
    return pack("BI", len(items), sum(map(len, items))) + b"".join(items)


def listing(cards_by_entry):
    out = b""
    for number, ((name, kind), cards) in enumerate(cards_by_entry.items(), 1):
        head = (
            pack("I", number) + text("run") + text(name) + text("") + pack("BQ", kind, len(cards))
        )
        out += pack("I", len(head) + sum(map(len, cards))) + head + b"".join(cards)
    return pack("IQ", len(cards_by_entry), len(out)) + out


def blocks(step, rank):
    """Each is its name, its type, its bytes, and the items of its card."""
    box = dimensions((1, RANKS, rank), (3, 3, 0))
    for kind, number in TYPES.items():
        row = field(step, kind)[rank].astype(">" + kind)
        bounds = [pack("BI", BITMAP, 3), pack("B", STATISTICS) + row[::2].tobytes()]
        yield kind, number, row.tobytes(), pack("B", DIMENSIONS) + box, *bounds * (kind[0] != "c")
    packed = zlib.compress(field(step, ">f8")[rank].tobytes())
    transform = pack("BB4sB", TRANSFORM, 4, b"zlib", TYPES["f8"]) + box + pack("HQB", 9, 24, 1)
    yield "packed", BYTE, packed, pack("B", DIMENSIONS) + dimensions((len(packed), 0, 0)), transform
    yield "n", TYPES["i4"], pack("i", 258 + step), pack("Bi", VALUE, 258 + step)


@pytest.fixture(autouse=True)
def sample():
    """Readers go by the index, so the process groups hold only the values."""
    data, parts, variables = b"", b"", {}
    for step in range(STEPS):
        for rank in range(RANKS):
            part = text("run") + b"n" + pack("I", rank) + text("") + pack("IQ", step + 1, len(data))
            parts += pack("H", len(part)) + part
            data += bytes(8)
            for name, kind, payload, *items in blocks(step, rank):
                variables.setdefault((name, kind), []).append(card(step + 1, len(data), *items))
                data += payload
    levels = pack("B", DIMENSIONS) + dimensions((2, 2, 0)), pack("Bii", VALUE, 1, 258)
    attributes = {
        ("scale", TYPES["f8"]): [card(1, 8, pack("Bd", VALUE, 2.5))],
        ("title", STRING): [card(1, 8, pack("B", VALUE) + text("two words"))],
        ("levels", TYPES["i4"]): [card(1, 8, *levels)],
    }
    offsets = []
    for section in (
        pack("QQ", STEPS * RANKS, len(parts)) + parts,
        *map(listing, (variables, attributes)),
    ):
        offsets.append(len(data))
        data += section
    Path("big.bp").write_bytes(data + pack("QQQ4B", *offsets, 0x80, 0, 2, 3))


def whole(kind):
    return np.array([field(step, kind) for step in range(STEPS)])


def test_adios_reads_the_sample():
    assert "Big Endian" in bpls("-v", "big.bp")
    for kind in "i2", "i4", "f8":
        dumped = entries(bpls("-d", "big.bp", kind))[kind].body
        assert values(dumped) == whole(kind).ravel().tolist()


def test_values_bounds_and_attributes(weir, raw):
    listed = weir.ls("big.bp")
    assert listed["attributes"] == {"scale": 2.5, "title": "two words", "levels": [1, 258]}
    variables = {variable["name"]: variable for variable in listed["variables"]}
    for name, kind in [*zip(TYPES, TYPES), ("packed", "f8")]:
        assert raw("big.bp", name) == whole(kind).tobytes(), name
        assert kind[0] == "c" or (variables[name]["min"], variables[name]["max"]) == (258, 563)
    assert raw("big.bp", "c8", "--start=0,1", "--count=2,1") == whole("c8")[:, :, 1].tobytes()
    assert raw("big.bp", "n") == np.array([258, 259], "i4").tobytes()


def test_it_is_copied_but_not_appended_to(weir):
    weir("cp", "big.bp", "little.bp")
    weir("diff", "big.bp", "little.bp")
    assert "big-endian" in weir("cp", "little.bp", "big.bp?mode=append", status=1).stderr

"""A second reader, which knows only docs/formats/weir.md, finds the values in the samples."""

import ctypes
import io
import math
import struct
import zlib
from collections import namedtuple
from itertools import product, zip_longest
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).parent / "version-1"
CHUNK = 65536
TYPES = "u1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16 u1 u1".split()
Segment = namedtuple("Segment", "name id first steps lanes stripe lasting")

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
xxh3.restype = ctypes.c_uint64


def checksum(data):
    return xxh3(data, ctypes.c_size_t(len(data)))


class Fields(io.BytesIO):
    def fixed(self, size):
        return int.from_bytes(self.read(size), "little")

    def varint(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.varint()


def unframe(data, magic):
    assert struct.unpack_from("<8sII", data) == (magic, 1, len(data) - 24)
    assert data[-8:] == struct.pack("<Q", checksum(data[:-8]))
    return Fields(data[16:-8])


def decompress(codec, chunk, size):
    if codec == 1:
        return zlib.decompress(chunk)
    out = ctypes.create_string_buffer(size)
    if codec == 2:
        zstd = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
        assert zstd(out, ctypes.c_size_t(size), chunk, ctypes.c_size_t(len(chunk))) == size
    else:
        assert ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(chunk, out, len(chunk), size) == size
    return out.raw


def decode_zfp(chunk, dtype, shape):
    zfp = ctypes.CDLL("libzfp.so.1")

    def handle(function, *arguments):
        getattr(zfp, function).restype = ctypes.c_void_p
        return ctypes.c_void_p(getattr(zfp, function)(*arguments))

    tolerance, size = struct.unpack("<dI", chunk[-12:])
    values = np.zeros(math.prod(shape), dtype)
    extents = [ctypes.c_size_t(extent) for extent in reversed(shape) if extent > 1]
    kind = 3 if dtype == "f4" else 4
    field = handle(
        f"zfp_field_{len(extents)}d", ctypes.c_void_p(values.ctypes.data), kind, *extents
    )
    padded = chunk[:size] + bytes(8)
    stream = handle("zfp_stream_open", handle("stream_open", padded, ctypes.c_size_t(len(padded))))
    zfp.zfp_stream_set_accuracy(stream, ctypes.c_double(tolerance))
    assert zfp.zfp_decompress(stream, field)
    patches, end = Fields(chunk[size:-12]), 0
    while patches.tell() < len(patches.getvalue()):
        start = end + patches.varint()
        end = start + patches.varint()
        values[start:end] = np.frombuffer(patches.read(dtype.itemsize), dtype)
    return values


def unpack(form, chunk, like):
    if len(chunk) == like.nbytes:
        return np.frombuffer(chunk, like.dtype)
    if form & 15 == 4:
        return decode_zfp(chunk, like.dtype, like.shape)
    text = np.frombuffer(decompress(form & 15, chunk, like.nbytes), "u1")
    return (text.reshape(like.itemsize, -1).T.ravel() if form & 16 else text).view(like.dtype)


def cut_into_chunks(table, form, elements):
    if not form & 32:
        length = CHUNK // elements.itemsize
        return [elements[start : start + length] for start in range(0, len(elements), length)]
    sides = [(table.varint(), table.varint()) for _ in range(3)]
    layers = elements.reshape(-1, *(extent for extent, _ in sides))
    cuts = [[slice(at, at + tile) for at in range(0, extent, tile)] for extent, tile in sides]
    return [layers[tile] for tile in product(range(len(layers)), *cuts)]


def read_block(table, share, salt):
    offset, size, form = table.varint(), table.varint(), table.fixed(1)
    elements = np.zeros(size, "u1").view(TYPES[table.fixed(1) if form >= 4 else 0])
    places = cut_into_chunks(table, form, elements)
    stored = table.varint() if form & 15 else size
    rows, start = Fields(share[offset + stored :]), 0
    for k, place in enumerate(places):
        check = rows.fixed(8)
        end = rows.fixed(8) if form & 15 else start + place.nbytes
        chunk = share[offset + start : offset + end]
        assert check == (checksum(chunk) + salt + offset + k) % 2**64
        place[...] = unpack(form, chunk, place).reshape(place.shape)
        start = end
    return elements.tobytes()


def read_subfile(folder, segment, subfile):
    if not segment.lanes:
        return (folder / f"data-{segment.name}-{subfile}").read_bytes()
    file, lane = divmod(subfile, segment.lanes)
    data = (folder / f"data-{segment.name}-{file}-{segment.lanes}x{segment.stripe}").read_bytes()
    starts = range(lane * segment.stripe, len(data), segment.lanes * segment.stripe)
    return b"".join(data[start : start + segment.stripe] for start in starts)


def read_share(record, folder, segment):
    table_size, table_checksum = record.varint(), record.fixed(8)
    data = read_subfile(folder, segment, record.varint())
    offset, size, salt = record.varint(), record.varint(), record.fixed(8)
    table = Fields(data[offset + size :][:table_size])
    assert checksum(table.getvalue()) == table_checksum
    return [read_block(table, data[offset : offset + size], salt) for _ in range(table.varint())]


def read_placement(record, folder, segment):
    shares = [read_share(record, folder, segment) for _ in range(record.varint())]
    return [b"".join(rows) for rows in zip_longest(*shares, fillvalue=b"")]


def read_step(folder, segment, step, entry):
    """Gives the blocks of each rank."""
    offset, size, check = struct.unpack("<QII", entry)
    assert check == checksum(struct.pack("<4Q", segment.id, step, offset, size)) % 2**32
    data = read_subfile(folder, segment, 0)
    record = unframe(data[offset : offset + size], b"WEIRSTEP")
    assert (record.fixed(8), record.varint()) == (segment.id, step)
    assert record.varint() <= step
    record.read(8 * record.fixed(1))
    for _ in ("layout", "notes", "statistics"):
        offset, size = record.varint(), record.varint()
        assert checksum(data[offset : offset + size]) == record.fixed(8)
    ranks = [read_placement(record, folder, segment) for _ in range(record.varint())]
    assert not record.read()
    return ranks


def read_steps(folder):
    path = max(folder.glob("head-*"))
    twice = path.read_bytes()
    head = unframe(twice[len(twice) // 2 :], b"WEIRHEAD")
    assert twice == 2 * twice[len(twice) // 2 :]
    assert (f"head-{head.varint():06}", head.fixed(1)) == (path.name, 1)
    first_kept = head.varint()
    for _ in range(head.varint()):
        number, serial = head.varint(), head.varint()
        name = f"{number:06}.{serial}" if serial else f"{number:06}"
        segment = Segment(name, head.fixed(8), *(head.varint() for _ in range(5)))
        index = (folder / f"index-{name}").read_bytes()
        for step in range(max(segment.first, first_kept), segment.first + segment.steps):
            yield read_step(folder, segment, step, index[16 * (step - segment.first) :][:16])


def test_lanes_and_kept_steps():
    steps = list(read_steps(SAMPLES / "kept.weir"))
    assert len(steps) == 2
    for step, ranks in enumerate(steps, 2):
        first = ord("a") * 1000003 + step * 1009
        values = struct.unpack("<24d", b"".join(blocks[-1] for blocks in ranks))
        assert values == tuple(range(first, first + 24))


def test_the_series_follows_its_formula():
    steps = list(read_steps(SAMPLES / "series.weir"))
    assert b"".join(ranks[0][0] for ranks in steps) == b"aabcd"
    for step, ranks in enumerate(steps):
        first = ranks[0][0][0] * 1000003 + step * 1009
        values = struct.unpack("<24d", b"".join(blocks[-1] for blocks in ranks))
        assert values == tuple(range(first, first + 24))


def test_a_packed_block_of_two_chunks():
    [[blocks]] = read_steps(SAMPLES / "kinds.weir")
    assert blocks[-1] == bytes(i // 1000 for i in range(70000))


def test_each_form_of_block():
    [[blocks]] = read_steps(SAMPLES / "forms.weir")
    types = ["i2", "i4", "i8", "i4", "i8", "f4", "f8"]
    index = np.arange(270)
    for block, dtype in zip(blocks, types, strict=True):
        expected = index // 3 if dtype[0] == "i" else np.where(index // 2 == 5, np.nan, index)
        np.testing.assert_allclose(np.frombuffer(block, dtype), expected, rtol=0, atol=0.25)

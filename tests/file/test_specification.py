"""A second reader, which knows only docs/format.md, finds the values in the samples."""

import ctypes
import io
import struct
import zlib
from collections import namedtuple
from itertools import zip_longest
from pathlib import Path

SAMPLES = Path(__file__).parent / "version-1"
CHUNK = 65536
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


def unpack(codec, chunk, size):
    if len(chunk) == size:
        return chunk
    if codec == 1:
        return zlib.decompress(chunk)
    out = ctypes.create_string_buffer(size)
    if codec == 2:
        zstd = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
        assert zstd(out, ctypes.c_size_t(size), chunk, ctypes.c_size_t(len(chunk))) == size
    else:
        assert ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(chunk, out, len(chunk), size) == size
    return out.raw


def read_block(table, share, salt):
    offset, size, codec = table.varint(), table.varint(), table.fixed(1)
    stored = table.varint() if codec else size
    rows = Fields(share[offset + stored :])
    elements, start = b"", 0
    for k, done in enumerate(range(0, size, CHUNK)):
        whole = min(CHUNK, size - done)
        check = rows.fixed(8)
        end = rows.fixed(8) if codec else start + whole
        chunk = share[offset + start : offset + end]
        assert check == (checksum(chunk) + salt + offset + k) % 2**64
        elements += unpack(codec, chunk, whole)
        start = end
    return elements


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

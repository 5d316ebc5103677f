"""Stored formats open as they were first released, and later versions of them are refused.

docs/formats.md names the tests of the other formats. A fixture is never written again."""

import ctypes
import re
import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree

from processes import SOURCE
from puppet import Orders, run_ranks, write_steps

FIXTURES = Path(__file__).with_name("version-1")
TESTS = SOURCE / "tests"


def checksum(data):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    return struct.pack("<Q", xxh3(bytes(data), len(data)))


def sealed(data):
    """With its last eight bytes made the checksum of the others."""
    return data[:-8] + checksum(data[:-8])


def with_version_2(data, at):
    assert data[at] == 1
    return data[:at] + b"\2" + data[at + 1 :]


def copied(source, name):
    """A copy that may be changed, even if the checkout may not."""
    shutil.copytree(source, name, copy_function=shutil.copyfile)
    for path in [Path(name), *Path(name).rglob("*")]:
        path.chmod(0o700)
    return Path(name)


def test_the_manual_names_fixtures_and_tests_that_exist():
    rows = re.findall(
        r"^\|.*\| 1 \| (.*) \| (.*) \|$", (SOURCE / "docs/formats.md").read_text(), re.M
    )
    assert len(rows) > 15
    modules = {
        f"{path.parent.name}_{path.stem.removeprefix('test_')}"
        for path in [*TESTS.glob("*/*.*"), *SOURCE.glob("web/tests/*.js")]
    }
    modules |= {name.replace("tests_", "page_") for name in modules}
    for fixtures, tests in rows:
        assert all(list(TESTS.glob(name)) for name in re.findall("`(.*?)`", fixtures)), fixtures
        assert set() < set(re.findall("`(.*?)`", tests)) <= modules


def test_remarks_with_a_route(weir):
    (run,) = weir.ls(FIXTURES / "switched.weir")["runs"]
    assert (run["first_step"], run["end_step"], run["bytes"], run["closed"]) == (0, 2, 328, True)
    remarks = copied(FIXTURES / "switched.weir", "later.weir") / "remarks"
    remarks.write_bytes(sealed(with_version_2(remarks.read_bytes(), 8)))
    said = weir("ls", "later.weir").stderr
    assert "use a later Weir" in said and "damaged" not in said


def test_a_mesh(weir):
    weir("cp", FIXTURES / "mesh.weir", "mesh.h5")
    grid = ElementTree.parse("mesh.xmf").find(".//Grid[@GridType='Uniform']")
    assert grid.find("Topology").get("Dimensions").split()[-2:] == ["3", "4"]
    assert {each.get("Center") for each in grid.iter("Attribute")} == {"Cell", "Node"}

    later = Orders().attribute("", "mesh.m.name", "m").attribute("", "mesh.m.version", 2)
    run_ranks("later.weir", [later.commit(n=0)])
    assert "declared by a later Weir" in weir("cp", "later.weir", "later.h5").stderr


def test_a_netcdf_file_whose_writer_died(weir):
    run_ranks("expected.weir", [write_steps(Orders(), range(2))])
    assert weir.ls(FIXTURES / "unclosed.nc")["writer"] == "lost"
    for words in ["T"], ["n"], ["mesh"]:
        assert (
            weir("dump", FIXTURES / "unclosed.nc", *words).stdout
            == weir("dump", "expected.weir", *words).stdout
        )


def test_a_later_bp_journal_or_table_is_refused(weir):
    folder = copied(TESTS / "bp/version-1", "bp")
    weir("cp", folder / "run.bp", "closed.bp")
    journal = folder / "run.bp.weir-journal"
    journal.write_bytes(with_version_2(journal.read_bytes(), 7))
    assert "a later Weir" in weir("ls", folder / "run.bp", status=1).stderr

    presence = folder / "indexed.bp.weir-writer"
    data = presence.read_bytes()
    presence.write_bytes(data[:512] + sealed(with_version_2(data[512:], 8)))
    assert "a later Weir" in weir("ls", folder / "indexed.bp", status=1).stderr

    # In the index: the name and path, then 14 bytes, and a set of 30 that ends with the value.
    data, name = Path("closed.bp").read_bytes(), b"format\x0f\0/__adios__/weir"
    Path("later.bp").write_bytes(with_version_2(data, data.rindex(name) + len(name) + 43))
    assert "a later Weir" in weir("ls", "later.bp", status=1).stderr


def test_a_lease_of_a_host_that_resigned(weir):
    lease = (FIXTURES / "0000000001.lease").read_bytes()
    Path(".weir").mkdir(0o700)
    Path(".weir/0000000001.lease").write_bytes(sealed(with_version_2(lease, 8)))
    assert "upgrade Weir" in weir("dir", "host", status=1).stderr
    # One that it could not read would have it stand by.
    Path(".weir/0000000001.lease").write_bytes(lease)
    weir.start("dir", "host").wait_for("hosting")


def rewrite_steps(folder, change_label, change_value):
    """Of a persisted pool, as docs/formats/persistence.md and docs/arrays/staging.md say."""
    for path in folder.glob("*/*/*"):
        data = path.read_bytes()
        (size,) = struct.unpack("<I", data[-4:])
        label, value = data[:size], data[size : -size - 4]
        if b"\x09\0\0\0s" in label:
            value = change_value(value)
            label = sealed(change_label(label[:-24] + checksum(value) + label[-16:]))
            path.write_bytes(label + value + label + data[-4:])


def test_later_staged_steps_are_refused(weir):
    folder = copied(TESTS / "store/fixtures/steps-1", "kept")
    rewrite_steps(folder, bytes, lambda value: with_version_2(value, 0))
    weir.start("serve", "--pool", "/test/pool", "--persist", folder).wait_for("serving")
    assert "needs a later Weir" in weir("ls", "pool:/test/pool/run", status=1).stderr


def test_a_later_label_is_refused(weir):
    folder = copied(TESTS / "store/fixtures/steps-1", "kept")
    rewrite_steps(folder, lambda label: with_version_2(label, 8), bytes)
    server = weir.start("serve", "--pool", "/test/pool", "--persist", folder)
    server.wait_for("serving")
    weir("ls", "pool:/test/pool/run", status=1)
    server.wait_for("it is of version 2; upgrade Weir")

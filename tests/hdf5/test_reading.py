"""Files that h5py made, read by Weir and compared with what went into them."""

import shutil
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from processes import run

NUMBERS = "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
CUBE = np.arange(60).reshape(3, 4, 5)


@pytest.fixture
def copied(weir):
    """Takes in.h5 through a .weir file, and gives the result as h5py sees it, and the warnings."""

    def copy(source="in.h5"):
        warnings = weir("cp", source, "run.weir").stderr
        weir("cp", "run.weir", "out.h5")
        return h5py.File("out.h5"), warnings

    return copy


def shapes(listing):
    return {variable["name"]: variable["shape"] for variable in listing["variables"]}


def test_every_number_in_either_byte_order_and_any_storage(copied):
    storages = {
        "plain": {},
        "packed": {"chunks": (2, 3, 2), "compression": "gzip", "shuffle": True, "fletcher32": True},
    }
    with h5py.File("in.h5", "w") as file:
        for kind in NUMBERS:
            values = (CUBE - 9 * (kind[0] != "u")) * (1 + 2j if kind[0] == "c" else 1)
            for order, sign in ("little", "<"), ("big", ">"):
                file[f"{order}/scalar/{kind}"] = np.array(values[0, 0, 1], sign + kind)
                file[order].attrs.create(kind, values[0, 0].astype(sign + kind))
                for name, storage in storages.items():
                    data = values.astype(sign + kind)
                    file.create_dataset(f"{order}/{name}/{kind}", data=data, **storage)
    out, warnings = copied()
    assert not warnings
    with h5py.File("in.h5") as file:
        for kind in NUMBERS:
            for order in "little", "big":
                assert np.array_equal(out[order].attrs[kind], file[order].attrs[kind])
                for name in "scalar", *storages:
                    path = f"{order}/{name}/{kind}"
                    assert out[path].dtype == np.dtype("f4" if kind == "f2" else kind)
                    assert np.array_equal(out[path][()], file[path][()]), path


def test_a_box_of_a_compressed_dataset(weir):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("a", data=CUBE.astype(">i8"), chunks=(2, 2, 2), compression="gzip")
        file["words"] = ["alpha", "be", "gamma"]
    raw = weir("dump", "in.h5", "a", "--start", "1,1,2", "--count", "2,3,2", "--raw", text=False)
    assert raw.stdout == CUBE[1:3, 1:4, 2:4].tobytes()
    raw = weir("dump", "in.h5", "words", "--start", "1,1", "--count", "2,3", "--raw", text=False)
    assert raw.stdout == b"e\0\0amm"


def test_strings(copied):
    with h5py.File("in.h5", "w") as file:
        file["varying"] = "Kraków"
        file["fixed"] = np.bytes_("full")
        file["many"] = np.array([["a", ""], ["żółć", "dd"]], h5py.string_dtype())
        file["rows"] = np.array([b"ab", b"cde", b"x\0y"])
        file["letters"] = np.array([b"a", b"b"])
        fortran = h5py.h5t.FORTRAN_S1.copy()
        fortran.set_size(6)
        padded = h5py.h5d.create(file.id, b"fortran", fortran, h5py.h5s.create(h5py.h5s.SCALAR))
        padded.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(b"a b   "), fortran)
        file.attrs.update(one="é", fixed=np.bytes_("abc"), many=["x", "", "yz"])
        file.attrs["rows"] = np.array([b"ab", b"c"])
    out, _ = copied()
    assert [out[name].asstr()[()] for name in ("varying", "fixed", "fortran")] == [
        "Kraków",
        "full",
        "a b",
    ]
    assert out["many"][()].view("S8")[..., 0].tolist() == [[b"a", b""], ["żółć".encode(), b"dd"]]
    assert out["many"].attrs["_Encoding"] == "utf-8"
    assert out["rows"][()].tobytes() == b"ab\0cdex\0y"
    assert out["letters"][()].tolist() == [b"a", b"b"]
    assert (out.attrs["one"], out.attrs["fixed"]) == ("é", "abc")
    assert (list(out.attrs["many"]), list(out.attrs["rows"])) == (["x", "", "yz"], ["ab", "c"])


def test_what_is_empty_or_was_never_written(copied):
    with h5py.File("in.h5", "w") as file:
        file["null"] = h5py.Empty("f4")
        file["none"] = np.zeros(0, "i2")
        file["rows"] = np.zeros((0, 3))
        file.create_dataset("unwritten", (2,), "i4", fillvalue=7)
        file.create_group("hollow")
        file.attrs["null"] = h5py.Empty("i4")
        file.attrs["table"] = np.arange(4).reshape(2, 2)
    out, warnings = copied()
    assert [out[name].shape for name in ("null", "none", "rows")] == [(0,), (0,), (0, 3)]
    assert out["unwritten"][()].tolist() == [7, 7]
    assert out.attrs["null"] == h5py.Empty("i4")
    assert out.attrs["table"].tolist() == [0, 1, 2, 3]
    assert "'hollow' is left out" in warnings and "'table' has 2 dimensions" in warnings


def test_tables_and_enumerations(copied):
    table = np.array(
        [(1, 2.5, b"ab", "x"), (3, 4.5, b"c", "yz")],
        [("id", ">i2"), ("mass", "f8"), ("tag", "S2"), ("note", h5py.string_dtype())],
    )
    with h5py.File("in.h5", "w") as file:
        file["table"] = table
        file["mask"] = [True, False]
        for name, base in ("little", "<i2"), ("big", ">i2"):
            kind = h5py.enum_dtype({"gas": -2, "ice": 300}, basetype=base)
            file.create_dataset(name, data=[300, -2], dtype=kind)
        bits = h5py.h5d.create(file.id, b"bits", h5py.h5t.STD_B16BE, h5py.h5s.create_simple((1,)))
        bits.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([258], ">u2"), h5py.h5t.STD_B16BE)
    out, _ = copied()
    assert (out["table/id"][()].tolist(), out["table/mass"][()].tolist()) == ([1, 3], [2.5, 4.5])
    assert (out["table/tag"][()].tobytes(), out["table/note"][()].tobytes()) == (b"abc\0", b"x\0yz")
    assert (out["mask"][()].tolist(), out["bits"][()].tolist()) == ([1, 0], [258])
    for name in "little", "big":
        assert out[name][()].tolist() == [300, -2]
        meanings = dict(zip(out[name].attrs["flag_meanings"], out[name].attrs["flag_values"]))
        assert meanings == {"gas": -2, "ice": 300}


def add_virtual(file, source):
    layout = h5py.VirtualLayout((2,), "i8")
    layout[:] = h5py.VirtualSource(source, "g/a", (2,))
    file.create_virtual_dataset("odd", layout)


def test_links_of_every_kind_are_followed(copied):
    Path("data").mkdir()
    with h5py.File("data/other.h5", "w") as file:
        file["g/a"] = [5, 6]
    with h5py.File("data/in.h5", "w") as file:
        file["g/a"] = [1, 2]
        file["hard"] = file["g"]
        file["soft"] = h5py.SoftLink("/g/a")
        file["far"] = h5py.ExternalLink("other.h5", "/g")
        add_virtual(file, "other.h5")
    out, _ = copied("data/in.h5")
    names = "g/a", "hard/a", "soft", "far/a", "odd"
    assert [out[name][0] for name in names] == [1, 1, 1, 5, 5]


def write_series(scaled):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("T", data=CUBE, maxshape=(None, 4, 5), chunks=(2, 4, 5))
        file.create_dataset("t", data=[0.5, 1.5, 4], maxshape=(None,))
        file.create_dataset("events", data=range(7), maxshape=(None,))
        file["x"] = np.arange(5.0)
        file["x"].make_scale("distance")
        file["T"].dims[2].attach_scale(file["x"])
        file["T"].dims[1].label = "y"
        if scaled:
            file["t"].make_scale()
            file["T"].dims[0].attach_scale(file["t"])


def test_scales_name_dimensions_and_give_the_steps(weir):
    write_series(scaled=True)
    weir("cp", "in.h5", "out.nc")
    with netCDF4.Dataset("out.nc") as out:
        assert out["T"].dimensions == ("t", "y", "x") and out.dimensions["t"].isunlimited()
        assert np.array_equal(out["T"][:], CUBE) and out["t"][:].tolist() == [0.5, 1.5, 4]
        assert (out["T"].ncattrs(), out["x"].scale_name, out["events"].shape) == (
            [],
            "distance",
            (7,),
        )
    weir("cp", "in.h5", "out.h5?layout=groups")
    assert h5py.File("out.h5")["step_000002"].attrs["weir_time"] == 4
    assert weir.ls("in.h5?steps=none")["steps"] == 1


def test_growing_datasets_without_a_scale_are_steps_only_on_request(weir):
    write_series(scaled=False)
    assert shapes(weir.ls("in.h5"))["T"] == [3, 4, 5]
    listing = weir.ls("in.h5?steps=extendible")
    assert (listing["steps"], shapes(listing)["T"], shapes(listing)["events"]) == (3, [4, 5], [7])
    assert "'events' is read whole" in weir("ls", "in.h5?steps=extendible").stderr


ODDITIES = {
    "is ragged": lambda file: file.create_dataset("odd", (1,), h5py.vlen_dtype("i4")),
    "is a reference": lambda file: file["fine"].attrs.create("odd", file["fine"].ref),
    "opaque": lambda file: file.create_dataset("odd", data=np.void(b"ab")),
    "over 64 bits": lambda file: file.create_dataset("odd", (1,), np.longdouble),
    "arrays for elements": lambda file: file.create_dataset("t", (1,), [("odd", "f4", 3)]),
    "too many dimensions": lambda file: file.create_dataset("odd", (1,) * 17),
    "lzf": lambda file: file.create_dataset("odd", data=np.zeros(99), compression="lzf"),
    "leads to nothing": lambda file: file.update(odd=h5py.ExternalLink("gone.h5", "/a")),
    "leads back": lambda file: file.update(odd=h5py.SoftLink("/")),
    "missing file (gone.h5)": lambda file: add_virtual(file, "gone.h5"),
}


@pytest.mark.parametrize("reason", ODDITIES)
def test_what_weir_cannot_hold_is_refused_by_name_or_skipped_on_request(weir, reason, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", ".")
    with h5py.File("in.h5", "w") as file:
        file["fine"] = [1]
        ODDITIES[reason](file)
    for location, status in ("in.h5", 1), ("in.h5?unsupported=skip", 0):
        result = weir("ls", location, status=status)
        assert (
            "odd'" in result.stderr and reason in result.stderr and "HDF5-DIAG" not in result.stderr
        )
    assert "fine" in result.stdout and "odd" not in result.stdout


def test_the_content_tells_hdf5_from_netcdf(weir):
    with h5py.File("plain.nc", "w", userblock_size=1024) as file:
        file["a"] = [1]
    with netCDF4.Dataset("net.h5", "w") as file:
        file.createDimension("x", 1)
        file.createVariable("a", "i4", "x")
    shutil.copy("net.h5", "old.dat")
    with h5py.File("old.dat", "a") as file:
        del file.attrs["_NCProperties"]
    engines = [weir.ls(name)["engine"] for name in ("plain.nc", "net.h5", "old.dat")]
    assert engines == ["hdf5", "netcdf", "netcdf"]
    assert shapes(weir.ls("hdf5:net.h5")) == {"a": [1]}


def test_a_file_from_h5repack(weir):
    write_series(scaled=True)
    run("h5repack", "--latest", "-f", "T:GZIP=9", "-l", "x:COMPA", "in.h5", "repacked.h5")
    weir("diff", "in.h5?steps=none", "repacked.h5?steps=none")


def test_damage_is_an_error(weir):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("a", data=CUBE, fletcher32=True)
    whole = Path("in.h5").read_bytes()
    Path("short.h5").write_bytes(whole[:-50])
    Path("flipped.h5").write_bytes(whole.replace(np.int64(41).tobytes(), np.int64(40).tobytes()))
    assert "cut short" in weir("ls", "short.h5", status=1).stderr
    assert "checksum" in weir("dump", "flipped.h5", "a", status=1).stderr

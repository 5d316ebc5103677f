"""NetCDF files go through Weir and back, and netCDF4-python says whether they are the same."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from processes import FERRET_DATA, require

FERRET_FILES = sorted(p for p in FERRET_DATA.parent.rglob("*") if p.suffix in (".nc", ".cdf"))
CLASSIC_FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
NUMBER_TYPES = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()


def exactly(value):
    """A value in a form that compares by type and bits, so that NaN equals NaN."""
    array = np.asarray(value)
    if array.dtype.kind in "OU":
        return array.shape, array.tolist()
    array = array.astype(array.dtype.newbyteorder("="))
    return array.dtype, array.shape, array.tobytes()


def attributes(owner):
    return [(name, exactly(owner.getncattr(name))) for name in owner.ncattrs()]


def dimensions(group):
    return {name: (len(d), d.isunlimited()) for name, d in group.dimensions.items()}


def assert_same_group(copy, original):
    assert attributes(copy) == attributes(original)
    assert dimensions(copy) == dimensions(original)
    assert set(copy.variables) == set(original.variables)
    for name, variable in original.variables.items():
        assert copy[name].dimensions == variable.dimensions
        assert attributes(copy[name]) == attributes(variable)
        same_values = exactly(copy[name][...]) == exactly(variable[...])
        assert same_values, name
    assert set(copy.groups) == set(original.groups)
    for name, group in original.groups.items():
        assert_same_group(copy[name], group)


def assert_same(copy_path, original_path):
    with netCDF4.Dataset(copy_path) as copy, netCDF4.Dataset(original_path) as original:
        copy.set_auto_maskandscale(False)
        original.set_auto_maskandscale(False)
        assert_same_group(copy, original)


def go_round(weir, source="in.nc"):
    """Copies to out.nc by way of a .weir file, and gives the warnings on reading."""
    warnings = weir("cp", source, "run.weir").stderr
    weir("cp", "run.weir", "out.nc")
    return warnings


def create(file_format="NETCDF4", **lengths):
    data = netCDF4.Dataset("in.nc", "w", format=file_format)
    for name, length in lengths.items():
        data.createDimension(name, length)
    return data


def test_the_data_sets_are_there():
    require(FERRET_FILES, "ferret-datasets")
    assert FERRET_DATA / "monthly_navy_winds.cdf" in FERRET_FILES


@pytest.mark.parametrize("original", FERRET_FILES, ids=lambda path: path.name)
def test_a_real_file_goes_through_a_stream_and_back(weir, original):
    receiver = weir.start("cp", "stream:live", "run.weir")
    weir("cp", original, "stream:live")
    receiver.finish()
    weir("cp", "run.weir", "out.nc")
    assert_same("out.nc", original)


def test_every_type_of_variable_and_attribute(weir):
    with create(t=None, x=3) as data:
        for code in NUMBER_TYPES:
            limits = np.finfo(code) if code[0] == "f" else np.iinfo(code)
            values = np.array([limits.min, 7, limits.max], code)
            variable = data.createVariable(code, code, ("t", "x"), fill_value=7)
            variable.setncatts({"z": values, "a": values[0], "none": values[:0]})
            variable[:2] = [values, values[::-1]]
            data.createVariable(f"scalar {code}", code)[...] = values[2]
        data.createVariable("odd", "f4", ("t", "x"), fill_value=np.nan)[1] = [np.inf, -0.0, np.nan]
        data.createVariable("big", ">f8", ("x",), endian="big", zlib=True)[:] = [1, 2, 3]
        data.createVariable("letters", "S1", ("t", "x"), fill_value=b"-")[0] = list("abc")
        data.createVariable("never written", "i2", ("t", "x"))
        data.setncatts({"empty": "", "température": "größer", "long": "x" * 100_000})
        data.setncattr_string("one", "string")
        data.setncattr_string("several", ["a", "", "ü"])
    go_round(weir)
    assert_same("out.nc", "in.nc")


def test_strings_of_any_length(weir):
    with create(t=None) as data:
        data.createVariable("title", str)[0] = "Überlauf"
        notes = data.createVariable("note", str, ("t",), fill_value="none")
        for step, text in enumerate(["a", "", "水" * 5000]):
            notes[step] = text
    go_round(weir)
    assert_same("out.nc", "in.nc")


def test_an_array_of_strings_becomes_characters_that_read_as_the_same_strings(weir):
    names = [["a", "Tromsø"], ["", "the longest of all"]]
    with create(t=None, x=2) as data:
        data.createVariable("names", str, ("t", "x"))[:2] = np.array(names, object)
    go_round(weir)
    with netCDF4.Dataset("out.nc") as copy:
        assert copy["names"].dimensions == ("t", "x", "names_strlen")
        assert copy["names"][1].tolist() == names[1]
        # netCDF4-python 1.6 cuts rows by characters and not bytes, which misplaces those after ø.
        copy.set_auto_chartostring(False)
        assert [
            [r.tobytes().rstrip(b"\0").decode() for r in step] for step in copy["names"][:].data
        ] == names
    assert (
        weir(
            "dump", "in.nc", "names", "--step", "1", "--start", "1,4", "--count", "1,7", "--raw"
        ).stdout
        == "longest"
    )


def test_groups(weir):
    with create(t=None, x=2) as data:
        data.createVariable("v", "i4", ("x",))[:] = [1, 2]
        inner = data.createGroup("ocean/deep")
        inner.title = "abyss"
        data["ocean"].createDimension("x", 3)
        inner.createVariable("v", "f4", ("t", "x"))[:2] = [[1, 2, 3], [4, 5, 6]]
    go_round(weir)
    assert_same("out.nc", "in.nc")
    assert [v["name"] for v in weir.ls("in.nc")["variables"]] == ["v", "ocean/deep/v"]


@pytest.mark.parametrize("file_format", ["NETCDF4", *CLASSIC_FORMATS])
def test_a_file_with_no_records_keeps_its_variables(weir, file_format):
    with create(file_format, t=None, x=2) as data:
        data.createVariable("x", "f8", ("x",))[:] = [1, 2]
        data.createVariable("t", "f8", ("t",)).units = "s"
        data.createVariable("v", "f4", ("t", "x"))
    go_round(weir)
    assert_same("out.nc", "in.nc")


def test_an_array_of_many_chunks(weir):
    with create(t=None, y=3, x=400_001) as data:
        data.createVariable("v", "f8", ("t", "y", "x"))[0] = np.arange(1_200_003).reshape(3, -1)
    weir("cp", "in.nc", "out.nc?codec=zlib")
    assert_same("out.nc", "in.nc")
    assert os.path.getsize("out.nc") < os.path.getsize("in.nc") / 4


def test_dimensions_that_cannot_be_kept_as_they_are_are_named(weir):
    with create(late=None, t=None, second=None, unused=4) as data:
        data.createVariable("v", "i4", ("t", "late"))[:2, :3] = [[1, 2, 3], [4, 5, 6]]
        data.createVariable("w", "i4", ("second",))[:3] = [7, 8, 9]
    warnings = go_round(weir)
    assert all(f"'{name}'" in warnings for name in ("late", "second", "unused"))
    with netCDF4.Dataset("out.nc") as copy:
        assert dimensions(copy) == {"t": (2, True), "late": (3, False), "second": (3, False)}
        assert copy["v"][:].tolist() == [[1, 2, 3], [4, 5, 6]]
        assert copy["w"][:].tolist() == [7, 8, 9]


@pytest.mark.parametrize("kind", ["compound", "ragged", "enum", "dimensions", "attribute"])
def test_what_weir_cannot_hold_is_refused_by_name_or_skipped_on_request(weir, kind):
    pair = np.dtype([("a", "i4"), ("b", "f4")])
    with create(x=1) as data:
        data.createVariable("plain", "i4")[...] = 1
        types = {
            "compound": data.createCompoundType(pair, "pair"),
            "ragged": data.createVLType("i4", "row"),
            "enum": data.createEnumType("u1", "sky", {"clear": 0}),
        }
        if kind == "attribute":
            data["plain"].odd = np.zeros(1, pair)
        else:
            data.createVariable("odd", types.get(kind, "i4"), ("x",) * (1 if kind in types else 17))
    assert "odd'" in weir("cp", "in.nc", "out.nc", status=1).stderr
    assert not Path("out.nc").exists()
    assert "odd'" in go_round(weir, "in.nc?unsupported=skip")
    with netCDF4.Dataset("out.nc") as copy:
        assert list(copy.variables) == ["plain"]


def test_statistics_leave_out_fill_values(weir):
    with create(t=None, x=3) as data:
        data.createVariable("v", "f4", ("t", "x"), fill_value=-99.9)[0] = [2, -99.9, 5]
    (variable,) = weir.ls("in.nc")["variables"]
    assert (variable["min"], variable["max"]) == (2, 5)


@pytest.mark.parametrize("record_variables", [1, 2])
@pytest.mark.parametrize("file_format", CLASSIC_FORMATS)
def test_a_classic_file_that_is_cut_short_never_reads_as_zeros(weir, file_format, record_variables):
    with create(file_format, t=None, x=3) as data:
        data.title = "odd"
        data.createVariable("x", "i2", ("x",))[:] = [1, 2, 3]
        for name in "vw"[:record_variables]:
            data.createVariable(name, "i1", ("t", "x"))[:4] = np.arange(97, 109).reshape(4, 3)
    go_round(weir)
    assert_same("out.nc", "in.nc")
    whole = Path("in.nc").read_bytes()
    end = whole.rindex(b"jkl") + 3

    def dump(size, step, status):
        Path("cut.nc").write_bytes(whole[:size])
        return weir("dump", "cut.nc", "v", "--step", str(step), "--raw", status=status)

    assert dump(end, 3, 0).stdout == "jkl"
    assert "cut short" in dump(end - 1, 3, 1).stderr
    assert dump(end - 1, 2, 0).stdout == "ghi"
    for size in 0, 6, 30, whole.index(b"abc") - 12:
        assert "cut short" in dump(size, 0, 1).stderr
    weir("check", "cut.nc", status=1)


def test_a_netcdf4_file_that_is_cut_short_is_refused(weir):
    with create(t=None, x=10_000) as data:
        data.createVariable("v", "f8", ("t", "x"))[:2] = 1
    os.truncate("in.nc", os.path.getsize("in.nc") - 100)
    assert "cut short" in weir("cp", "in.nc", "run.weir", status=1).stderr

"""`weir check FILE.xml`, and the includes that gpp.py makes."""

import re
import shutil
from pathlib import Path

import pytest
from examples import INSTALLED
from processes import SOURCE, require, run
from toolchains import PROGRAMS, WeirTools, bpls, launch

OUTSIDE = SOURCE.parent / "shared/data/adios-xml"
CLEAN = (PROGRAMS / "forms_1_2.xml").read_text()


@pytest.fixture(autouse=True)
def tools():
    return WeirTools()


@pytest.mark.skipif(not OUTSIDE.exists(), reason=f"these files are not in the project: {OUTSIDE}")
def test_the_files_of_real_applications_load(weir, tools):
    paths = sorted(OUTSIDE.glob("*.xml"))
    assert len(paths) >= 12
    for path in paths:
        text = re.sub(r"<!--.*?-->", "", path.read_text(), flags=re.S)
        variables = len(re.findall(r"<var\s", text))
        assert f" {variables} variables, 0 warnings" in weir("check", path).stdout
        tools("gpp.py", path)


@pytest.mark.parametrize(
    "old, new, line, message",
    [
        ('type="double"', 'type="duoble"', 8, "the type 'duoble' is unknown"),
        ('dimensions="1,NX"', 'dimensions="1,NY"', 8, "no variable 'NY'"),
        ('dimensions="1,NX"', 'dimensions="NX"', 8, "has 1 dimensions, but 2 global ones"),
        ('"NX" type="integer"', '"NX" type="real"', 8, "is not an integer scalar"),
        ('<var name="rank"', "<var", 6, "needs the attribute 'name'"),
        ('gwrite="t"', 'transform="zip"', 8, "the transform 'zip' is unknown"),
        ('type="string"', 'type="integer"', 10, "is not one value of type integer"),
        ('method="MPI"', 'method="MIP"', 12, "the method 'MIP' is unknown"),
        ('method="MPI"', 'method="VAR_MERGE"', 12, "is not supported"),
        ('method="MPI"/>', 'method="MPI">sync=maybe</method>', 12, "sync"),
        ('<method group="heat"', '<method group="cold"', 12, "no group is named 'cold'"),
        ('count="3"', 'count="0"', 13, "count a whole number"),
        ('size-MB="2"', 'size-MB="two"', 14, "not a number"),
        ('host-language="C"', 'host-language="Ada"', 2, "not C or Fortran"),
        ('stats="On"', 'host-language="Fortan"', 3, "not C or Fortran"),
        ('"One row for each rank" type="string"', '"1e39" type="real"', 10, "value of type real"),
        ('name="rank"', "name=\u201crank\u201d", 6, "curly quotation marks"),
        ('gwrite="t"', 'gwrite="&t"', 8, "write &amp; for an &"),
        ("</global-bounds>", "", 11, "global-bounds"),
        ("</adios-config>", "", 2, "<adios-config> is not closed"),
        ('<var name="size"', '<mesh name="m" type="uniform"/><var name="size"', 5, "<dimensions>"),
    ],
)
def test_an_error_comes_with_its_line(weir, old, new, line, message):
    assert old in CLEAN
    Path("bad.xml").write_text(CLEAN.replace(old, new))
    errors = weir("check", "bad.xml", status=1).stderr
    assert re.search(rf"bad.xml:{line}: .*{re.escape(message)}", errors), errors


def test_dashes_outside_a_comment_stay_as_typed(weir):
    Path("x.xml").write_text(CLEAN.replace('method="MPI"', 'method="a--->b"'))
    assert "the method 'a--->b' is unknown" in weir("check", "x.xml", status=1).stderr


def test_all_errors_are_told_and_a_warning_is_none(weir):
    Path("bad.xml").write_text(CLEAN.replace("integer", "itneger"))
    assert weir("check", "bad.xml", status=1).stderr.count("'itneger' is unknown") == 3
    Path("odd.xml").write_text(CLEAN.replace("gwrite=", "gwirte="))
    assert "odd.xml:8: warning: <var> has no attribute 'gwirte'" in weir("check", "odd.xml").stderr
    assert "No such file" in weir("check", "absent.xml", status=1).stderr


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"\n<!-- Ångström -->\n{CLEAN}\n\n".encode(),
        CLEAN.replace('"integer"', "INTEGER ").replace("<var", "<VAR").replace(",", " , ").encode(),
        CLEAN.replace('"', "'").replace("=", " = ").encode(),
        CLEAN.replace("<global", "<!---- a ----><global")
        .replace("<attr", "<!-- b --><attr")
        .encode(),
        CLEAN.replace('" ', '"\u00a0').replace(",", ",\u00a0").encode(),
    ],
    ids=["crlf", "bom", "utf-16", "comment", "case", "quotes", "dashes", "no-break spaces"],
)
def test_a_file_as_people_save_it_gives_the_same(tools, saved):
    results = []
    for content in CLEAN.encode(), saved:
        Path("x.xml").write_bytes(content)
        assert tools("gpp.py", "x.xml").stderr == ""
        results.append(Path("gwrite_heat.ch").read_text())
    assert results[0] == results[1]
    assert 'adios_write (adios_handle, "temperature", t);' in results[0]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_another_encoding_is_named_with_its_line(weir, ending):
    text = CLEAN.replace("<method", "<!-- Ångström --><method").replace("\n", ending)
    Path("x.xml").write_bytes(text.encode("cp1252"))
    assert "x.xml:12: this line is not UTF-8" in weir("check", "x.xml", status=1).stderr


def test_a_file_that_is_cut_anywhere_is_an_error(tools):
    for length in range(0, len(CLEAN) - 1, 23):
        Path("cut.xml").write_text(CLEAN[:length])
        assert re.match(r"cut.xml:\d+: ", tools("adios_lint", "cut.xml", status=1).stderr)


def test_the_includes_of_gpp_serve_adios_s_examples(tools):
    require(INSTALLED.exists(), "libadios-examples")
    shutil.copytree(INSTALLED / "C/global-array", ".", dirs_exist_ok=True)
    for path in Path().glob("*.ch"):
        path.unlink()
    Path("public").symlink_to(tools.headers)
    tools("gpp.py", "adios_global.xml")
    for name in "adios_global.c", "adios_read_gpp.c":
        assert run(*launch(2), tools.build(name)).stderr == ""
    assert "double temperature {2, 10} = 0 / 19" in bpls("adios_global.bp", "-l")

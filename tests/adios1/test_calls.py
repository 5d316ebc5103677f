"""The tables of docs/from/adios1.md are true, and mistakes are told."""

import re
from pathlib import Path

import pytest
from processes import BUILD, SOURCE, require, run
from toolchains import PROGRAMS, WeirTools

PAGE = (SOURCE / "docs/from/adios1.md").read_text()


def table(heading):
    """The rows of the table under a heading, as lists of cells."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in re.findall(r"^\| .*", section, re.M)[1:]]


def calls(verdict=""):
    rows = [row for row in table("Calls") if row[1].startswith(verdict)]
    return {f"adios_{name}" for row in rows for name in re.findall(r"`(\w+)`", row[0])}


def plain(names):
    """Without the endings that tell forms of one call apart."""
    return {re.sub(r"(_v1|_1_2|_)$", "", name) for name in names}


def declared(headers):
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(map(Path.read_text, headers)), flags=re.S)
    return plain(re.findall(r"\b(adios_\w+) *\(", text))


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refused")
    return run(WeirTools().build(PROGRAMS / "refused.c", mpi=False, folder=folder), cwd=folder)


def test_the_table_has_the_calls_that_the_libraries_have():
    WeirTools()
    libraries = BUILD.glob("lib/libweir-adios1*.so")
    exported = re.findall(r" T (adios_\w+)", run("nm", "-D", "--defined-only", *libraries).stdout)
    assert calls() == plain(exported) == calls("supported") | calls("refused")


def test_the_table_has_every_call_of_adios():
    headers = [Path("/usr/include", path.name) for path in WeirTools().headers.glob("adios*.h")]
    require(headers[0].exists(), "libadios-dev")
    assert len(declared(headers)) > 100
    assert declared(headers) - calls() == set()


def test_refused_calls_fail_with_a_message(refused):
    assert set(refused.stdout.split()) == calls("refused")
    for name in calls("refused"):
        assert f"{name}() is not supported; " in refused.stderr
    sources = "".join(path.read_text() for path in (SOURCE / "compat/adios1").rglob("*.c"))
    bodies = re.findall(r"^\w.*?\b(adios_\w+)\([^{;]*\{\n(.*?)^\}", sources, re.M | re.S)
    assert {name for name, body in bodies if "REFUSE(" in body} <= calls("refused")


def test_a_mistake_costs_only_its_block(refused):
    assert "'line' needs 'first', which this step has not written yet" in refused.stderr
    assert "3 elements from 3 do not fit in the global dimension 5" in refused.stderr
    assert "read -1 1 2 3 -1\n" in refused.stderr


def test_the_table_has_every_method():
    source = (SOURCE / "compat/adios1/config/method.c").read_text()
    engines = dict(re.findall(r'^    \{"([A-Z]\w+)", "?(\w+)', source, re.M))
    listed = {
        name: "NULL" if row[1].startswith("refused") else re.search(r"`(\w+):", row[1])[1]
        for row in table("Methods")
        for name in re.findall(r"`(\w+)`", row[0])
    }
    assert listed == engines
    offered = re.findall(r'"(\w+)"', WeirTools()("adios_config", "-m").stdout)
    assert offered == [name for name, engine in engines.items() if engine != "NULL"]


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
@pytest.mark.parametrize("form", ["-DLATEST", "-DWEIR_ADIOS_1_2"])
def test_the_headers_compile_without_warnings(compiler, form):
    headers = WeirTools().headers
    names = ["adios.h", "adios_read.h"] if "1_2" in form else [h.name for h in headers.glob("*.h")]
    names = [name for name in names if name != "adios_read_v1.h"]
    Path("all.c").write_text("".join(f"#include <{name}>\n" for name in names))
    strict = "-Wall -Wextra -Werror -fsyntax-only -D_NOMPI".split()
    run(*compiler.split(), *strict, form, f"-I{headers}", "all.c")

"""The rules that keep the layers apart and libweir a good guest."""

import re
import shutil
from functools import cache

import pytest
from processes import BUILD, SOURCE, require, run
from symbols import RECORDS, exported, libraries, record_of, symbols

LIBWEIR = ["base", "net", "rpc", "dir", "store", "array"]
LAYERS = [*LIBWEIR, "launch", "overlay", "monitor", "flow", "tier", "web", "cli"]
# Public headers that are not named for their layer.
HEADER_LAYERS = {
    "mpi": "base",
    "engine": "array",
    "mesh": "array",
    "query": "array",
    "pipeline": "array",
    "parts": "array",
    "spool": "array",
    "steering": "array",
    "transform": "array",
    "keeper": "dir",
    "backend": "store",
    "compute": "store",
    "tuples": "store",
    "transport": "net",
    "filter": "overlay",
    "session": "overlay",
    "expression": "flow",
    "provenance": "flow",
    "weir": LIBWEIR[-1],
}
HEADERS = sorted((SOURCE / "include/weir").glob("*.h"))
PLUGINS = sorted((BUILD / "lib/weir").glob("*.so"))
LIBRARY = BUILD / "lib/libweir.so"
# Those that are for other languages and for other systems' programs follow their customs.
UPPER_LIBRARIES = [
    path
    for path in sorted((BUILD / "lib").glob("libweir-*.so"))
    if not path.name.startswith(("libweir-fortran", "libweir-adios1", "libweir-iel"))
]

UNWELCOME = """exit _exit _Exit quick_exit abort __assert_fail err errx error raise
    signal sigaction sysv_signal __sysv_signal bsd_signal sigset
    stdout printf vprintf __printf_chk __vprintf_chk puts putchar""".split()


def includes(path):
    return re.findall(r'^\s*#\s*include\s*([<"][^>"]+)', path.read_text(), re.M)


@cache
def plugin_folders():
    lists = (SOURCE / "src").rglob("CMakeLists.txt")
    return [
        path.parent
        for path in lists
        if re.search(r"^\s*weir_plugin(_parts)?\(", path.read_text(), re.M)
    ]


def is_plugin(path):
    return any(folder in path.parents for folder in plugin_folders() if folder.parent.name != "src")


def may_compat_include(home, path, include):
    """A compatibility layer has Weir's public headers and its own. Its public ones stand alone."""
    name = include[1:]
    is_public = path.parent == home / "include"
    if include[0] == "<":
        return not (SOURCE / "src" / name).exists() and not (is_public and "weir/" in name)
    folders = [home / "include"] + [home] * (not is_public)
    return ".." not in name and any((folder / name).exists() for folder in folders)


def may_include(path, include):
    """Whether the file at `path`, in src/, include/ or compat/, may have this #include."""
    top, folder = path.relative_to(SOURCE).parts[:2]
    if top == "compat":
        return may_compat_include(SOURCE / top / folder, path, include)
    layer = folder if top == "src" else HEADER_LAYERS.get(path.stem, path.stem)
    name = include[1:]
    if name.startswith("weir/"):
        header = name.removeprefix("weir/").removesuffix(".h")
        return LAYERS.index(HEADER_LAYERS.get(header, header)) <= LAYERS.index(layer)
    if (SOURCE / "compat" / name).exists():
        return layer == "cli" and path.name == "check.c" and name.endswith("/check.h")
    if include[0] == "<":
        return not (SOURCE / "src" / name).exists()
    if top == "include" or ".." in name:
        return False
    target = path.parent / name if (path.parent / name).exists() else SOURCE / "src" / name
    if is_plugin(path):
        return is_plugin(target)
    return SOURCE / "src" / layer in target.parents or (name == "base/support.h" and layer != "cli")


def test_layers_include_only_what_is_below_them():
    files = [*HEADERS, *(SOURCE / "src").rglob("*.[ch]"), *(SOURCE / "compat").rglob("*.[ch]")]
    assert len(files) > len(HEADERS)
    assert [(f, i) for f in files for i in includes(f) if not may_include(f, i)] == []


@pytest.mark.parametrize(
    "path, include",
    [
        ("src/net/any.c", "<weir/array.h"),
        ("src/net/any.c", "<weir/weir.h"),
        ("src/array/any.c", '"net/endpoint.h'),
        ("src/array/any.c", '"../base/io.h'),
        ("src/array/any.c", '"base/io.h'),
        ("src/array/any.c", "<base/io.h"),
        ("src/cli/any.c", '"base/support.h'),
        ("src/array/any.c", "<adios1/config/check.h"),
        ("src/cli/any.c", "<adios1/config/xml.h"),
        ("compat/adios1/any.c", '"base/support.h'),
        ("compat/adios1/any.c", "<array/engine/bp/bp.h"),
        ("compat/adios1/include/any.h", '"core.h'),
        ("compat/adios1/include/any.h", "<weir/base.h"),
        ("include/weir/base.h", "<weir/array.h"),
        ("include/weir/array.h", '"base/support.h'),
    ],
)
def test_the_rule_catches(path, include):
    assert not may_include(SOURCE / path, include)


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_a_public_header_compiles_alone(header, compiler, tmp_path):
    flags = []
    if header.name == "mpi.h":
        require(shutil.which("mpicc"), "Open MPI")
        flags = [f"-isystem{folder}" for folder in run("mpicc", "--showme:incdirs").stdout.split()]
    (tmp_path / "alone.c").write_text(f"#include <weir/{header.name}>\n" * 2)
    strict = "-Wall -Wextra -Werror -pedantic-errors -fsyntax-only".split()
    run(*compiler.split(), *strict, *flags, f"-I{SOURCE}/include", "alone.c")


def test_options_can_be_made_in_place_in_cxx(tmp_path):
    (tmp_path / "options.cc").write_text(
        "#include <weir/launch.h>\n#include <weir/weir.h>\n"
        "int main() { return WEIR_REQUEST(.deadline = 5)->deadline != 5 ||\n"
        "    WEIR_LAUNCH(.keep = 1)->keep != 1 ||\n"
        "    WEIR_CONNECT(.kind = WEIR_UNRELIABLE)->size != sizeof(weir_connect_options_t); }\n"
    )
    run(
        *"c++ -std=c++20 -Wall -Werror -pedantic-errors".split(),
        f"-I{SOURCE}/include",
        "options.cc",
    )
    run("./a.out")


def public_functions(layers):
    text = "".join(h.read_text() for h in HEADERS if HEADER_LAYERS.get(h.stem, h.stem) in layers)
    declared = re.findall(r"^WEIR_API [^;(]*?\b(weir_\w+)\(", text, re.M)
    return {name for name in declared if not name.endswith("_plugin")}


@pytest.mark.parametrize("library, table", [("libweir.so", "-D"), ("libweir.a", "-g")])
def test_libweir_exports_its_public_functions_and_nothing_else(library, table):
    assert symbols(BUILD / "lib" / library, table, "--defined-only") == public_functions(LIBWEIR)


@pytest.mark.parametrize("layer", ["launch", "overlay", "monitor", "flow", "tier"])
def test_an_upper_library_exports_its_public_functions_and_nothing_else(layer):
    assert exported(BUILD / f"lib/libweir-{layer}.so") == public_functions([layer])


def test_the_opendiel_library_exports_its_public_functions_and_nothing_else():
    require((BUILD / "lib/libweir-iel.so").exists(), "MPI")
    text = "".join(path.read_text() for path in (SOURCE / "compat/iel/include").glob("*.h"))
    declared = set(re.findall(r"^IEL_API [^;(]*?\b(\w+)\(", text, re.M))
    assert declared == exported(BUILD / "lib/libweir-iel.so")


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in [*libraries(BUILD), *RECORDS.iterdir()]})
)
def test_a_library_exports_what_is_recorded(name):
    library = BUILD / f"lib/{name}.so"
    require(library.exists(), f"the packages for {name}")
    record, found = record_of(library), exported(library)
    recorded = set(record.read_text().split()) if record.exists() else set()
    lost, new = sorted(recorded - found), sorted(found - recorded)
    assert not lost, f"programs that use {lost} would no longer start; put them back"
    assert not new, f"to promise {new} for good, run: python3 tests/package/symbols.py {BUILD}"


@pytest.mark.parametrize(
    "library", [LIBRARY, *UPPER_LIBRARIES, *PLUGINS], ids=lambda path: path.name
)
def test_no_library_exits_handles_signals_or_prints(library):
    imported = symbols(library, "-D", "--undefined-only")
    assert "__cxa_finalize" in imported
    if library.name == "weir-transport-ofi.so":
        # It only puts back what libfabric replaces, which tests/net/test_fabrics.c checks.
        imported.remove("sigaction")
    assert imported.isdisjoint(UNWELCOME), imported.intersection(UNWELCOME)


def test_libweir_links_nothing_large():
    linked = run("ldd", LIBRARY).stdout
    assert "libc.so" in linked
    assert not re.findall(r"lib(?:mpi|uc[pstm]|fabric|hdf5|netcdf|rados|adios)\S*", linked)


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_a_plugin_imports_nothing_of_weir_and_exports_one_function(plugin):
    imported = symbols(plugin, "-D", "--undefined-only")
    assert [name for name in imported if name.startswith("weir_")] == []
    assert "libweir" not in run("ldd", plugin).stdout
    (name,) = exported(plugin)
    assert re.fullmatch(r"weir_\w+_plugin", name)

"""An installed Weir, used from outside the checkout."""

import os
import shutil
from pathlib import Path

import pytest
from processes import BUILD, FERRET_DATA, SOURCE, build_setting, require, run

SANITIZE = build_setting("WEIR_SANITIZE")
FLAGS = f"-fsanitize={SANITIZE}" if SANITIZE else ""


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    prefix = tmp_path / "any prefix"
    run("cmake", "--install", BUILD, "--prefix", prefix)
    shutil.copytree(SOURCE / "tests/package/consumer", ".", dirs_exist_ok=True)
    shutil.copy(SOURCE / "examples/writer.c", ".")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
    return prefix


def assert_works(program, prefix, shared):
    run(program, "wave.weir")
    dump = run(prefix / "bin/weir", "dump", "wave.weir", "height", "--step=4", "--count=3")
    assert dump.stdout == "4 4.25 4.5\n"
    assert (b"libweir.so" in run("readelf", "-d", program, text=False).stdout) == shared
    assert not shared or str(prefix) in run("ldd", program).stdout


def compile_with(flags):
    """eval, as make does, for the space in the prefix."""
    run("sh", "-c", f'eval "cc {FLAGS} -o program writer.c clash.c {flags}"')


def test_pkg_config_alone(prefix):
    compile_with("$(pkg-config --cflags --libs weir)")
    assert_works("./program", prefix, shared=True)


def test_pkg_config_brings_the_layers_below(prefix):
    run("sh", "-c", f'eval "cc {FLAGS} layers.c $(pkg-config --cflags --libs weir-overlay)"')
    assert run("./a.out").stdout == "launched\n"


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers cannot be linked statically")
def test_pkg_config_statically(prefix):
    compile_with("-static $(pkg-config --static --cflags --libs weir)")
    assert_works("./program", prefix, shared=False)


def test_the_cmake_package(prefix):
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={FLAGS}")
    run("cmake", "--build", "build")
    assert_works("build/shared", prefix, shared=True)
    assert_works("build/static", prefix, shared=False)
    assert run("build/layers").stdout == "launched\n"


def test_the_command_finds_its_library_and_plugins_after_a_move(prefix):
    require(FERRET_DATA.exists() and list(prefix.glob("lib/weir/*netcdf*")), "NetCDF and its data")
    moved = prefix.rename(Path("moved").absolute())
    os.symlink(moved / "bin/weir", "weir")
    assert "ROSE" in run("./weir", "ls", FERRET_DATA / "etopo120.cdf").stdout
    info = run("./weir", "info").stdout
    assert str(moved) in info and str(BUILD) not in info

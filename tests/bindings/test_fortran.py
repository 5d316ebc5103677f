"""Fortran programs, built against an installed Weir."""

import re
import shutil
from pathlib import Path

import pytest
from processes import BUILD, SOURCE, build_setting, mpirun, require, run

HERE = Path(__file__).parent
SANITIZE = build_setting("WEIR_SANITIZE")


@pytest.fixture
def build(tmp_path, monkeypatch):
    require(shutil.which("gfortran"), "gfortran")
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(tmp_path / "prefix/lib/pkgconfig"))
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    flags = ["-std=f2018", "-Wall", "-Werror", *[f"-fsanitize={SANITIZE}"] * bool(SANITIZE)]
    flags += run("pkg-config", "--cflags", "--libs", "weir-fortran").stdout.split()
    return lambda source, compiler="gfortran": run(compiler, source, "-o", "program", *flags)


def test_the_manual_runs(build):
    manual = (SOURCE / "docs/arrays/fortran.md").read_text()
    Path("fields.f90").write_text(re.search(r"```fortran\n(.*?)```", manual, re.S)[1])
    build("fields.f90")
    assert float(run("./program").stdout) == 24 * 273
    assert "libmpi" not in run("ldd", "program").stdout


def test_the_installed_source_needs_only_the_c_library(build, weir):
    folder = Path("prefix/share/weir/fortran")
    sources = [folder / name for name in ("weir.f90", "weir_mpi.f90", "glue.c", "mpi.c")]
    flags = run("pkg-config", "--cflags", "--libs", "weir").stdout.split()
    flags += [f"-fsanitize={SANITIZE}"] * bool(SANITIZE)
    run("mpifort", *sources, HERE / "ranks.f90", "-o", "program", *flags)
    copy = weir.start("cp", "stream:live", "copy.weir")
    run(*mpirun(1), "./program")
    copy.finish()
    assert weir("dump", "copy.weir", "a").stdout == "0 1\n"


def test_c_sees_fortrans_values_in_order_and_without_ghost_cells(build, weir, serve):
    build(HERE / "values.f90")
    serve()
    result = run("./program", status=1)
    assert result.stdout.split() == ["checked"] and "no variable 'absent'" in result.stderr
    assert weir("dump", "run.weir", "T").stdout == "11 12 13 14\n21 22 23 24\n31 32 33 34\n"
    assert weir("dump", "run.weir", "backwards").stdout == "14 12\n"
    assert weir("dump", "run.weir", "half", "--start=2").stdout == "1 2\n"
    assert weir.ls("run.weir")["variables"][0]["dimensions"] == ["y", "x"]
    assert weir("get", "/p", "greeting").stdout == "hello"


def test_steering(build):
    Path("weir.ini").write_text("[f]\nto = null:\nsteer = dt=0.25&every=-3&mode=fine\n")
    build(HERE / "steering.f90")
    assert run("./program").stdout.split() == ["checked"]


def test_ranks_with_either_kind_of_communicator(build, weir):
    build(HERE / "ranks.f90", "mpifort")
    copy = weir.start("cp", "stream:live", "copy.weir")
    run(*mpirun(3), "./program")
    copy.finish()
    weir("diff", "run.weir", "copy.weir")
    for name in "ab":
        assert weir("dump", "copy.weir", name).stdout == "0 1\n10 11\n20 21\n"

"""The other compiler and the other MPI. Every other test has gcc and Open MPI."""

import shutil

from installed import OFFLINE, UNOPTIMISED, assert_runs_the_main_job, settings_for, slowly
from processes import SOURCE, require, run


def test_it_builds_with_clang_and_mpich(tmp_path):
    require(shutil.which("clang") and shutil.which("mpicc.mpich"), "clang and MPICH")
    prefix = tmp_path / "prefix"
    flags = (
        f"-DCMAKE_C_COMPILER=clang -DMPI_EXECUTABLE_SUFFIX=.mpich -DWEIR_WERROR=ON {UNOPTIMISED}"
    )
    places = f"BUILD={tmp_path}/build", f"PREFIX={prefix}"
    slowly("make", "-C", SOURCE, "install", *places, f"CMAKE_FLAGS={flags}")
    assert "clang" in run("readelf", "-p", ".comment", prefix / "lib/libweir.so").stdout

    mpich = {
        "MPICC": "mpicc.mpich -cc=clang",
        "MPIFORT": "mpifort.mpich",
        "MPIRUN": "mpirun.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1",
    }
    assert_runs_the_main_job(OFFLINE, settings_for(prefix) | mpich)
    for program in "job/heat", "job/ranks", prefix / "lib/weir/command/mpi.so":
        linked = run("ldd", program).stdout
        assert "libmpich.so" in linked and "libmpi.so" not in linked

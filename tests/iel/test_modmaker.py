"""Programs that know nothing of modules, run as modules."""

import json
import os
from pathlib import Path

import pytest
from drivers import STOCK, drive, write
from processes import require

C = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int runs, total(void);
/* MPI_Comm fake = MPI_COMM_WORLD; { */
static const MPI_Comm world = MPI_COMM_WORLD;
int main(int argc, char **argv) {
    int rank, flag;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    flag = getopt(argc, argv, "x");
    int sum = total();
    if (rank == 0)
        printf("c %d %d %c [%s] MPI_COMM_WORLD; exit(1)\n", ++runs, sum, flag, argv[optind]);
    MPI_Finalize();
    if (rank == 0)
        exit(0);
}
"""
CXX = """
#include "mpi.h"
#include <vector>
#include "one.h"
extern "C" int total() {
    static MPI_Comm comm = MPI_COMM_WORLD;
    std::vector<int> value{ONE * SCALE};
    MPI_Allreduce(MPI_IN_PLACE, value.data(), 1, MPI_INT, MPI_SUM, comm);
    return value[0];
}
"""
FREE = """\ufeffprogram free ! MPI_COMM_WORLD isn't code here
  use settings
  use MPI, only: MPI_IN_PLACE, MPI_INTEGER, MPI_SUM, Mpi_Comm_&
     &World
  character(20) :: word
  call MPI_Init(ierr)
  call get_command_argument(1, word)
  allocate(kept(1)); kept = 1
  call MPI_Allreduce(MPI_IN_PLACE, kept(1), 1, MPI_INTEGER, MPI_SUM, & ! it's "in place
     mpi_comm_world, ierr)
  call MPI_Comm_rank(comm, me, ierr)
  call total(n)
  open(newunit=iu, file="left-open", position="append")
  if (me == 0) write(iu, '(a,2i2,1x,a)') "free MPI_COMM_WORLD ! stop", kept, n, trim(word)
  call MPI_Finalize(ierr)
  stop
end
""".replace("\n", "\r\n")
SETTINGS = """module settings
  use mpi, only: MPI_COMM_WORLD
  private
  integer, parameter, public :: comm = MPI_COMM_WORLD
  integer, allocatable, public :: kept(:)
end module
"""
FIXED = f"""      SUBROUTINE TOTAL(N)
C     MPI_COMM_WORLD ISN'T CODE HERE
      INCLUDE 'Common.inc'
{"      CALL MPI_COMM_SIZE(MPI_ CO":<72}CARD0040
*
     1MM_WORLD, N, IERR)
\tIF (N .GT. 2) STOP 9
      END
"""


def files(folder, sources):
    for name, text in sources.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text.encode())
    return folder


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def modmaker(weir):
    require(STOCK.exists(), "a build with MPI")
    environment = {**os.environ, "CFLAGS": "", "CXXFLAGS": "", "FFLAGS": ""}
    return lambda *words, **options: weir("modmaker", *words, env=environment, **options)


def test_programs_with_the_same_names_run_side_by_side_and_again(modmaker):
    odd = "it's $a #1"
    mixed = files(f"{odd}/mixed", {"main.c": C, "lib/total.cpp": CXX, "inc/one.h": "#define ONE 1"})
    sources = {"a.f90": FREE, "z.f90": SETTINGS, "old.f": FIXED}
    fortran = files(f"{odd}/old", {**sources, "Common.inc": "      INCLUDE 'MPIF.H'"})
    before = snapshot(odd)
    first = json.loads(modmaker(mixed, "--compile=-DSCALE=10", "--ranks", "2", "--json").stdout)
    second = json.loads(
        modmaker(fortran, "--name", "total", "--output", "o ut", "--ranks", "2", "--json").stdout
    )
    assert snapshot(odd) == before
    assert first["built"] and first["module"]["library"] == "mixed-module/libmixed.so"
    assert sorted(source["language"] for source in first["sources"]) == ["c", "c++"]
    assert "! MPI_COMM_WORLD isn't code here" in Path("o ut/1-a.f90").read_text()

    write(
        first["config"].replace("args = ()", 'args = ("-x", "a b")'),
        second["config"].replace("args = ()", 'args = ("word")'),
        rest="""workflow = { s = { a = { order = ("mixed", "total"); iterations = 2; };
                                   b = { order = ("mixed"); }; }; };""",
    )
    assert drive(4, STOCK).stdout == "c 1 20 x [a b] MPI_COMM_WORLD; exit(1)\n" * 3
    assert Path("left-open").read_text() == "free MPI_COMM_WORLD ! stop 2 2 word\n" * 2


def test_a_folders_headers_are_found_as_its_own_build_would_find_them(modmaker):
    main = """#include <mpi.h>
        #include <stdio.h>
        #include <time.h>
        #include <grid/size.h>
        #include "time.h"
        #include "which.h"
        #  include "table.c"
        // #include "other.c"
        MPI_Comm world = MPI_COMM_WORLD;
        int main(void) { printf("%d %d %s %d\\n", SIZE, other(), WHICH, table + !time(NULL)); }"""
    sources = {"a/which.h": '#define WHICH "wrong"', "include/grid/size.h": "#define SIZE 4"}
    sources |= {"s;c/main.c": main, "s;c/which.h": '#define WHICH "right"'}
    sources |= {"s;c/time.h": "int other(void);", "s;c/other.c": "int other(void) { return 5; }"}
    Path("w.cfg").write_text(
        modmaker(files("p", sources | {"s;c/table.c": "int table = 6;"})).stdout
    )
    assert drive(1, STOCK).stdout == "4 5 right 6\n"


def test_what_cannot_be_made_is_explained(modmaker):
    files(".", {"notes.txt": "", "lib.c": "int f(void) { return 0; }", "mine/x": ""})
    files(".", {"two.f90": "use mpi\n\ninteger :: a = 1, b = MPI_COMM_WORLD\nend"})
    assert "No such file" in modmaker("absent.c", status=1).stderr
    assert "is no C, C++ or Fortran" in modmaker("notes.txt", status=1).stderr
    assert "has no C, C++ or Fortran" in modmaker("mine", status=1).stderr
    assert "did not make it" in modmaker("lib.c", "--output", "mine", status=1).stderr
    assert "--name takes" in modmaker("lib.c", "--name", "a;b", status=2).stderr
    assert "two.f90:3: a module's MPI_COMM_WORLD" in modmaker("two.f90", status=1).stderr
    assert "undefined reference to `main'" in modmaker("lib.c", status=1).stderr

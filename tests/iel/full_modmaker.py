"""The ways in which a program ends, and what else takes a compiler's time."""

import json
from pathlib import Path

from drivers import STOCK, drive, mpi_environment, write

ENDINGS = {
    "returns.c": ("int main(void) { return 4; }", 4),
    "falls.c": ("int main(void) { }", 0),
    "aborts.c": ("#include <mpi.h>\nint main(void) { MPI_Abort(MPI_COMM_WORLD, 5); }", 5),
    "exits.cpp": ("#include <cstdlib>\nint main() { std::exit(6); }", 6),
    "forks.c": (
        "#include <stdlib.h>\n#include <unistd.h>\n#include <sys/wait.h>\n"
        "int main(void) { int s; if (!fork()) exit(7); wait(&s); return WEXITSTATUS(s) + 1; }",
        8,
    ),
    "stops.f": ("      STOP 9\n      END\n", 9),
    "says.f90": ("stop 'enough'\nend", 0),
    "errs.f90": ("error stop 'no'\nend", 1),
    "leaves.F90": ("#define CODE 10\ncall exit(CODE)\nend", 10),
    "modern.f90": (
        "use mpi_f08\ntype(MPI_Comm) :: c = MPI_COMM_WORLD\ncall MPI_Init()\n"
        "call MPI_Comm_size(c, n)\ncall MPI_Barrier(MPI_COMM_WORLD)\n"
        "!$omp parallel\n!$ call flush()\n!$omp end parallel\n"
        "call MPI_Finalize()\nstop 10 + n\nend",
        11,
    ),
}


def test_each_ending_ends_the_module_alone(weir):
    modules = []
    for name, (text, _) in ENDINGS.items():
        Path(name).write_text(text)
        made = weir("modmaker", name, "--json", "--compile", "-fopenmp")
        modules.append(json.loads(made.stdout)["config"])
    write(*modules)
    errors = drive(len(modules), STOCK, status=1).stderr
    for name, (_, status) in ENDINGS.items():
        failure = f"module '{Path(name).stem}' failed"
        if status:
            assert f"{failure} on its rank 0: it ended with status {status}\n" in errors
        else:
            assert failure not in errors


def test_the_printed_lines_run_under_weir_run(weir):
    Path("size.c").write_text(
        "#include <mpi.h>\n#include <stdio.h>\nint main(int c, char **v) { int n; MPI_Init(&c, &v);"
        'MPI_Comm_size(MPI_COMM_WORLD, &n); printf("of %d\\n", n); MPI_Finalize(); }'
    )
    Path("w.cfg").write_text(weir("modmaker", "size.c", "--ranks", "2").stdout)
    weir("run", "w.cfg", env=mpi_environment())
    logs = "".join(path.read_text() for path in Path("weir-runs/w.1/logs").iterdir())
    assert logs.count("of 2\n") == 2

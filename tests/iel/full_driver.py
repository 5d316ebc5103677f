"""What takes seconds: deadlocks, floods, many modules, and a driver built as a user builds it."""

import filecmp
import os
from pathlib import Path

import pytest
from drivers import (
    LAPLACE,
    SCRIPT,
    drive,
    filled,
    module,
    mpi_environment,
    results,
    trace,
    weighted,
    write,
)
from processes import BUILD, build_setting, run

PROGRAMS = Path(__file__).parent / "programs"


def test_opendiels_own_file_gives_the_serial_result_under_weir_run(weir):
    Path("w.cfg").write_text((LAPLACE / "opendiel.cfg").read_text())
    Path("driver").symlink_to(LAPLACE / "driver")
    run(LAPLACE / "laplace-serial", "500")
    weir("run", "w.cfg", env=mpi_environment())
    assert filecmp.cmp("serial.out", "laplace.out", shallow=False)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_laplace_is_the_serial_one_on_any_number_of_modules(count, weir):
    Path("w.cfg").write_text(run(LAPLACE / "workflow", str(count), "40").stdout)
    Path("driver").symlink_to(LAPLACE / "driver")
    run(LAPLACE / "laplace-serial", "1000", "40")
    drive(count, "./driver")
    assert filecmp.cmp("serial.out", "laplace.out", shallow=False)
    os.remove("laplace.out")
    weir("run", "w.cfg", env=mpi_environment())
    assert filecmp.cmp("serial.out", "laplace.out", shallow=False)


def test_modules_that_all_wait_are_told_so_and_sleep_until_then():
    write(
        module("a", "naps", "get b", "naps", "forgive", reads=[(0, 0)], writes=[(1, 1)]),
        module("b", "get a", "forgive", reads=[(1, 1)], writes=[(0, 0)]),
        module("c", "tget never -1 1", "forgive"),
        rest="num_shared_bc = 2; tuple_space_size = 1;",
    )
    drive(3)
    before, verdict, after = results("a")
    assert "4" in [verdict[0], results("b")[0][0]]
    assert "no tuple 'never' will come" in results("c")[0]
    assert 100 < int(after) - int(before) < 2000


def test_a_slow_partner_is_no_deadlock_and_a_flood_waits_for_it():
    row = [(0, 999_999)]
    write(
        module("source", "fill - 0 999999 1", "put sink 100", "memory", writes=row),
        module("sink", "sleep 3", "get source 100", "get source", "forgive", reads=row),
        rest="num_shared_bc = 1000000;",
    )
    drive(2)
    assert results("source")[0] == results("sink")[0] == "0"
    assert int(results("source")[1]) < (700_000 if build_setting("WEIR_SANITIZE") else 150_000)
    assert "'source' has ended" in results("sink")[1]


@pytest.mark.parametrize("puts, waits", [(10, False), (11, True)])
def test_the_most_unread_puts(puts, waits):
    """Eight are short of 64 MiB. The sink fetches one ahead, but gets none before the tuple."""
    row = [(0, 999_999)]
    write(
        module("source", f"put sink {puts}", "tput 1 0 1 1", "forgive", writes=row),
        module("sink", "tget 1 0 1", "get source 9", "forgive", reads=row),
        rest="num_shared_bc = 1000000; tuple_space_size = 1;",
    )
    drive(2)
    said = results("source")[0] + results("sink")[0]
    assert ("never" in said, results("sink")[1]) == (waits, "0")


def test_a_rank_that_fails_does_not_leave_the_others_in_mpi():
    write(module("pair", "fail", "ranks", size=2))
    assert "its other ranks go on" in drive(2, status=1).stderr


def test_under_weir_run_a_failed_putter_ends_the_wait(weir):
    write(
        module("getter", "tget 1 0 1"),
        module("putter", "fail"),
        rest=f'tuple_space_size = 1; driver = "{SCRIPT}";',
    )
    weir("run", "w.cfg", status=1, env=mpi_environment())
    assert "module 'putter' has failed" in results("getter")[0]


def test_under_weir_run_a_tuple_is_awaited_only_while_someone_may_put_it(weir):
    write(
        module("getter", "tget 1 0 1", "tget 2 0 1", "forgive", reads=[(0, 0)]),
        module("partner", "note", writes=[(0, 0)]),
        module("other", "tget never -1 1", "forgive"),
        module("putter", "sleep 8", "tput 1 0 4 2"),
        rest=f'num_shared_bc = 1; tuple_space_size = 1; driver = "{SCRIPT}";',
    )
    weir("run", "w.cfg", env=mpi_environment())
    slow, never = results("getter")
    assert slow == "0 4 2"
    assert never.startswith("4 ") and "no tuple '2' will come" in never
    assert "no tuple 'never' will come" in results("other")[0]
    assert [row[0] for row in trace()].index("other") > [row[0] for row in trace()].index("getter")
    assert not list(Path("weir-runs/w.1").glob("stall-*"))


def test_a_driver_listens_where_its_file_says_and_refuses_a_budget():
    write(module("a", "tput 1 0 4 2"), rest='tuple_space_size = 1; listen = "nowhere0";')
    assert "nowhere0" in drive(1, status=1).stderr
    write(module("a", "note"), rest="cores = 1;")
    assert "'cores' needs `weir run`" in drive(1, status=1).stderr


def test_an_installation_builds_a_driver_with_its_own_main_and_a_fortran_module(tmp_path, weir):
    environment = mpi_environment()
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = Path("first").rename(tmp_path / "moved")
    environment["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "weir-iel", env=environment).stdout.split()
    flags += [f"-fsanitize={name}" for name in [build_setting("WEIR_SANITIZE")] if name]
    run("mpicc", "-c", PROGRAMS / "own_main.c", *flags)
    run("mpifort", "own_main.o", PROGRAMS / "calls.f90", *flags, "-o", "driver")
    assert str(BUILD) not in run("ldd", "driver").stdout
    write(
        '{ function = "added"; shared_bc_read = ([2, 3]); shared_bc_write = ([0, 1]); }',
        '{ function = "calls"; args = ("a b", ""); shared_bc_read = ([0, 1]);'
        "  shared_bc_write = ([2, 3]); }",
        rest="num_shared_bc = 3; tuple_space_size = 1;",
    )
    assert sorted(drive(2, "./driver").stdout.split("\n")) == ["", "C has 11 22", "Fortran is done"]
    assert "End (own_main.c)" in Path("iel-timer.1.txt").read_text()
    run(prefix / "bin/weir", "run", "w.cfg", env=environment)

    Path("hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }')
    Path("w.cfg").write_text(run(prefix / "bin/weir", "modmaker", "hello.c").stdout)
    assert drive(1, prefix / "lib/weir/iel-driver").stdout == "hello\n"


def test_a_run_keeps_to_the_file_that_it_began_with(weir):
    edit = '{ name = "edit"; command = ["cp", "/dev/null", "w.cfg"]; }'
    workflow = 'workflow = { s = { g = { order = ("edit", "late"); }; }; };'
    write(edit, module("late", "note"), rest=f'driver = "{SCRIPT}"; {workflow}')
    weir("run", "w.cfg", env=mpi_environment())
    assert [row[0] for row in trace()] == ["late"]


def test_the_most_elements_that_two_modules_share():
    def share(count, status):
        row, end = [(0, count - 1)], f"{count - 1} {count - 1}"
        source = module("source", f"fill - 0 {count - 1} 5", "put sink", writes=row)
        sink = module("sink", "get source", f"sum - {end}", reads=row)
        write(source, sink, rest=f"num_shared_bc = {count};")
        return drive(2, status=status).stderr

    most = 1 << 27
    assert "share over 134217728 elements one way" in share(most + 1, 1)
    share(most, 0)
    assert results("sink") == ["0", weighted(filled(most - 1, most - 1, 5))]

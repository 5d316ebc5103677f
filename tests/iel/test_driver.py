"""OpenDIEL's calls, in a driver that runs alone and under `weir run`."""

import filecmp
import random
import shutil
from pathlib import Path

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
from processes import require, run


def test_opendiels_own_file_gives_the_serial_result():
    require(LAPLACE.exists(), "a build with MPI")
    shutil.copy(LAPLACE / "opendiel.cfg", ".")
    Path("driver").symlink_to(LAPLACE / "driver")
    run(LAPLACE / "laplace-serial", "500")
    drive(4, "./driver", "opendiel.cfg")
    assert filecmp.cmp("serial.out", "laplace.out", shallow=False)
    assert not list(Path().glob(".weir*"))


def test_groups_keep_their_order_and_modules_their_own_ranks():
    # The second put is never read, and must not reach the reader's next run.
    twice = ["fill - 0 0 5", "put reader", "fill - 0 0 6", "put reader"]
    write(
        module("wide", "ranks", size=2),
        module("narrow", "ranks", *twice, writes=[(0, 0)]),
        module("reader", "sum - 0 0", "get narrow", "sum - 0 0", reads=[(0, 0)]),
        module("after", "note"),
        module("last", "note"),
        rest="""num_shared_bc = 2; workflow = {
            one = { num_set_runs = 2;
                    a = { order = ("wide", "narrow"); iterations = 2; };
                    b = { order = ("after"); depends = ("a"); };
                    r = { order = ("reader"); iterations = 2; }; };
            two = { c = { order = ("last"); depends = ("b"); }; }; };""",
    )
    drive(5)
    iteration = ["wide"] * 2 + ["narrow"] * 3
    order = [row[0] for row in trace() if row[0] != "reader"]
    assert order == (iteration * 2 + ["after"]) * 2 + ["last"]
    assert results("wide", 1) == ["2"] * 4
    assert results("narrow")[::3] == ["1"] * 4
    assert results("reader") == ["0", "0", "5"] * 4


def test_random_ranges_of_a_huge_boundary_arrive_as_a_model_says():
    chance = random.Random(9)
    base, names = 10**12, ["a", "b", "c"]

    def pieces():
        cuts = sorted(chance.sample(range(base, base + 3000), 40))
        return [(first, last - 1) for first, last in zip(cuts, cuts[1:], strict=False)]

    written = pieces()
    writes = {name: written[i::3] for i, name in enumerate(names)}
    reads = {name: pieces()[::2] for name in names}
    modules = []
    for i, name in enumerate(names):
        others = [other for other in names if other != name]
        orders = [f"fill - {first} {last} {1000 * i}" for first, last in writes[name]]
        orders += [f"exchange {other} 3" for other in others]
        orders += [f"sum - {base} {base + 3000}", "memory"]
        size = 1 if name == "c" else 2
        modules.append(
            module(name, *orders, "forgive", size=size, reads=reads[name], writes=writes[name])
        )
    write(*modules, rest=f"num_shared_bc = {2 * base}L;")
    drive(5)
    for name, rank in [("a", 0), ("b", 0), ("c", 0), ("a", 1), ("b", 1)]:
        expected = {}
        for i, writer in enumerate(names[: 3 - rank]):
            for first, last in writes[writer]:
                for index, value in filled(first, last, 1000 * i + rank).items():
                    if writer == name or any(a <= index <= b for a, b in reads[name]):
                        expected[index] = value
        *exchanges, total, kibibytes = results(name, rank)
        assert total == weighted(expected)
        assert int(kibibytes) < 400_000
        assert exchanges[0] == "0"
        assert exchanges[1] == "0" if rank == 0 else "no counterpart in 'c'" in exchanges[1]


def test_wrong_ended_and_failed_partners_are_errors():
    write(
        module(
            "patient",
            *["get nobody", "get patient", "get stranger", "put brief", "get brief 3"],
            *["get broken", "tget 1 0 1", "tput 1 1 1 1"],
            reads=[(0, 1)],
        ),
        module("brief", "put patient 2", writes=[(0, 0)]),
        module("broken", "fail", writes=[(1, 1)]),
        module("stranger", "note"),
        module("heir", "note"),
        rest="""num_shared_bc = 2; tuple_space_size = 1; workflow = { all = {
            a = { order = ("patient"); }; b = { order = ("brief", "stranger"); };
            c = { order = ("broken"); }; d = { order = ("heir"); depends = ("c"); }; }; };""",
    )
    errors = drive(4, status=1).stderr
    expected = [
        (2, "has no module 'nobody'"),
        (2, "'patient' is this module"),
        (2, "neither it nor 'stranger'"),
        (2, "'brief' reads nothing"),
        (3, "'brief' has ended"),
        (3, "'broken' has failed"),
        (3, "module 'broken' has failed"),
        (2, "there is no server 1"),
    ]
    for result, (code, words) in zip(results("patient"), expected, strict=True):
        assert result.startswith(f"{code} ") and words in result
    assert results("stranger") and not results("heir")
    assert "module 'broken' failed on its rank 0: it ended with status 3" in errors
    assert "module 'patient' failed" in errors  # though it returned success
    assert "group 'd' is stopped" in errors


def test_tuples_queue_stripe_and_outlast_a_run_if_critical():
    large = 5_000_003
    write(
        module(
            "giver",
            *["tget go -1 1", "tput 7 0 0 0", "tput 7 1 10 1", f"tput 7 1 {large} 2"],
            *[f"tput x -1 {large} 3", "itput y -1 100 4", "tput plain -1 5 5"],
            *[f"critical 9 1 {large} 6", "critical kept -1 9 7", "checkpoint saved"],
            *["restore saved", "itput 8 0 100 8"],
        ),
        module(
            "taker",
            *["probe x", "tput go -1 1 0", "tget 7 1 0", "tget 7 1 1", "tget 7 1 1", "tget 7 0 1"],
            *["tget x -1 1", "probe x", "itget y -1", "itget 8 0", "tget 9 1 1"],
            *["tput 9 1 1 1", "tget 9 1 1"],
        ),
        rest="tuple_space_size = 2;",
    )
    drive(2)
    assert set(results("giver")[1:]) == {"0"}
    assert results("taker") == [
        *["0", "0", "0 10 1", "0 10 1", f"0 {large} 2", "0 0 0", f"0 {large} 3", "0"],
        *["0 100 4", "0 1 99", "0 100 8", "0 1 99", f"0 {large} 6", "0", "0 1 1"],
    ]
    write(
        module("heir", "restore saved", "tget 9 1 1", "tget kept -1 1", "probe plain"),
        rest="tuple_space_size = 2;",
    )
    drive(1)
    assert results("heir") == ["0", f"0 {large} 6", "0 9 7", "0"]


def test_a_driver_refuses_before_anything_starts():
    write(module("a", "note", size=3), module("b", "note"))
    assert "mpirun -n 4" in drive(1, status=1).stderr
    write(module("a", "note"), '{ function = "sleep"; }')
    assert "w.cfg:3: the driver has no function 'sleep'" in drive(2, status=1).stderr
    write(module("a", "note"), '{ name = "b"; command = ["true"]; }')
    assert "w.cfg:3: 'command' needs `weir run`" in drive(2, status=1).stderr
    assert not Path("trace").exists()
    assert {"script", "ielTupleServer"} <= set(run(SCRIPT, "--list").stdout.split())


def test_weir_run_gives_each_module_its_log_arguments_and_tuples(weir):
    odd = "print 'a  b' \"$HOME\""
    write(
        module("left", odd, "exchange right", "tget 1 0 1", reads=[(0, 0)], writes=[(1, 1)]),
        module("right", "print right", "exchange left", reads=[(1, 1)], writes=[(0, 0)]),
        module("apart", "tput 1 0 4 2"),
        rest=f'num_shared_bc = 2; tuple_space_size = 1; driver = "{SCRIPT}";',
    )
    weir("run", "w.cfg", env=mpi_environment())
    assert results("left") == ["0", "0 4 2"]
    logs = [path.read_text() for path in Path("weir-runs/w.1/logs").iterdir()]
    (left,) = [log for log in logs if odd in log]
    (right,) = [log for log in logs if "print right" in log]
    assert "print right" not in left and "attempt none" not in left + right

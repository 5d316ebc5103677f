"""The operators of weir cp, alone and under mpirun, against numpy."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from processes import BUILD, mpirun, run
from puppet import Orders, run_ranks, write_steps

LEVELS = BUILD / "examples/levels.so"


@pytest.fixture(autouse=True)
def ignore_leaks_of_mpi(request, monkeypatch, scratch_folder):
    if "alone" not in request.node.name:
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


@pytest.fixture(params=["alone", "three ranks"])
def cp(request, weir):
    launcher = [] if request.param == "alone" else mpirun(3)
    return lambda *words, status=0: run(*launcher, weir.path, "cp", *words, status=status)


def write_field(location="in.weir", steps=2):
    """Gives T by step. Rank 1's block overlaps rank 0's, and loses there."""
    whole = np.random.default_rng(0).normal(size=(steps, 9, 14))
    ranks = [Orders(), Orders()]
    ranks[0].dimensions("T", "y", "x").dimensions("x", "x").attribute("T", "units", "K")
    ranks[0].write("x", np.arange(14, dtype="int16"), constant=True)
    for step, field in enumerate(whole):
        ranks[0].write("T", field[:5], (0, 0), field.shape)
        ranks[1].write("T", np.vstack([field[4:5] * 0, field[5:]]), (4, 0), field.shape)
        for rank, orders in enumerate(ranks):
            orders.write("p", np.int32([rank, step, 5][rank:]), local=True).commit(
                step, n=step, s="é"
            )
    run_ranks(location, ranks)
    return whole


def test_a_plain_copy_keeps_everything(weir, cp):
    write_field()
    said = cp("in.weir", "out.weir", "--verbose", "--codec", "zstd").stderr
    assert said.count("copied 2 steps") == 1
    weir("diff", "in.weir", "out.weir")


def test_a_selection_takes_coordinates_with_it(weir, cp, array):
    whole = write_field()
    cp("in.weir", "out.nc", "--select", "3:8, 1::4", "--var=T", "--var=x", "--var=n")
    assert (array("out.nc", "T", 1) == whole[1, 3:8, 1::4]).all()
    assert array("out.nc", "x").tolist() == [1, 5, 9, 13]


def test_a_selection_goes_by_names_and_spares_cell_bounds_alone(weir, writer, array):
    field = np.arange(30.0).reshape(5, 6)
    edges = {name: np.arange(2.0 * n).reshape(n, 2) for name, n in zip("yx", field.shape)}
    out = writer("in.weir")
    for name, bounds in edges.items():
        out.dimensions(f"{name}_bnds", name, "nv").write(f"{name}_bnds", bounds)
        out.attribute(name, "bounds", f"{name}_bnds").write(name, bounds[:, 0])
    out.dimensions("T", "y", "x").dimensions("turned", "x", "y").dimensions("U", "y", "xu")
    out.commit(T=field, turned=field.T, U=field).close()
    weir("cp", "in.weir", "out.weir", "--select", "1:3,::2")
    part = field[1:3, ::2]
    expected = {"T": part, "U": part, "turned": part.T}
    expected |= {"y_bnds": edges["y"][1:3], "x_bnds": edges["x"][::2]}
    for name, values in expected.items():
        assert np.array_equal(array("out.weir", name), values), name


def test_random_selections_and_blocks_alone(weir, array):
    whole = write_field(steps=1)[0]
    random = np.random.default_rng(2)
    for _ in range(25):
        first, length, stride, block = random.integers(1, 9, (4, 2))
        slices = tuple(slice(a - 1, a + 2 * n, s) for a, n, s in zip(first, length, stride))
        flags = ["--select", ",".join(f"{s.start}:{s.stop}:{s.step}" for s in slices)]
        flags += ["--blocks", f"{block[0]},{block[1]}"] * (block[0] % 2)
        weir("cp", "in.weir", "out.weir", "--force", *flags)
        assert np.array_equal(array("out.weir", "T"), whole[slices]), flags


def test_blocks_are_reorganised(weir, cp):
    write_field()
    cp("in.weir", "out.weir", "--blocks", "9,2")
    weir("diff", "in.weir", "out.weir")
    said = weir("query", "out.weir", "T", "--count=9,2", "--summary", "--verbose").stderr
    assert "scanned 0 B" in said


def test_reductions_and_histograms(weir, cp, array):
    part = write_field()[1, 2:, :5]
    flags = ["--reduce", "min,max,Mean, deviation,sum,count", "--histogram=-1:1:4"]
    cp("in.weir", "out.weir", "--select", "2:,:5", *flags)
    names = ["min", "max", "mean", "deviation", "sum", "count", "below", "above"]
    expected = [part.min(), part.max(), part.mean(), part.std(), part.sum(), part.size]
    expected += [(part < -1).sum(), (part > 1).sum()]
    assert np.allclose([array("out.weir", f"T_{name}", 1) for name in names], expected, 1e-12)
    assert (array("out.weir", "T_histogram", 1) == np.histogram(part, 4, (-1, 1))[0]).all()
    assert [array("out.weir", name, 1) for name in ("p_sum", "x_max", "n")] == [12, 4, 1]


def test_particles_are_sorted_together(weir, cp, array):
    sort_particles(weir, cp, array, "position:1")


def sort_particles(weir, cp, array, key):
    random = np.random.default_rng(3)
    columns = {
        "energy": random.choice([-np.inf, -1.5, -0.0, 0.0, 2, np.nan], 500),
        "position": random.normal(size=(500, 3)).astype("float32"),
        "kind": random.integers(-2, 3, 500).astype("int8"),
        "id": np.arange(500, dtype="uint64"),
    }
    ranks = [Orders() for _ in range(3)]
    for orders, (first, end) in zip(ranks, [(0, 10), (10, 10), (10, 500)]):
        for name, values in columns.items():
            start = (first, 0)[: values.ndim]
            place = {"start": start, "shape": values.shape} if name == "id" else {"local": True}
            orders.write(name, values[first:end], **place)
        orders.commit(other=np.arange(3))
    run_ranks("in.weir", ranks)
    cp("in.weir", "out.weir", "--sort", key)
    order = np.argsort(columns[key] if key in columns else columns["position"][:, 1], kind="stable")
    assert (array("out.weir", "id") == order).all()
    assert (array("out.weir", "position") == columns["position"][order]).all()
    assert array("out.weir", "other").tolist() == [0, 1, 2]


def test_sorting_minds_no_empty_block_and_no_constant(weir, writer, cp, array):
    position = np.arange(6.0).reshape(3, 2)
    out = writer("in.weir").write("mesh", [7, 8, 9], constant=True).commit(key=[2, 1])
    out.write("position", np.zeros((0, 0)), local=True).write("position", position, local=True)
    out.commit(key=[3, 2, 1]).close()
    cp("in.weir", "out.weir", "--sort", "key")
    assert np.array_equal(array("out.weir", "position", 1), position[::-1])
    assert array("out.weir", "mesh", 1).tolist() == [7, 8, 9]


def test_a_query_skips_most_of_what_is_sorted_alone(weir, writer, array):
    key = np.random.default_rng(5).permutation(3 << 17).astype("int32")
    writer("in.weir").commit(key=key).close()
    weir("cp", "in.weir", "out.weir", "--sort", "key")
    assert (array("out.weir", "key") == np.sort(key)).all()
    found = weir("query", "out.weir", "key", "--below=10", "--total", "--verbose")
    assert found.stdout == "0 10\n" and "scanned 512 KiB" in found.stderr


def test_a_plugin_has_the_first_pass_of_the_writers(weir, cp, start, array):
    shutil.copy(LEVELS, "levels.so")
    whole = np.random.default_rng(4).normal(size=(2, 40, 30))
    ranks = [Orders(), Orders()]
    for field in whole:
        for rank, orders in enumerate(ranks):
            orders.write("T", field[20 * rank :][:20], (20 * rank, 0), field.shape).commit()
    run_ranks("plain.weir, in.weir?first_pass=./levels.so", ranks)
    sender = weir.start("cp", "in.weir", "stream:live")
    cp("stream:live", "out.weir", "--plugin", "./levels.so")
    sender.finish()
    assert (array("out.weir", "levels", 1) == np.histogram(whole[1], 10)[0]).all()
    assert array("out.weir", "range", 1).tolist() == [whole[1].min(), whole[1].max()]
    said = cp("plain.weir", "bad.weir", "--plugin", "./levels.so", status=1).stderr
    assert said.count("in initialise() of step 0: the writer needs first_pass") == 1


@pytest.mark.parametrize("to", ["out.weir", "out.weir?async=on"])
def test_damage_that_one_rank_meets_stops_them_all(weir, writer, damage, to):
    out = writer("in.weir").commit(T=np.zeros((3, 20000)))
    out.commit(T=np.vstack([np.zeros((2, 20000)), np.full(20000, 1.25)])).close()
    damage("in.weir", np.full(100, 1.25).tobytes())
    said = run(*mpirun(3), weir.path, "cp", "in.weir", to, status=1).stderr
    assert said.count("weir: in.weir") == 1 and "stopped after 1 step" in said
    assert weir.ls("out.weir")["steps"] == 1


def test_a_changed_constant_costs_no_step_in_the_background(weir, writer, cp):
    write_steps(writer("in.weir"), range(2)).close()
    again = writer("in.weir?mode=append").write("mesh", np.int32([7, 8, 9, 10]), constant=True)
    write_steps(again, range(2, 4)).close()
    cp("in.weir", "out.weir?async=on")
    weir("diff", "in.weir", "out.weir")


def test_the_ranks_follow_a_switch_to_a_file_and_back(weir, start, writer, values):
    Path("weir.ini").write_text("[fields]\nto = stream:live\n")
    out, steps = writer("fields"), 0
    copy = start(*mpirun(3), weir.path, "cp", "stream:live", "out.weir", "--blocks", "2,2")
    for to, sign in ("a.weir?async=on", "a.weir"), ("stream:live, b.weir?vars=n", "b.weir"):
        write_steps(out, range(steps, steps := steps + 4))
        Path("new.ini").write_text(f"[fields]\nto = {to}\n")
        Path("new.ini").replace("weir.ini")
        while not Path(sign).exists():
            assert steps < 10000
            write_steps(out, range(steps, steps := steps + 1))
    write_steps(out, range(steps, steps + 4)).close()
    copy.finish()
    assert values("out.weir", "n", dtype=int) == list(range(steps + 4))


def test_a_source_that_one_rank_cannot_resolve_stops_them_all(weir, sample):
    Path("0.ini").write_text("")
    Path("1.ini").write_text("[run]\nfrm = run.weir\n")
    script = 'WEIR_CONFIG=$OMPI_COMM_WORLD_RANK.ini "$0" cp run out.weir'
    assert "frm" in run(*mpirun(2), "sh", "-c", script, weir.path, status=1).stderr


def test_ranks_with_their_own_arguments(weir, sample, monkeypatch):
    line = [*mpirun(2), "sh", "-c", '"$0" cp run.weir copy$OMPI_COMM_WORLD_RANK.weir', weir.path]
    assert "WEIR_MPI=off" in run(*line, status=1).stderr
    monkeypatch.setenv("WEIR_MPI", "off")
    run(*line)
    weir("diff", "copy0.weir", "copy1.weir")


@pytest.mark.parametrize(
    "line, status, complaint",
    [
        ("--select 3:3,:", 2, "FIRST below END"),
        ("--select ::0,:", 2, "FIRST:END[:STRIDE]"),
        ("--select 1:2:3:4", 2, "FIRST:END[:STRIDE]"),
        ("--select -1:,:", 2, "FIRST:END[:STRIDE]"),
        ("--select :,", 2, "FIRST:END[:STRIDE]"),
        ("--blocks 0,1", 2, "a size for each"),
        ("--reduce median", 2, "min,max"),
        ("--reduce min --sort T", 2, "join two"),
        ("--select :,:,:", 1, "3 dimensions"),
        ("--select 7:,:", 1, "beyond the shape of T"),
        ("--sort T", 1, "from T:0 to T:3"),
        ("--sort n", 1, "scalar"),
        ("--sort U", 1, "no variable 'U'"),
        ("--plugin levels.so", 1, "put ./ before it"),
        ("--plugin ./absent.so", 1, "absent.so"),
        ("--codec rot13", 1, "rot13"),
    ],
)
def test_a_wrong_operator_spares_the_destination_alone(weir, writer, line, status, complaint):
    write_steps(writer("run.weir"), range(1)).close()
    weir("cp", "run.weir", "out.weir")
    assert (
        complaint
        in weir("cp", "run.weir", "out.weir", "--force", *line.split(), status=status).stderr
    )
    weir("diff", "run.weir", "out.weir")

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from processes import run
from puppet import Orders, field, run_ranks, write_steps


def names(listing):
    return [variable["name"] for variable in listing["variables"]]


@pytest.mark.parametrize("by_stream", [False, True])
def test_everything_is_kept(weir, writer, by_stream):
    out = write_steps(writer("a.weir"), range(1))
    out.dimensions("", "time").dimensions("halves", "x").attribute("", "authors", ["A", "B"])
    out.attribute("mesh", "units", "m").attribute("halves", "_FillValue", np.float32(-1))
    for start in 0, 4:
        out.write("halves", np.float32([1, 2]), (start,), (6,))
    out.write("p", [1, 2], local=True).write("p", np.zeros(0, int), local=True)
    out.write("p", [3], local=True).write("late", 2.5, constant=True)
    out.commit(note="héllo", blank="", z=np.complex64([1j]), none=np.zeros((0, 3)))
    out.attribute("mesh", "units", "km").commit().close()
    if by_stream:
        sender = weir.start("cp", "a.weir", "stream:s")
        weir("cp", "stream:s", "b.weir")
        sender.finish()
    else:
        result = weir("cp", "a.weir", "b.weir")
        assert result.stdout == result.stderr == ""
    assert weir.ls("b.weir") | {"runs": None} == weir.ls("a.weir") | {"runs": None}
    assert weir.ls("b.weir")["step_dimension"] == "time"
    weir("diff", "a.weir", "b.weir")
    assert weir("dump", "b.weir", "halves", "--step=1").stdout == "1 2 -1 -1 1 2\n"


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_blocks_keep_their_winners(weir, values, seed):
    random = np.random.default_rng(seed)
    ranks = [Orders() for _ in range(3)]
    model = np.full((6, 7), -1.0)
    for rank, orders in reversed(list(enumerate(ranks))):
        orders.attribute("T", "_FillValue", -1.0).write("s", rank).write("p", [rank], local=True)
        for _ in range(3):
            y, x = random.integers(4, size=2)
            block = random.random(random.integers(1, 4, size=2))
            model[y : y + block.shape[0], x : x + block.shape[1]] = block
            orders.write("T", block, (y, x), model.shape)
        orders.commit()
    run_ranks("a.weir", ranks)
    weir("cp", "a.weir", "b.weir")
    assert values("b.weir", "T") == model.ravel().tolist()
    assert values("b.weir", "s", dtype=int) == [0]
    assert values("b.weir", "p", dtype=int) == [0, 1, 2]


@pytest.mark.parametrize(
    "steps, kept", [("1:3", [1, 2]), ("3:", [3, 4]), (":1", [0]), ("4:99", [4])]
)
def test_a_range_of_steps_keeps_the_constants(weir, sample, values, steps, kept):
    weir("cp", "run.weir", "out.weir", "--steps", steps)
    assert values("out.weir", "n", dtype=int) == kept
    assert values("out.weir", "mesh", dtype="int32") == [0, 1, 2, 3]
    assert weir.ls("out.weir")["first_time"] == kept[0] / 2


def test_chosen_variables(weir, writer):
    write_steps(writer("run.weir"), range(2)).commit(late=1).close()
    assert weir("cp", "run", "out", "--var", "late", "--var=T", "--var=T").stderr == ""
    assert names(weir.ls("out")) == ["T", "late"]


@pytest.mark.parametrize(
    "flags, complaint", [("--var T --var Q", "no variable 'Q'"), ("--steps 5:", "no step")]
)
def test_asking_for_nothing_fails_and_changes_nothing(weir, sample, flags, complaint):
    assert complaint in weir("cp", "run", "new", *flags.split(), status=1).stderr
    assert not Path("new.weir").exists()
    weir("cp", "run", "old")
    weir("cp", "run", "old", "--force", *flags.split(), status=1)
    assert weir("diff", "run", "old").stderr == ""


def test_replacing_needs_force(weir, sample):
    weir("cp", "run.weir", "out.weir", "--steps", ":2")
    Path("weir.ini").write_text("[both]\nto = null:, out.weir\n")
    for name in "out.weir", "out", "both", "out.weir?mode=create":
        assert "--force" in weir("cp", "run.weir", name, status=1).stderr
    assert weir.ls("out.weir")["steps"] == 2
    weir("cp", "run.weir", "out.weir", "--force")
    assert weir.ls("out.weir")["steps"] == 5


def test_append_and_rewind_need_no_force(weir, sample):
    weir("cp", "run.weir", "out.weir?mode=append", "--steps", ":2")
    weir("cp", "run.weir", "out.weir?mode=append", "--steps", "2:")
    weir("diff", "run.weir", "out.weir")
    for kept in 3, 0:
        weir("cp", "run.weir", f"out.weir?rewind={kept}", "--steps", f"{kept}:")
        weir("diff", "run.weir", "out.weir")


def restarted(writer, name, mesh):
    """Two steps, and two more from a writer that appends and writes the mesh again."""
    write_steps(writer(name), range(2)).close()
    second = writer(f"{name}?mode=append").write("mesh", np.int32(mesh), constant=True)
    write_steps(second, range(2, 4)).close()


def test_a_restart_with_the_same_mesh_is_copied_anywhere(weir, writer):
    restarted(writer, "run.weir", [0, 1, 2, 3])
    weir("cp", "run.weir", "null:, out.weir")
    weir("diff", "run.weir", "out.weir")


def test_a_restart_with_another_mesh_keeps_both(weir, writer, damage):
    restarted(writer, "run.weir", [7, 8, 9, 10])
    weir("cp", "run.weir", "out.weir")
    assert weir("dump", "out.weir", "mesh").stdout == "0 1 2 3\n# step 2\n7 8 9 10\n"
    assert weir("diff", "run.weir", "out.weir").stderr == ""
    assert weir.ls("out.weir")["variables"][0]["max"] == 10
    assert "mesh changes at step 2" in weir("cp", "run.weir", "null:", status=1).stderr

    write_steps(writer("plain.weir"), range(4)).close()
    assert "step 2: mesh differs" in weir("diff", "run.weir", "plain.weir", status=1).stdout
    damage("run.weir", np.int32([7, 8, 9, 10]).tobytes())
    assert "step 2, mesh" in weir("check", "run.weir", status=1).stderr


@pytest.mark.parametrize(
    "name",
    "run.weir run ./run.weir run.weir/ sub/../run.weir link.weir here/run.weir alias"
    " run.weir?mode=append run.weir?rewind=1 null:,run.weir run.weir/inner.weir".split(),
)
def test_the_source_is_never_overwritten(weir, sample, name):
    os.mkdir("sub")
    os.symlink("run.weir", "link.weir")
    os.symlink(".", "here")
    Path("weir.ini").write_text("[alias]\nto = other.weir, link.weir\n")
    before = {path: path.read_bytes() for path in Path("run.weir").iterdir()}
    assert "overwrite the source" in weir("cp", "run.weir", name, "--force", status=1).stderr
    assert {path: path.read_bytes() for path in Path("run.weir").iterdir()} == before


def test_a_growing_file_is_followed_to_its_end(weir, writer):
    out = write_steps(writer("run.weir"), range(2))
    copy = weir.start("cp", "run.weir", "out.weir")
    copy.wait_for("waiting for the next step of run.weir")
    write_steps(out, range(2, 4)).close()
    copy.finish()
    weir("diff", "run.weir", "out.weir")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_steps_copied(weir, writer, values, number):
    write_steps(writer("run.weir"), range(2))
    copy = weir.start("cp", "run.weir", "out.weir")
    copy.wait_for("waiting")
    copy.send_signal(number)
    assert "stopped after 2 steps" in copy.finish(status=-number).stderr
    assert weir.ls("out.weir")["writer"] == "lost"
    assert values("out.weir", "T", "--step=1") == field(1).ravel().tolist()


def test_a_full_destination_keeps_its_earlier_steps(weir, writer):
    writer("run.weir").commit(x=np.zeros(10)).commit(x=np.zeros(1 << 20)).close()
    script = 'ulimit -f 1024; exec "$0" cp run.weir out.weir'
    assert "too large" in run("sh", "-c", script, weir.path, status=1).stderr
    assert "ok, 1 step," in weir("check", "out.weir").stdout

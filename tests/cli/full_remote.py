"""`weir cp` over ssh: cuts, faults and replacements."""

import contextlib
import os
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from far import AWKWARD, either_way, ends, far, noise, steps_in, tree
from processes import SOURCE, run, until
from puppet import PROGRAM, Orders, field, run_ranks, write_steps
from sshd import sshd

MIB = 1 << 20
pytestmark = pytest.mark.usefixtures("ssh")


@either_way
@pytest.mark.parametrize("name", ["big.bin", "big.weir"])
def test_a_cut_transfer_resumes(weir, writer, wire, pulls, name):
    if name == "big.bin":
        noise(40 * MIB).tofile(name)
    else:
        writer(name).commit(x=noise(20 * MIB)).commit(x=noise(20 * MIB, 1)).close()
    wire.reset(limit=30 * MIB)
    assert "the same command" in weir("cp", *ends(pulls, name, "to/"), status=1).stderr
    assert not Path("to", name).exists()

    def is_put_aside():
        with contextlib.suppress(FileNotFoundError):  # rsync may be moving what it has
            size = sum(map(len, tree("to").values()))
            return size > 20 * MIB and not list(Path("to").glob(".big*"))
        return False

    until(is_put_aside)
    wire.reset()
    weir("cp", *ends(pulls, name, "to/"))
    assert wire.bytes < 20 * MIB
    assert os.listdir("to") == [name]
    run("diff", "-r", name, f"to/{name}")


@either_way
def test_a_folder_is_added_to_and_nothing_is_replaced_unasked(weir, pulls):
    Path(AWKWARD, "sub").mkdir(parents=True)
    Path(AWKWARD, "sub", AWKWARD).write_text("one")
    weir("cp", *ends(pulls, AWKWARD, "to*"))
    Path(AWKWARD, "new").write_text("two")
    weir("cp", *ends(pulls, AWKWARD, "to*"))
    assert tree("to*") == tree(AWKWARD)

    before = Path("to*/new").stat()
    Path("to*/new").write_text("tw0")
    os.utime("to*/new", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "differs in new" in weir("cp", *ends(pulls, AWKWARD, "to*"), status=1).stderr
    assert "--force" in weir("cp", *ends(pulls, f"{AWKWARD}/new", "to*"), status=1).stderr
    assert Path("to*/new").read_text() == "tw0"
    weir("cp", *ends(pulls, f"{AWKWARD}/new", "to*"), "--force")
    weir("cp", *ends(pulls, f"{AWKWARD}/new", "to*"))
    assert tree("to*") == tree(AWKWARD)


@either_way
def test_following_sends_each_step_once_and_mends_what_was_unfinished(weir, writer, wire, pulls):
    source = f"{AWKWARD}.weir"
    sim = writer("file:" + source.replace("\\", "\\\\")).commit(x=noise(16 * MIB))
    copy = weir.start("cp", *ends(pulls, source, "copy.weir"))
    for step in range(1, 5):
        until(lambda: steps_in(weir, "copy.weir") == step)  # noqa: B023
        weir("check", "copy.weir")
        (data,) = Path("copy.weir").glob("data-*")
        with data.open("ab") as file:  # as if it had been copied before its writer filled it
            file.write(bytes(1000))
        sim.commit(x=noise(MIB, step))
    until(lambda: steps_in(weir, "copy.weir") == 5)
    weir("check", "copy.weir")
    sim.close()
    copy.finish()
    assert tree("copy.weir") == tree(source)
    assert wire.bytes < 22 * MIB


@either_way
def test_the_copy_has_whole_steps_wherever_it_is_cut(weir, writer, wire, pulls):
    sim, random, arrays = writer("run.weir"), np.random.default_rng(7), []
    for _ in range(6):
        arrays.append(noise(3 * MIB, len(arrays)))
        sim.commit(x=arrays[-1])
        wire.reset(limit=random.integers(2 * MIB, 7 * MIB))
        weir.start("cp", *ends(pulls, "run.weir", "copy.weir"), "--no-follow").wait()
        for step in range(steps_in(weir, "copy.weir")):
            raw = weir("dump", "copy.weir", "x", "--raw", f"--step={step}", text=False).stdout
            assert raw == arrays[step].tobytes()
    wire.reset()
    sim.close()
    weir("cp", *ends(pulls, "run.weir", "copy.weir"))
    assert tree("copy.weir") == tree("run.weir")


@either_way
def test_steps_that_lie_among_each_others_bytes_arrive_whole(weir, start, pulls):
    """Ranks that write in the background share a data file, and may be steps apart."""
    for name in "orders.0", "orders.1":
        os.mkfifo(name)
    start(PROGRAM, "orders.0", "orders.1")
    with open("orders.0", "wb", 0) as first, open("orders.1", "wb", 0) as second:
        ranks = Orders(), Orders()
        ranks[0].send, ranks[1].send = first.write, second.write
        for rank in ranks:
            rank.order("open", "run.weir?async=on")
        copy = None
        for step in range(200):
            for size, rank in zip([60000, 3000], ranks):
                rank.write("x", noise(size, step), local=True).commit()
            if step > 20 and Path("run.weir/head-000001").exists():
                copy = copy or weir.start("cp", *ends(pulls, "run.weir", "copy.weir"))
                weir("check", "copy.weir" if Path("copy.weir").exists() else "run.weir")
        for rank in ranks:
            rank.close()
    copy.finish()
    assert tree("copy.weir") == tree("run.weir")


@either_way
def test_a_dead_writers_steps_are_copied_and_its_successors_added(weir, writer, pulls):
    write_steps(writer("run.weir"), range(3)).kill()
    os.utime("run.weir/claim-000001", (0, 0))
    assert "did not finish" in weir("cp", *ends(pulls, "run.weir", "copy.weir")).stderr
    assert steps_in(weir, "copy.weir") == 3
    write_steps(writer("run.weir?mode=append"), range(3, 5)).close()
    weir("cp", *ends(pulls, "run.weir", "copy.weir"))
    assert tree("copy.weir") == tree("run.weir")


@either_way
def test_steps_that_only_the_copy_has_need_force(weir, writer, sample, damage, pulls):
    operands = ends(pulls, "run.weir", "copy.weir")
    weir("cp", *operands)
    weir("cp", *operands)
    first = tree("copy.weir")
    damage("run.weir", field(2).tobytes())
    assert "differs" in weir("cp", *operands, status=1).stderr
    write_steps(writer("run.weir?rewind=2"), [7]).close()
    assert "--force" in weir("cp", *operands, status=1).stderr
    assert tree("copy.weir") == first
    weir("cp", *operands, "--force")
    assert tree("copy.weir") == tree("run.weir")

    shutil.rmtree("run.weir")
    write_steps(writer("run.weir"), range(9)).close()
    Path("copy.weir/notes").write_text("mine")
    assert "--force" in weir("cp", *operands, status=1).stderr
    weir("cp", *operands, "--force")
    assert tree("copy.weir") == {**tree("run.weir"), "notes": b"mine"}


@either_way
def test_the_users_own_files_in_a_copy_are_not_replaced_unasked(weir, sample, pulls):
    operands = ends(pulls, "run.weir", "copy.weir")
    Path("run.weir/notes").write_text("old")
    weir("cp", *operands)
    Path("copy.weir/notes").write_text("new")
    assert "differs in notes" in weir("cp", *operands, status=1).stderr
    assert Path("copy.weir/notes").read_text() == "new"


@either_way
def test_a_file_that_is_being_written_is_not_replaced(weir, writer, sample, pulls):
    sim = write_steps(writer("live.weir"), range(2))
    operands = ends(pulls, "run.weir", "live.weir")
    assert "has a writer" in weir("cp", *operands, "--force", status=1).stderr
    write_steps(sim, [2]).close()
    assert steps_in(weir, "live.weir") == 3


@either_way
def test_a_weir_file_within_a_folder_is_replaced_whole(weir, writer, pulls):
    for folder in "from", "to":
        Path(folder).mkdir()
    for name in "to/run.weir", "to/run.weir?mode=append", "to/other.weir":
        write_steps(writer(name), range(3)).close()
    write_steps(writer("from/run.weir"), [7]).close()
    for name in "to/data-000009-0", "to/run.weir/notes":
        Path(name).write_text("mine")
    kept = {name: data for name, data in tree("to").items() if "run.weir/" not in name}
    Path("from").chmod(0o777)
    Path("to").chmod(0o700)
    weir("cp", *ends(pulls, "from", "to"), "--force")
    assert tree("to") == {**kept, "run.weir/notes": b"mine", **tree("from")}
    assert Path("to").stat().st_mode & 0o777 == 0o700


def test_a_folder_goes_into_a_full_stop_under_its_name(weir):
    Path("far/images").mkdir(parents=True)
    Path("far/images/one").write_text("1")
    weir("cp", far("far/images"), ".")
    assert tree("images") == {"one": b"1"} and not Path("one").exists()


@either_way
def test_what_rsync_would_pass_over_is_refused(weir, pulls):
    os.mkfifo("pipe")
    assert "neither a file" in weir("cp", *ends(pulls, "pipe", "x"), status=1).stderr
    Path("file").write_text("1")
    Path("link").symlink_to("nothing")
    assert "is not a file" in weir("cp", *ends(pulls, "file", "link"), status=1).stderr


def test_checkpoints_that_expire_go_from_the_copy_too(weir, writer):
    sim = write_steps(writer("run.weir?keep=2"), range(2))
    copy = weir.start("cp", "run.weir", far("copy.weir"))
    until(Path("copy.weir").exists)
    write_steps(sim, range(2, 30)).close()
    copy.finish()
    weir("diff", "run.weir", "copy.weir")
    assert tree("copy.weir").keys() == tree("run.weir").keys()


def test_copies_to_one_place_take_turns(weir, writer):
    sim, copies = writer("run.weir"), []
    for step in range(4):
        write_steps(sim, [step])
        copies.append(weir.start("cp", "run.weir", far("copy.weir"), "--no-follow"))
    for copy in copies:
        copy.finish()
    assert steps_in(weir, "copy.weir") == 4
    weir("check", "copy.weir")


def test_other_formats_and_home_paths(weir, sample, ssh):
    weir("cp", "run.weir", "run.bp")
    weir("cp", "run.bp", "ssh://far/~/")
    weir("diff", "run.bp", Path(ssh[-1]).parent / "run.bp")
    assert "cannot become" in weir("cp", "run.weir", far("x.nc"), status=1).stderr
    assert "no such file" in weir("cp", far("none"), "x", status=1).stderr


@pytest.mark.parametrize("name", ["run.bp", "indexed.bp"])
def test_an_unclosed_bp_file_is_refused_with_a_remedy(weir, ssh, name):
    shutil.copytree(SOURCE / "tests/bp/version-1", ".", dirs_exist_ok=True)
    assert "not closed" in weir("cp", name, far("sent.bp"), status=1).stderr
    assert "not closed" in weir("cp", far(name), "sent.bp", status=1).stderr
    assert not Path("sent.bp").exists()
    weir("cp", name, "whole.bp")
    weir("cp", "whole.bp", far("sent.bp"))
    weir("diff", name, "sent.bp")


def test_a_refused_login_is_told(weir, sample, ssh, monkeypatch):
    monkeypatch.setenv("WEIR_SSH", shlex.join([*ssh, "-o", "PubkeyAuthentication=no"]))
    errors = weir("cp", "run.weir", far("x.weir"), status=1).stderr
    assert "Permission denied" in errors and "cannot log in to far" in errors


def test_the_users_own_connection_is_used_and_left(weir, writer, start, wire, monkeypatch):
    shared = [*shlex.split(os.environ["WEIR_SSH"]), "-S", "master"]
    master = start(*shared, "-M", "-N", "far")
    until(Path("master").exists)
    monkeypatch.setenv("WEIR_SSH", shlex.join(shared))
    write_steps(writer("run.weir"), range(3)).close()
    weir("cp", "run.weir", far("copy.weir"))
    copy = weir.start("cp", "stream:s", far("live.weir"))
    weir("cp", "run.weir", "stream:s")
    copy.finish()
    weir("diff", "copy.weir", "live.weir")
    assert wire.logins == 1 and master.poll() is None


@either_way
def test_a_stream_of_several_ranks_goes_through_one_port(weir, wire, pulls):
    def ranks():
        orders = [Orders() for _ in range(3)]
        for step in range(4):
            for rank, each in enumerate(orders):
                each.write("x", noise(MIB, 3 * step + rank), [rank * MIB], [3 * MIB]).commit()
        return orders

    there = f"ssh://far/stream:{Path.cwd()}/"
    operands = (there + "sim", "stream:viz") if pulls else ("stream:sim", there + "viz")
    copy, viewer = weir.start("cp", *operands), weir.start("cp", "stream:viz", "seen.weir")
    run_ranks("stream:sim, run.weir", ranks())
    copy.finish()
    viewer.finish()
    weir("diff", "run.weir", "seen.weir")
    assert 12 * MIB < wire.bytes < 13 * MIB and wire.logins == 1


def test_a_live_copy_that_cannot_start_costs_no_step(weir, writer, sample, monkeypatch):
    sim = write_steps(writer("stream:sim"), range(5))
    source = f"ssh://far/stream:{Path.cwd()}/sim"
    assert "--force" in weir("cp", source, "run.weir", status=1).stderr
    with monkeypatch.context() as changed:
        changed.setenv("WEIR_REMOTE_PROGRAM", "no-such-weir")
        assert "needs weir on far" in weir("cp", source, "x.weir", status=1).stderr
    with monkeypatch.context() as changed, sshd() as strict:
        changed.setenv("WEIR_SSH", shlex.join(strict))
        assert "cannot forward" in weir("cp", source, "x.weir", status=1).stderr
        assert "cannot forward" in weir("cp", "stream:sim", far("x.weir"), status=1).stderr
    copy = weir.start("cp", source, "x.weir")
    sim.close()
    copy.finish()
    weir("diff", "run.weir", "x.weir")


@pytest.mark.parametrize("fault", ["writer", "wire", signal.SIGINT, signal.SIGKILL])
def test_a_live_copy_ends_on_both_hosts(weir, writer, wire, fault):
    sim = write_steps(writer("stream:sim"), range(2))
    copy = weir.start("cp", f"ssh://far/stream:{Path.cwd()}/sim", f"{Path.cwd()}/x.weir")
    until(lambda: Path("x.weir/head-000001").exists() and steps_in(weir, "x.weir") == 2)
    if fault == "writer":
        sim.kill()
    elif fault == "wire":
        wire.reset(limit=1)
        write_steps(sim, [2])
    else:
        copy.send_signal(fault)
    copy.finish(status=1 if isinstance(fault, str) else -fault)
    until(lambda: str(Path.cwd()) not in run("ps", "-eww", "-o", "args").stdout)
    assert "did not finish" in weir("ls", "x.weir").stderr

"""`weir cp` over ssh. full_remote.py has the cases that take long."""

import signal
from pathlib import Path

import pytest
from far import AWKWARD, either_way, ends, far, steps_in, tree
from processes import until
from puppet import write_steps

pytestmark = pytest.mark.usefixtures("ssh")


@either_way
def test_a_file_arrives_under_any_name_with_one_login(weir, wire, pulls):
    Path(AWKWARD).write_bytes(b"image")
    weir("cp", *ends(pulls, AWKWARD, f"new {AWKWARD}/-{AWKWARD}"))
    assert tree(f"new {AWKWARD}") == {f"-{AWKWARD}": b"image"}
    assert wire.logins == 1


def test_a_copy_ends_though_its_parent_ignores_sigchld(weir):
    Path("file").write_bytes(b"image")
    weir(
        "cp", "file", far("copy"), preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )
    assert Path("copy").read_bytes() == b"image"


def test_a_growing_file_is_followed_to_its_end(weir, writer):
    run = write_steps(writer("run.weir"), range(2))
    copy = weir.start("cp", "run.weir", far("copy.weir"))
    until(lambda: steps_in(weir, "copy.weir") == 2)
    write_steps(run, range(2, 5)).close()
    copy.finish()
    assert tree("copy.weir") == tree("run.weir")


def test_a_far_stream_is_read_live(weir, writer, values):
    run = write_steps(writer("stream:a $live"), range(2))
    copy = weir.start("cp", f"ssh://far/stream:{Path.cwd()}/a $live", "copy.weir", "--var", "n")
    until(lambda: Path("copy.weir/head-000001").exists() and steps_in(weir, "copy.weir") == 2)
    write_steps(run, range(2, 4)).close()
    copy.finish()
    assert [variable["name"] for variable in weir.ls("copy.weir")["variables"]] == ["n"]
    assert values("copy.weir", "n", "--step=3", dtype="int64") == [3]


@pytest.mark.parametrize(
    "arguments, text",
    [
        (["x", "ssh://far/x", "--var", "T"], "--var does not apply"),
        (["ssh://far/x", "x", "--codec", "zstd"], "--codec does not apply"),
        (["x", "ssh://far/x.weir?codec=zstd"], "'?codec=zstd' does not apply"),
        (["ssh://far/x", "ssh://far/y"], "only one"),
        (["x", "ssh://far:x"], "not of the form"),
        (["x", "ssh://far:65536/x"], "not of the form"),
        (["x", "ssh://-v/x"], "not of the form"),
        (["x", "ssh://a b@far/x"], "not of the form"),
        (["stream:x?colour=red", "ssh://far/x.weir"], "colour"),
    ],
)
def test_what_cannot_apply_is_refused_before_logging_in(weir, wire, arguments, text):
    assert text in weir("cp", *arguments, status=2).stderr
    assert wire.logins == 0


def test_the_flags_for_relays_and_snapshots_work_without_ssh(weir, writer):
    write_steps(writer("run.weir"), range(3))
    weir("cp", "run.weir", "now.weir", "--no-follow")
    assert steps_in(weir, "now.weir") == 3
    relay = weir.start("cp", "now.weir", "stream:s?readers=0", "--on-demand")
    weir("cp", "stream:s", "late.weir")
    relay.finish()
    assert steps_in(weir, "late.weir") == 3
    assert "needs a stream" in weir("cp", "now.weir", "x", "--on-demand", status=1).stderr
    assert "is for a file" in weir("cp", "stream:s", "x", "--no-follow", status=1).stderr

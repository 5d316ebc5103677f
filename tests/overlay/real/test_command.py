"""`weir tree`, on real daemons."""

import contextlib
import grp
import json
import os
import shlex
import signal
import socket
from pathlib import Path

import pytest
from processes import BUILD, SOURCE, run, until
from sshd import sshd

LOAD = BUILD / "examples/load"


def started_here(folder):
    """The live processes, other than this one, that have the test's state folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"WEIR_TREE_STATE={folder}\0".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def await_quiet(folder):
    until(lambda: not started_here(folder))


class Tree:
    def __init__(self, weir, state):
        self.weir, self.state = weir, state

    def __call__(self, *arguments, **options):
        return self.weir("tree", *arguments, **options)

    def up(self, text, *flags, name="s", **options):
        Path(f"{name}.ini").write_text(f"[session]\nname = {name}\n{text}\n")
        return self("up", f"{name}.ini", *flags, **options)

    def daemons(self, name="s"):
        return {d["name"]: d for d in json.loads(self("status", name, "--json").stdout)["daemons"]}

    def shell(self, script, *flags, **options):
        where = [] if "--local" in flags or "--session" in flags else ["--session", "s"]
        return self("exec", *where, *flags, "--", "sh", "-c", script, **options)


@pytest.fixture
def tree(weir, tmp_path, monkeypatch):
    """Every test must end its daemons, and they must end with no sanitizer's report."""
    state = tmp_path / "state"
    monkeypatch.setenv("WEIR_TREE_STATE", str(state))
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        monkeypatch.setenv(name, f"{os.environ[name]}:log_path={tmp_path}/sanitizer")
    yield Tree(weir, state)
    # Daemons end a moment after `down`, and killing one then would cut its leak check short.
    try:
        await_quiet(state)
    finally:
        for process in started_here(state):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
    assert [report.read_text() for report in tmp_path.glob("sanitizer.*")] == []


def test_exec_groups_reduces_and_names_the_leaves_that_failed(tree):
    tree("up", "s", "--local", "6", "--fanout", "2")
    result = tree.shell(
        "echo same; [ $WEIR_LEAF != 2 ] || { echo other; echo why >&2; exit 3; }", status=1
    )
    assert result.stdout == "[0-1,3-5]: same\n2: same\n2: other\n"
    assert result.stderr == "2: why\nweir: leaf 2 failed: exit status 3\n"
    assert tree.shell("printf $WEIR_LEAF", "--reduce", "concat").stdout == "012345"
    for how, expected in ("sum", "15 3"), ("min", "0 0.5"), ("MAX", "5 0.5"), ("mean", "2.5 0.5"):
        assert (
            tree.shell(r"printf '%s\r\n .5' $WEIR_LEAF", "--reduce", how).stdout == expected + "\n"
        )

    script = "case $WEIR_LEAF in 0) echo 1 2;; 1) echo 1x;; 2) kill -9 $$;; *) echo 7;; esac"
    result = tree.shell(script, "--reduce", "sum", status=1)
    assert result.stdout == "21\n"
    for text in (
        "0 failed: it printed another count",
        "1 failed: '1x'",
        "2 failed: killed by signal 9",
    ):
        assert text in result.stderr
    result = tree.shell("exec sleep 1000", "--timeout", "100ms", status=1)
    assert result.stderr == "weir: leaf [0-5] failed: timed out\n"
    assert "no-such" in tree("exec", "--session", "s", "--", "no-such", status=1).stderr
    assert tree.shell("echo 1", "--all", "--reduce", "sum").stdout == f"{len(tree.daemons())}\n"

    os.kill(tree.daemons()["local:3"]["pid"], signal.SIGKILL)
    assert "3 failed: its daemon is not within reach" in tree.shell("true", status=1).stderr
    assert "lost: local:3" in tree("status", "s").stdout
    tree("down", "s")


def test_a_local_tree_lasts_as_long_as_its_command(tree, weir):
    words = ["a b", "$HOME", "'", "--json"]
    result = tree("exec", "--local", "1", "--reduce", "concat", "--", "printf", "%s|", *words)
    assert result.stdout == "|".join(words) + "|"
    assert (
        tree.shell("echo $WEIR_LEAF", "--local", "5", "--fanout", "2", "--reduce", "sum").stdout
        == "10\n"
    )
    await_quiet(tree.state)
    waiting = weir.start(
        "tree", "exec", "--local", "2", "--", "sh", "-c", "touch $WEIR_LEAF; sleep 1000"
    )
    until(lambda: Path("0").exists() and Path("1").exists())
    waiting.kill()
    await_quiet(tree.state)
    assert not tree.state.exists()


def test_status_follows_a_change_of_manager(tree):
    tree.up("[domain a]\nhosts = localhost*3\n[domain b]\nhosts = localhost*3")
    assert "up already" in tree("up", "s.ini", status=1).stderr
    before = tree.daemons()
    assert (before["b:2"]["parent"], before["b:2"]["epoch"]) == ("a:2", 1)
    assert '"a:2" -> "b:2"' in tree("status", "s", "--dot").stdout
    os.kill(before["b:2"]["pid"], signal.SIGKILL)
    after = until(
        lambda: len(now := tree.daemons()) == 5 and now["b:1"]["parent"] == "b:0" and now["b:0"]
    )
    assert (after["role"], after["parent"]) == ("manager", "a:2") and after["epoch"] > 1
    assert tree.shell("echo $WEIR_TREE_DOMAIN", "--domain", "b").stdout == "b:[0-1]: b\n"
    tree("down", "s")
    await_quiet(tree.state)
    assert "session 's'" in tree("status", "s", status=1).stderr


def test_daemons_start_down_the_tree_by_ssh(tree):
    with sshd() as ssh:
        tree.up(
            "[domain d]\nhosts = top, n[1-4]\nfanout = 2\n"
            f"launcher_command = {shlex.join(ssh)}\nlauncher = ssh"
        )
        assert tree.shell('[ "$SSH_CONNECTION" ] && echo far').stdout == "n[3-4]: far\n"
        assert tree.shell("echo x", "--hosts", "top,n2").stdout == "n2,top: x\n"
        assert "no daemon on n9" in tree.shell("true", "--hosts", "n9", status=1).stderr
        tree("down", "s")
        await_quiet(tree.state)


def test_daemons_start_down_the_tree_by_a_mock_srun(tree):
    mock = shlex.quote(str(SOURCE / "tests/launch/mock_srun"))
    tree.up(f"[domain d]\nhosts = n[1-3]\nfanout = 1\nlauncher = srun\nlauncher_command = {mock}")
    assert tree.shell("echo x", "--all").stdout == "n[1-3]: x\n"
    assert "--nodelist=n3\n" in Path("srun.log").read_text()
    tree("down", "s")


def test_a_daemon_that_cannot_start_is_named_and_the_rest_are_stopped(tree):
    Path("ssh").write_text(
        '#!/bin/sh\ncase "$*" in *" bad "*) echo no route >&2; exit 255;; esac\n'
        'while [ "$1" != -- ]; do shift; done; shift 2; exec sh -c "$*"\n'
    )
    Path("ssh").chmod(0o755)  # a mock
    text = "[domain d]\nhosts = a, b, c, bad\nfanout = 2\nlauncher = ssh\nlauncher_command = "
    errors = tree.up(text + os.path.abspath("ssh"), status=1).stderr
    assert "the daemon on bad did not start (exit status 255): no route" in errors


def test_a_daemon_that_dies_while_others_start_is_named(tree):
    Path("ssh").write_text(
        '#!/bin/sh\ncase "$*" in *" bad "*) echo weir-daemon x y; exit 9;; esac\n'
        'while [ "$1" != -- ]; do shift; done; shift 2; exec sh -c "$*"\n'
    )
    Path("ssh").chmod(0o755)  # a mock
    text = "[domain d]\nhosts = a, bad\nlauncher = ssh\nlauncher_command = "
    errors = tree.up(text + os.path.abspath("ssh"), status=1).stderr
    assert "the daemon on bad has died (exit status 9)" in errors


@pytest.mark.parametrize(
    ("edges", "named"), [("a -> b -> c -> b", "b"), ("a -> b; x -> y", "x"), ("a -> a", "cycle")]
)
def test_a_bad_topology_is_refused_before_anything_starts(tree, edges, named):
    Path("t.dot").write_text(f"digraph {{ node [host=localhost]; {edges} }}")
    errors = tree.up("[domain d]\ntopology = t.dot", status=1).stderr
    assert named in errors.partition("t.dot")[2] and not tree.state.exists()
    assert tree("check", "s.ini", status=1).stderr == errors


def test_every_action_takes_the_state_folder(tree):
    tree("up", "s", "--local", "1", "--state", "other")
    assert "no contact file" in tree("status", "s", status=1).stderr
    assert (
        tree.shell("echo $WEIR_TREE_STATE", "--state", "other").stdout == f"0: {Path.cwd()}/other\n"
    )
    tree("down", "s", "--state", "other")


def test_a_group_may_attach_but_not_end_the_session(tree):
    group = grp.getgrgid(os.getegid()).gr_name
    tree.up(f"launching = off\ngroup = {group}\n[domain d]\nhosts = localhost")
    (contact,) = tree.state.rglob("*.contact")
    assert (contact.stat().st_mode & 0o777, contact.parent.stat().st_mode & 0o777) == (0o640, 0o755)
    assert "only when its owner" in tree("down", "s", status=1).stderr
    os.kill(tree.daemons()["d:0"]["pid"], signal.SIGUSR1)


def test_with_launching_off_nothing_is_run(tree):
    tree.up("launching = off\n[domain d]\nhosts = localhost")
    assert "launching is off" in tree.shell("touch ran", status=1).stderr
    assert not Path("ran").exists()
    assert {path.stat().st_mode & 0o77 for path in tree.state.rglob("*")} == {0}
    tree("down", "s")


@contextlib.contextmanager
def free_ports(count):
    """Holds a block of ports, below those that the kernel hands out, for listeners to share."""
    for first in range(20000 + os.getpid() % 500 * 16, 32000, count):
        with contextlib.ExitStack() as held:
            try:
                for port in range(first, first + count):
                    holder = held.enter_context(socket.socket())
                    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    holder.bind(("127.0.0.1", port))
            except OSError:
                continue
            yield first
            return


def test_a_persistent_overlay_heals_and_launches_sessions_and_back_ends(tree, weir):
    Path("secret").write_text("5a" * 32)
    Path("secret").chmod(0o600)
    with free_ports(6) as port:
        Path("s.ini").write_text(
            "[session]\nname = s\nsecret = secret\n"
            f"[domain d]\nhosts = 127.0.0.1*3\nport = {port}\n"
        )
        assert "name its domain and its rank" in tree("daemon", "s.ini", status=1).stderr

        def start(rank):
            return weir.start("tree", "daemon", "s.ini", "--rank", str(rank))

        def is_whole():
            found = run("sh", "-c", f"{weir.path} tree status s --json || echo '{{}}'").stdout
            parents = [daemon["parent"] for daemon in json.loads(found).get("daemons", [])]
            return parents == ["d:2", "d:2", None]

        daemons = [start(rank) for rank in range(3)]  # the manager last
        until(is_whole)
        daemons[2].kill()
        daemons[2].wait()
        daemons[2] = start(2)
        until(is_whole)

        tree.up("[domain d]\nhosts = 127.0.0.1*4\nfanout = 2", "--via", "s", name="job")
        tree("exec", "--session", "job", "--detach", "--", LOAD, "back")
        assert run(LOAD, "front", "job", "2").stdout.count("on 2 leaves, with 0 missing") == 3
        assert [d["attached"] for d in tree.daemons("job").values()][:2] == [1, 1]
        tree("down", "job")
        tree("down", "s")
        for daemon in daemons:
            assert f"resources used: role=daemon pid={daemon.pid} " in daemon.finish().stderr
        await_quiet(tree.state)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("exec -- true", "--session or --local"),
        ("exec --local 0 -- true", "--local is from 1"),
        ("exec --local 2 --reduce product -- true", "not a reduction"),
        ("exec --local 2 --detach -- true", "neither"),
        ("status --fanout 2", "does not take --fanout"),
        ("fell", "fell"),
    ],
)
def test_misuse(tree, words, text):
    assert text in tree(*words.split(), status=2).stderr

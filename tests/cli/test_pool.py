"""pool, put, get and drop, against real servers."""

import contextlib
import json
import os
import random
import signal
from pathlib import Path

import pytest
from processes import run
from puppet import write_steps

MIB = 1 << 20


@pytest.fixture
def get(weir):
    return lambda *words: weir("get", "/p", *words, text=False).stdout


@pytest.fixture
def put(weir):
    def store(content, *words, status=0):
        return weir("put", "/p", *words, stdin=None, input=content, text=False, status=status)

    return store


@pytest.mark.parametrize("size", [0, 5, MIB, MIB + 1, 3 * MIB])
def test_a_value_comes_back_exactly(weir, serve, put, get, size):
    serve()
    content = random.Random(size).randbytes(size)
    Path("value").write_bytes(content)
    weir("put", "/p", "file", "value")
    put(content, "pipe", "-")
    with open("value", "rb", buffering=0) as rest:
        rest.read(2)
        weir("put", "/p", "rest", stdin=rest)
    assert (get("file"), get("pipe"), get("rest")) == (content, content, content[2:])


def test_columns_and_buckets_keep_values_apart(weir, serve, put, get):
    serve()
    places = [[], ["--column", "a"], ["--column", "bb"], ["--bucket", "a"]]
    for number, place in enumerate(places):
        put(b"x" * number, "k", *place)
    assert [len(get("k", *place)) for place in places] == [0, 1, 2, 3]
    assert weir("pool", "keys", "/p", "k").stdout == "\na\nbb\n"
    assert json.loads(weir("pool", "keys", "/p", "--json").stdout) == [{"name": "k", "columns": 3}]
    weir("drop", "/p", "k", "--column", "a")
    assert "'k', 'a'" in weir("get", "/p", "k", "--column", "a", status=1).stderr
    weir("drop", "/p", "k", "--row")
    assert "'k'" in weir("drop", "/p", "k", status=1).stderr
    assert weir("pool", "keys", "/p").stdout == "" and get("k", "--bucket", "a") == b"xxx"


def test_if_absent_keeps_the_first_value(serve, put, get):
    serve()
    put(b"first", "k", "--if-absent")
    put(b"second", "k", "--if-absent", status=1)
    assert get("k") == b"first"


def test_keys_stay_text(weir, serve, put, get):
    serve()
    keys = ["007", "7", "-x", "../a b", "%s%n", "$(id)", "é", "K", "k", "a\nb\x1b[2J", "k" * 1024]
    for key in keys:
        put(key.encode(), "--", key)
    assert [get("--", key).decode() for key in keys] == keys
    listed = json.loads(weir("pool", "keys", "/p", "--json").stdout)
    assert [row["name"] for row in listed] == sorted(keys)
    assert "a\\x0ab\\x1b[2J\n" in weir("pool", "keys", "/p").stdout


def test_a_terminal_is_shown_harmless_text(weir, serve, put):
    serve()
    put(b"one\n\x1b[2Jtwo", "k")
    ours, theirs = os.openpty()
    weir("get", "/p", "k", stdout=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while more := os.read(ours, 100):
            shown += more
    os.close(ours)
    assert shown == b"one\r\n\\x1b[2Jtwo\r\n"


def test_get_waits_for_the_pool_and_the_key(weir, serve, put):
    waiting = weir.start("get", "/p", "k", "--wait", "never")
    serve()
    assert "'k'" in weir("get", "/p", "k", "--wait", "50ms", status=1).stderr
    put(b"late", "k")
    assert waiting.finish().stdout == "late"


@pytest.mark.parametrize("hosted", [False, True])
def test_a_missing_pool_is_named(weir, serve, hosted):
    if hosted:
        serve()
    lines = ["put /q k", "get /q k", "drop /q k", "pool status /q", "pool keys /q"]
    for line in [*lines, "pool wait /q --timeout 50ms"]:
        assert "weir serve --pool /q" in weir(*line.split(), status=1).stderr


def test_bad_input_is_named_and_changes_nothing(weir, serve, put, get):
    serve("--memory", "4MiB")
    put(b"kept", "k")
    Path("large").write_bytes(bytes(5 * MIB))
    for words, complaint in [
        (["k" * 1025], "1024"),
        (["k", "--column", "c" * 1025], "1024"),
        ([""], "empty"),
        (["k", "absent"], "cannot read absent"),
        (["k", "."], "Is a directory"),
        (["k", "large"], "raise its memory"),
    ]:
        assert complaint in weir("put", "/p", *words, status=1).stderr
    assert b"raise its memory" in put(bytes(5 * MIB), "k", status=1).stderr
    assert "cannot read" in run("sh", "-c", '"$0" put /p k 0>x', weir.path, status=1).stderr
    assert get("k") == b"kept"
    with open("/dev/full", "w") as full:
        assert "No space left" in weir("get", "/p", "k", stdout=full, status=1).stderr


def test_list_status_and_wait(weir, serve, put):
    waiting = weir.start("pool", "wait", "/p", "--members", "2")
    serve("--replicas", "2", "--pool", "/job/q")
    late = weir("pool", "wait", "/p", "--members", "2", "--timeout", "50ms", status=1)
    assert "1 of the 2" in late.stderr
    second = serve("--lease", "60")
    waiting.finish()
    weir("dir", "create", "/notes", "not a pool")
    put(b"12345", "k")
    assert weir("pool", "list").stdout.splitlines() == [
        "/job/q: 1 member, 2 replicas, 0 values in 0 B",
        "/p: 2 members, 2 replicas, 1 value in 5 B",
    ]
    (listed,) = json.loads(weir("pool", "list", "/job", "--json").stdout)
    assert listed["path"] == "/job/q"
    members = json.loads(weir("pool", "status", "/p", "--json").stdout)["members"]
    assert sorted((m["bytes"], m["replica_bytes"]) for m in members) == [(0, 5), (5, 0)]

    second.send_signal(signal.SIGSTOP)
    os.waitpid(second.pid, os.WUNTRACED)
    result = weir("pool", "status", "/p", "--timeout", "200ms", status=1)
    second.send_signal(signal.SIGCONT)
    assert f"[{second.pid}]" in result.stdout and result.stdout.endswith("silent\n")


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("pool show /p", "not an action"),
        ("pool status", "needs /POOL"),
        ("pool status /p --members 2", "does not take --members"),
        ("pool wait /p --members 0", "from 1 to 1024"),
        ("get /p k --wait soon", "--wait"),
        ("drop /p k --row --column c", "not both"),
    ],
)
def test_misuse_is_named(weir, line, complaint):
    assert complaint in weir(*line.split(), status=2).stderr


def test_the_commands_take_staged_steps(weir, serve, writer):
    write_steps(writer("a.weir"), range(3)).close()
    assert "weir serve --pool /p" in weir("cp", "a.weir", "pool:/p/run", status=1).stderr
    serve()
    assert "nobody has written" in weir("ls", "pool:/p/run", status=1).stderr
    weir("cp", "a.weir", "pool:/p/run")
    weir("diff", "a.weir", "pool:/p/run")
    weir("check", "pool:/p/run")
    assert weir.ls("pool:/p/run")["steps"] == 3
    assert weir("dump", "pool:/p/run", "n", "--step=2").stdout == "2\n"
    assert "--force" in weir("cp", "a.weir", "pool:/p/run?keep=1", status=1).stderr
    assert "the source" in weir("cp", "pool:/p/run", "pool:/p/run", "--force", status=1).stderr
    weir("cp", "pool:/p/run", "b.weir")
    weir("diff", "a.weir", "b.weir")
    weir("drop", "pool:/p/run")
    assert "nobody has written" in weir("ls", "pool:/p/run", status=1).stderr
    assert "no steps" in weir("drop", "pool:/p/run", status=1).stderr
    assert "pool:/POOL/NAME" in weir("drop", "file:a.weir", status=1).stderr
    assert weir.ls("a.weir")["steps"] == 3


def test_drop_frees_what_is_left_of_staged_steps(weir, serve, writer):
    serve()
    bucket = ("--bucket", "weir.arrays")
    live = writer("pool:/p/run")
    write_steps(live, range(2))
    assert "has a writer" in weir("drop", "pool:/p/run", status=1).stderr
    live.close()
    write_steps(writer("pool:/p/run2"), range(2)).close()
    assert weir.ls("pool:/p/run")["steps"] == 2
    weir("drop", "/p", "run", "--row", *bucket)  # as if it had gone with its server
    weir("drop", "pool:/p/run")
    weir("check", "pool:/p/run2")
    weir("drop", "pool:/p/run2?timeout=30s")
    assert weir("pool", "keys", "/p", *bucket).stdout == ""

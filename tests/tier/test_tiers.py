"""`weir tier`, with real services and programs. Each node is a state folder and two tiers."""

import itertools
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from processes import BUILD, run

HERE = Path(__file__).parent
DATA = random.Random(1).randbytes(1 << 20)
TOOLS = """
    cp ../data copied; cp -a ../tree .; tar -xf ../tree.tar -C tree/deep
    dd if=../data of=holes bs=4k seek=300 count=50 status=none
    dd if=../data of=holes bs=1k seek=7 count=1 conv=notrunc status=none
    echo one > log; (echo two; /bin/echo three) >> log; cp copied again; mv again tree/moved
    cp copied gone; rm gone; ln -s copied link; chmod 640 copied
    tar --mtime=@0 --sort=name -cf all.tar tree copied link; find . -type l > links
"""
# Writes each line's "OFFSET TEXT" at once, and says so.
WRITER = """
import os, sys
fd = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)
for line in sys.stdin:
    os.pwrite(fd, line.split()[1].encode(), int(line.split()[0]))
    print("wrote", line, file=sys.stderr, flush=True)
"""


@pytest.fixture(autouse=True)
def data(scratch_folder):
    Path("data").write_bytes(DATA)


def writer(node, path):
    words = node.words("run", "--", sys.executable, "-Sc", WRITER, path)
    return node.weir.start(*words, stdin=subprocess.PIPE, bufsize=0)


def write(process, line):
    process.stdin.write(f"{line}\n".encode())
    process.wait_for(f"wrote {line}")


def is_drained(path, data=DATA):
    return not Path(path).is_symlink() and Path(path).read_bytes() == data


def test_tools_give_the_same_files_though_the_service_is_killed(node, contents):
    run("sh", "-ec", "mkdir -p plain tree/deep; cp data tree/a; chmod 444 tree/a; : > tree/empty")
    run("tar", "-cf", "tree.tar", "tree")
    run("sh", "-ec", TOOLS, cwd="plain")
    node.serve().shell(TOOLS, cwd="slow")
    assert {"copied", "holes", "moved", "all.tar"} <= set(node.held())
    node.kill()
    node.serve(rate="10kB", settle=0).kill_mid_drain()
    assert Path("slow/copied").is_symlink()
    node.serve(settle=0).await_empty()
    assert contents("slow") == contents("plain")
    assert Path("slow/tree/a").stat().st_mtime_ns == Path("tree/a").stat().st_mtime_ns


@pytest.mark.parametrize("seed, keys", [(1, {}), (2, {"settle": 0, "replace": "on"})])
def test_random_calls_see_what_they_would_with_no_tiers(node, contents, seed, keys):
    os.mkdir("plain")
    program = [sys.executable, "-S", HERE / "programs/shuffle.py"]
    expected = run(*program, "plain", str(seed), "400").stdout
    node.serve(memory="120kB", disk="300kB", **keys)
    seen = node("run", "--", *program, "slow", str(seed), "400").stdout
    assert seen.splitlines() == expected.splitlines()
    node("flush")
    node.await_empty()
    assert contents("slow") == contents("plain")
    assert node.status()["drained"] > 0


def test_a_growing_file_spills_from_tier_to_tier(node):
    node.serve(memory="300kB", disk="900kB")
    node.shell("dd if=data of=slow/middle bs=32k count=16; dd if=data of=slow/large bs=32k")
    assert node.held() == {"middle": "disk"}
    assert is_drained("slow/large")
    node("flush")
    assert is_drained("slow/middle", DATA[: 1 << 19])


def test_a_flush_needs_no_service_and_names_an_open_file(node):
    node.serve().kill()
    assert "no service is running" in node.shell("cp data slow/closed").stderr
    process = writer(node, "slow/open")
    write(process, "0 abc")
    assert "slow/open is open for writing" in node("flush", status=1).stderr
    assert is_drained("slow/closed") and node.held() == {"open": "memory"}
    process.finish()
    node.shell(f"{node.weir.path} tier flush")
    assert is_drained("slow/open", b"abc")


@pytest.mark.parametrize("rule, held", [("slow", {}), ("tier", {"a": "memory", "b": "memory"})])
def test_fsync(node, rule, held):
    node.serve(fsync=rule).shell("dd if=data of=slow/a conv=fsync; cp data slow/b; sync slow/b")
    assert node.held() == held
    assert Path("slow/a").read_bytes() == Path("slow/b").read_bytes() == DATA


@pytest.mark.parametrize("replace, held", [("off", {}), ("on", {"a": "memory", "b": "memory"})])
def test_a_file_that_is_safe_gives_way_only_to_one_that_is(node, replace, held):
    run("sh", "-c", "echo old | tee slow/a slow/b")
    node.serve(replace=replace).shell("cp data slow/a; cp data slow/new; mv slow/new slow/b")
    assert node.held() == held
    node("flush")
    assert is_drained("slow/a") and is_drained("slow/b")


@pytest.mark.parametrize("overlay", [False, True])
def test_a_file_that_two_nodes_write_leaves_the_tiers(nodes, overlay, request):
    keys = {"session": request.getfixturevalue("session")} if overlay else {}
    a, b = nodes("a").serve(**keys), nodes("b").serve(**keys)
    first = writer(a, "slow/shared")
    write(first, "0 aaaaaa")
    assert a.held() == {"shared": "memory"}
    second = writer(b, "slow/shared")
    write(second, "2 bb")
    write(first, "3 c")
    assert is_drained("slow/shared", b"aabcaa")
    a.await_empty()


def test_a_node_that_does_not_answer_is_an_error(nodes):
    a, b = nodes("a").serve(), nodes("b").serve(timeout="100ms")
    a.shell("cp data slow/f")
    a.kill()
    assert "node a, which does not answer" in b.shell("cat slow/f", status=1).stderr
    a.serve().await_empty()
    assert is_drained("slow/f")


def test_jobs_share_the_rate_equally_however_many_nodes_they_have(nodes, session):
    a, b = (nodes(name).serve(session=session, rate=1200, settle=0) for name in "ab")
    a.shell("cp data slow/1", "--job", "wide")
    b.shell("cp data slow/2", "--job", "wide")
    b.shell("cp data slow/3", "--job", "narrow")
    a.until(lambda: (a.status()["rate"], b.status()["rate"]) == (300, 900))
    a.kill()
    b.until(lambda: b.status()["rate"] == 1200)


LOADS = {
    "filesystem": (
        "write_bytes",
        "fs/lustre/obdfilter/fs-OST0000/stats",
        "write_bytes {0} samples [bytes] 1 1 {1}\n",
    ),
    "host": (
        "sent_bytes",
        "net/dev",
        "Inter-|\n face |\n ib0: 0 0 0 0 0 0 0 0 {1} {0} 0 0 0 0 0 0\n",
    ),
}


@pytest.mark.parametrize("by", LOADS)
def test_a_load_that_the_monitor_finds_critical_leaves_a_quarter(node, weir, session, by):
    metric, name, text = LOADS[by]
    stats = Path("root/proc", name)
    stats.parent.mkdir(parents=True)
    Path("mon.ini").write_text(
        "[monitor]\ninterval = 100ms\n"
        f"[threshold busy]\nby = {by}\nmetric = {metric}\ncritical = 1MB\n"
    )
    counter = itertools.count(1)

    def rate_under_load():
        n = next(counter)
        Path("next").write_text(text.format(n, n << 30))
        os.rename("next", stats)
        return node.status()["rate"]

    named = {"filesystem": "fs"} if by == "filesystem" else {}
    node.serve(session=session, **named, rate=1200, settle=0).shell("cp data slow/f")
    node.until(lambda: rate_under_load() == 1200)
    weir.start("mon", "collect", "--session", session, "--root", "root")
    hub = weir.start("mon", "serve", "--session", session, "--config", "mon.ini")
    node.until(lambda: rate_under_load() == 300)
    hub.end()
    node.until(lambda: rate_under_load() == 1200)


def test_what_is_done_with_no_preload_loses_nothing(node):
    node.serve().shell("mkdir slow/d; cp data slow/d/moved; cp data slow/removed")
    os.rename("slow/d", "slow/e")
    os.unlink("slow/removed")
    node("flush")
    assert is_drained("slow/e/moved")
    (rescued,) = Path("slow/weir-rescued.a").iterdir()
    assert rescued.name.endswith("-removed") and is_drained(rescued)


def test_a_write_that_could_not_follow_a_move_is_rescued(node):
    node.serve().shell("cp data slow/f")
    with open("slow/f", "ab") as unseen:
        node.shell("sync slow/f")
        unseen.write(b"more")
    node.await_empty()
    (rescued,) = Path("slow/weir-rescued.a").iterdir()
    assert is_drained("slow/f") and is_drained(rescued, DATA + b"more")


def test_after_a_reboot(node):
    """The memory tier is empty, and of the journal one record is gone and one is cut short."""
    node.serve().shell("cp data slow/lost; cp data slow/a; cp data slow/b")
    node.kill()
    lost, a, b = (Path(os.readlink(f"slow/{name}")) for name in ("lost", "a", "b"))
    for path in lost, node.state / "journal" / a.name, *node.state.glob("live-*"):
        path.unlink()
    os.truncate(node.state / "journal" / b.name, 30)
    assert "slow/lost: its copy is gone" in node.serve()("flush", status=1).stderr
    assert is_drained("slow/a") and is_drained("slow/b")
    node.shell("cp data slow/lost")
    node("flush")
    assert is_drained("slow/lost")


def test_a_journal_of_version_1_drains_and_a_later_one_is_refused(node, tmp_path):
    node.serve().kill()
    name = "00000000000000a1"
    copy = tmp_path / "a/disk/weir-tier.a" / name
    shutil.copy("data", copy)
    Path("slow/two\nlines").symlink_to(copy)
    text = (HERE / "fixture" / name).read_text().replace("/scratch", str(tmp_path / "slow"))
    (node.state / "journal" / name).write_text(text.replace("journal 1", "journal 2"))
    assert "from a later Weir" in node("serve", "a/tiers.ini", status=1).stderr
    (node.state / "journal" / name).write_text(text)
    assert [file["job"] for file in node.status()["files"]] == ["4711"]
    node("flush")
    assert is_drained("slow/two\nlines")


def test_staged_files_are_read_from_a_tier_until_they_change(node):
    node.serve(memory="2MiB", disk="100kB")
    shutil.copy("data", "slow/in")
    node("stage", "slow")
    node.shell("cp slow/in out; cmp out data")
    assert node.status()["cache_hits"] == 1
    node.shell("printf x | dd of=slow/in conv=notrunc; cp slow/in out")
    assert Path("out").read_bytes() == b"x" + DATA[1:]
    Path("slow/big").write_bytes(DATA * 2)
    assert "no room" in node("stage", "slow/big", status=1).stderr
    assert "not in a managed folder" in node("stage", "data", status=1).stderr


def test_a_read_fetches_the_next_file_of_a_series(node):
    for name in "step-09.h5", "step-10.h5":
        Path("slow", name).write_text(name)
    node.serve(cache="on")
    cache = Path("a/memory/weir-tier.a/cache")
    node.until(lambda: node.shell("cat slow/step-09.h5") and len(list(cache.iterdir())) == 2)
    hits = node.status()["cache_hits"]
    assert node.shell("cat slow/step-10.h5").stdout == "step-10.h5"
    assert node.status()["cache_hits"] == hits + 1


def test_weirs_own_files_need_no_preload(node, weir, monkeypatch):
    source = HERE.parent / "file/version-1/kinds.weir"
    monkeypatch.setenv("WEIR_TIER_STATE", str(node.state))
    assert "no tiers" in weir("cp", source, "slow/run.weir?tier=on", status=1).stderr
    node.serve()
    for _ in range(2):  # the second removes the first's data
        weir("cp", "--force", source, "slow/run.weir?tier=on")
    (name,) = node.held()
    assert name.startswith("data-")
    weir("diff", source, "slow/run.weir")
    node("flush")
    node.await_empty()
    weir("diff", source, "slow/run.weir")
    assert sorted(os.listdir("slow")) == [".weir-tier", "run.weir"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("[tiers]\nfolder = slow\nrat = 1", "nearest is 'rate'"),
        ("[tiers]\nfolder = absent", "cannot find the folder 'absent'"),
        ("[tiers]\nfolder = slow\n[tier m]\npath = a", "needs a path and a capacity"),
        ("[tiers]\nfolder = slow\n[tier m]\npath = slow\ncapacity = 1MB", "in a managed folder"),
        ("[tiers]\nrate = 1\nrate = 2", "given twice"),
        ("[tier]\n", "expected [tiers] or [tier NAME]"),
    ],
)
def test_a_bad_file_is_refused(node, text, message):
    Path("bad.ini").write_text(text)
    assert message in node("serve", "bad.ini", status=1).stderr


def test_the_preloaded_library_needs_only_libc():
    needed = run("objdump", "-p", BUILD / "lib/weir/tier/preload.so").stdout.split("NEEDED")[1:]
    assert [line.split()[0] for line in needed if "ld-linux" not in line.split()[0]] == [
        "libc.so.6"
    ]

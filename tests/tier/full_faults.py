"""A kill before each call that changes a name, and the preloaded library under the sanitizers."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from processes import PATIENCE, SOURCE, require, run

DATA = bytes(range(256)) * 1024


def was_killed(node, call, nth, *words):
    require(shutil.which("strace"), "strace")
    tracer = ["strace", "-o", "trace", "-e", f"inject={call}:signal=KILL:when={nth}"]
    untraced = {**os.environ, "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}
    done = subprocess.run(
        [*tracer, node.weir.path, *node.words(*words)],
        env=untraced,
        capture_output=True,
        timeout=PATIENCE,
    )
    assert done.returncode in (0, -9), done.stderr
    return done.returncode != 0


CALLS = ["/^rename", "/^symlink", "/^unlink", "fsync", "pwrite64"]


@pytest.mark.parametrize("call", CALLS)
def test_a_program_is_killed_as_its_file_spills_twice(node, call):
    Path("data").write_bytes(DATA)
    node.serve(memory="80kB", disk="200kB")
    for nth in itertools.count(1):
        words = "run", "--", "dd", "if=data", "of=slow/f", "bs=32k"
        killed = was_killed(node, call, nth, *words)
        written = Path("trace").read_text().count("\nwrite(1, ") * 32768
        node("flush")
        node.kill()
        node.serve(memory="80kB", disk="200kB").await_empty()
        assert set(os.listdir("slow")) <= {".weir-tier", "f"} and not os.path.islink("slow/f")
        if written:
            assert Path("slow/f").read_bytes() == DATA[:written]
        Path("slow/f").unlink(missing_ok=True)
        if not killed:
            break
    assert nth > 1 and written == len(DATA)


@pytest.mark.parametrize("call", [call for call in CALLS if call != "/^symlink"])
def test_a_drain_is_killed(node, call):
    Path("data").write_bytes(DATA)
    node.serve().kill()
    for nth in itertools.count(1):
        node.shell("cp data slow/a; cp data slow/b")
        killed = was_killed(node, call, nth, "flush")
        assert Path("slow/a").read_bytes() == Path("slow/b").read_bytes() == DATA
        node("flush")
        assert sorted(os.listdir("slow")) == [".weir-tier", "a", "b"]
        for path in Path("slow/a"), Path("slow/b"):
            assert not path.is_symlink() and path.read_bytes() == DATA
            path.unlink()
        if not killed:
            break
    assert nth > 1
    node.serve().await_empty()


def test_a_file_that_is_removed_just_after_a_killed_drain_is_not_rescued(node):
    node.serve().kill()
    Path("data").write_bytes(DATA)
    has_drained = False
    for nth in itertools.count(1):
        node.shell("cp data slow/a")
        killed = was_killed(node, "fsync", nth, "flush")
        has_drained |= killed and not os.path.islink("slow/a")
        node.shell("rm slow/a")
        node.serve().await_empty()
        node.kill()
        assert os.listdir("slow") == [".weir-tier"]
        if not killed:
            break
    assert has_drained


def test_a_flush_waits_while_the_service_waits_for_the_slow_tier(node, start):
    """The service holds a file's lock while it flushes the folder, which here takes two seconds."""
    require(shutil.which("strace"), "strace")
    node.serve().kill()
    node.shell("echo x | tee slow/f")
    delay = "-P", Path("slow").resolve(), "-e", "inject=fsync:delay_enter=2s"
    tracer = "strace", "-D", "-o", "trace", "-E", "LSAN_OPTIONS=detect_leaks=0", *delay
    start(*tracer, node.weir.path, *node.words("serve", "a/tiers.ini")).wait_for("serving")
    node("flush")
    assert not os.path.islink("slow/f") and Path("slow/f").read_text() == "x\n"
    node.until(lambda: "DELAYED" in Path("trace").read_text())


def test_the_preloaded_library_under_the_sanitizers(node, contents):
    """The build has none in it, since it goes into programs that lack their runtime."""
    sources = [*SOURCE.glob("src/tier/core/*.c"), *SOURCE.glob("src/tier/preload/*.c")]
    sources += [SOURCE / "src/base/path.c", f"-I{SOURCE}/include"]
    flags = "-shared -fPIC -O2 -g -D_GNU_SOURCE -fvisibility=hidden -o checked.so".split()
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    run("gcc", *flags, *checks, f"-I{SOURCE}/src", *sources)
    runtime = run("gcc", "-print-file-name=libasan.so").stdout.strip()
    checked = {
        **os.environ,
        "LD_PRELOAD": f"{runtime}:{Path('checked.so').absolute()}",
        "WEIR_TIER_STATE": str(node.state),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    node.serve(memory="500kB", disk="1MB", settle=0, replace="on", cache="on")
    program = [sys.executable, "-S", Path(__file__).parent / "programs/shuffle.py"]
    os.mkdir("plain")
    expected = run(*program, "plain", "7", "3000").stdout
    assert run(*program, "slow", "7", "3000", env=checked).stdout == expected
    node("flush")
    assert contents("slow") == contents("plain") and node.status()["spills"]

"""What the tiers must leave as it would be without them: links, modes, locks and others' files."""

import os
import struct
import sys
from pathlib import Path

import pytest
from processes import BUILD, run

ID = "0123456789abcdef"


def python(node, code, **options):
    return node("run", "--", sys.executable, "-Sc", f"import os, fcntl\n{code}", **options)


def drained(path):
    assert not Path(path).is_symlink()
    return Path(path).read_text()


def test_a_file_on_a_descriptor_past_4095_goes_to_the_slow_tier(node):
    code = """import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (4200, 4200))
while os.open(os.devnull, os.O_RDONLY) < 4094: pass
for name in "4095", "4096":
    fd = os.open(f"slow/{name}", os.O_WRONLY | os.O_CREAT)
    assert fd == int(name), fd
    os.write(fd, b"kept")"""
    python(node.serve(), code)
    assert list(node.held()) == ["4095"] and drained("slow/4096") == "kept"
    node("flush")
    assert drained("slow/4095") == "kept"


def test_removing_one_name_of_a_link_keeps_the_file(node):
    node.serve().shell("echo kept | tee slow/a slow/b slow/c slow/other")
    run("sh", "-ec", "cd slow; cp -P a a2; cp -P b b2; ln c c2")
    node.shell("cd slow; rm a2 c; mv other b2")
    node("flush")
    assert [drained(f"slow/{name}") for name in ("a", "b", "c2")] == ["kept\n"] * 3


def test_links_that_others_may_plant_are_not_followed(node):
    node.serve(timeout="10ms").shell("echo new | tee slow/gone")
    victim = Path("weir-tier.a", ID).absolute()
    victim.parent.mkdir()
    victim.write_text("mine")
    os.symlink(victim, "slow/forged")
    os.symlink(f"/weir-tier.b/{ID}", "slow/far")
    os.mkdir("slow/.weir-tier/b")
    os.symlink(victim.with_name("made"), f"slow/.weir-tier/b/{ID}")
    os.symlink(victim.parent, "slow/weir-rescued.a")
    os.unlink("slow/gone")
    before = victim.stat()
    node.shell("touch -h -d @1 slow/forged; test -L slow/forged; ! cat slow/far")
    assert "cannot drain" in node("flush", status=1).stderr
    assert list(victim.parent.iterdir()) == [victim]
    assert victim.stat().st_ctime_ns == before.st_ctime_ns


def test_a_writer_follows_a_file_that_another_program_drains_and_renames(node):
    Path("slow/old").write_text("old")
    code = """
import subprocess, sys
for name, other in ("a", "mv a old"), ("b", "mv b ../out"), ("c", "sync c; mv c c.1"):
    waiting = subprocess.Popen(["sh", "-ec", "read _; " + other], stdin=subprocess.PIPE)
    fd = os.open(name, os.O_WRONLY | os.O_CREAT)
    os.write(fd, b"1")
    waiting.communicate(b"\\n")
    os.write(fd, b"2")
    os.close(fd)
"""
    python(node.serve(), code, cwd="slow")
    assert [drained(name) for name in ("slow/old", "out", "slow/c.1")] == ["12"] * 3


def test_a_file_is_renamed_out_by_way_of_a_link_to_its_folder(node):
    os.symlink("slow", "scratch")
    node.serve().shell("mkdir slow/d; echo x | tee slow/f slow/d/f; mv scratch/f scratch/d .")
    assert drained("f") == drained("d/f") == "x\n"


def test_a_users_link_reaches_a_file_on_another_node(nodes):
    a, b = nodes("a").serve(), nodes("b").serve()
    a.shell("echo 1 | tee slow/f slow/g; ln -s f slow/latest; ln -s slow/g outside")
    b.shell("echo 2 | tee -a slow/latest")
    assert drained("slow/f") == "1\n2\n"
    hide = 'mount -t tmpfs none a/memory; "$@"'
    command = [b.weir.path, *b.words("run", "--", "cat", "outside")]
    assert run("unshare", "-rm", "sh", "-ec", hide, "sh", *command).stdout == "1\n"


def test_files_drain_before_a_mode_shuts_the_service_out(node):
    run("sh", "-ec", "mkdir t; echo x > t/f; chmod 555 t; tar -cf t.tar t")
    node.serve().shell(
        "cd slow; tar -xf ../t.tar; cp -a ../t u; mkdir v; echo x | tee v/f secret open;"
        "chmod 555 v; chmod 200 secret; chmod 444 open"
    )
    assert node.held() == {"open": "memory"}


def test_holes_attributes_times_and_groups_survive(node):
    group = max([*os.getgroups(), 4711 if os.geteuid() == 0 else os.getegid()])
    os.chown("slow", -1, group)
    os.chmod("slow", 0o2775)
    Path("slow/old").write_text("old")
    os.setxattr("slow/old", "user.origin", b"run 7")
    code = """
with open("sparse", "wb") as file:
    for i in range(8):
        os.pwrite(file.fileno(), b"x", i << 20)
for i in range(6):
    os.setxattr("sparse", f"user.{i:0200}", b"v")
os.utime("sparse", (1, 2))
for name in "private", "old":
    open(name, "w").close()
os.chown("private", -1, os.getegid())
"""
    python(node.serve(replace="on"), code, cwd="slow")
    assert set(node.held()) == {"sparse", "private"}
    node("flush")
    info = os.lstat("slow/sparse")
    assert (info.st_atime, info.st_mtime, info.st_gid) == (1, 2, group)
    assert info.st_blocks * 512 < 1 << 20 and len(os.listxattr("slow/sparse")) == 6
    assert os.lstat("slow/private").st_gid == os.getegid()
    assert os.getxattr("slow/old", "user.origin") == b"run 7"
    assert os.stat("slow/.weir-tier/a").st_mode & 0o777 == 0o775


@pytest.mark.parametrize("kind", ["staged", "held"])
def test_a_descriptor_for_reading_locks_and_changes_the_file_itself(node, kind):
    node.serve().shell("echo x | tee slow/a slow/b slow/c")
    if kind == "staged":
        node("flush")
        node("stage", "slow")
    code = """
a, b, c = (os.open(name, os.O_RDONLY) for name in "abc")
fcntl.flock(a, fcntl.LOCK_EX)
os.system("sync b c")
os.fchmod(b, 0o604)
os.utime(c, (5, 5))
assert os.system("sync a; env -u LD_PRELOAD flock -n a true") != 0
"""
    python(node, code, cwd="slow")
    assert os.stat("slow/b").st_mode & 0o777 == 0o604 and os.stat("slow/c").st_mtime == 5
    assert node.status()["cache_hits"] >= 3 * (kind == "staged")


def test_a_lock_that_waits_waits_for_one_that_did_not(node):
    code = """
import signal
first, second = (os.open("slow/lock", os.O_RDWR | os.O_CREAT) for _ in range(2))
fcntl.flock(first, fcntl.LOCK_EX | fcntl.LOCK_NB)
signal.setitimer(signal.ITIMER_REAL, 0.1)
fcntl.flock(second, fcntl.LOCK_EX)
"""
    python(node.serve(), code, status=-14)


def test_settings_that_would_strand_files_are_refused(node, weir):
    node.serve().shell("echo x | tee slow/f")
    second = weir.start("tier", "serve", "--state", "other", "a/tiers.ini")
    second.wait_for("another state folder")
    node.kill()
    next(node.state.glob("live-*")).unlink()
    settings = Path("a/tiers.ini")
    settings.write_text(settings.read_text().replace("node = a", "node = renamed"))
    node.weir.start(*node.words("serve", settings)).wait_for("slow/f is held by node a")
    node.serve()("flush")
    assert drained("slow/f") == "x\n"


def test_striping_is_only_a_hint_where_there_is_no_lustre(node):
    node.serve(stripe_count=4, stripe_size="4MiB").shell("echo text | dd of=slow/f")
    assert node.held() == {"f": "memory"}
    node("flush")
    assert drained("slow/f") == "text\n"


def test_a_drained_file_is_striped_on_a_mock_lustre(node, monkeypatch):
    with monkeypatch.context() as service:
        service.setenv("LD_PRELOAD", str(BUILD / "tests/liblustre_shim.so"))
        service.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
        service.setenv("PRETENDED_LUSTRE", str(Path("layouts").absolute()))
        node.serve(stripe_count=4, stripe_size="4MiB")
    node.shell("echo text | dd of=slow/f")
    node("flush")
    assert drained("slow/f") == "text\n"
    layout = struct.unpack("<II16xIHh", bytes.fromhex(Path("layouts").read_text().split()[1]))
    assert layout == (0x0BD10BD0, 1, 4 << 20, 1, -1)


def test_many_small_files_drain(node):
    node.serve().shell("cd slow; mkdir 0 1; seq 150 | split -l1 -da3 - 0/; cp 0/00? 1")
    node("flush")
    assert [drained(f"slow/0/{i:03}") for i in range(150)] == [f"{i + 1}\n" for i in range(150)]
    assert drained("slow/1/009") == "10\n" and not node.held()

"""The commands on BP files, sound and otherwise."""

import ctypes
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from processes import BUILD
from puppet import field, write_steps


@pytest.fixture
def sample(writer):
    write_steps(writer("run.bp"), range(5)).close()


def test_each_command_takes_a_file_by_its_content(weir, writer, sample):
    os.rename("run.bp", "run.nc")
    listing = weir.ls("run.nc")
    assert (listing["engine"], listing["steps"], listing["last_time"]) == ("bp", 5, 2)
    assert weir("dump", "run.nc", "T", "--step=2", "--start=2,1").stdout == "209 210 211\n"
    assert weir("query", "run.nc", "T", "--above=410").stdout.split()[-3:] == ["4", "2,3", "411"]
    assert "ok, 5 steps" in weir("check", "run.nc").stdout
    write_steps(writer("same.weir"), range(5)).close()
    weir("diff", "run.nc", "same.weir")
    write_steps(writer("other.bp"), range(4)).commit(time=2, T=-field(4), n=4).close()
    assert "step 4: T differs" in weir("diff", "run.nc", "other.bp", status=1).stdout


def test_cp_converts_replaces_and_appends(weir, sample):
    weir("cp", "run.bp", "copy.bp?subfiles=1", "--codec=zlib", "--steps=:2")
    assert "--force" in weir("cp", "run.bp", "copy.bp", status=1).stderr
    weir("cp", "run.bp", "copy.bp?mode=append", "--steps=2:")
    weir("diff", "run.bp", "copy.bp")
    weir("cp", "run.bp", "copy.bp", "--force", "--var=n")
    assert [variable["name"] for variable in weir.ls("copy.bp")["variables"]] == ["n"]
    assert sorted(os.listdir()) == ["copy.bp", "run.bp"]
    assert "only zlib" in weir("cp", "run.bp", "x.bp", "--codec=zstd", status=1).stderr


def test_a_live_file_is_followed_and_has_one_writer(weir, writer, sample):
    live = write_steps(writer("bp:live.out"), range(2))
    assert weir.ls("live.out")["writer"] == "live"
    assert "another writer" in weir("cp", "run.bp", "bp:live.out", "--force", status=1).stderr
    follower = weir.start("diff", "live.out", "run.bp")
    write_steps(live, range(2, 5)).close()
    follower.finish()


def test_a_killed_writers_file_is_read_and_carried_on(weir, writer, sample):
    write_steps(writer("lost.bp"), range(3)).write("T", np.zeros(1 << 16)).kill()
    assert "using its 3 committed steps" in weir("check", "lost.bp").stderr
    weir("cp", "run.bp", "lost.bp?mode=append", "--steps=3:")
    weir("diff", "run.bp", "lost.bp")
    assert sorted(os.listdir()) == ["lost.bp", "run.bp"]


def test_the_journal_is_as_the_manual_says():
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    rest = (Path(__file__).with_name("version-1") / "run.bp.weir-journal").read_bytes()
    for _ in range(3):
        magic, version, size, checksum, own = struct.unpack_from("<7sBQQQ", rest)
        assert (magic, version, own) == (b"WEIR-BP", 1, xxh3(rest, 24))
        index, rest = rest[32 : 32 + size], rest[32 + size :]
        assert checksum == xxh3(index, size) and index[-28:-20] == bytes(8) and index[-1] == 3
    assert not rest


def test_what_is_cut_short_or_missing_is_an_error(weir, sample):
    weir("cp", "run.bp", "parts.bp?subfiles=1")
    os.truncate("run.bp", os.path.getsize("run.bp") - 1)
    Path("empty.bp").touch()
    for command in ["ls"], ["check"], ["dump", "T"], ["query", "T"], ["cp", "out.weir"]:
        assert "cut short" in weir(command[0], "run.bp", *command[1:], status=1).stderr
    assert "not a BP file" in weir("ls", "empty.bp", status=1).stderr
    weir("diff", "run.bp", "parts.bp", status=2)
    assert "cannot append" in weir("cp", "parts.bp", "run.bp?mode=append", status=1).stderr

    os.truncate("parts.bp.dir/parts.bp.0", 600)
    assert "parts.bp.0" in weir("check", "parts.bp", status=1).stderr
    os.remove("parts.bp.dir/parts.bp.0")
    assert "'parts.bp.0' is missing" in weir("check", "parts.bp", status=1).stderr
    os.rmdir("parts.bp.dir")
    assert "must stay beside it" in weir("check", "parts.bp", status=1).stderr


def test_without_the_plugin_bp4_and_bp5_name_the_package(weir, sample, monkeypatch):
    Path("bare").mkdir()  # a library with no plugins beside it
    shutil.copy(BUILD / "lib/libweir.so.1", "bare")
    monkeypatch.setenv("LD_LIBRARY_PATH", "bare")
    Path("new.bp").mkdir()
    Path("new.bp/md.idx").touch()
    for command in ["ls", "new.bp"], ["ls", "bp:new.bp"], ["cp", "run.bp", "out.bp?format=BP5"]:
        assert "install libadios2" in weir(*command, status=1).stderr
    assert not Path("out.bp").exists()

"""What all commands share: help, exit statuses, missing files and failed output."""

import os
import re
from pathlib import Path

import pytest
from processes import run

READERS = [
    ("cp {} out.weir", 1),
    ("ls {}", 1),
    ("dump {} T", 1),
    ("check {}", 1),
    ("diff {} run.weir", 2),
    ("diff run.weir {}", 2),
]


def test_version(weir):
    assert re.fullmatch(r"weir \d+\.\d+\.\d+\n", weir("--version").stdout)


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("", "usage: weir COMMAND"),
        ("copy a b", "'copy' is not a command"),
        ("cp a", "needs SRC DST"),
        ("ls a b", "'b' is one argument too many"),
        ("ls a --jsn", "no flag '--jsn'"),
        ("ls a --js", "no flag '--js'"),
        ("tree down a --session b", "not both"),
        ("mon sample --json --format xml", "not both"),
        ("ls -xy a", "no flag '-xy'"),
        ("ls a --json=1", "no flag '--json=1'"),
        ("cp a b --var", "--var needs a value"),
        ("cp a b --steps 1:2 --steps 3:4", "twice"),
        *[(f"cp a b --steps={s}", "FIRST:END") for s in ["", "3", "2:2", "3:1", "-1:", "1:2:3"]],
        *[(f"dump a T --step={s}", "--step=") for s in ["", "-1", "1.5", "9" * 20]],
        *[(f"dump a T --start={s}", "one number") for s in ["", "1,", ",1", "0," * 16 + "0"]],
        ("dump a T --start 1,2 --count 3", "differ"),
    ],
)
def test_misuse_exits_with_2(weir, line, complaint):
    result = weir(*line.split(), status=2)
    assert complaint in result.stderr and result.stdout == ""


@pytest.mark.parametrize("line, status", READERS)
@pytest.mark.parametrize("name", ["absent.weir", "absent.nc", "notes.weir"])
def test_a_missing_or_foreign_file_is_an_error_at_once(weir, sample, line, status, name):
    Path("notes.weir").write_text("not an array\n")
    assert name in weir(*line.format(name).split(), status=status).stderr
    assert not Path("out.weir").exists()


@pytest.mark.parametrize(
    "line, status",
    [("ls run", 1), ("dump run T", 1), ("dump run T --raw", 1), ("check run", 1), ("--help", 1)]
    + [("info", 1), ("diff run other", 2)],
)
def test_lost_output_is_a_failure(weir, sample, line, status):
    weir("cp", "run", "other", "--steps", "1:")
    with open("/dev/full", "w") as full:
        assert "No space left" in weir(*line.split(), stdout=full, status=status).stderr


def test_closed_output_is_a_failure(weir, sample):
    assert "cannot write" in run("sh", "-c", '"$0" dump run T >&-', weir.path, status=1).stderr


def test_an_operand_may_start_with_a_dash(weir, writer):
    writer("run.weir").write("-x", 7).commit().close()
    assert weir("dump", "run.weir", "--", "-x").stdout == "7\n"


def test_raw_bytes_are_kept_from_a_terminal(weir, sample):
    ours, theirs = os.openpty()
    assert "pipe" in weir("dump", "run", "T", "--raw", stdout=theirs, status=2).stderr
    os.close(ours)
    os.close(theirs)


def test_info_shows_what_is_available_and_in_force(weir, monkeypatch):
    Path("site.ini").write_text("[fields]\nto = old.weir\n")
    Path("weir.ini").write_text("[fields]\nto = new.weir\n")
    monkeypatch.setenv("WEIR_SITE_CONFIG", "site.ini")
    monkeypatch.setenv("WEIR_KERNEL", "portable")
    text = weir("info").stdout
    for line in [
        "kernel: portable",
        r"shm +available",
        r"tcp +available",
        r"ucx +available",
        r"ofi +available",
        r"stream +stream:NAME",
    ]:
        assert re.search(line, text)
    assert "site.ini:2: [fields] to = old.weir  (overridden)\n" in text
    assert "weir.ini:2: [fields] to = new.weir\n" in text
    assert re.search(r"full=block +write", weir("info", "--options").stdout)


def test_info_fails_on_a_wrong_setting(weir):
    Path("weir.ini").write_text("[fields]\nto = stream:live?budgit=1MiB\n")
    errors = weir("info", status=1).stderr
    assert "budgit" in errors and "budget" in errors

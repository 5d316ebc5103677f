"""Each check of the campaign can fail: the workers make a mistake, and it must be named."""

import os
import sys
from pathlib import Path

import pytest
from campaign import SCENES
from processes import BUILD, build_setting, require, run


def campaign(*flags, status):
    command = sys.executable, Path(__file__).with_name("campaign.py"), "--seed", "1", "--brief"
    environment = {**os.environ, "TMPDIR": os.getcwd(), "WEIR_BUILD_DIR": str(BUILD)}
    return run(*command, "--seconds", "0", *flags, status=status, env=environment)


def failure(scene, mistake, *flags):
    done = campaign(scene, "--sabotage", mistake, *flags, status=1)
    require(mistake != "shm" or "SKIPPED" not in done.stdout, "the right to make namespaces")
    assert "SOAK_SEED=1" in done.stderr
    return done.stderr


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(("mistake", "words"), [("lose", "lost"), ("flip", "wrong bytes")])
def test_lost_and_wrong_data(scene, mistake, words):
    assert words in failure(scene, mistake)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("hang", "a hang"),
        ("crash", "a crash"),
        ("heap", "in heap"),
        ("pages", "in shared pages"),
        ("pages", "in private pages"),
        ("descriptor", "in descriptors"),
        ("thread", "in threads"),
        ("stray", "stray processes"),
        ("shm", "/dev/shm"),
    ],
)
def test_hangs_crashes_and_leaks(mistake, words):
    if words in ("in heap", "in private pages") and build_setting("WEIR_SANITIZE"):
        pytest.skip("a sanitizer has its own allocator")
    assert words in failure("files", mistake, "--patience", "3")


def test_without_namespaces_it_runs_what_it_can_and_says_so():
    assert "SKIPPED" in campaign("--no-namespaces", status=0).stdout

"""scripts/packages, on a pretended system: stand-ins take the place of its package tools."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from processes import SOURCE, run

STAND_INS = {
    "dpkg-query": 'case "$*" in *"$ABSENT") exit 1;; esac; printf installed',
    "apt-get": 'echo "$*" >>"$LOG"; exit "$APT_STATUS"',
    "install": 'echo "$*" >>"$LOG"',
    "ln": 'echo "$*" >>"$LOG"',
    "mkdir": "",
    "sudo": '[ "$1" != -n ] || { shift; [ -z "$WANTS_PASSWORD" ] || exit 1; }; exec "$@"',
}


@pytest.fixture
def packages(tmp_path):
    os.mkdir("bin")
    for name, script in STAND_INS.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    for name in "dirname", "env", "head", "true":
        os.symlink(shutil.which(name), f"bin/{name}")
    script = shutil.copy(SOURCE / "scripts/packages", "bin")

    def call(target, status=0, stdin=subprocess.DEVNULL, **variables):
        environment = {"PATH": f"{tmp_path}/bin", "LOG": "log", "ABSENT": "-", "APT_STATUS": "0"}
        return run(script, target, status=status, stdin=stdin, env={**environment, **variables})

    return call


def test_nothing_is_fetched_if_nothing_is_missing_or_it_is_turned_off(packages):
    packages("test")
    packages("test", ABSENT="libcmocka-dev", WEIR_PACKAGES="off")
    assert not Path("log").exists()


def test_only_what_is_missing_is_installed(packages):
    packages("demo", ABSENT="ferret-datasets")
    assert "install -y --no-install-recommends ferret-datasets -qq\n" in Path("log").read_text()


def test_the_ssh_service_is_held_off_before_it_is_installed(packages):
    packages("test", ABSENT="libcmocka-dev")
    assert "sshd_not_to_be_run" not in Path("log").read_text()
    errors = packages("test", ABSENT="openssh-server", APT_STATUS="100", status=1).stderr
    log = Path("log").read_text()
    assert log.index("/etc/ssh/sshd_not_to_be_run") < log.index("openssh-server")
    assert "/dev/null /etc/ssh/sshd_not_to_be_run && " in errors


def test_so_is_etcd(packages):
    Path("bin/packages").write_text(Path("bin/packages").read_text().replace("/etc/", "etc/"))
    packages("test", ABSENT="etcd-server")
    log = Path("log").read_text()
    assert log.index("-s /dev/null etc/systemd/system/etcd.service") < log.index("etcd-server")

    Path("log").unlink()
    os.makedirs("etc/systemd/system")
    Path("etc/systemd/system/etcd.service").write_text("the site's own")
    packages("test", ABSENT="etcd-server")
    assert "etcd.service" not in Path("log").read_text()


def test_a_password_is_asked_for_only_on_a_terminal(packages):
    Path("bin/packages").write_text(Path("bin/packages").read_text().replace("EUID", "1000"))
    wanted = {"ABSENT": "ferret-datasets", "WANTS_PASSWORD": "yes"}
    assert "sudo apt-get install" in packages("demo", status=1, **wanted).stderr
    assert not Path("log").exists()
    with contextlib.ExitStack() as ending:
        _, terminal = (ending.enter_context(open(end)) for end in os.openpty())
        packages("demo", stdin=terminal, **wanted)
    assert "ferret-datasets" in Path("log").read_text()


def test_demo_and_test_need_no_micromamba(packages):
    for target in "demo", "test":
        assert "mamba" not in packages(target, ABSENT="cmake").stderr


def test_the_command_is_printed_if_installing_fails(packages):
    errors = packages("demo", ABSENT="ferret-datasets", APT_STATUS="100", status=1).stderr
    assert "apt-get install -y --no-install-recommends ferret-datasets\n" in errors


def test_without_micromamba_the_command_is_printed(packages):
    assert "-c conda-forge ruff" in packages("lint", status=1).stderr

"""scripts/packages, on a pretended system: stand-ins take the place of its package tools."""

import os
import shutil
from pathlib import Path

import pytest
from processes import SOURCE, run

STAND_INS = {
    "dpkg-query": 'case "$*" in *"$ABSENT") exit 1;; esac; printf installed',
    "apt-get": 'echo "$*" >>"$LOG"; exit "$APT_STATUS"',
    "install": 'echo "$*" >>"$LOG"',
    "sudo": 'shift; exec "$@"',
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

    def call(target, status=0, **variables):
        environment = {"PATH": f"{tmp_path}/bin", "LOG": "log", "ABSENT": "-", "APT_STATUS": "0"}
        return run(script, target, status=status, env={**environment, **variables})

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


def test_the_command_is_printed_if_installing_fails(packages):
    errors = packages("demo", ABSENT="ferret-datasets", APT_STATUS="100", status=1).stderr
    assert "apt-get install -y --no-install-recommends ferret-datasets\n" in errors


def test_without_micromamba_the_command_is_printed(packages):
    assert "-c conda-forge ruff" in packages("lint", status=1).stderr

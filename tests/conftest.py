"""Fixtures for every test that is written in Python. support/processes.py has the helpers."""

import json
import os

import pytest
from processes import BUILD, Background, run


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Runs each test in an empty folder, free of the user's own settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("WEIR_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WEIR_SITE_CONFIG", os.devnull)
    # A sanitizer's own exit status, 1, would pass for an expected failure.
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        monkeypatch.setenv(name, os.environ.get(name, "") + ":exitcode=99")


@pytest.fixture
def start():
    """start(*command) gives a Background process, which is ended with the test."""
    started = []

    def start_process(*command, **options):
        started.append(Background(command, **options))
        return started[-1]

    yield start_process
    for process in started:
        process.end()


class Weir:
    """The command: weir("cp", a, b, status=0), weir.start("cp", a, b) or weir.ls(a)."""

    path = BUILD / "bin/weir"

    def __init__(self, start):
        self._start = start

    def __call__(self, *arguments, **options):
        return run(self.path, *arguments, **options)

    def start(self, *arguments, **options):
        return self._start(self.path, *arguments, **options)

    def ls(self, location):
        """What `ls --json` gives, which must be strict JSON."""
        listing = self("ls", location, "--json").stdout
        return json.loads(listing, parse_constant=lambda word: pytest.fail(f"{word} in JSON"))


@pytest.fixture
def weir(start):
    return Weir(start)


@pytest.fixture
def serve(weir):
    """serve(*flags) gives a running member of the pool /p."""

    def start_member(*flags):
        member = weir.start("serve", *flags, "--pool", "/p")
        member.wait_for("serving /p")
        return member

    return start_member

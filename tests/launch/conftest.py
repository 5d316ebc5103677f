import os
import shlex

import pytest
from processes import BUILD, MPI_SETTINGS
from sshd import sshd


@pytest.fixture(autouse=True)
def settings(scratch_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
    for name, value in MPI_SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def server():
    with sshd() as words:
        yield words


@pytest.fixture
def ssh(server, settings, monkeypatch):
    monkeypatch.setenv("WEIR_SSH", shlex.join(server))
    return server


@pytest.fixture
def way(request):
    """The keys of a module that choose the launcher which the test is parametrised with."""
    keys = {"launcher": request.param}
    if request.param == "ssh":
        request.getfixturevalue("ssh")
        keys["host"] = "node1"
    return keys

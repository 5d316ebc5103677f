"""Runs the programs of a build as real processes, for the tests that are written in Python."""

import atexit
import contextlib
import os
import re
import resource
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD_DIR", SOURCE / "build")).resolve()
FERRET_DATA = Path("/usr/share/ferret-vis/data")
PATIENCE = 120  # seconds after which a wait is a failure
# For Open MPI on one host, where something other than the test starts mpirun.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def build_setting(name):
    """A value from the build's CMake cache."""
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def require(present, what):
    """Skips the test for want of something, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def run(*command, status=0, text=True, **options):
    """Runs a command to its end, and requires that it exits with `status`."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    result = subprocess.run(command, stderr=subprocess.PIPE, timeout=PATIENCE, text=text, **options)
    assert result.returncode == status, f"{command} exited {result.returncode}: {result.stderr}"
    return result


def until(condition):
    """Waits until the condition gives something true, and gives that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the wait ran out"
        time.sleep(0.01)
    return result


def is_forked(pid):
    """LeakSanitizer's tracer is not, and if it alone is killed, its program spins for ever."""
    with contextlib.suppress(OSError):
        exit_signal = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[35]
        return exit_signal != "0"
    return False


def capped(seconds, gibibytes):
    """A `preexec_fn` that caps processor time and, if no sanitizer is in use, address space."""
    is_sanitized = build_setting("WEIR_SANITIZE")

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (gibibytes << 30, gibibytes << 30))

    return cap


def bare_mpirun():
    """The start of a command that runs processes on this machine, over loopback."""
    require(shutil.which("mpirun"), "Open MPI")
    flags = "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    flags += " --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    return ["mpirun", *as_root, *flags.split()]


def mpirun(ranks):
    """The same for `ranks` processes, with a folder: two that share one race to make it."""
    folder = tempfile.mkdtemp(prefix="mpirun-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return [*bare_mpirun(), "--mca", "orte_tmpdir_base", folder, "-n", str(ranks)]


class Background(subprocess.Popen):
    """A process that runs beside the test."""

    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        super().__init__(command, **{**pipes, **options})
        self.said = b""

    def wait_for(self, text):
        """Waits until the process has put `text` on its standard error."""
        deadline = time.monotonic() + PATIENCE
        while text.encode() not in self.said:
            ready = select.select([self.stderr], [], [], max(0, deadline - time.monotonic()))[0]
            more = os.read(self.stderr.fileno(), 65536) if ready else b""
            assert more, f"{self.args} never said {text!r}, only {self.said!r}"
            self.said += more

    def finish(self, status=0):
        """Waits for the end, requires that exit status, and gives the output as run() does."""
        out, errors = self.communicate(timeout=PATIENCE)
        errors = (self.said + (errors or b"")).decode()
        assert self.returncode == status, f"{self.args} exited {self.returncode}: {errors}"
        return subprocess.CompletedProcess(self.args, status, (out or b"").decode(), errors)

    def end(self):
        """Asks first, so that mpirun takes its ranks with it."""
        self.terminate()
        try:
            self.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()

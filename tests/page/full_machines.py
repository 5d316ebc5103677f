"""The page's machines and monitor, on a real sshd, Slurm and monitor. Playwright drives it."""

import os
import shlex
import subprocess
import sys

from monitoring import Center, put
from processes import SOURCE
from slurm import is_isolated, rerun_isolated, slurm
from sshd import sshd

CRITICAL = 2  # as `mon check` exits
THRESHOLD = "[threshold tight]\nby = host\nmetric = memory\ncritical = 50%"


def test_the_page_shows_them(weir, monkeypatch):
    if not is_isolated():
        return rerun_isolated(__file__)
    put("node1/proc/meminfo", "MemTotal: 4000 kB\nMemFree: 1000 kB\nMemAvailable: 1000 kB\n")
    with slurm(), sshd() as ssh, Center(weir, monkeypatch) as center:
        center.collect("node1")
        center.serve(THRESHOLD)
        center.await_level(CRITICAL)
        settings = {
            "SSH_COMMAND": shlex.join(map(str, ssh)),
            "WEIR_BUILD_DIR": str(weir.path.parent.parent),
            "PYTHON": sys.executable,
        }
        script = SOURCE / "web/tests/machines.js"
        assert subprocess.call(["node", script], env={**os.environ, **settings}) == 0

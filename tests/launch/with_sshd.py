"""Runs a command beside a real sshd, with the path of ssh's settings in $SSH_SETTINGS."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from sshd import sshd  # noqa: E402

with sshd() as ssh:
    sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "SSH_SETTINGS": ssh[-1]}))

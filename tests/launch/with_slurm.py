"""Runs a command beside a real one-node Slurm."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from slurm import is_isolated, run_isolated, slurm  # noqa: E402

if not is_isolated():
    sys.exit(run_isolated(sys.executable, "-B", *sys.argv))
with slurm():
    sys.exit(subprocess.call(sys.argv[1:]))

"""Runs the commands of a page of the manual as they are written."""

import os
import re
from pathlib import Path

from processes import BUILD, MPI_SETTINGS, SOURCE, require, run

INSTALL = "make install PREFIX=$HOME/opt/weir\n"


def blocks(page):
    """The (language, text) of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (SOURCE / page).read_text(), re.S | re.M)


def new_user():
    """The environment of a user whose home is this folder, after INSTALL.

    The build at hand stands in for that command, which package/full_distribution.py runs.
    """
    require((BUILD / "examples/heat").exists(), "MPI")
    run("cmake", "--install", BUILD, "--prefix", Path("opt/weir").absolute())
    Path("examples").symlink_to(SOURCE / "examples")
    return {
        "HOME": os.getcwd(),
        "TMPDIR": os.getcwd(),
        "PATH": os.defpath,
        "WEIR_SITE_CONFIG": os.devnull,
        **MPI_SETTINGS,
    }


def shell(script):
    """A command that stops at the script's first failure, and then ends what that has started."""
    return ["bash", "-euo", "pipefail", "-c", "trap 'kill $(jobs -p) 2>&- || true' EXIT\n" + script]

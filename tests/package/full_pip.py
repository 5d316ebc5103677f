"""pip, from a git URL of the last commit. With no index to ask, it is handed its build tool."""

import os
import sys
from pathlib import Path

from installed import OFFLINE, UNOPTIMISED, assert_runs_the_main_job, slowly
from processes import SOURCE, require, run

TOOLS = SOURCE / "build/tools/scikit-build-core"


def test_pip_installs_from_a_git_url():
    builder = next(TOOLS.glob("lib/python*/site-packages/scikit_build_core"), None)
    require(builder and (SOURCE / ".git").exists(), "scikit-build-core and git")
    run(sys.executable, "-m", "venv", "--system-site-packages", "venv")
    programs = Path("venv/bin").absolute()
    install = ["install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    tools = {"PYTHONPATH": str(builder.parent), "CMAKE_ARGS": UNOPTIMISED}
    slowly(*OFFLINE, programs / "pip", *install, f"git+{SOURCE.as_uri()}", env=os.environ | tools)

    prefix = run(programs / "python", "-c", "import weir; print(weir.PREFIX)").stdout.strip()
    assert prefix.startswith(str(programs.parent))
    settings = {
        "PATH": f"{programs}:{os.defpath}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "PYTHON": "python",
    }
    assert_runs_the_main_job(OFFLINE, settings, everything=False)

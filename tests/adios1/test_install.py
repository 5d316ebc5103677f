"""An installed Weir's folder on the PATH is the whole migration."""

import shutil
from pathlib import Path

from processes import BUILD, run
from toolchains import PROGRAMS, WeirTools, bpls


def test_a_moved_installation_builds_and_runs_a_program(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = Path("first").rename(tmp_path / "moved")
    tools = WeirTools(prefix / "lib/weir/adios1/bin")
    tools("gpp.py", shutil.copy(PROGRAMS / "forms_1_2.xml", "."))
    assert "adios_write" in Path("gwrite_heat.ch").read_text()

    program = tools.build(PROGRAMS / "tour.F90", mpi=False)
    assert str(BUILD) not in run("ldd", program).stdout
    run(program)
    assert "double T 3*{4, 3} = 1 / 212" in bpls("tour.bp", "-l")
    assert "4 variables" in run(prefix / "bin/weir", "check", "forms_1_2.xml").stdout

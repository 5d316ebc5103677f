"""docs/cluster.md: its commands, after the tutorial's, on a real one-node Slurm."""

import os
import re
from pathlib import Path

from pages import INSTALL, blocks, new_user, shell
from processes import BUILD, require, run
from slurm import is_isolated, queue, rerun_isolated, slurm

AWAIT_JOBS = 'while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done\n'


def commands(page):
    return [text for kind, text in blocks(page) if kind == "sh"]


def steps_in(name):
    return re.findall(r"^step .*", Path(name).read_text(), re.M)


def test_the_page(weir):
    require(len(list(BUILD.glob("lib/weir/*-transport-[uo]*.so"))) == 2, "UCX and libfabric")
    if not is_isolated():
        return rerun_isolated(__file__)

    install, *jobs = commands("docs/cluster.md")
    assert install == INSTALL
    script = "".join(commands("docs/tutorial.md")[1:-1]) + "rm -r heat.weir images\n"
    script += "".join(job + AWAIT_JOBS for job in jobs)
    with slurm():
        settings = {"SLURM_CONF": os.environ["SLURM_CONF"], "SLURM_MPI_TYPE": "pmix"}
        settings["WEIR_TREE_STATE"] = os.path.abspath("trees")
        tutorial = run(*shell(script), env=new_user() | settings).stdout
        states = queue("--states=all", "--format=%T")
    os.chdir("weir-tutorial")
    logs = "".join(f"{log}:\n{log.read_text()}" for log in Path().glob("*.out"))
    assert states == ["COMPLETED"] * len(re.findall("^sbatch ", "".join(jobs), re.M)), logs

    analysed = re.findall(r"^step .* row .*", tutorial, re.M)
    assert len(analysed) == 100
    assert steps_in("pair.out") == steps_in("analysis.out") == analysed
    assert steps_in("pool.out") == analysed[-10:]
    assert weir.ls("heat.weir")["steps"] == 4 and len(os.listdir("images")) == 10
    for transport in "tcp", "ucx", "ofi":
        assert re.search(
            rf"over {transport} .*\nlatency .*\nread .* GB/s", Path("perf.out").read_text()
        ), logs
    assert ": Linux\n" in Path("tree.out").read_text()

    (defaults,) = (text for kind, text in blocks("docs/cluster.md") if kind == "ini")
    Path("weir.ini").write_text(defaults)
    assert "40000-40999" in weir("info").stdout

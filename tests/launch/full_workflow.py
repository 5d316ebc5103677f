"""`weir run` through the launchers that need no Slurm: what takes longer."""

from pathlib import Path

import pytest
import workflows
from processes import run


@pytest.mark.parametrize("way", ["local", "mpi", "ssh"], indirect=True)
@pytest.mark.parametrize(
    "check",
    [
        workflows.check_a_stream_joins_modules,
        workflows.check_a_failure_fails_the_run,
        workflows.check_an_interrupt_leaves_nothing,
        workflows.check_resuming_adopts_what_runs,
    ],
)
def test_a_launcher(weir, way, check):
    check(weir, way)


def test_the_example_archives_each_run(weir, ssh):
    workflows.copy_example()
    for _ in range(2):
        weir("run", "archive.cfg")
        workflows.check_example_results(weir)
        for name in "run.weir", "images":
            run("diff", "-r", name, Path(ssh[-1]).parent / "heat" / name)

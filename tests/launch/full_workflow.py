"""`weir run` through the launchers that need no Slurm: what takes longer."""

from pathlib import Path

import promises
import pytest
from processes import run


@pytest.mark.parametrize("way", ["local", "mpi", "ssh"], indirect=True)
@pytest.mark.parametrize(
    "check",
    [
        promises.check_a_stream_joins_modules,
        promises.check_a_failure_fails_the_run,
        promises.check_an_interrupt_leaves_nothing,
        promises.check_resuming_adopts_what_runs,
        promises.check_resuming_ends_what_has_no_shepherd,
    ],
)
def test_a_launcher(weir, way, check):
    check(weir, way)


def test_the_example_archives_each_run(weir, ssh, monkeypatch):
    promises.copy_example(monkeypatch)
    for _ in range(2):
        weir("run", "archive.cfg")
        promises.check_example_results(weir)
        for name in "run.weir", "images":
            run("diff", "-r", name, Path(ssh[-1]).parent / "heat" / name)

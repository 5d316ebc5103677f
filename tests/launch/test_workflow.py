"""`weir run` through the launchers that need no Slurm, and the example workflow."""

import promises
import pytest


@pytest.mark.parametrize("way", ["local", "mpi", "ssh"], indirect=True)
def test_words_arrive_unchanged(weir, way):
    promises.check_words_arrive_unchanged(weir, way)


def test_the_example_computes_analyses_and_draws_each_step(weir, monkeypatch):
    promises.copy_example(monkeypatch)
    weir("run", "heat.cfg")
    promises.check_example_results(weir)

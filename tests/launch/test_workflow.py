"""`weir run` through the launchers that need no Slurm, and the example workflow."""

import pytest
import workflows


@pytest.mark.parametrize("way", ["local", "mpi", "ssh"], indirect=True)
def test_words_arrive_unchanged(weir, way):
    workflows.check_words_arrive_unchanged(weir, way)


def test_the_example_computes_analyses_and_draws_each_step(weir):
    workflows.copy_example()
    weir("run", "heat.cfg")
    workflows.check_example_results(weir)

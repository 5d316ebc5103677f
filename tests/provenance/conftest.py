import pytest
from workflows import kill, processes_of_runs


@pytest.fixture(autouse=True)
def no_tasks_outlive_the_test(scratch_folder):
    yield
    tasks, shepherds = processes_of_runs()
    kill(*shepherds, *tasks)

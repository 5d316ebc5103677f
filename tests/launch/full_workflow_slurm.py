"""`weir run`, and the example's scripts, on a real one-node Slurm."""

import re
import signal
from pathlib import Path

import promises
import pytest
from processes import run, until
from slurm import is_isolated, queue, rerun_isolated, slurm
from workflows import kill_and_resume, write

if not is_isolated():

    def test_in_namespaces_of_its_own():
        rerun_isolated(__file__)


@pytest.fixture(scope="module")
def cluster():
    with slurm():
        yield


@pytest.fixture
def jobs(cluster, monkeypatch):
    """jobs() lists those that have been submitted in this test."""
    monkeypatch.setenv("SLURM_MPI_TYPE", "pmix")
    earlier = set(queue("--states=all", "--format=%i"))
    yield lambda: set(queue("--states=all", "--format=%i")) - earlier
    run("scancel", "--user=root")
    until(lambda: not queue())


@pytest.fixture
def allocation(jobs, monkeypatch):
    job = re.search(r"allocation (\d+)", run("salloc", "--no-shell", "--ntasks=2").stderr)[1]
    monkeypatch.setenv("SLURM_JOB_ID", job)
    return job


each_check = pytest.mark.parametrize(
    "check",
    [
        promises.check_words_arrive_unchanged,
        promises.check_a_stream_joins_modules,
        promises.check_a_failure_fails_the_run,
        promises.check_an_interrupt_leaves_nothing,
        promises.check_resuming_adopts_what_runs,
    ],
)


class TestSlurm:
    __test__ = is_isolated()

    @each_check
    def test_steps_of_an_allocation(self, weir, jobs, allocation, check):
        check(weir, {"launcher": "srun"})
        assert jobs() == {allocation} and queue("--format=%T") == ["RUNNING"]
        until(lambda: not queue("--steps"))

    @each_check
    def test_one_batch_job(self, weir, jobs, check):
        check(weir, {"launcher": "sbatch"})
        assert len(jobs()) == 1
        until(lambda: not queue())

    def test_a_step_that_has_lost_its_shepherd_is_replaced(self, weir, allocation):
        promises.check_resuming_ends_what_has_no_shepherd(weir, {"launcher": "srun"})

    def test_a_job_that_has_lost_its_shepherd_is_replaced(self, weir, jobs):
        promises.check_resuming_ends_what_has_no_shepherd(weir, {"launcher": "sbatch"})
        assert len(jobs()) == 2

    def test_steps_that_each_fill_the_allocation_run_together(self, weir, allocation):
        meet = "touch rank.$$; until [ $(ls rank.* | wc -l) = 6 ]; do sleep 0.1; done"
        modules = [{"name": name, "command": ["sh", "-c", meet], "size": 2} for name in "abc"]
        write(*modules, cores=6)
        weir("run", "w.cfg")

    def test_a_pending_job_is_adopted_and_cancelled(self, weir, jobs):
        way = {"launcher": "sbatch", "launcher_command": ["sbatch", "--partition=closed"]}
        write({"command": ["true"], **way})
        runner = weir.start("run", "w.cfg")
        until(queue)
        resumed = kill_and_resume(weir, runner)
        resumed.send_signal(signal.SIGINT)
        resumed.finish(status=-signal.SIGINT)
        assert len(jobs()) == 1 and not queue()

    @pytest.mark.parametrize("scripts", [["one-job"], ["analysis", "simulation"]])
    def test_the_examples_scripts(self, weir, jobs, scripts, monkeypatch):
        promises.copy_example(monkeypatch)
        for script in scripts:
            run("sbatch", f"{script}.sbatch")
        until(lambda: not queue())
        states = queue("--states=all", "--format=%T", "--jobs=" + ",".join(jobs()))
        assert states == ["COMPLETED"] * len(scripts), run("sh", "-c", "cat slurm-*").stdout
        promises.check_example_results(weir)

    def test_the_example_in_a_job_that_the_runner_submits(self, weir, jobs, monkeypatch):
        promises.copy_example(monkeypatch)
        text = Path("heat.cfg").read_text().replace('"plot"; ', '"plot"; launcher = "local"; ')
        Path("heat.cfg").write_text('defaults = { launcher = "sbatch"; };\n' + text)
        weir("run", "heat.cfg")
        assert len(jobs()) == 1
        promises.check_example_results(weir)

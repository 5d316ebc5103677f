"""Job lookup on a real one-node Slurm, in network and host-name namespaces of its own."""

import re
import subprocess

from monitoring import Center, Traffic, job_entry, lustre, stats
from processes import run, until
from slurm import is_isolated, rerun_isolated, slurm


def test_a_job_is_found_with_its_user_project_and_node(weir, monkeypatch):
    if not is_isolated():
        return rerun_isolated(__file__)
    with slurm():
        find_a_job(weir, monkeypatch)


def find_a_job(weir, monkeypatch):
    job = run("sbatch", "--parsable", "--account=fusion", "--wrap=sleep 100").stdout.strip()

    def write(count):
        lustre("oss1", "obdfilter/f-OST0000/job_stats", job_entry(job, count))
        lustre("localhost", "llite/f-ffff01/stats", stats(count))

    try:
        with Center(weir, monkeypatch) as center, Traffic(write):
            center.collect("oss1")
            center.collect("localhost", "compute")
            center.serve("jobs = slurm\njobs_interval = 200ms")
            center.await_values(
                ("user", "root", "", "server_write_bytes"),
                ("project", "fusion", "", "client_write_bytes"),
            )
            until(lambda: re.search(rf"\n  {job} .* root +fusion", center("top").stdout))
            run("scancel", job)
            until(lambda: re.search(rf"\n  {job} .* \d+\n", center("top").stdout))
    finally:
        subprocess.run(["scancel", job])
        until(lambda: not run("squeue", "--noheader").stdout)

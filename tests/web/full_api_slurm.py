"""The queue of a real one-node Slurm."""

import subprocess

from api import serving
from processes import run
from slurm import is_isolated, rerun_isolated, slurm


def test_a_pending_job_and_its_partition_are_shown():
    if not is_isolated():
        return rerun_isolated(__file__)
    with slurm(), serving() as api:
        flags = "--parsable", "--partition=closed", "--job-name=a|<b>", "--wrap=true"
        job = run("sbatch", *flags).stdout.strip()
        try:
            queue = api.get("queue")
        finally:
            subprocess.run(["scancel", job])
    assert [(j["id"], j["name"], j["state"]) for j in queue["jobs"]] == [(job, "a|<b>", "PENDING")]
    assert "closed" in [partition["name"] for partition in queue["partitions"]]

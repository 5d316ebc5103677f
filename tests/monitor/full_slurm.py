"""Job lookup on a real one-node Slurm, in network and host-name namespaces of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from monitoring import Center, Traffic, job_entry, lustre, put, stats, until
from processes import BUILD, require, run

CONFIG = """ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={0}/munge
StateSaveLocation={0}
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
NodeName=localhost CPUs=1
PartitionName=all Nodes=localhost Default=YES
"""
# Slurm resolves no name on a host whose only address is loopback's.
ISOLATE = """hostname localhost && ip link set lo up && ip link add v0 type veth peer name v1 &&
ip address add 192.0.2.1/24 dev v0 && ip link set v0 up && ip link set v1 up && exec "$@" """


def start_slurm(start, monkeypatch):
    here = Path.cwd()
    put("slurm.conf", CONFIG.format(here))
    monkeypatch.setenv("SLURM_CONF", str(here / "slurm.conf"))
    put("key", os.urandom(128))
    Path("key").chmod(0o600)
    files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    start("munged", "-F", "--force", *(f"--{flag}={here / name}" for flag, name in files.items()))
    until(Path("munge").exists)
    for daemon in "slurmctld", "slurmd":
        start(daemon, "-D", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    until(lambda: b"idle" in subprocess.run(["sinfo"], capture_output=True).stdout)


def test_a_job_is_found_with_its_user_project_and_node(weir, start, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    require(all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged"])), "Slurm")
    require(os.geteuid() == 0, "root, to run slurmd")
    if "IS_ISOLATED" not in os.environ:
        again = sys.executable, "-m", "pytest", "-q", __file__
        inside = {**os.environ, "IS_ISOLATED": "1", "WEIR_BUILD_DIR": str(BUILD)}
        run("unshare", "--net", "--uts", "sh", "-c", ISOLATE, "-", *again, env=inside, stdout=2)
        return

    start_slurm(start, monkeypatch)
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

"""A real one-node Slurm, in network and host-name namespaces of its own."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import BUILD, Background, require, run, until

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
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost CPUs=8
PartitionName=all Nodes=localhost Default=YES
PartitionName=closed Nodes=localhost State=DOWN
"""
# Slurm resolves no name on a host whose only address is loopback's.
ISOLATE = """hostname localhost && ip link set lo up && ip link add v0 type veth peer name v1 &&
ip address add 192.0.2.1/24 dev v0 && ip link set v0 up && ip link set v1 up && exec "$@" """


def is_isolated():
    return "IS_ISOLATED" in os.environ


def run_isolated(*command):
    """Runs a command in the namespaces, where is_isolated() is true, and gives its exit status."""
    path = os.environ["PATH"] + ":/usr/sbin"
    programs = "slurmctld", "slurmd", "sbatch", "munged"
    require(all(shutil.which(program, path=path) for program in programs), "Slurm")
    require(os.geteuid() == 0, "root, to run slurmd")
    inside = {**os.environ, "PATH": path, "IS_ISOLATED": "1", "WEIR_BUILD_DIR": str(BUILD)}
    return subprocess.call(
        ["unshare", "--net", "--uts", "sh", "-c", ISOLATE, "-", *command], env=inside
    )


def rerun_isolated(module):
    """Runs a module's tests again, in the namespaces."""
    assert run_isolated(sys.executable, "-m", "pytest", "-q", module) == 0


def queue(*flags):
    """The lines of squeue."""
    return run("squeue", "--noheader", *flags).stdout.splitlines()


@contextlib.contextmanager
def slurm():
    """Sets $SLURM_CONF. The node claims 8 cores. Jobs in the partition `closed` stay pending."""
    assert is_isolated()
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as ending:
        here = Path(name)
        (here / "slurm.conf").write_text(CONFIG.format(here))
        (here / "key").write_bytes(os.urandom(128))
        (here / "key").chmod(0o600)
        os.environ["SLURM_CONF"] = str(here / "slurm.conf")

        def start(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            ending.callback(Background(command, cwd=here, **quiet).end)

        files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        start("munged", "-F", "--force", *(f"--{flag}={here / at}" for flag, at in files.items()))
        until((here / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        until(lambda: b"idle" in subprocess.run(["sinfo"], capture_output=True).stdout)
        try:
            yield
        finally:
            subprocess.run(["scancel", "--user=root"])
            until(lambda: not queue())

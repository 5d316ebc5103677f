"""Real programs give the same files with and without the tiers."""

import os
import random
import shutil
import sys
import time
from pathlib import Path

import pytest
from processes import mpirun, require, run

PROGRAMS = Path(__file__).parent / "programs"
H5PY = """
import h5py, numpy
for mode, names in ("w", "ab"), ("a", "c"):
    with h5py.File("f.h5", mode) as file:
        for name in names:
            data = numpy.arange(300000.0)
            file.create_dataset(name, data=data, chunks=(999,), track_times=False)
        assert file["a"][-1] == 299999
"""
MPI_IO = """
from mpi4py import MPI
import numpy
rank = MPI.COMM_WORLD.rank
for name, shared in ("shared", True), (f"own{rank}", False):
    group = MPI.COMM_WORLD if shared else MPI.COMM_SELF
    file = MPI.File.Open(group, name, MPI.MODE_CREATE | MPI.MODE_RDWR)
    file.Set_view(8 * rank, MPI.DOUBLE, MPI.DOUBLE.Create_vector(50000, 1, 2).Commit())
    file.Write_all(numpy.arange(50000.0) + rank / 2)
    file.Close()
numpy.arange(99999).tofile(f"posix{rank}")
"""
FIO = "fio --size=4m --bs=4k --rw=randwrite --verify=pattern --verify_pattern=%o --numjobs=2"
FIO += " --verify_state_save=0 --verify_fatal=1"
ENGINES = ["psync", "sync", "vsync", "pvsync2", "mmap", "posixaio"]


def command(name):
    if name == "fortran":
        require(shutil.which("gfortran"), "gfortran")
        run("gfortran", "-o", "checkpoint", PROGRAMS / "checkpoint.f90")
        return ["../checkpoint"]
    if name == "h5py":
        return [sys.executable, "-c", H5PY]
    require(shutil.which("fio"), "fio")
    return FIO.split() + [f for e in ENGINES for f in (f"--name={e}", f"--ioengine={e}")]


@pytest.mark.parametrize("name", ["fio", "h5py", "fortran"])
@pytest.mark.parametrize("trial", ["whole", "killed", "spilling"])
def test_a_program(node, contents, name, trial):
    os.mkdir("plain")
    program = command(name)
    run(*program, cwd="plain")
    node.serve(**({"memory": "500kB", "disk": "2MB"} if trial == "spilling" else {}))
    node("run", "--", *program, cwd="slow")
    assert node.status()["spills"] if trial == "spilling" else node.held()
    if trial == "killed":
        node.kill()
        node.serve(rate="10kB", settle=0).kill_mid_drain()
        node.serve()
    node("flush")
    node.await_empty()
    assert contents("slow") == contents("plain")


@pytest.mark.parametrize("io", ["ompio", "romio321"])
@pytest.mark.parametrize("killed", [False, True])
def test_mpi_io_through_two_services(nodes, session, weir, contents, io, killed):
    os.mkdir("plain")
    program = [sys.executable, "-c", MPI_IO]
    run(*mpirun(2), "--mca", "io", io, *program, cwd="plain")
    keys = {"rate": "10kB", "settle": 0} if killed else {}
    pair = [nodes(name).serve(session=session, **keys) for name in "ab"]
    first, second = ([weir.path, *node.words("run", "--", *program)] for node in pair)
    run(*mpirun(1), "--mca", "io", io, *first, ":", "-n", "1", *second, cwd="slow")
    assert sum(node.status()["drained"] + len(node.held()) > 0 for node in pair) == 2
    for node in pair if killed else []:
        node.kill_mid_drain()
        node.serve(session=session)
    for node in pair:
        node("flush")
        node.await_empty()
    assert contents("slow") == contents("plain")


@pytest.mark.parametrize("seed", range(3, 7))
def test_random_calls_while_the_service_is_killed_again_and_again(node, weir, contents, seed):
    os.mkdir("plain")
    program = [sys.executable, PROGRAMS / "shuffle.py"]
    expected = run(*program, "plain", str(seed), "3000").stdout
    keys = {"memory": "500kB", "disk": "1MB", "settle": 0, "replace": ["off", "on"][seed % 2]}
    node.serve(**keys)
    with open("seen", "w") as seen:
        words = node.words("run", "--", *program, "slow", str(seed), "3000")
        process = weir.start(*words, stdout=seen)
    chance = random.Random(seed)
    while process.poll() is None:
        time.sleep(chance.random() / 10)
        node.kill()
        node.serve(**keys)
    process.finish()
    assert Path("seen").read_text().splitlines() == expected.splitlines()
    node("flush")
    node.await_empty()
    assert contents("slow") == contents("plain")


def test_a_device_that_fills_before_its_capacity(node, weir):
    """The memory tier is a file system of 1 MiB, which only this script sees."""
    node.serve().kill()
    Path("data").write_bytes(data := random.Random(1).randbytes(3 << 20))
    script = """
        mount -t tmpfs -o size=1m none a/memory; mkdir -m 700 a/memory/weir-tier.a
        for copy in "dd if=data of=slow/dd bs=100k" "cp data slow/cp" "tee slow/stdio"; do
            "$0" tier run --state a/state -- $copy < data > /dev/null
            "$0" tier flush --state a/state
        done
    """
    run("unshare", "--map-root-user", "--mount", "sh", "-ec", script, weir.path)
    assert node.status()["spills"] == 3
    assert all(Path("slow", name).read_bytes() == data for name in ("dd", "cp", "stdio"))

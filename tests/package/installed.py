"""Building Weir as its users do, and running main_job on what that installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from heat import SIZE, STEPS, assert_analysis, serial_heat
from processes import SOURCE, bare_mpirun

# What is tested is where things go, and optimising would take most of the time.
UNOPTIMISED = "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O0 -DCMAKE_C_FLAGS_RELEASE=-O0"

# The start of a command that has no network but its own loopback, and no privilege.
OFFLINE = [
    *"unshare --map-current-user --keep-caps --net sh -ec".split(),
    'ip link set lo up; exec setpriv --ambient-caps=-all --inh-caps=-all "$@"',
    "offline",
]


def slowly(*command, **options):
    subprocess.run(command, stdin=subprocess.DEVNULL, timeout=1000, check=True, **options)


def settings_for(prefix):
    """What docs/install.md and docs/arrays/python.md tell a user to set."""
    return {
        "PATH": f"{prefix}/bin:{os.defpath}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "PYTHONPATH": f"{prefix}/lib/python3/dist-packages",
    }


def assert_runs_the_main_job(start, settings, everything=True):
    """`start` goes before the job's command, and `settings` are all that it knows of Weir."""
    job = Path("job").absolute()
    job.mkdir()
    job.chmod(0o777)
    for name in "examples/heat.c examples/analysis.c examples/weir.ini".split():
        shutil.copy(SOURCE / name, job)
    for name in "tests/bindings/ranks.f90 tests/package/main_job".split():
        shutil.copy(SOURCE / name, job)
    for path in SOURCE.glob("tests/adios1/programs/forms_1_2.*"):
        shutil.copy(path, job)
    environment = {
        "HOME": str(job),
        "TMPDIR": str(job),
        "PATH": os.defpath,
        "WEIR_SITE_CONFIG": os.devnull,
        "MPICC": "mpicc",
        "MPIFORT": "mpifort",
        "MPIRUN": " ".join(bare_mpirun()),
        "PYTHON": sys.executable,
        **settings,
    }
    command = ["./main_job", str(SIZE), str(STEPS), *["everything"] * everything]
    slowly(*start, *command, cwd=job, env=environment)

    plates = list(serial_heat())
    assert_analysis((job / "analysis.txt").read_text(), plates)
    np.testing.assert_allclose(np.load(job / "heat.npy"), plates[::25], rtol=1e-12)
    assert (job / "heat.raw").read_bytes() == np.load(job / "heat.npy").tobytes()
    if everything:  # pip installs neither of these
        assert (job / "fortran.txt").read_text() == "0 1\n10 11\n20 21\n"
        assert (job / "adios1.txt").read_text().startswith("0 1 2 100 101 102 up to 102\n")

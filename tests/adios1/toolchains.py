"""Builds one ADIOS 1 program against Weir, or against Debian's ADIOS 1.13 to compare with."""

import difflib
import os
import re
import shutil
import tempfile
from pathlib import Path

from processes import BUILD, build_setting, mpirun, require, run

TOOLS = BUILD / "lib/weir/adios1/bin"
PROGRAMS = Path(__file__).parent / "programs"
LENIENT = ["-fallow-argument-mismatch", "-ffree-line-length-none"]


class Toolchain:
    def build(self, source, *flags, mpi=True, old_read=False, folder="."):
        """Compiles `source` into `folder`, and gives the program."""
        source = Path(source)
        fortran = source.suffix.lower() == ".f90"
        compiler = (("cc", "mpicc"), ("gfortran", "mpif90"))[fortran][mpi]
        require(shutil.which(compiler), compiler)
        program = Path(folder).resolve() / source.stem
        flags = [*flags, *LENIENT] if fortran else flags
        own = self.flags(fortran, mpi, old_read)
        run(compiler, "-w", "-I.", *flags, source, "-o", program, *own, "-lm", cwd=folder)
        return program


class WeirTools(Toolchain):
    def __init__(self, folder=TOOLS, forms_1_2=False):
        require(folder.exists(), "a build with libmxml-dev")
        self.headers = folder.parent / "include"
        self.environment = {"PATH": f"{folder}:{os.defpath}", "WEIR_ADIOS_1_2": str(int(forms_1_2))}

    def __call__(self, *command, **options):
        """Runs one of the tools, as a user does who has put their folder on the PATH."""
        return run(*command, env={**os.environ, **self.environment}, **options)

    def flags(self, fortran, mpi, old_read):
        asked = ["-f"] * fortran + ["-s"] * (not mpi) + ["-1"] * old_read
        flags = [self("adios_config", side, *asked).stdout for side in ("-c", "-l")]
        sanitize = build_setting("WEIR_SANITIZE")
        return " ".join(flags).split() + [f"-fsanitize={sanitize}"] * bool(sanitize)


class AdiosTools(Toolchain):
    """Debian's adios_config gives flags that do not link, so they are spelt out here."""

    headers = Path("/usr/include")

    def __init__(self):
        self.libraries = Path("/usr/lib", run("cc", "-print-multiarch").stdout.strip())
        require((self.libraries / "adios/openmpi/libadios.a").exists(), "libadios-openmpi-dev")

    def flags(self, fortran, mpi, old_read):
        name = "adios" + "f" * fortran + "_nompi" * (not mpi) + "_v1" * (fortran and old_read)
        flags = [f"-L{self.libraries}/adios/openmpi", f"-l{name}"]
        flags += [f"-I{self.libraries}/fortran/gfortran-mod-15"] * fortran
        flags += ["-D_NOMPI"] * (not mpi) + ["-DADIOS_USE_READ_API_1"] * old_read
        shared = "libbz2.so.1 libsz.so.2 liblz4.so.1 libblosc.so.1"
        shared += " libhdf5_openmpi.so.103 libhdf5_openmpi_hl.so.100 libnetcdf_mpi.so.19" * mpi
        return [*flags, "-lz", *(f"-l:{library}" for library in shared.split()), "-pthread"]


def launch(ranks):
    """The start of a command for `ranks` MPI processes, or for a serial one if that is 0.

    The programs of others leak, as Open MPI does, so only serial ones of ours are checked.
    """
    options = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    # An MPI program that runs alone makes a session folder too.
    own = tempfile.mkdtemp(dir=Path.cwd().parent)
    return ["env", f"ASAN_OPTIONS={options}", f"TMPDIR={own}", *(mpirun(ranks) if ranks else [])]


def bpls(path, *flags):
    """What ADIOS's own bpls says of a file, less the timers and dates that ADIOS adds to each."""
    require(shutil.which("bpls"), "libadios-bin")
    path = Path(path).absolute()
    listing = run("bpls", *flags, path.name, cwd=path.parent, errors="replace").stdout
    return re.sub(" +", " ", re.sub(r".*/__adios__/.*\n(    .*\n|\n)*", "", listing))


def assert_same(expected, found, what):
    """As ==, whose report takes pytest minutes for long texts."""
    sides = [[line for line in text.splitlines() if line] for text in (expected, found)]
    if sides[0] != sides[1]:
        lines = difflib.unified_diff(*sides, "ADIOS", "Weir", n=2, lineterm="")
        raise AssertionError("\n".join([what, *list(lines)[:80]]))

"""The symbols that Weir's shared libraries export. symbols/ records them, a file a library.

    python3 tests/package/symbols.py BUILD_FOLDER

records those of a build. It leaves alone the record of a library that the build lacks.
"""

import re
import subprocess
import sys
from pathlib import Path

RECORDS = Path(__file__).with_name("symbols")
# These come and go with the linker, the sanitizers and gfortran's version.
TOOLCHAIN = re.compile(r"^(__bss_start|_edata|_end)$|asan|_MOD___")


def symbols(path, *flags):
    listing = subprocess.check_output(["nm", "--format=posix", *flags, path], text=True)
    lines = [line for line in listing.splitlines() if not line.endswith(":")]
    names = {line.split()[0].split("@")[0] for line in lines}
    return {name for name in names if not TOOLCHAIN.search(name)}


def exported(library):
    return symbols(library, "-D", "--defined-only")


def libraries(build):
    return sorted(Path(build).glob("lib/libweir*.so"))


def record_of(library):
    return RECORDS / f"{library.stem}.txt"


if __name__ == "__main__":
    if len(sys.argv) != 2 or not libraries(sys.argv[1]):
        sys.exit(__doc__)
    for each in libraries(sys.argv[1]):
        record_of(each).write_text("".join(f"{name}\n" for name in sorted(exported(each))))

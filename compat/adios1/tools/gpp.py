#!/usr/bin/env python3
"""Writes the gwrite_ and gread_ includes for each group of an ADIOS 1 XML file.

With WEIR_ADIOS_1_2=1 in the environment, a gread_ file has the form of ADIOS 1.2.
"""

import argparse
import os
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE.xml")
    file = parser.parse_args().file
    old = os.environ.get("WEIR_ADIOS_1_2", "0") not in ("", "0")
    # The XML need not be well-formed, so the library's own parser reads it.
    lint = Path(__file__).resolve().parent / "adios_lint"
    os.execv(lint, [lint.name, "--includes-1.2" if old else "--includes", file])


if __name__ == "__main__":
    main()

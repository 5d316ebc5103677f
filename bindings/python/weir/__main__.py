"""Runs the weir command that came with this package."""

import os
import sys

from .native import LIBRARY_FOLDER


def main() -> None:
    os.execv(LIBRARY_FOLDER.parent / "bin/weir", ["weir", *sys.argv[1:]])


if __name__ == "__main__":
    main()

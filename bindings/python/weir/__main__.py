"""Runs the weir command that came with this package."""

import os
import sys

from .native import PREFIX


def main() -> None:
    os.execv(PREFIX / "bin/weir", ["weir", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""Weir moves arrays between the programs of a workflow, live or by file, and shares values in
pools. docs/arrays/python.md is the manual."""

from .errors import Busy, Corrupt, Error, Full, Invalid, NotFound, PeerLost, Timeout
from .native import PREFIX
from .native import library as _library
from .pool import Pool
from .reader import Reader, Step
from .variable import Block, Statistics, Variable
from .writer import Writer

__version__: str = _library.weir_version().decode()

__all__ = [
    "PREFIX",
    "Block",
    "Busy",
    "Corrupt",
    "Error",
    "Full",
    "Invalid",
    "NotFound",
    "PeerLost",
    "Pool",
    "Reader",
    "Statistics",
    "Step",
    "Timeout",
    "Variable",
    "Writer",
]

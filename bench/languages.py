"""Python and Fortran beside C, and beside ADIOS2's Python package. The programs are in arrays/."""

from __future__ import annotations

from dataclasses import replace

from arrays import (
    LARGE,
    LARGE_FAST,
    LARGE_SLOW,
    SST_DEFAULTS,
    SST_LARGE,
    WEIR_STREAM,
    bandwidth,
    ring,
)
from measure import Goal, Row

PYTHON = replace(WEIR_STREAM, program="python-weir")
PYTHON_SST = replace(SST_LARGE, program="python-adios2")

ROWS = [
    Row(
        "languages",
        "stream, 64 MiB steps, `write` + `read`, by language",
        "GB/s",
        {
            "C": bandwidth(WEIR_STREAM, LARGE),
            "Fortran": bandwidth(replace(WEIR_STREAM, program="fortran"), LARGE),
            "Python": bandwidth(PYTHON, LARGE),
            "Python SST": bandwidth(PYTHON_SST, LARGE),
            "Python SST defaults": bandwidth(
                replace(SST_DEFAULTS, program="python-adios2"), LARGE_SLOW
            ),
            "streaming ring": bandwidth(ring(2, streaming=True), LARGE),
        },
        [
            Goal("Fortran", ("C",), 0.95),
            Goal("Python", ("C",), 0.95),
            Goal("Python", ("Python SST",), 3),
            Goal("Python", ("Python SST defaults",), 3),
        ],
    ),
    Row(
        "views",
        "stream, 64 MiB steps, `reserve` + `view`",
        "GB/s",
        {
            "C": bandwidth(replace(WEIR_STREAM, in_place=True), LARGE_FAST),
            "Python": bandwidth(replace(PYTHON, in_place=True), LARGE_FAST),
            "Python SST": bandwidth(PYTHON_SST, LARGE),
            "no-copy ring": bandwidth(ring(2, in_place=True), LARGE_FAST),
        },
        [Goal("Python", ("C",), 0.95), Goal("Python", ("Python SST",), 3)],
    ),
]

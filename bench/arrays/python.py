"""What driver.c is to the contenders in C: Weir's or ADIOS2's package, one variable a step.

    python.py weir|adios2 WORK_LIBRARY KEY=VALUE...

The library is work.c, so that every language fills and sums with the same instructions.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

PR_SET_PDEATHSIG = 1

package: Any = importlib.import_module(sys.argv[1])
work = ctypes.CDLL(sys.argv[2])
job = dict(word.split("=", 1) for word in sys.argv[3:])
length, warmup = int(job["bytes"]) // 8, int(job["warmup"])
steps = warmup + int(job["steps"])
in_place = job["in_place"] == "1"

# A side yields after each step.
Side = Callable[[], Iterator[None]]


def apply(function: Any, values: Any, step: int) -> None:
    function(
        ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.size), ctypes.c_uint64(step)
    )


def own_array() -> Any:
    """Aligned as driver.c's is. numpy asks for huge pages too."""
    huge_page = 2 << 20
    memory = np.zeros(8 * length + huge_page, np.uint8)
    return memory[-memory.ctypes.data % huge_page :][: 8 * length].view(np.float64)


def weir_writer() -> Iterator[None]:
    values = own_array()
    with package.Writer(job["location"]) as writer:
        for step in range(steps):
            if in_place:
                apply(work.fill_step, writer.reserve("v0", length), step)
            else:
                apply(work.fill_step, values, step)
                writer.write("v0", values)
            writer.commit()
            yield


def weir_reader() -> Iterator[None]:
    values = own_array()
    with package.Reader(job["location"]) as reader:
        for index, step in enumerate(reader):
            variable = step["v0"]
            apply(
                work.verify_step, variable.view() if in_place else variable.read(out=values), index
            )
            yield


def adios2_io() -> tuple[Any, Any, bool]:
    """`settings` is as in adios2.c."""
    engine, *parameters = job["settings"].split(",")
    adios = package.Adios()
    io = adios.declare_io("bench")
    io.set_engine(engine.removesuffix("+locked"))
    io.set_parameters({**dict(item.split("=") for item in parameters), "NetworkInterface": "lo"})
    return adios, io, engine.endswith("+locked")


def adios2_writer() -> Iterator[None]:
    values = own_array()
    _adios, io, locks = adios2_io()
    variable = io.define_variable("v0", values, [length], [0], [length], True)
    with io.open(job["location"], package.Mode.Write) as engine:
        if locks:
            engine.lock_writer_definitions()
        for step in range(steps):
            apply(work.fill_step, values, step)
            engine.begin_step()
            engine.put(variable, values, package.Mode.Deferred)
            engine.end_step()
            yield


def adios2_reader() -> Iterator[None]:
    values = own_array()
    _adios, io, locks = adios2_io()
    with io.open(job["location"], package.Mode.Read) as engine:
        for step in range(steps):
            engine.begin_step()
            engine.get(io.inquire_variable("v0"), values, package.Mode.Deferred)
            if locks and step == 0:
                engine.lock_reader_selections()
            engine.end_step()
            apply(work.verify_step, values, step)
            yield


SIDES: dict[str, dict[str, Side]] = {
    "weir": {"writer": weir_writer, "reader": weir_reader},
    "adios2": {"writer": adios2_writer, "reader": adios2_reader},
}


def start_side(name: str, side: Side) -> None:
    if os.fork():
        return
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.sched_setaffinity(0, map(int, job[f"{name}_cpus"].split(",")))
    ends = [time.monotonic() for _ in side()]
    if len(ends) != steps:
        sys.exit(f"the {name} did {len(ends)} of {steps} steps")
    sys.stdout.write(json.dumps({"seconds": ends[-1] - ends[warmup - 1]}) + "\n")
    sys.exit()


def main() -> None:
    if (job["sides"], job["variables"]) != ("write,read", "1") or warmup < 1:
        sys.exit("this driver runs both sides of a stream of one variable, after a warm-up")
    sides = SIDES[sys.argv[1]]
    for name, side in sides.items():
        start_side(name, side)
    for _ in sides:
        if os.wait()[1]:
            sys.exit("one side failed")


if __name__ == "__main__":
    main()

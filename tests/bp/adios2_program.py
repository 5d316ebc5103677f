"""An ADIOS2 program, for the Python that has that package.

write ENGINE PATH STEPS [unusual|slow]      read PATH, which prints JSON
"""

import json
import sys

import adios2
import numpy as np


def write(engine, path, steps, manner=""):
    adios = adios2.Adios()
    io = adios.declare_io("run")
    io.set_engine(engine)
    each = io.define_variable("each", np.array(0), [adios2.LocalValueDim], [], [])
    with adios2.Stream(io, path, "w") as stream:
        for step in range(int(steps)):
            field = np.arange(24.0).reshape(6, 4) + 100 * step
            stream.begin_step()
            stream.write("T", field[4:], [6, 4], [4, 0], [2, 4])
            stream.write("T", field[:4], [6, 4], [0, 0], [4, 4])
            squeezed = [("bzip2", {})] if engine != "BP3" else None
            stream.write("packed", field, [6, 4], [0, 0], [6, 4], squeezed)
            stream.write("n", np.array(step, "int32"))
            stream.write("word", "step" * step)
            for rows in 1, 2:
                stream.write("own", field[:rows].astype("int16"), [], [], [rows, 4])
            stream.write(each, np.array(step + 2))
            if step % 2:
                stream.write("odd", np.full(step, 1j, "complex64"), [step], [0], [step])
            if step == 0:
                stream.write_attribute("units", "K", "T")
                stream.write_attribute("names", ["one", "three"])
                stream.write_attribute("levels", np.array([1.5, 2.5]))
            if manner == "later":
                stream.write_attribute("__weir__/format", np.array(2, "uint8"))
            if manner == "unusual":
                stream.write("deep", np.ones([1] * 17), [1] * 17, [0] * 17, [1] * 17)
            stream.end_step()
            if manner == "slow":
                print("committed", step, file=sys.stderr, flush=True)
                sys.stdin.readline()


def read(path):
    steps = []
    with adios2.Stream(path, "r") as stream:
        for _ in stream.steps():
            step = {name: stream.read(name) for name in stream.available_variables()}
            step |= {f"@{n}": stream.read_attribute(n) for n in stream.available_attributes()}
            steps.append({name: np.asarray(value).tolist() for name, value in step.items()})
    json.dump(steps, sys.stdout)


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](*sys.argv[2:])

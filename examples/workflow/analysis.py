#!/usr/bin/env python3
"""Reads the plate from "fields" as it is computed, and writes what it finds to "summary"."""

import numpy as np
import weir

with weir.Reader("fields") as reader, weir.Writer("summary") as writer:
    for step in reader:
        plate = np.asarray(step["T"][...])
        peak, total = plate.max(), plate.sum()
        writer.write("peak", peak)
        writer.write("total", total)
        writer.write("profile", plate.mean(axis=0), dims=("x",))
        writer.commit(time=step.time)
        print(f"step {step.index}: peak {peak:.4f}, total {total:.2f}", flush=True)

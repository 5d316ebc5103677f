"""Variables of several slabs: right values, in memory that does not grow with them."""

import os
import shutil

import numpy as np
import pytest
from processes import build_setting

MIB = 1 << 20


def peak_memory(start, *command):
    """A small Python in between keeps the size of this process out of the figure."""
    with open("out.raw", "wb") as out:
        script = (
            "import os, sys; r = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)"
        )
        script += "; print(r[1], r[2].ru_maxrss, file=sys.stderr)"
        result = start(build_setting("WEIR_PYTHON"), "-c", script, *command, stdout=out).finish()
    status, kibibytes = result.stderr.split()
    assert status == "0"
    return int(kibibytes) * 1024


@pytest.mark.parametrize("shape", [(2, 20_000_003), (301, 7, 19_001)], ids=["long", "deep"])
def test_a_large_block(weir, writer, start, shape):
    data = np.arange(np.prod(shape), dtype="float64").reshape(shape)
    writer("a.weir").commit(x=data).close()
    for line in ["cp a b", "check a", "diff a b", "dump b x --raw"]:
        peak = peak_memory(start, weir.path, *line.split())
        slabs = 2 if line.startswith("diff") else 1
        assert peak < (64 * slabs + 64) * MIB or build_setting("WEIR_SANITIZE"), line
    assert (np.fromfile("out.raw") == data.ravel()).all()
    os.remove("out.raw")

    last = [n - 1 for n in shape]
    writer("c.weir").write("x", data).write(
        "x", np.full([1] * len(shape), -1.0), last, shape
    ).commit().close()
    assert f"{data.size - 1} and -1 at {last}" in weir("diff", "a", "c", status=1).stdout
    for name in "abc":
        shutil.rmtree(f"{name}.weir")

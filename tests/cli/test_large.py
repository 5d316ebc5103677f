"""A variable of just over one slab. full_large.py has larger ones, and watches the memory."""

import numpy as np


def test_values_survive_being_cut_into_slabs(weir, writer, start):
    shape = (3, 7, 400_003)
    data = np.arange(np.prod(shape), dtype="float64").reshape(shape)
    last = [n - 1 for n in shape]
    writer("a.weir").commit(x=data).close()
    weir("cp", "a", "b")
    with open("out.raw", "wb") as out:
        start(weir.path, "dump", "b", "x", "--raw", stdout=out).finish()
    assert np.array_equal(np.fromfile("out.raw"), data.ravel())

    data[-1, -1, -1] = -1
    writer("c.weir").commit(x=data).close()
    assert f"{data.size - 1} and -1 at {last}" in weir("diff", "b", "c", status=1).stdout

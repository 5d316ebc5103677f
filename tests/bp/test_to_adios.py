"""ADIOS 1.13's own tools read what Weir writes."""

from pathlib import Path

import numpy as np
import pytest
from bpls import bpls, entries, require_same, values
from processes import run
from puppet import NUMERIC, Orders, run_ranks

RANKS = 3


def field(step):
    return np.arange(24.0).reshape(6, 4) + 100 * step


def write(location, steps):
    ranks = [Orders() for _ in range(RANKS)]
    for rank, orders in enumerate(ranks):
        orders.attribute("T", "units", "K").attribute("", "levels", [1.5, 2.5])
        orders.attribute("", "names", ["one", "three"]).dimensions("T", "y", "x")
        for step in steps:
            orders.write("T", field(step)[2 * rank : 2 * rank + 2], (2 * rank, 0), (6, 4))
            orders.write("own", np.arange(3, dtype="int16") + rank + step, local=True)
            orders.commit(time=step / 2, n=np.int32(step + rank))
    run_ranks(location, ranks)


@pytest.mark.parametrize(
    "options",
    [
        *["", "subfiles=2", "codec=zlib", "order=fortran", "subfiles=3&codec=zlib&order=fortran"],
        *["index=commit", "subfiles=2&index=commit"],
    ],
)
def test_steps_from_many_ranks_and_an_append(weir, options):
    write(f"run.bp?{options}", range(4))
    write(f"run.bp?mode=append&{options}", range(4, 6))
    listed, dumped = bpls("-la", "run.bp"), bpls("-d", "run.bp")
    whole = np.array([field(step) for step in range(6)])
    assert values(entries(dumped)["T"].body) == whole.ravel().tolist()
    statistics = [float(word) for word in entries(listed)["T"].value.split("/")]
    assert statistics == pytest.approx([0, 523, whole.mean(), whole.std()], rel=1e-5)
    part = bpls("-d", "run.bp", "T", "-s", "4,1,2", "-c", "1,3,2", "-n", "1", "-y")
    assert values(part.split("\n", 2)[2]) == whole[4, 1:4, 2:].ravel().tolist()
    require_same(weir, "run.bp", listed, dumped)
    assert sorted(path.name for path in Path().glob("run.bp*")) == (
        ["run.bp", "run.bp.dir"] if "subfiles" in options else ["run.bp"]
    )


def test_every_type(weir, writer):
    writing = writer("run.bp").write("text", "two words")
    for name in NUMERIC.split():
        row = np.array([1, 2, 127], name) * (1 - 2j if "complex" in name else 1)
        writing.write(name, row.astype(name)).write(f"one_{name}", row.astype(name)[2])
    writing.commit().close()
    variables = require_same(weir, "run.bp", bpls("-la", "run.bp"), bpls("-d", "run.bp"))
    assert all(variables[name]["type"] == name for name in NUMERIC.split())


def test_large_blocks_with_histograms(writer):
    large = np.arange(1 << 20, dtype="float64")
    writer("run.bp?breaks=T:10;1000").write("T", large).commit().write("T", -large).commit().close()
    end = bpls("-d", "run.bp", "T", "-s", "1,-2", "-c", "1,2", "-f", "%.0f", "-y")
    assert values(end.split("\n", 2)[2]) == (-large[-2:]).tolist()


def test_gaps_before_stripes():
    whole = np.arange(RANKS * 9000, dtype="float64").reshape(RANKS, -1)
    for mode in "create", "append":
        ranks = [Orders() for _ in range(RANKS)]
        for rank, orders in enumerate(ranks):
            for _ in range(3):
                orders.write("T", whole[rank : rank + 1], (rank, 0), whole.shape).commit()
        run_ranks(f"run.bp?stripe_size=64KiB&mode={mode}", ranks)
    ends = bpls("-d", "run.bp", "T", "-s", "0,0,-1", "-c", "-1,-1,1", "-y")
    assert values(ends.split("\n", 2)[2]) == whole[:, -1].tolist() * 6


@pytest.mark.parametrize("index", ["close", "commit"])
def test_each_subfile_is_a_file_of_its_own(weir, index):
    write(f"run.bp?subfiles=3&index={index}", range(2))
    assert entries(bpls("-l", "run.bp.dir/run.bp.1"))["T"].value.startswith("8 / 115 /")


@pytest.mark.parametrize("index", ["close", "commit"])
def test_the_process_groups_hold_what_the_index_says(index):
    """bpdump goes through the data from its start, and not by the index of variables."""
    write(f"run.bp?index={index}", range(2))
    assert run("bpdump", "-d", "run.bp").stdout.count("Var Name (ID): T (") == 2 * RANKS

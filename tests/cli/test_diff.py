import numpy as np
import pytest
from puppet import Orders, run_ranks

GRID = np.arange(12.0).reshape(3, 4)


def same(out):
    return out.write("T", GRID)


@pytest.mark.parametrize(
    "first, second, report",
    [
        (same, lambda o: o.write("T", GRID + (GRID == 6)), "T differs: 6 and 7 at [1, 2]"),
        (same, lambda o: o.write("T", np.where(GRID, GRID, np.nan)), "0 and nan at [0, 0]"),
        (same, lambda o: o.write("T", GRID.astype("float32")), "types float64 and float32"),
        (same, lambda o: o.write("T", GRID.reshape(4, 3)), "shapes [3, 4] and [4, 3]"),
        (same, lambda o: o.write("T", GRID, local=True), "shapes [3, 4] and local 2D"),
        (same, lambda o: o.write("T", GRID[:2], shape=(3, 4)), "only the first has"),
        (same, lambda o: same(o).write("Q", 1), "Q is only in b"),
        (same, lambda o: same(o).attribute("T", "units", "K"), "T:units is only in b"),
        (same, lambda o: same(o).commit(), "a has 1 step and b has 2"),
        (lambda o: o.attribute("", "k", 1), lambda o: o.attribute("", "k", 2), ":k differs"),
        (lambda o: o.attribute("", "k", 1), lambda o: o.attribute("", "k", [1]), ":k differs"),
        (lambda o: o.attribute("", "k", "x"), lambda o: o.attribute("", "k", "y"), ":k differs"),
        (lambda o: o.write("s", "abc"), lambda o: o.write("s", "ab"), '"abc" and "ab"'),
        (lambda o: o.write("z", 1 + 2j), lambda o: o.write("z", 1 - 2j), "1+2j and 1-2j"),
        (lambda o: o.write("n", 2**62), lambda o: o.write("n", 2**62 + 1), f"and {2**62 + 1}"),
        (lambda o: o.commit(time=1), lambda o: o.commit(time=2), "times 1 and 2"),
        (
            lambda o: same(o).dimensions("T", "y", "x"),
            lambda o: same(o).dimensions("T", "y", "z"),
            "named x and z",
        ),
        (
            lambda o: o.write("p", [1, 2], local=True),
            lambda o: o.write("p", [1, 3], local=True),
            "2 and 3 at [1] in block 0",
        ),
        (
            lambda o: o.write("m", [1], constant=True),
            lambda o: o.write("m", [2], constant=True),
            "m differs",
        ),
    ],
)
def test_each_kind_of_difference_is_named(weir, writer, first, second, report):
    first(writer("a.weir")).commit().close()
    second(writer("b.weir")).commit().close()
    assert report in weir("diff", "a", "b", status=1).stdout
    weir("diff", "b", "a", status=1)
    assert weir("diff", "b", "b").stdout == ""


def test_the_decomposition_and_the_bits_of_nan_do_not_matter(weir, writer):
    grid = np.where(GRID == 5, np.nan, GRID)
    writer("a.weir").commit(T=grid).close()
    other = np.where(GRID == 5, -np.nan, GRID)
    columns = [Orders().write("T", other[:, x : x + 1], (0, x), (3, 4)).commit() for x in range(4)]
    run_ranks("b.weir", columns)
    weir("diff", "a", "b")


def test_a_vast_sparse_array_costs_only_what_was_written(weir, writer):
    for name, start in ("a", 5), ("b", 5), ("c", 6):
        out = writer(name).attribute("x", "_FillValue", 0.0)
        out.write("x", [1.0, 2.0], (start,), (2**50,)).commit().close()
    weir("diff", "a", "b")
    assert "1 and 0 at [5]" in weir("diff", "a", "c", status=1).stdout

"""weir query, against numpy."""

import numpy as np
import pytest
from puppet import Orders, run_ranks


@pytest.fixture
def field():
    """run.weir has T in four blocks, each in a range of its own."""
    whole = (np.random.default_rng(1).random((8, 10)) + np.arange(8)[:, None]).astype("float32")
    whole[3, 3], whole[0, 0] = np.nan, 0.1
    ranks = [Orders() for _ in range(4)]
    for rank, orders in enumerate(ranks):
        orders.write("T", whole[2 * rank : 2 * rank + 2], (2 * rank, 0), whole.shape)
        orders.write("id", np.uint64([2**63 + rank]), local=True).commit(n=7, s="text")
    run_ranks("run.weir", ranks)
    return whole


def lines(weir, *words):
    return [line.split() for line in weir("query", *words).stdout.splitlines()]


@pytest.mark.parametrize("where", ["run.weir", "pool:/p/run?transport=tcp"])
def test_ranges_boxes_and_spheres(weir, serve, field, where):
    if where != "run.weir":
        serve()
        weir("cp", "run.weir", where)
    y, x = np.indices(field.shape)
    for flags, expected in [
        ("--above 2.5 --max 5", (field > 2.5) & (field <= 5)),
        ("--max 0.1 --min 0.1", (y == 0) & (x == 0)),
        ("--below 4 --start 2,3 --count 4,2", (field < 4) & (y >= 2) & (x >= 3) & (x < 5)),
        ("--center 3,4.5 --radius 2", ((y - 3) ** 2 + (x - 4.5) ** 2 <= 4) & ~np.isnan(field)),
    ]:
        found = {at: np.float32(value) for _, at, value in lines(weir, where, "T", *flags.split())}
        assert found == {f"{i},{j}": field[i, j] for i, j in np.argwhere(expected)}
        assert lines(weir, where, "T", *flags.split(), "--total") == [["0", str(expected.sum())]]
    said = weir("query", where, "T", "--above", "7.5", "--verbose").stderr
    assert f"scanned 80 B, of which {80 * (where != 'run.weir')} B in servers" in said


def test_summaries_and_histograms(weir, field):
    values = field[~np.isnan(field)].astype(float)
    (summary,) = lines(weir, "run.weir", "T", "--summary")
    expected = [0, 79, values.min(), values.max(), values.mean(), values.std()]
    assert np.allclose([float(word) for word in summary], expected)
    assert lines(weir, "run.weir", "T", "--summary", "--above", "99") == [["0", "0", *["nan"] * 4]]
    even = lines(weir, "run.weir", "T", "--histogram", "0:8:5")
    assert [int(line[3]) for line in even] == np.histogram(values, 5, (0, 8))[0].tolist()
    assert lines(weir, "run.weir", "T", "--histogram", "1, 2, 6") == [
        ["0", "-inf", "1", "10"],
        ["0", "1", "2", "10"],
        ["0", "2", "6", "39"],
        ["0", "6", "inf", "20"],
    ]


def test_large_integers_local_arrays_and_scalars(weir, field):
    assert lines(weir, "run.weir", "id", "--above", str(2**63 + 2)) == [
        ["0", "3:0", str(2**63 + 3)]
    ]
    assert lines(weir, "run.weir", "n", "--min=-1", "--step", "0") == [["0", "-", "7"]]


@pytest.mark.parametrize(
    "line, status, complaint",
    [
        ("T --min warm", 2, "--min takes a number"),
        ("T --max nan", 2, "--max takes a number"),
        ("T --radius 3", 2, "needs both"),
        ("T --total --summary", 2, "only one"),
        ("T --histogram 5", 2, "MIN:MAX:COUNT"),
        ("T --histogram 1:0:3", 2, "min below max"),
        ("T --histogram 0:1:1e9", 2, "bins, not"),
        ("T --histogram 3,2", 2, "must rise"),
        ("T --center 1 --radius 1", 1, "T is [8, 10]"),
        ("T --start 9,0", 1, "outside"),
        ("T --step 1", 1, "no step 1"),
        ("s", 1, "text"),
        ("U", 1, "no variable 'U'"),
    ],
)
def test_a_wrong_query_is_named(weir, field, line, status, complaint):
    result = weir("query", "run.weir", *line.split(), status=status)
    assert complaint in result.stderr and result.stdout == ""

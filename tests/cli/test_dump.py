import io

import numpy as np
import pytest
from puppet import NUMERIC, field


def test_a_box_of_one_step(weir, sample, values):
    box = ["--step", "2", "--start", "1,1", "--count", "2, 3"]
    assert weir("dump", "run.weir", "T", *box).stdout == "205 206 207\n209 210 211\n"
    assert values("run.weir", "T", *box) == [205, 206, 207, 209, 210, 211]
    assert values("run.weir", "T", "--step=0", "--start=2,2") == [10, 11]
    assert values("run.weir", "T", "--step=0", "--count=2,1") == [0, 4]
    assert values("run.weir", "T", "--step=0", "--count=0,1") == []


def test_every_step_by_default_and_a_constant_once(weir, sample, values):
    expected = np.concatenate([field(step) for step in range(5)])
    assert values("run.weir", "T") == expected.ravel().tolist()
    assert (np.loadtxt(io.StringIO(weir("dump", "run.weir", "T").stdout)) == expected).all()
    assert weir("dump", "run.weir", "n").stdout.startswith("# step 0\n0\n# step 1\n1\n")
    assert weir("dump", "run.weir", "mesh").stdout == "0 1 2 3\n"
    assert weir("dump", "run.weir", "mesh", "--step", "4").stdout == "0 1 2 3\n"


@pytest.mark.parametrize("dtype", NUMERIC.split())
def test_printed_numbers_read_back_exactly(weir, writer, dtype):
    data = np.frombuffer(np.random.default_rng(1).bytes(1 << 14), dtype)
    writer("run.weir").commit(x=data).close()
    parse = {"f": float, "c": complex}.get(data.dtype.kind, int)
    printed = np.array([parse(word) for word in weir("dump", "run", "x").stdout.split()], dtype)
    parts = data.real.dtype
    np.testing.assert_array_equal(printed.view(parts), data.view(parts))


def test_numbers_are_short(weir, writer):
    special = np.array([0.1, -0.0, np.nan, np.inf, -np.inf, 1e30])
    writer("run.weir").commit(double=special, single=special.astype("float32")).close()
    for name in "double", "single":
        assert weir("dump", "run", name).stdout == "0.1 -0 nan inf -inf 1e+30\n"


def test_text_and_local_arrays(weir, writer):
    out = writer("run.weir").write("p", [1, 2], local=True).write("p", [3], local=True)
    out.commit(note="two\nlines", rows=np.frombuffer(b"ab\0cde", "S1").reshape(2, 3)).close()
    assert weir("dump", "run", "p").stdout == "# block 0\n1 2\n# block 1\n3\n"
    assert weir("dump", "run", "note").stdout == "two\\x0alines\n"
    assert weir("dump", "run", "note", "--raw").stdout == "two\nlines"
    assert weir("dump", "run", "rows").stdout == "ab\ncde\n"


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("Q", "no variable 'Q'"),
        ("Q --step 1", "'Q'"),
        ("T --step 5", "no step 5; it has 5"),
        ("T --start 1", "T is [3, 4]"),
        ("n --count 1", "n is scalar"),
        ("T --start 4,0", "outside"),
        (f"T --start 1,1 --count 1,{2**64 - 1}", "outside"),
    ],
)
def test_what_is_not_there_is_an_error(weir, sample, line, complaint):
    result = weir("dump", "run.weir", *line.split(), status=1)
    assert complaint in result.stderr and result.stdout == ""

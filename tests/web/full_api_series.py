"""Series that are read by several threads, or have more steps than the server keeps points."""

import io
from pathlib import Path

import numpy as np
from api import calling, serving, write_with_gaps
from interpreter import python_with_weir
from numpy.testing import assert_allclose, assert_array_equal
from processes import BUILD, run

STEPS = 300_000


def test_a_very_long_series_is_exact_at_every_zoom():
    run(BUILD / "bench/web-data", "long.weir", str(STEPS), "1")
    values = np.arange(STEPS) % 1021
    subject = {"data": "long.weir", "var": "T"}
    with serving() as api:
        while not (whole := api.arrays("series", **subject, size=1000))["complete"]:
            pass
        part = api.arrays("series", **subject, steps="200001:200101")
        text = api.raw("download", **subject, series=1)
    bins = np.split(values, range(whole["stride"], STEPS, whole["stride"]))
    assert 900 < len(bins) <= 1000
    assert_array_equal(whole["max"], [one.max() for one in bins])
    assert_allclose(whole["mean"], [one.mean() for one in bins])
    assert_array_equal(part["min"], values[200_001:200_101])
    table = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, usecols=(0, 4))
    assert_array_equal(table.T, [np.arange(STEPS), values])


def test_a_long_series_with_gaps_or_damage():
    run(*python_with_weir(), *calling(write_with_gaps, "gaps.weir"))
    with serving() as api:
        for name, steps in ("third", range(0, 20_000, 3)), ("late", range(17_000, 20_000)):
            subject = {"data": "gaps.weir", "var": name}
            text = api.raw("download", **subject, series=1)
            table = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, usecols=(0, 4))
            assert_array_equal(table.T, [steps, steps])
            assert_array_equal(api.arrays("series", **subject, size=20_000)["max"], steps)
        assert "no variable" in api.refusal(404, "download", data="gaps.weir", var="no", series=1)

    (index,) = Path("gaps.weir").glob("index-*")
    content = bytearray(index.read_bytes())
    content[16 * 5000] ^= 1
    index.write_bytes(content)
    with serving() as api:
        assert "checksum" in api.refusal(422, "series", data="gaps.weir", var="third")

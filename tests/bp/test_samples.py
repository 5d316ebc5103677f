"""Files that ADIOS 1.13's own examples wrote, beside what its bpls printed of them."""

import re

import pytest
from bpls import entries, require_same
from processes import SOURCE

FOLDER = SOURCE.parent / "shared/data/bp3"
SAMPLES = sorted(FOLDER.glob("*/*.bp"))

pytestmark = pytest.mark.skipif(not SAMPLES, reason=f"the sample files are not in {FOLDER}")


@pytest.mark.parametrize("path", SAMPLES, ids=[path.parent.name for path in SAMPLES])
def test_a_sample_matches_its_listing_and_values(weir, path):
    listed, dumped, blocks = (
        path.with_name(f"bpls-{form}.txt").read_text() for form in ("la", "d", "blocks")
    )
    variables = require_same(weir, path, listed, dumped)
    for name, variable in variables.items():
        last_step = entries(blocks)[name].body.split("step")[-1]
        instances = re.search(r"(\d+) instances", last_step)
        assert variable["blocks"] == (int(instances[1]) if instances else last_step.count("block"))

    assert ": ok" in weir("check", path).stdout
    for copy in "copy.weir", "copy.bp":
        weir("cp", path, copy)
        weir("diff", path, copy)

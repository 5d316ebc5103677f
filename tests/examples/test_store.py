"""The store's examples, each of which checks itself against a serial result."""

import pytest
from processes import BUILD, run

NAMES = ["hello", "dot", "matvec", "matmat", "cg", "snapshots", "attach", "tasks"]


@pytest.mark.parametrize("name", NAMES)
def test_an_example_matches_its_serial_result(serve, name):
    serve()
    serve()
    result = run(BUILD / "examples/store" / name, "/p")
    assert ("hello" if name == "hello" else "serial") in result.stdout
    assert ("is killed" in result.stderr) == (name == "tasks")

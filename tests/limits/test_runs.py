"""The limits of workflows and their runs that limits.py cannot try by an exit status."""

import json
import re
from pathlib import Path

import pytest
from processes import capped
from workflows import lines, shell, write

BOTH_SIDES = pytest.mark.parametrize("past", [False, True])


def run(weir, *modules, status=0, **settings):
    return weir("run", write(*modules, **settings), status=status, preexec_fn=capped(10, 2)).stderr


@BOTH_SIDES
def test_mistakes_that_are_reported(weir, past):
    said = run(weir, *(shell(f"m{i}", "true", size=0) for i in range(50 + past)), status=1)
    assert re.findall(r"w\.cfg:(\d+): ", said) == [str(i + 2) for i in range(50)]


@BOTH_SIDES
def test_brackets(weir, past):
    """No setting takes so many, so at the limit the mistake is another."""
    nested = 1
    for _ in range(16 + past):
        nested = [nested]
    said = run(weir, shell("m", "true"), cores=nested, status=1)
    assert ("nested more than 16 deep" in said, "cores" in said) == (past, not past)


@BOTH_SIDES
def test_values_of_a_task(weir, past):
    Path("values").write_text("x = 1".ljust((16 << 20) + past))
    first = shell("a", "cp values $WEIR_VALUES")
    second = shell("b", "echo heard >trace", depends=["a"], when="x == 1")
    said = run(weir, first, second, status=int(past))
    assert ("16 MiB" in said, lines()) == ((True, []) if past else (False, ["heard"]))


@BOTH_SIDES
def test_name_of_a_log(weir, past):
    values = ["x" * (200 + past - len("m[p=0]")) + digit for digit in "01"]
    run(weir, shell("m", "echo {p}", sweep={"p": values}))
    logs = list(Path("weir-runs/w.1/logs").iterdir())
    assert sorted(log.read_text().strip() for log in logs) == values
    form = r"m\[p=x+[01]-[0-9a-f]{16}\." if past else r"m\[p=x+[01]\]\."
    assert all(re.match(form, log.name) for log in logs), logs


def test_pages_of_data_may_end_within_an_attempt(weir):
    """A file that is declared twice lies across the end of the first page of 1,000."""
    first = shell("a", "seq -f %04g.txt 1200 | xargs touch", outputs=["*.txt", "1000.t*"])
    run(weir, first, shell("b", "touch 0", outputs=["0"], depends=["a"]))
    rows = json.loads(weir("prov", "data", "--json").stdout)["data"]
    names = sorted(f"{number:04}.txt" for number in [*range(1, 1201), 1000])
    assert [row["location"] for row in rows] == [*names, "0"]

"""Bash completion."""

import pytest
from processes import BUILD, SOURCE, run

COMPLETE = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_weir "$1"; echo "${COMPREPLY[@]}" """


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["d"], "dump diff drop dir"),
        (["--v"], "--version"),
        (["cp", "a.nc", "--s"], "--steps --select --sort"),
        (["pool", ""], "list status keys wait"),
        (["pool", "wait", "--"], "--members --directory --timeout --help"),
        (["dir", "re"], "remove reclaim"),
        (["cp", ""], ""),  # which leaves the shell to offer files
        (["nonsense", "--"], ""),
    ],
)
def test_it_offers(words, expected):
    script = SOURCE / "src/cli/completion.bash"
    result = run("bash", "-c", COMPLETE, script, BUILD / "bin/weir", *words)
    assert (result.stdout.strip(), result.stderr) == (expected, "")

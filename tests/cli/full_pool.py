"""put and get with a value of over 512 MiB."""

import filecmp
import random

from processes import run


def test_a_huge_value_from_a_file_and_a_pipe(weir, serve):
    serve("--memory", "1GiB")
    piece = random.Random(1).randbytes((1 << 20) + 1)
    with open("value", "wb") as value:
        for _ in range(520):
            value.write(piece)
    for line in ['"$0" put /p k value', 'cat value | "$0" put /p k']:
        run("sh", "-c", line + ' && "$0" get /p k >copy && "$0" drop /p k', weir.path)
        assert filecmp.cmp("value", "copy", shallow=False)

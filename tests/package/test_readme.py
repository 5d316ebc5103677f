"""The README's C. full_distribution.py runs its commands."""

import re
from pathlib import Path

from processes import BUILD, SOURCE, build_setting, run

BLOCKS = re.findall(r"```(\w*)\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)
SANITIZE = build_setting("WEIR_SANITIZE")

# What the snippets take for granted: the second and third rows of a plate.
PROGRAM = """#include <stdio.h>
{includes}
int main(void)
{{
    const uint64_t ny = 4, nx = 3, y0 = 1, rows = 2;
    {body}
}}
"""
WRITER = "double t[] = {{1, 2, 3, 4, 5, 6}};\n{}"
READER = """weir_box_t box = {{.ndim = 2, .start = {{y0, 1}}, .count = {{rows, 2}}}};
    double out[4] = {{0}};
    size_t out_bytes = sizeof out;
    {}
    printf("%g %g %g %g", out[0], out[1], out[2], out[3]);
"""


def test_its_writer_streams_to_its_reader(start):
    assert [language for language, _ in BLOCKS] == ["sh", "c", "c"], "a new snippet needs a test"
    includes, writer = BLOCKS[1][1].split("\n\n", 1)
    flags = [f"-I{SOURCE}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lweir"]
    flags += "-std=c11 -Wall -Wextra -Werror -Wno-unused-variable".split()
    flags += [f"-fsanitize={SANITIZE}"] * bool(SANITIZE)
    for name, body in ("writer", WRITER.format(writer)), ("reader", READER.format(BLOCKS[2][1])):
        Path(f"{name}.c").write_text(PROGRAM.format(includes=includes, body=body))
        run("cc", f"{name}.c", "-o", name, *flags)
    reader = start("./reader")
    run("./writer")
    assert reader.finish().stdout == "2 3 5 6"

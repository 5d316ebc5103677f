"""docs/tutorial.md: its commands, in one shell, print what it shows."""

import re
import signal
from urllib.request import ProxyHandler, build_opener

from pages import INSTALL, blocks, new_user, shell
from processes import run

PART = "-- next block --\n"


def as_pattern(shown):
    """A line of three dots stands for any lines."""
    lines = shown.splitlines(keepends=True)
    return "".join(r"(.*\n)*" if line == "...\n" else re.escape(line) for line in lines)


def test_the_tutorial(start):
    first, *steps, last = blocks("docs/tutorial.md")
    assert (first, last) == (("sh", "make demo\n" + INSTALL), ("sh", "weir web\n"))
    environment = new_user()
    script = "".join(f"printf -- '{PART}'\n{text}" for kind, text in steps if kind == "sh")
    printed = iter(run(*shell(script), env=environment).stdout.split(PART)[1:])
    for kind, text in steps:
        if kind == "sh":
            output = next(printed)
        else:
            assert re.fullmatch(as_pattern(text), output), f"{text}is not\n{output}"

    server = start("../opt/weir/bin/weir", "web", cwd="weir-tutorial", env=environment)
    address = server.stdout.readline().decode().strip()
    listing = build_opener(ProxyHandler({})).open(address.replace("/?", "/api/runs?")).read()
    assert b"heat.1" in listing and b"run.weir" in listing
    server.send_signal(signal.SIGINT)
    server.finish()

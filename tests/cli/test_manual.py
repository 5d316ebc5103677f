"""The man pages, as `man` shows them."""

import os
import re
import shutil

import pytest
from processes import BUILD, SOURCE, require, run

PAGES = BUILD / "share/man"


@pytest.fixture
def man():
    require(shutil.which("man"), "man-db")

    def show(name):
        settings = {"MANPATH": str(PAGES), "MANWIDTH": "1000", "LC_ALL": "C.UTF-8"}
        result = run("man", "--warnings", name, env={"PATH": os.environ["PATH"], **settings})
        assert result.stderr == ""
        return " ".join(result.stdout.split())

    return show


def test_each_command_has_a_page_with_all_of_its_help(weir, man):
    commands = re.findall(r"^  (\w+) ", weir("--help").stdout, re.M)
    assert len(commands) == len(list(PAGES.glob("man1/weir-*.1"))) > 0
    overview = man("weir")
    for command in commands:
        page = man(f"weir-{command}")
        assert f"weir-{command}(1)" in overview
        for line in weir(command, "--help").stdout.removeprefix("usage:").splitlines():
            assert " ".join(line.replace("`", "").split()) in page


def test_a_commands_page_has_its_own_part_of_the_manual(man):
    assert "weir get /job7/pool mesh --wait 10s > mesh.bin" in man("weir-drop")
    page = man("weir-pool")
    assert "$ weir pool wait /job7/pool --members 2" in page and "mesh.bin" not in page


def test_no_code_of_the_configuration_is_lost_or_altered(man):
    page, manual = man("weir.ini"), (SOURCE / "docs/configuration.md").read_text()
    for block, span in re.findall(r"```\w*\n(.*?)```|`(.*?)`", manual, re.S):
        assert " ".join((block or span).replace("\\|", "|").split()) in page


def test_the_library_names_its_headers(man):
    page = man("libweir")
    assert all(f"<weir/{path.name}> " in page for path in (SOURCE / "include/weir").glob("*.h"))
    assert "<weir/mesh.h> Meshes, and variables on them." in page

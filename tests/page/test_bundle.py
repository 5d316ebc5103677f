"""When the page needs Node, and what its bundle carries."""

import json
import os
import shutil
from pathlib import Path

import pytest
from processes import BUILD, SOURCE, require, run

PAGE = BUILD / "share/weir/web"
TOOLS = "dirname", "find", "sha256sum", "sort", "make", "nproc"


@pytest.fixture(autouse=True)
def bundled():
    require(PAGE.exists(), "the page's bundle")


@pytest.fixture
def without_node(tmp_path):
    """A copy of the page's sources and bundle, and an environment whose cmake only echoes."""
    shutil.copytree(SOURCE / "web", "web", ignore=shutil.ignore_patterns("node_modules"))
    shutil.copytree(SOURCE / "scripts", "scripts")
    shutil.copy(SOURCE / "Makefile", ".")
    os.mkdir("bin")
    for name in TOOLS:
        os.symlink(shutil.which(name), f"bin/{name}")
    os.symlink(shutil.which("echo"), "bin/cmake")
    return {"PATH": f"{tmp_path}/bin"}


def test_a_bundle_that_is_current_needs_no_node(without_node):
    run("scripts/web", "bundle", env=without_node)
    Path("web/src/main.tsx").write_text("")
    assert "Node" in run("scripts/web", "bundle", env=without_node, status=1).stderr


def test_plain_make_goes_on_without_node(without_node):
    shutil.rmtree("web/dist")
    made = run("bin/make", env=without_node)
    assert "without building the dashboard's page" in made.stderr
    assert "--build" in made.stdout


def test_every_library_has_its_licence_there():
    licences = (PAGE / "licences.txt").read_text()
    libraries = json.loads((SOURCE / "web/package.json").read_text())["dependencies"]
    del libraries["esbuild"]  # which makes the bundle, and is not in it
    for name, version in libraries.items():
        assert f"==== {name} {version}," in licences


def test_the_lock_file_leaves_the_registry_to_the_user():
    packages = json.loads((SOURCE / "web/package-lock.json").read_text())["packages"]
    assert len(packages) > 1 and not any("resolved" in package for package in packages.values())

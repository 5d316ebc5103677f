"""What `make package` builds, used outside the checkout. Each use but the first compiles it all."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from installed import OFFLINE, UNOPTIMISED, assert_runs_the_main_job, settings_for, slowly
from processes import SOURCE, require, run

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(Consumer C)
include(FetchContent)
FetchContent_Declare(Weir SOURCE_DIR "{source}")
FetchContent_MakeAvailable(Weir)
add_executable(program writer.c)
target_link_libraries(program PRIVATE Weir::weir)
"""

# In namespaces of its own: hides the checkout and the build, sends what changes in the system's
# folders to memory, and runs a command between installing the package and removing it.
WITH_PACKAGE = """
package=$1 source=$2 changes=$3; shift 3
ip link set lo up
mount -t tmpfs none "$changes"
cp "$package" "$changes/weir.deb"
mount -t tmpfs none "$source"
mount -t tmpfs none "$(dirname "$package")"
for top in usr etc var; do
    mkdir "$changes/$top" "$changes/$top.work"
    layers=lowerdir=/$top,upperdir=$changes/$top,workdir=$changes/$top.work
    mount -t overlay none -o "$layers" /$top
done
dpkg="env PATH=$PATH:/usr/sbin:/sbin dpkg"
$dpkg --path-include='*' --install "$changes/weir.deb"
man weir-cp >manual.txt
"$@"
$dpkg --purge weir
test ! -e /usr/bin/weir
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    require(shutil.which("dpkg-shlibdeps") and (SOURCE / ".git").exists(), "dpkg-dev and git")
    build = tmp_path_factory.mktemp("build")
    slowly("make", "-C", SOURCE, "package", f"BUILD={build}", f"CMAKE_FLAGS={UNOPTIMISED}")
    return build / "package"


def unpack_source(packages):
    (archive,) = packages.glob("weir-*.tar.gz")
    run("tar", "xf", archive)
    return Path(archive.name.removesuffix(".tar.gz")).absolute()


def test_dpkg_installs_the_debian_package(packages, tmp_path):
    require(os.geteuid() == 0, "root, to lay a private /usr over the real one")
    (package,) = packages.glob("weir_*.deb")
    assert "libxxhash0" in run("dpkg-deb", "--field", package, "Depends").stdout
    assert "usr/share/weir/web/main.js" in run("dpkg-deb", "--contents", package).stdout
    os.mkdir("changes")
    private = ["unshare", "--mount", "--net", "sh", "-ec", WITH_PACKAGE, "with-package"]
    assert_runs_the_main_job([*private, package, SOURCE, tmp_path / "changes"], {})
    assert "weir cp SRC DST" in Path("job/manual.txt").read_text()


@pytest.fixture
def home(monkeypatch):
    """A working folder that another user can reach, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        yield Path(folder)


def test_the_readme_installs_the_source_archive_with_no_network_and_no_root(packages, home):
    source = unpack_source(packages)
    user = OFFLINE
    if os.geteuid() == 0:
        run("chown", "-R", "65534:65534", home)
        user = [*"setpriv --reuid=65534 --regid=65534 --clear-groups".split(), *OFFLINE]
    (commands,) = re.findall(r"```sh\n(.*?)```", (source / "README.md").read_text(), re.S)
    commands = commands.replace("make test\n", "")  # which would be these tests again
    environment = {"HOME": str(home), "PATH": os.defpath, "CMAKE_FLAGS": UNOPTIMISED}
    slowly(*user, "sh", "-exc", commands, cwd=source, env=environment)
    assert not (source / "web/node_modules").exists()
    assert (home / "opt/weir/share/weir/web/licences.txt").exists()
    shutil.rmtree(source)
    assert_runs_the_main_job(user, settings_for(home / "opt/weir"))


def test_fetchcontent_builds_it_within_another_project(packages):
    shutil.copy(SOURCE / "examples/writer.c", ".")
    Path("CMakeLists.txt").write_text(PROJECT.format(source=unpack_source(packages)))
    slowly("cmake", "-B", "consumer")
    slowly("cmake", "--build", "consumer", "--parallel", str(os.cpu_count()))
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("consumer/CMakeCache.txt").read_text()

    command = "consumer/_deps/weir-build/bin/weir"
    run("consumer/program", "wave.weir")
    run(command, "cp", "wave.weir", "wave.nc")  # which takes a plugin
    assert run(command, "dump", "wave.nc", "height", "--step=4", "--count=2").stdout == "4 4.25\n"

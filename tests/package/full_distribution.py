"""What `make package` builds, and Weir as a part of another CMake project. Each compiles it all."""

import os
import shutil
import subprocess
from pathlib import Path

from processes import SOURCE, require, run

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(Consumer C)
include(FetchContent)
FetchContent_Declare(Weir SOURCE_DIR "{source}")
FetchContent_MakeAvailable(Weir)
add_executable(program writer.c)
target_link_libraries(program PRIVATE Weir::weir)
"""


def slowly(*command):
    subprocess.run(command, stdin=subprocess.DEVNULL, timeout=1000, check=True)


def assert_works(program, command):
    run(program, "wave.weir")
    run(command, "cp", "wave.weir", "wave.nc", "--force")  # which takes a plugin
    assert run(command, "dump", "wave.nc", "height", "--step=4", "--count=2").stdout == "4 4.25\n"


def test_the_debian_package_and_the_source_archive(monkeypatch):
    require(shutil.which("dpkg-shlibdeps") and (SOURCE / ".git").exists(), "dpkg-dev and git")
    slowly("make", "-C", SOURCE, "package", f"BUILD={Path.cwd()}")
    shutil.copy(SOURCE / "examples/writer.c", ".")

    (package,) = Path("package").glob("weir_*.deb")
    assert "libxxhash0" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, "root")
    usr = Path("root/usr").absolute()
    monkeypatch.setenv("PKG_CONFIG_PATH", str(usr / "lib/pkgconfig"))
    assert run("pkg-config", "--variable=prefix", "weir").stdout == "/usr\n"
    flags = run("pkg-config", "--define-prefix", "--cflags", "--libs", "weir").stdout.split()
    run("cc", "writer.c", "-o", "program", *flags)
    assert_works("./program", usr / "bin/weir")

    (archive,) = Path("package").glob("weir-*.tar.gz")
    run("tar", "xf", archive)
    source = Path(archive.name.removesuffix(".tar.gz")).absolute()
    Path("CMakeLists.txt").write_text(PROJECT.format(source=source))
    slowly("cmake", "-B", "consumer")
    slowly("cmake", "--build", "consumer", "--parallel", str(os.cpu_count()))
    assert_works("consumer/program", "consumer/_deps/weir-build/bin/weir")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("consumer/CMakeCache.txt").read_text()

"""Hosts and disks of the campaign's own, made within namespaces where the user has the right."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

HOSTS = 3


def is_isolated():
    return "SOAK_ISOLATED" in os.environ


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, text=True, **options)


def isolate():
    """Starts this program again with its own mounts, network and processes, if it can."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if is_isolated():
        call("mount", "-t", "tmpfs", "soak", "/dev/shm")
        call("ip", "link", "set", "lo", "up")
        return
    again = [sys.executable, *sys.argv]
    for rights in [], ["--map-root-user"]:
        unshare = ["unshare", *rights, "--mount-proc", "--net", "--pid", "--kill-child"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode == 0:
            os.environ["SOAK_ISOLATED"] = "1"
            # The shell stays, as the first process, to reap orphans.
            os.execvp("unshare", [*unshare, "sh", "-c", '"$@"; exit', "sh", *again])


def processes_with(variable):
    """The other processes that have this in their environment: the command of each, by id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(variable) in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
    return found


class Network:
    """Hosts 0 to HOSTS on a bridge. Host 0 is never cut off. Without namespaces all are one."""

    def __init__(self, folder, name):
        self.folder, self.name = folder, name[:8]
        self.listen = "eth0" if is_isolated() else "127.0.0.1"
        self.is_made = False

    def make(self):
        if not is_isolated():
            return
        self.is_made = True
        self.folder.mkdir()
        links = f"link add {self.name} up type bridge\n"
        for host in range(HOSTS + 1):
            (self.folder / str(host)).touch()
            call("unshare", f"--net={self.folder}/{host}", "true")
            links += f"link add {self.name}{host} up master {self.name} type veth"
            links += f" peer name eth0 netns {self.folder}/{host}\n"
        call("ip", "-batch", "-", input=links)
        for host in range(HOSTS + 1):
            setup = f"address add {self.address(host)}/24 dev eth0\n"
            setup += "link set lo up\nlink set eth0 up\n"
            call(*self.entry(host), "ip", "-batch", "-", input=setup)

    def address(self, host):
        return f"192.0.2.{host + 1}" if self.is_made else "127.0.0.1"

    def entry(self, host):
        return ["nsenter", f"--net={self.folder}/{host or 0}"] if self.is_made else []

    @contextlib.contextmanager
    def cut_off(self, host):
        """Its link stays up, so packets vanish without a word."""
        call("ip", "link", "set", f"{self.name}{host}", "nomaster")
        yield
        call("ip", "link", "set", f"{self.name}{host}", "master", self.name)


class Disk:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        if is_isolated():
            call("mount", "-t", "tmpfs", "-o", "size=96M", "soak", path)

    @contextlib.contextmanager
    def full(self, spare):
        with (self.path / "filler").open("wb") as filler:
            os.unlink(filler.name)
            while (free := os.statvfs(self.path)).f_bavail * free.f_bsize > spare:
                with contextlib.suppress(OSError):
                    size = min(free.f_bavail * free.f_bsize - spare, 16 << 20)
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, size)
            yield

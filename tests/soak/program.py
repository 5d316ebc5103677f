"""A process of the campaign: what it has said, what it holds, and its supply of memory."""

import ctypes
import mmap
import os
import shutil
import subprocess
import threading
from pathlib import Path

from ledgers import events
from processes import BUILD

WEIR = BUILD / "bin/weir"
WORKER = BUILD / "tests/soak_worker"


class Scarcity(ctypes.Structure):
    """The ledger_t of scarcity.c."""

    _fields_ = [(name, ctypes.c_int64) for name in ("to_pass", "to_fail", "failed", "heap_bytes")]


def target(link):
    try:
        return os.readlink(link)
    except FileNotFoundError:
        return ""


class Program:
    def __init__(self, stage, name, command, host=None, environment=(), famine=None, **options):
        self.stage, self.name, self.host = stage, name, host
        self.lines, self.has_ended, self.news = [], False, threading.Condition()
        self.is_worker, self.was_killed = command[0] == WORKER, False
        # In memory, since a busy disk would stall each allocation that touched it.
        self.ledger = open(os.memfd_create("scarcity"), "r+b", buffering=0)
        self.ledger.write(bytes(Scarcity(*famine or ())))
        self.scarcity = Scarcity.from_buffer(mmap.mmap(self.ledger.fileno(), 0))
        ledger = f"/proc/{os.getpid()}/fd/{self.ledger.fileno()}"
        preload = f"LD_PRELOAD={BUILD}/tests/libsoak_scarcity.so", f"SOAK_SCARCITY={ledger}"
        with (stage.folder / f"{name}.log").open("a") as log:
            print(f"---- round {stage.round}:", *command, file=log, flush=True)
            self.process = subprocess.Popen(
                [*stage.network.entry(host), "env", *preload, *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=stage.disk.path,
                env={**os.environ, **stage.environment, **dict(environment)},
                bufsize=0,
                **options,
            )
        self.pid = self.process.pid
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        with open(self.process.stdout.fileno(), errors="replace", closefd=False) as output:
            for line in output:
                with self.news:
                    self.lines += [line.split()] if line.strip() else []
                    self.news.notify_all()
        self.process.stdout.close()
        self.process.wait()
        self.process.stdin.close()
        self.ledger.close()
        with self.news:
            self.has_ended = True
            self.news.notify_all()

    def said(self, event):
        return events(self.lines, event)

    @property
    def outcome(self):
        """The status of a worker's command, or None if that has not ended."""
        return self.said("end")[0][0] if self.said("end") else None

    def tell(self, *words):
        try:
            self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        except (BrokenPipeError, ValueError):
            pass  # how it ended is checked later

    def order(self, *words):
        self.lines = []
        self.tell(*words)
        return self

    def wait(self, event="end", count=1, seconds=None):
        """Until it has said that so often, or its command or it has ended. Without `seconds`, it
        is a failure if none of these comes."""

        def is_over():
            return self.has_ended or self.said("end") or len(self.said(event)) >= count

        with self.news:
            came = self.news.wait_for(is_over, seconds or self.stage.patience)
        assert came or seconds, f"a hang: {self.name} never said `{event}`"
        self.check_exit()
        return self

    def kill(self):
        self.was_killed = True
        self.process.kill()
        self.join()

    def join(self):
        with self.news:
            ended = self.news.wait_for(lambda: self.has_ended, self.stage.patience)
        assert ended, f"a hang: {self.name} never exited"
        return self.process.returncode

    def check_exit(self):
        """Only for want of memory may it give up, and never may it crash."""
        status = self.process.poll()
        allowed = {None, 0, -9 if self.was_killed else 0, 1 if self.may_fail else 0}
        assert status in allowed, f"a crash: {self.name} exited with {status}"

    @property
    def may_fail(self):
        return self.scarcity.failed > 0 or self in self.stage.excused

    def holdings(self):
        process = Path(f"/proc/{self.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        files = [target(fd) for fd in (process / "fd").iterdir()]
        # A server's values come and go in regions, which count as shared pages.
        files = [file for file in files if self.is_worker or "memfd:weir-region" not in file]
        return {
            "descriptors": len(files),
            "threads": int(status["Threads"]),
            "heap": self.scarcity.heap_bytes,
            "shared pages": int(status["RssShmem"].split()[0]) << 10,
            "private pages": int(status["RssAnon"].split()[0]) << 10,
        }

    def leave_evidence(self, with_stacks):
        with (self.stage.folder / f"{self.name}.last").open("w") as file:
            file.writelines(" ".join(line) + "\n" for line in self.lines)
            file.flush()
            if self.process.poll() is None:
                subprocess.run(["ls", "-l", f"/proc/{self.pid}/fd"], stdout=file, stderr=file)
                if with_stacks and shutil.which("gdb"):
                    stacks = ["-iex", "set debuginfod enabled off", "-ex", "thread apply all bt"]
                    debugger = ["gdb", "-batch", *stacks, "-p", str(self.pid)]
                    subprocess.run(debugger, stdout=file, stderr=file)

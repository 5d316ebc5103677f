"""A monitor on real daemons, and simulated nodes for it to read."""

import json
import os
import subprocess
import threading
import time
from pathlib import Path

from processes import PATIENCE, SOURCE, until

LUSTRE = SOURCE.parent / "shared/data/lustre"


def put(path, text):
    """Replaces a file at once, as the kernel would show it."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_bytes(text if isinstance(text, bytes) else str(text).encode())
    draft.rename(path)


def lustre(host, path, text):
    put(f"{host}/proc/fs/lustre/{path}", text)


def stats(written):
    return f"snapshot_time 1.5 secs.usecs\nwrite_bytes 7 samples [bytes] 1 9 {written}\n"


def job_entry(job, written):
    return (
        f"- job_id:          {job}\n  snapshot_time:   1510782606\n"
        f"  write_bytes:     {{ samples: 5, unit: bytes, min: 1, max: 9, sum: {written} }}\n"
        "  punch:           { samples:           2, unit:  reqs }\n"
    )


def values(document):
    """By group, name, job and metric."""
    rows = document["metrics"]
    found = {(r["group"], r["name"], r.get("job", ""), r["metric"]): r["value"] for r in rows}
    assert len(found) == len(rows)
    return found


class Traffic:
    """While it is entered, calls write(bytes so far) often, at 100 MB/s."""

    def __init__(self, write, pause=0.01):
        self.write, self.pause, self.ended = write, pause, threading.Event()
        self.thread = threading.Thread(target=self.run)
        write(0)

    def run(self):
        start = time.monotonic()
        while not self.ended.wait(self.pause):
            self.write(int(1e8 * (time.monotonic() - start)))

    def __enter__(self):
        self.thread.start()

    def __exit__(self, *_):
        self.ended.set()
        self.thread.join()


class Center:
    """A session of two domains, with launching off. In the first, 0 and 1 are leaves."""

    def __init__(self, weir, monkeypatch):
        self.weir, self.members = weir, []
        monkeypatch.setenv("WEIR_TREE_STATE", str(Path("state").resolve()))
        monkeypatch.setenv("WEIR_TREE_SESSION", "center")
        put(
            "center.ini",
            "[session]\nname = center\nlaunching = off\ntimeout = 60s\n"
            "[domain compute]\nhosts = localhost*3\n[domain storage]\nhosts = localhost\n",
        )

    def __enter__(self):
        self.weir("tree", "up", "center.ini")
        return self

    def __exit__(self, failure, *_):
        self.weir("tree", "down")
        for member in self.members:
            if not failure and member.returncode is None:
                member.finish()

    def __call__(self, *arguments, **options):
        return self.weir("mon", *arguments, **options)

    def start(self, greeting, *arguments, **options):
        self.members.append(self.weir.start("mon", *arguments, **options))
        self.members[-1].wait_for(greeting)
        return self.members[-1]

    def collect(self, host, domain="storage", leaf=0, root=None, **options):
        Path(host, "proc").mkdir(parents=True, exist_ok=True)
        place = {**os.environ, "WEIR_TREE_DOMAIN": domain, "WEIR_LEAF": str(leaf)}
        flags = "--host", host, "--root", root or host
        return self.start("collecting", "collect", *flags, env=place, **options)

    def serve(self, settings="", *flags, interval="30ms", **options):
        put("monitor.ini", f"[monitor]\ninterval = {interval}\nstale = 1h\n{settings}\n")
        return self.start("hub is up", "serve", "--config", "monitor.ini", *flags, **options)

    def status(self):
        return json.loads(self("status", "--format", "json", "--timeout", "100").stdout)

    def check(self):
        command = [self.weir.path, "mon", "check", "--timeout", "100"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        return done.returncode, done.stdout

    def await_level(self, level):
        return until(lambda: (result := self.check())[0] == level and result[1])

    def await_values(self, *keys):
        """The first sums in which each of these is above 0."""
        return until(lambda: (v := values(self.status())) and all(map(v.get, keys)) and v)

import contextlib
import json
import os
from pathlib import Path

import pytest
from processes import until


class Node:
    """A node's tiers, in front of the folder `slow`. Unless told to, it drains only at a flush."""

    until = staticmethod(until)

    def __init__(self, weir, name):
        self.weir, self.name, self.service = weir, name, None
        self.state = Path(name, "state").absolute()
        for folder in "slow", f"{name}/memory", f"{name}/disk":
            os.makedirs(folder, exist_ok=True)

    def serve(self, memory="64MiB", disk="64MiB", **keys):
        keys = {"folder": "../slow", "node": self.name, "settle": "never", **keys}
        text = "[tiers]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        for tier, capacity in ("memory", memory), ("disk", disk):
            text += f"[tier {tier}]\npath = {tier}\ncapacity = {capacity}\n"
        Path(self.name, "tiers.ini").write_text(text)
        self.service = self.weir.start(*self.words("serve", f"{self.name}/tiers.ini"))
        self.service.wait_for("serving")
        return self

    def kill(self):
        self.service.kill()
        self.service.wait()

    def kill_mid_drain(self):
        """The service's rate must be too low for it to finish."""

        def is_draining():
            with contextlib.suppress(FileNotFoundError):  # a small file's draft may just have gone
                return any(draft.stat().st_size for draft in Path("slow").rglob(".weir-tier-*"))
            return False

        until(is_draining)
        self.kill()
        assert self.held()

    def words(self, action, *rest):
        return ["tier", action, "--state", self.state, *rest]

    def __call__(self, *words, **options):
        return self.weir(*self.words(*words), **options)

    def shell(self, script, *flags, **options):
        return self("run", *flags, "--", "sh", "-ec", script, **options)

    def status(self):
        return json.loads(self("status", "--json").stdout)

    def held(self):
        return {Path(file["path"]).name: file["tier"] for file in self.status()["files"]}

    def await_empty(self):
        until(lambda: not any((self.state / "journal").iterdir()))
        assert [tier["used"] for tier in self.status()["tiers"]] == [0, 0]


@pytest.fixture
def nodes(weir, monkeypatch):
    """nodes(name) gives a Node. The preloaded library comes before a sanitizer's runtime."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    return lambda name: Node(weir, name)


@pytest.fixture
def node(nodes):
    return nodes("a")


@pytest.fixture
def session(weir, tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_TREE_STATE", str(tmp_path / "tree"))
    weir("tree", "up", "s", "--local", "2")
    yield "s"
    weir("tree", "down", "s")


@pytest.fixture
def contents():
    """contents(folder) is all that a program with no preload finds there."""

    def entry(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return lambda folder: {
        str(path.relative_to(folder)): entry(path)
        for path in Path(folder).rglob("*")
        if ".weir-tier" not in path.parts
    }

"""Records, with strace, what real programs do to the files below one folder."""

import os
import re
import shutil
from pathlib import Path

from processes import require, run

CALLS = "openat write pwrite64 writev pwritev ftruncate fsync fdatasync syncfs mkdirat unlinkat"
CALLS += " renameat2 linkat symlinkat ?renameat ?mkdir ?rmdir ?unlink ?rename ?link ?symlink"
TEXT = re.compile(r'"([^"]*)"|<([^>]*)>')


class Node:
    """A file, a folder or a link, as it is now. `first` is what it held before the recording."""

    def __init__(self, kind, first):
        self.kind, self.first, self.now, self.cursor = kind, first, first.copy(), 0


def load(path):
    if path.is_symlink():
        return Node("link", [os.readlink(path)])
    if path.is_dir():
        return Node("folder", {entry.name: load(entry) for entry in path.iterdir()})
    return Node("file", bytearray(path.read_bytes()))


def flatten(node, contents_of, path=()):
    """Each path below a folder, with its kind and contents."""
    for name, child in sorted(contents_of(node).items()):
        if child.kind == "folder":
            yield (*path, name), "folder", None
            yield from flatten(child, contents_of, (*path, name))
        else:
            convert = bytes if child.kind == "file" else "".join
            yield (*path, name), child.kind, convert(contents_of(child))


def put(contents, offset, data):
    contents.extend(bytes(max(0, offset - len(contents))))
    contents[offset : offset + len(data)] = data


def resize(contents, size):
    put(contents, size, b"")
    del contents[size:]


def rebind(entries, name, node):
    entries.pop(name, None)
    if node:
        entries[name] = node


class Recording:
    """`events` has these, in the order in which they ended:

        "names", [(folder, name, node or None), ...]    one atomic change; the new name is first
        "write", file, offset, bytes
        "resize", file, size
        "sync", node, or None for all
        "mark", words                                   a line written to ../marks

    The script runs in `root`, with ../marks as its output. Names that match `volatile` are left
    out, such as mapped memory, which no call shows and which means nothing after a restart.
    """

    def __init__(self, root, script, volatile="$^"):
        require(shutil.which("strace"), "strace")
        self.path, self.root, self.volatile = root, load(root), re.compile(volatile)
        self.events, self.unlinked = [], {}
        trace, self.marks = root.parent / "trace", root.parent / "marks"
        tracer = "strace -f -y -z -qq -xx -s 9000000 --seccomp-bpf -e signal=none".split()
        calls = "-e", "trace=" + ",".join(CALLS.split()), "-o", trace
        # The leak checker cannot run in a process that is being traced.
        traceable = {**os.environ, "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}
        with self.marks.open("a") as marks:
            run(*tracer, *calls, "sh", "-ec", script, cwd=root, stdout=marks, env=traceable)
        for line in trace.read_text().splitlines():
            if call := re.match(r"\d+ +(\w+)\((.*)\) += (\d+)(.*)", line):
                self.take(*call.groups())
        trace.unlink()
        replayed = set(self.lasting(flatten(self.root, lambda node: node.now)))
        missed = replayed ^ set(self.lasting(flatten(load(root), lambda node: node.now)))
        assert not missed, f"the recording has missed changes to {[entry[0] for entry in missed]}"

    def lasting(self, entries):
        return [entry for entry in entries if not self.volatile.search(entry[0][-1])]

    def find(self, path):
        """None if it is absent, or not below the root."""
        path = Path(os.path.normpath(path))
        if not path.is_relative_to(self.path):
            return None
        node = self.root
        for name in path.relative_to(self.path).parts:
            node = node and node.now.get(name)
        return node

    def name(self, *bindings):
        change = [(self.find(path.parent), path.name, node) for path, node in bindings]
        if change := [binding for binding in change if binding[0]]:
            self.events.append(("names", change))
        for folder, name, node in change:
            rebind(folder.now, name, node)

    def take(self, call, arguments, result, rest):
        texts = [
            bytes.fromhex((a or b).replace("\\x", "")) for a, b in TEXT.findall(arguments + rest)
        ]
        plain = TEXT.sub("", arguments)
        if call == "openat":
            self.take_open(Path(os.fsdecode(texts[-1])), plain)
        elif re.search("write|trunc|sync", call):
            self.take_change(call, os.fsdecode(texts[0]), b"".join(texts[1:])[: int(result)], plain)
        else:
            self.take_naming(call, list(map(os.fsdecode, texts)), plain)

    def take_open(self, path, flags):
        if not self.find(path) and "O_CREAT" in flags:
            self.name((path, Node("file", bytearray())))
        file = self.find(path)
        if file and "O_RDONLY" not in flags:
            if "O_TRUNC" in flags and file.now:
                self.events.append(("resize", file, 0))
                file.now.clear()
            file.cursor = len(file.now) if "O_APPEND" in flags else 0

    def take_change(self, call, path, data, arguments):
        node = self.unlinked.get(path) if "(deleted)" in arguments else self.find(path)
        if path == str(self.marks):
            self.events += [("mark", line.split()) for line in data.decode().splitlines()]
        elif node and "sync" in call:
            self.events.append(("sync", None if call == "syncfs" else node))
        elif node and call == "ftruncate":
            self.events.append(("resize", node, int(arguments.split()[-1])))
            resize(node.now, self.events[-1][2])
        elif node:
            offset = int(arguments.split()[-1]) if call.startswith("p") else node.cursor
            node.cursor += 0 if call.startswith("p") else len(data)
            self.events.append(("write", node, offset, data))
            put(node.now, offset, data)

    def take_naming(self, call, texts, flags):
        link = Node("link", [texts.pop(0)]) if call.startswith("symlink") else None
        if re.search("at2?$", call):
            paths = [Path(folder, name) for folder, name in zip(texts[::2], texts[1::2])]
        else:
            paths = [self.path / name for name in texts]
        old, new = paths[0], paths[-1]
        if call.startswith("rename"):
            swapped = self.find(new) if "EXCHANGE" in flags else None
            self.name((new, self.find(old)), (old, swapped))
        elif call.startswith(("unlink", "rmdir")):
            self.unlinked[str(old)] = self.find(old)
            self.name((old, None))
        elif call.startswith("mkdir"):
            self.name((new, Node("folder", {})))
        else:
            self.name((new, link or self.find(old)))

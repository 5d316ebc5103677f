"""For each stored format: a run to record, and what its page promises of any state after it.

Each function works in the folder `root`, and gives the recording and the check.
"""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
from pathlib import Path

from ledgers import Commits, events, steps_in
from processes import BUILD, PATIENCE, Background, run, until
from recording import Recording
from workflows import shell, write

WEIR, WORKER = BUILD / "bin/weir", BUILD / "tests/soak_worker"
OLD, NEW, LATER = [100, 101, 102], 200, 300
REAPING = "trap 'kill -9 $! 2>&-' EXIT\n"


def attempt(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode in (0, 1), f"{command} exited {done.returncode}: {done.stderr}"
    return done


def work(*words):
    """The worker's lines, and its last words."""
    lines = [line.split() for line in attempt(WORKER, *words).stdout.splitlines()]
    return lines, " ".join(events(lines, "end")[0])


@contextlib.contextmanager
def serving(*words):
    with Background([WEIR, *words]) as server:
        try:
            yield server
        finally:
            server.kill()


# ---- Steps ----


def record_steps(root, location):
    """If the location has a mode or `rewind`, there is an old file, which is on the device."""
    name, options = location.split("?")
    old = OLD if "mode=" in options or "rewind=" in options else []
    if old:
        layout = "?subfiles=1" * ("subfiles" in options)
        run(WORKER, "write", f"{root / name}{layout}", str(old[0]), str(len(old)))
    kept = old if "append" in options else old[:2] if "rewind=2" in options else []
    return Recording(root, f"{WORKER} write '{location}' {NEW} 4"), root / name, old, kept


def durable_steps(root, location):
    """Every committed step stays, no partial one shows, and a writer can go on from there."""
    recording, path, old, kept = record_steps(root, location)
    keep = 2 if "keep=2" in location else None

    def check(marks):
        commits = Commits(marks)
        lines, end = work("scan", path, 0, 0)
        assert end.startswith(("WEIR_OK", "WEIR_NOT_FOUND")), end
        found, unread = steps_in(lines), events(lines, "unread")
        assert all(keep and words[1] == "WEIR_NOT_FOUND" for words in unread), unread
        allowed = [] if commits.acknowledged else [old]
        for count in range(max(1, len(commits.acknowledged)), len(commits.outcomes) + 1):
            allowed.append((kept + list(commits.outcomes)[:count])[-(keep or 0) :])
        assert found in allowed, f"lost steps: found {found}, and not one of {allowed}"
        if path.suffix == ".weir":
            for claim in path.glob("claim-*"):
                claim.unlink()  # which saves waiting for its writer to fall silent
        assert work("write", f"{path}?mode=append", LATER, 1, "strict")[1] == "WEIR_OK"
        assert steps_in(work("scan", path, 0, 0)[0]) == [*found, LATER], "appending lost steps"

    return recording, check


def unsynced_steps(root, location):
    """This run's steps may be missing or damaged, but never wrong. Earlier runs' steps stay."""
    recording, path, old, kept = record_steps(root, location)

    def check(marks):
        found = {int(i): int(stamp) for i, stamp in events(work("scan", path, 0, 0)[0], "step")}
        assert [found.get(i) for i in range(len(kept))] == kept, f"lost earlier steps: {found}"
        runs = dict(enumerate(old)), dict(enumerate(kept + list(Commits(marks).outcomes)))
        assert any(found.items() <= steps.items() for steps in runs), f"wrong steps: {found}"

    return recording, check


def tuples(root):
    """A checkpoint replaces the last one whole or not at all."""

    def check(marks):
        lines, end = work("scan-tuples", root / "saved", 0, 0)
        assert end.startswith(("WEIR_OK", "WEIR_NOT_FOUND")), end
        Commits(marks).check(steps_in(lines))

    return Recording(root, f"{WORKER} save saved {NEW} 3"), check


# ---- Servers ----


def directory(root):
    """Every acknowledged change stays, through a change of host too."""
    os.environ["WEIR_DIRECTORY"] = str(root / "site/state")
    changes = [("create", "/a"), ("create", "/b"), ("remove", "/a"), ("create", "/c")]
    host = f"{WEIR} dir host & until {WEIR} dir list >&2; do sleep 0.02; done\n"
    script = REAPING + host
    for number, (verb, path) in enumerate(changes):
        script += "kill $!; wait\n" + host if number == 2 else ""
        script += f"{WEIR} dir {verb} {path} {'x' * 700 * (verb == 'create')}; echo done\n"
    states = [set(), {"/a"}, {"/a", "/b"}, {"/b"}, {"/b", "/c"}]

    def check(marks):
        with serving("dir", "host") as server:
            until(lambda: server.poll() is not None or not attempt(WEIR, "dir", "list").returncode)
            assert server.poll() is None, server.stderr.read()
            listing = run(WEIR, "dir", "list", "--json").stdout
        found = {path for _, path in changes if json.dumps(path) in listing}
        assert found in states[len(marks) :][:2], f"lost changes: found {found}"

    # A lease would have to be waited out, and the host may be killed amid renewing it.
    return Recording(root, script, volatile=r"\.lease$"), check


def row_histories(marks, is_written_through):
    """For each row, the states that it has had since its last acknowledged change."""
    acknowledged = {words[0] for words in events(marks, "change")} if is_written_through else ()
    histories = {row: [{}] for row in range(4)}
    for stamp, key, verb in events(marks, "try"):
        history = histories[int(key) // 6]
        state = {k: v for k, v in history[-1].items() if k != key}
        history.append({**state, key: stamp} if verb == "put" else state)
        if stamp in acknowledged:
            del history[:-1]
    return histories


def pool(root, flags):
    """Each row is in a state that it really had, and written through, in no stale one."""
    state = root.parent / "directory"
    os.environ["WEIR_DIRECTORY"] = str(state)
    serve = f"serve --pool /p --memory 64MiB --persist {root}/site/kept {flags}"
    script = f"{REAPING}{WEIR} {serve} & {WEIR} pool wait /p\n"
    script += f"{WORKER} change /p {NEW} 7 row; kill $!; wait $!; trap - EXIT"

    def check(marks):
        shutil.rmtree(state)
        with serving(*serve.split()) as server:
            server.wait_for("serving /p")
            lines, end = work("scan-keys", "/p", 0, 0, "row")
        assert end == "WEIR_OK", end
        held = {key: stamp for key, stamp in events(lines, "holds") if stamp != "none"}
        for row, history in row_histories(marks, not flags).items():
            found = {key: stamp for key, stamp in held.items() if int(key) // 6 == row}
            assert found in history, f"lost changes: row {row} is {found}, and not in {history}"

    return Recording(root, script), check


def tiers(root, fsync):
    """A file stays once fsync() or a flush has returned. Under fsync=tier its name may not have
    reached the slow tier's device, and it is then rescued."""
    data = random.Random(0).randbytes(5000)
    (root.parent / "data").write_bytes(data)
    for folder in "slow", "disk", "state":
        (root / folder).mkdir()
    settings = f"[tiers]\nfolder = slow\nnode = n\nsettle = never\nfsync = {fsync}\n"
    (root / "tiers.ini").write_text(settings + "[tier disk]\npath = disk\ncapacity = 64MiB\n")
    os.environ["WEIR_TIER_STATE"] = str(root / "state")
    os.environ["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    copy = f"{WEIR} tier run -- dd if=../data bs=2000 status=none"
    script = f"""{REAPING}{WEIR} tier serve tiers.ini 2>../log &
        until grep -q serving ../log; do sleep 0.02; done
        {copy} of=slow/synced conv=fsync; echo safe synced
        {copy} of=slow/plain; {WEIR} tier flush >&2; echo safe plain
        while [ "$(ls state/journal)" ]; do sleep 0.02; done"""

    def is_drained(name, may_be_rescued):
        paths = [root / "slow" / name, *root.glob("slow/weir-rescued.n/*" * may_be_rescued or "-")]
        return any(p.is_file() and not p.is_symlink() and p.read_bytes() == data for p in paths)

    def check(marks):
        safe = [name for (name,) in events(marks, "safe")]
        with serving("tier", "serve", root / "tiers.ini") as server:
            server.wait_for("serving")
            said = attempt(WEIR, "tier", "flush").stderr
        for name in safe:
            assert is_drained(name, fsync == "tier" and "plain" not in safe), f"lost {name}: {said}"

    return Recording(root, script, volatile="^live-"), check


def workflow(root):
    """The run can be resumed, whatever became of its journal, spools and database. Tasks may run
    again, but none that had not ended is passed over."""
    marks_file = root.parent / "marks"

    def task(name, command="true", **settings):
        return shell(
            name,
            f"{command} >&2 && echo ran {name}{'{step}' * (name == 'each')} >>{marks_file}",
            **settings,
        )

    write(
        task(
            "sim",
            f"{WORKER} write 'run.weir?sync=commit&timeout=0.6s' {NEW} 2 strict",
            outputs=["run.weir"],
        ),
        task("each", each_step="run.weir"),
        task("last", depends=["each"]),
        path=root / "w.cfg",
    )

    def check(marks):
        marks_file.write_text("")
        again = ["--resume"] * (root / "weir-runs/w.1").exists()
        run(WEIR, "run", root / "w.cfg", *again)
        ran = {words[1] for words in marks} | set(marks_file.read_text().split())
        assert ran >= {"sim", "each0", "each1", "last"}, f"lost tasks: only {ran} ran"
        assert steps_in(work("scan", root / "run.weir", 0, 0)[0]) == [NEW, NEW + 1]
        with contextlib.closing(sqlite3.connect(root / "weir-runs/w.1/provenance.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    return Recording(root, f"{WEIR} run w.cfg", volatile="-shm$"), check


def steps(promise, *locations):
    return {location: (promise, location) for location in locations}


# The cases in which something rests on a sync.
DURABLE = {
    **steps(
        durable_steps,
        "run.weir?sync=commit",
        "run.weir?sync=commit&mode=append&codec=zstd",
        "run.weir?sync=commit&mode=create",
        "run.weir?sync=commit&rewind=2",
        "run.weir?keep=2",
        "run.weir?keep=2&mode=append",
        "run.bp?sync=commit",
        "run.bp?sync=commit&mode=append",
        "run.bp?sync=commit&mode=create",
        "run.bp?sync=commit&mode=append&subfiles=1",
        "run.bp?sync=commit&subfiles=1",
        "run.bp?sync=commit&mode=append&index=commit",
    ),
    "tuples": (tuples,),
    "directory": (directory,),
    "pool": (pool, ""),
    "tiers, fsync=slow": (tiers, "slow"),
    "tiers, fsync=tier": (tiers, "tier"),
}
CASES = {
    **DURABLE,
    **steps(
        unsynced_steps,
        "run.weir?sync=none",
        "run.weir?mode=append",
        "run.weir?mode=create",
        "run.weir?rewind=2",
    ),
    "pool, written behind": (pool, "--write-behind"),
    "workflow": (workflow,),
}


def prepare(case):
    root = Path("root").resolve()
    root.mkdir()
    promise, *arguments = CASES[case]
    return promise(root, *arguments)

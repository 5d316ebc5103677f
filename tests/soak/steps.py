"""Steps through files and streams, from one rank or two."""

import shutil

from ledgers import Commits, steps_in
from stage import FOREVER, TIMEOUT, Stage


class Arrays(Stage):
    def cast(self, readers):
        """The writer's ranks and the readers. The lasting worker takes each part in turn."""
        workers = [self.worker("lasting", 1), self.worker("near", 1), self.worker("far", 2)]
        self.lasting.setdefault(workers[0])
        if self.round:
            self.random.shuffle(workers)
        if self.round and self.random.random() < 0.3:
            return self.pair([1, self.random.choice([1, 3])]), workers[:readers]
        return workers[:1], workers[1 : 1 + readers]

    def write(self, ranks, location):
        first = self.new_stamps()
        self.note(f"{[rank.name for rank in ranks]} write {location}")
        for rank in ranks:
            rank.order("write", location, first, FOREVER)

    def finish(self, ranks, fault):
        for rank in ranks:
            rank.tell("stop")
        commits = Commits([line for rank in ranks for line in rank.wait().lines])
        if fault.spares(*ranks) and not fault.is_long and not fault.is_early:
            assert all(rank.outcome == "WEIR_OK" for rank in ranks), "a spared writer failed"
            assert len(commits.acknowledged) == len(commits.outcomes), "a spared commit failed"
        return commits

    def check_reader(self, reader, ranks, commits, found, fault):
        commits.check(found, is_whole=reader.outcome == "WEIR_END")
        self.checked += len(found)
        if reader.outcome == "WEIR_END":
            assert ranks[0].said("closing"), f"{reader.name} saw an end that the writer never made"
        elif fault.spares(reader, *ranks) and ranks[0].outcome == "WEIR_OK":
            raise AssertionError(f"{reader.name} was spared, but got {reader.outcome}")
        assert reader.outcome != "WEIR_CORRUPT", f"{reader.name} found damage"


class Files(Arrays):
    """A file is appended to, rewound and replaced, while a reader follows it."""

    path, steps = None, []

    def choose_location(self):
        """And the steps that this run keeps."""
        if not self.path or len(self.steps) > 80:
            for old in self.disk.path.iterdir():
                shutil.rmtree(old) if old.is_dir() else old.unlink()
            self.path, self.steps = self.random.choice(["run.weir", "run.weir", "run.bp"]), []
        options = self.random.choice(["sync=none", "sync=commit", "codec=zlib"])
        if self.path == "run.bp":
            return f"run.bp?mode=append&{options}", self.steps
        kept = self.random.randint(0, len(self.steps))
        modes = [("mode=append", len(self.steps))] * 3 + [("mode=create", 0)]
        mode, kept = self.random.choice(modes + [(f"rewind={kept}", kept)] * bool(kept))
        return f"run.weir?{mode}&{options}&timeout={TIMEOUT}s", self.steps[:kept]

    def play(self):
        ranks, (reader,) = self.cast(1)
        location, kept = self.choose_location()
        fault = self.choose(["kill", "stop", "full disk", "allocation"], [*ranks, *ranks, reader])
        self.write(ranks, location)
        # Until the first commit, a reader would find the last run's file.
        is_followed = not fault.is_early or fault.victim is reader
        if is_followed:
            ranks[0].wait("commit")
            reader.order("follow", self.path, 0, 0)
        self.strike(fault, ranks[0], "commit")
        commits = self.finish(ranks, fault)
        if is_followed:
            seen = steps_in(reader.wait().lines)
            assert seen[: len(kept)] == kept[: len(seen)], "the follower lost earlier steps"
            self.check_reader(reader, ranks, commits, seen[len(kept) :], fault)
        self.feed()

        scan = self.worker("lasting", 1).order("scan", self.path, 0, 0).wait()
        found = steps_in(scan.lines)
        assert scan.outcome in ("WEIR_OK", "WEIR_NOT_FOUND") and not scan.said("unread"), "damage"
        if found != self.steps or commits.acknowledged:
            assert found[: len(kept)] == kept, "lost steps of earlier runs"
            commits.check(found[len(kept) :])
        self.steps = found
        self.checked += len(found)


class Streams(Arrays):
    """Two readers, by shared memory or TCP, of a writer that blocks or spills."""

    def set_up(self):
        self.network.make()

    def play(self):
        ranks, readers = self.cast(2)
        policy = self.random.choice(["full=block", "full=block&budget=2MiB", "full=spill"])
        kinds = ["kill", "stop", "partition", "allocation"] + ["full disk"] * ("spill" in policy)
        fault = self.choose(kinds, ranks + readers)
        stream = f"stream:live?timeout={TIMEOUT}s"
        budget = "&budget=256KiB" * ("spill" in policy)
        for reader in readers:
            reader.order("follow", stream, 0, 0)
        self.write(ranks, f"{stream}&readers=2&listen={self.network.listen}&{policy}{budget}")
        if not fault.is_early:
            for reader in readers:
                reader.wait("step")
        self.strike(fault, ranks[0], "commit")
        commits = self.finish(ranks, fault)
        for reader in readers:
            # One that never met the writer is right to wait for the next.
            if not reader.wait(seconds=0.3).said("step"):
                reader.tell("stop")
            self.check_reader(reader.wait(), ranks, commits, steps_in(reader.lines), fault)
        self.feed()

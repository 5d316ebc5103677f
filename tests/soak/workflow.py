"""A simulation, its live analysis, a task for each step and a last task, under `weir run`."""

import contextlib
import os
import shutil
import signal
import time

from ledgers import events, steps_in
from machine import is_isolated
from processes import is_forked
from program import WEIR, WORKER
from stage import TIMEOUT, Stage
from workflows import shell, write

STEPS = 4


class Workflow(Stage):
    def write_workflow(self):
        """The tasks report to a folder that is not on the disk that fills."""
        shutil.rmtree(self.disk.path / "w", ignore_errors=True)
        (self.disk.path / "w").mkdir()
        self.reports = self.folder / "reports"
        shutil.rmtree(self.reports, ignore_errors=True)
        self.reports.mkdir()
        first = self.new_stamps()

        def task(name, words, **settings):
            return shell(name, f"exec {WORKER} {words} >>{self.reports}/{name}", **settings)

        stream = f"stream:live?timeout={TIMEOUT}s"
        write(
            shell("first", f"echo ran >>{self.reports}/first"),
            task(
                "sim",
                f"write f {first} {STEPS} strict",
                depends=["first"],
                outputs={"f": f"run.weir, {stream}"},
            ),
            task("live", "follow f 0 0", depends=["first"], inputs={"f": stream}),
            shell("each", f"echo fired {{step}} >>{self.reports}/each", each_step="run.weir"),
            task("last", "scan run.weir 0 0", inputs=["run.weir"], depends=["live", "each"]),
            path=self.disk.path / "w/w.cfg",
        )
        return list(range(first, first + STEPS))

    def report(self, name):
        path = self.reports / name
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def launch(self, **options):
        again = ["--resume"] * (self.disk.path / "w/weir-runs/w.1").exists()
        runner = self.start("runner", WEIR, "run", "w/w.cfg", *again, **options)
        self.excused.add(runner)
        return runner

    def signal(self, number):
        """To the runner, the shepherd or a task, whichever of them are there."""
        found = {pid: words for pid, words in self.strays().items() if is_forked(pid)}
        if found:
            pid = self.random.choice(sorted(found))
            self.note(f"{number.name} to {found[pid][:2]}")
            self.programs["runner"].was_killed = True
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
                return pid
        return None

    def disturb(self, kind):
        time.sleep(self.random.uniform(0, self.duration))
        if kind == "kill":
            self.faults[kind] += bool(self.signal(signal.SIGKILL))
        elif kind == "stop" and (pid := self.signal(signal.SIGSTOP)):
            self.faults[kind] += 1
            self.outage(self.random.random() < 0.1 and not self.brief)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        elif kind == "full disk" and self.strays():
            self.faults[kind] += 1
            with self.disk.full(self.random.choice([0, 4096, 65536])):
                self.outage(False)

    def play(self):
        stamps = self.write_workflow()
        kinds = ["kill", "kill", "stop", "allocation"] + ["full disk"] * is_isolated()
        kind = self.random.choice(kinds) if self.round else "none"
        famine = (self.random.randrange(600), 1) if kind == "allocation" else None
        self.note(f"{kind} {famine or ''}")
        began = time.monotonic()
        runner = self.launch(famine=famine)
        if kind not in ("none", "allocation"):
            self.disturb(kind)
        status = runner.join()
        runner.check_exit()
        self.faults["allocation"] += runner.scarcity.failed > 0
        if kind == "none":
            self.duration = min(time.monotonic() - began, 0.3)
            assert status == 0, "a run with no fault failed"

        def resumes():
            runner = self.launch()
            runner.join()
            runner.check_exit()
            return runner.process.returncode == 0

        # The first resume may adopt a task that the fault has doomed.
        assert status == 0 or resumes() or resumes(), "the run cannot be resumed"
        self.until(lambda: not self.strays(), lambda: f"stray processes: {self.strays()}")
        for name in "live", "last":
            found = steps_in(self.report(name))[-STEPS:]
            assert 0 not in found, f"wrong bytes in `{name}`"
            assert found == stamps, f"`{name}` lost steps: {found}"
        fired = {int(step) for (step,) in events(self.report("each"), "fired")}
        assert fired == set(range(STEPS)), f"lost firings: only {sorted(fired)}"
        assert len(self.report("first")) == 1 or kind not in ("none", "stop"), "a task ran twice"
        self.checked += 2 * STEPS

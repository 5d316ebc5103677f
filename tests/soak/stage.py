"""What every scene of the campaign has: programs, faults to strike them with, and checks for leaks.

A round starts some work, injects one fault into it, lets the work end, and checks the outcome.
"""

import collections
import os
import random
import shutil
import signal
import socket
import time
from dataclasses import dataclass

from machine import Disk, Network, is_isolated, processes_with
from processes import build_setting
from program import WEIR, WORKER, Program

TIMEOUT = 2  # seconds of silence after which Weir's programs give a peer up
FOREVER = 100_000  # turns, and so the stamps that a command may use
KINDS = "kill", "stop", "partition", "full disk", "allocation"

# What a lasting process may gain. A worker has closed every handle, but may have loaded libraries.
ALLOWANCES = {"descriptors": 0, "threads": 0, "heap": 64 << 10, "shared pages": 4 << 20}
# A server still has connections with grown buffers, and the threads that it
# starts when it first changes the directory or joins again.
SERVERS_EXTRAS = {"descriptors": 6, "threads": 2, "heap": 8 << 20}
if not build_setting("WEIR_SANITIZE"):  # which keeps freed memory
    ALLOWANCES["private pages"] = 32 << 20


@dataclass
class Fault:
    kind: str = "none"
    victim: Program = None
    is_long: bool = False  # an outage that lasts beyond TIMEOUT
    is_early: bool = False  # it comes while the programs are opening

    def spares(self, *programs):
        """Whether these must carry on as if nothing had happened."""
        if self.kind in ("none", "stop", "partition") and not self.is_long:
            return True
        if self.kind == "partition":
            return all(program.host != self.victim.host for program in programs)
        return self.kind != "full disk" and self.victim not in programs


class Stage:
    """A scene defines set_up() and play(), which is one round."""

    def __init__(self, settings):
        self.name = type(self).__name__.lower()
        self.random = random.Random(f"{settings.seed} {self.name}")
        self.patience, self.brief = settings.patience, settings.brief
        self.folder = settings.folder / self.name
        self.folder.mkdir()
        self.disk = Disk(self.folder / "disk")
        self.network = Network(settings.folder / f"{self.name}.hosts", self.name)
        self.environment = {"SOAK_STAGE": str(self.folder)}
        self.programs, self.lasting, self.excused = {}, {}, set()
        self.faults, self.checked, self.growth = collections.Counter(), 0, {}
        self.round, self.stamps, self.starved = 0, 0, None

    # ---- Programs ----

    def start(self, name, *command, **options):
        self.programs[name] = Program(self, name, command, **options)
        return self.programs[name]

    def ensure(self, name, *command, **options):
        """The program of that name, which is started if it is not running."""
        program = self.programs.get(name)
        if program and program.process.poll() is None:
            return program
        if program:
            program.check_exit()
        return self.start(name, *command, **options)

    def worker(self, name, host=None):
        return self.ensure(name, WORKER, host=host)

    def pair(self, hosts):
        """Two new workers, which are the ranks of one program."""
        ranks = []
        for rank, end in enumerate(socket.socketpair()):
            with end:
                self.dismiss(self.programs.get(f"rank-{rank}"))
                link = {"environment": {"SOAK_PAIR": f"{end.fileno()} {rank}"}}
                link["pass_fds"] = [end.fileno()]
                ranks.append(self.start(f"rank-{rank}", WORKER, host=hosts[rank], **link))
        return ranks

    def command(self, *words):
        """Runs `weir` to its end, and gives the program whether it failed or not."""
        program = self.start("command", WEIR, *words)
        self.excused.add(program)
        program.join()
        program.check_exit()
        return program

    def dismiss(self, program):
        if program:
            if not program.is_worker:
                program.process.terminate()
            program.process.stdin.close()
            program.join()
            program.check_exit()

    def new_stamps(self):
        self.stamps += FOREVER
        return self.stamps

    def until(self, condition, complaint):
        deadline, pause = time.monotonic() + self.patience, 0.005
        while not condition():
            assert time.monotonic() < deadline, complaint() if callable(complaint) else complaint
            time.sleep(pause := min(2 * pause, 0.25))

    # ---- Faults ----

    def choose(self, kinds, victims):
        """The first round has no fault. Nor is a lasting program killed, or a lasting server
        starved, since it may then exit."""
        if not is_isolated():
            kinds = [kind for kind in kinds if kind not in ("partition", "full disk")]
        kind = self.random.choice(kinds) if self.round else "none"
        for program in self.lasting:
            if kind == "kill" or (kind == "allocation" and not program.is_worker):
                victims = [victim for victim in victims if victim is not program]
        if kind == "partition":
            victims = [victim for victim in victims if victim.host]
        is_long = kind in ("stop", "partition") and self.random.random() < 0.2 and not self.brief
        is_early = self.random.random() < (0.6 if kind == "allocation" else 0.2)
        fault = Fault(kind, self.random.choice(victims), is_long, is_early)
        if kind == "allocation" and is_early:
            self.starve(fault.victim)
        return fault

    def note(self, text):
        with (self.folder / "rounds.log").open("a") as log:
            print(f"{time.strftime('%T')} round {self.round}: {text}", file=log)

    def famine(self, most):
        """How many allocations succeed, and how many then fail."""
        return int(most ** self.random.random()) - 1, self.random.choice([1, 1, 1, 3, 20])

    def starve(self, victim, most=200):
        self.starved = victim.scarcity, victim.scarcity.failed
        victim.scarcity.to_pass, victim.scarcity.to_fail = famine = self.famine(most)
        self.note(f"{victim.name} will have {famine[0]} allocations, and then fail {famine[1]}")

    def feed(self):
        """Ends a famine, which counts as a fault only if it has made an allocation fail."""
        if self.starved:
            scarcity, before = self.starved
            scarcity.to_fail, self.starved = 0, None
            self.faults["allocation"] += scarcity.failed > before

    def outage(self, is_long):
        least, most = (1.1 * TIMEOUT, 1.8 * TIMEOUT) if is_long else (0.01, 0.15 * TIMEOUT)
        time.sleep(self.random.uniform(least, most))

    def strike(self, fault, busy, event):
        """Injects the fault once `busy` has said `event` a few times, and lets it pass. A brief
        stop or a full disk may come again, once there has been time to go on."""
        turns, delay = self.random.randint(1, 20), self.random.uniform(0, 0.003)
        may_repeat = fault.kind in ("stop", "full disk") and not fault.is_long and not self.brief
        if not fault.is_early:
            busy.wait(event, turns, seconds=TIMEOUT if self.round else None)
        time.sleep(delay)
        for _ in range(self.random.randint(1, 3) if may_repeat else 1):
            self.inject(fault)
            busy.wait(event, len(busy.said(event)) + 3, seconds=0.1 if self.round else None)

    def inject(self, fault):
        victim = fault.victim
        self.note(f"{'long ' * fault.is_long}{fault.kind}, {victim.name} on host {victim.host}")
        if fault.kind == "kill":
            victim.kill()
        elif fault.kind == "stop":
            victim.process.send_signal(signal.SIGSTOP)
            self.outage(fault.is_long)
            victim.process.send_signal(signal.SIGCONT)
        elif fault.kind == "partition":
            with self.network.cut_off(victim.host):
                self.outage(fault.is_long)
        elif fault.kind == "full disk":
            with self.disk.full(self.random.choice([0, 0, 4096, 65536])):
                self.outage(False)
        elif fault.kind == "allocation" and not fault.is_early:
            self.starve(victim, 30)
        if fault.kind not in ("none", "allocation"):
            self.faults[fault.kind] += 1

    # ---- The whole scene ----

    def run(self, is_over, pause):
        self.set_up()
        self.play()
        self.lasting = {program: program.holdings() for program in self.lasting}
        while self.round == 0 or not is_over():
            self.round += 1
            self.play()
            for program in self.programs.values():
                program.check_exit()
            self.excused &= set(self.programs.values())
            time.sleep(pause)
        self.wind_up()
        self.until(lambda: not self.leaks(), lambda: f"a leak: {self.leaks()}")
        for program in reversed(self.programs.values()):
            self.dismiss(program)
        self.until(lambda: not self.strays(), lambda: f"stray processes: {self.strays()}")

    def set_up(self):
        pass

    def wind_up(self):
        pass

    def leaks(self):
        found = []
        for program, start in self.lasting.items():
            now = program.holdings()
            self.growth[program.name] = {what: now[what] - start[what] for what in ALLOWANCES}
            extras = {} if program.is_worker else SERVERS_EXTRAS
            found += [
                f"{program.name} gained {self.growth[program.name][what]} in {what}"
                for what, allowance in ALLOWANCES.items()
                if now[what] > start[what] + allowance + extras.get(what, 0)
            ]
        return found

    def strays(self):
        return processes_with(f"SOAK_STAGE={self.folder}")

    def abandon(self, with_stacks):
        for program in self.programs.values():
            program.leave_evidence(with_stacks)
        for pid in self.strays():
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        if is_isolated():
            shutil.copytree(self.disk.path, self.folder / "disk.last", symlinks=True)

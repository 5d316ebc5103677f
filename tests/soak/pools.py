"""Keys and staged steps in a pool whose members are on different hosts."""

import json

from ledgers import Commits, Keys, steps_in
from program import WEIR
from stage import FOREVER, KINDS, TIMEOUT, Stage


class Pool(Stage):
    """The directory's hosts are apart from the members, so a fault takes one member at most."""

    def set_up(self):
        self.network.make()
        self.environment["WEIR_DIRECTORY"] = str(self.disk.path / "state")
        self.keys = {"a": Keys(), "b": Keys()}
        self.heal()

    def heal(self):
        self.until(self.is_whole, "a hang: the pool never became whole again")

    def is_whole(self):
        listen = "--listen", self.network.listen
        self.hosts = [self.ensure(f"directory-{n}", WEIR, "dir", "host", *listen) for n in (1, 2)]
        serve = WEIR, "serve", "--pool", "/p", "--no-host", "--lease", f"{TIMEOUT}s", *listen
        self.members = [
            self.ensure(f"member-{host}", *serve, *self.flags, host=host)
            for host in range(1, self.size + 1)
        ]
        # The directory may still list a dead member, which only its silence gives away.
        if self.ask("wait", "--members", str(self.size)).process.returncode != 0:
            return False
        status = self.ask("status", "--json")
        if status.process.returncode != 0:
            return False
        text = " ".join(word for line in status.lines for word in line)
        pool = json.loads(text)
        named = all(f"[{member.pid}]" in text for member in self.members)
        # A change that a full disk left unacknowledged is read, but a kill may take it back.
        unpersisted = sum(member["unpersisted"] for member in pool["members"])
        return named and not pool["moving"] and not unpersisted

    def ask(self, action, *flags):
        return self.command("pool", action, "/p", *flags, "--timeout", "1s")

    def play(self):
        clients = {"a": self.worker("lasting", 1), "b": self.worker("client", 2)}
        stager = self.worker("stager", 0)
        self.lasting.setdefault(clients["a"])
        workers = [*clients.values(), stager]
        fault = self.choose(KINDS, self.members * 3 + self.hosts + workers)
        fault.is_long &= fault.victim not in self.hosts  # whose lease is longer still
        for row, client in clients.items():
            client.order("change", "/p", self.new_stamps(), FOREVER, row)
        staged = f"pool:/p/steps?timeout={2 * TIMEOUT}s"
        stager.order("write", staged, self.new_stamps(), 25)
        self.strike(fault, clients["a"], "change")
        self.follow_up(fault)
        for worker in workers:
            worker.tell("stop")
        for worker in workers:
            worker.wait()
        self.feed()
        self.heal()

        for row, client in clients.items():
            self.keys[row].hear(client.lines)
            if fault.kind == "none":
                assert all(words[1] != "WEIR_TIMEOUT" for words in client.said("change"))
        commits = Commits(stager.lines)
        for row, keys in self.keys.items():
            keys.hear(self.scan("scan-keys", "/p", 0, 0, row))
            keys.settle()
        if commits.acknowledged:
            commits.check(steps_in(self.scan("scan", staged, 0, 0)))

    def follow_up(self, fault):
        pass

    def scan(self, *command):
        scanner = self.programs["lasting"]

        def is_served():
            outcome = scanner.order(*command).wait().outcome
            outcomes = {outcome, *(words[1] for words in scanner.said("unread"))}
            assert not outcomes & {"WEIR_CORRUPT", "WEIR_NOT_FOUND"}, f"lost: {scanner.lines[-3:]}"
            return outcomes == {"WEIR_OK"}

        self.until(is_served, "a hang: the pool never served again")
        self.checked += len(scanner.said("holds")) + len(scanner.said("step"))
        return scanner.lines


class Replicas(Pool):
    size, flags = 3, ["--replicas", "2", "--memory", "64MiB"]

    def set_up(self):
        super().set_up()
        self.lasting.setdefault(self.members[0])

    def wind_up(self):
        """So that the lasting member holds as little as at first."""
        self.command("drop", "pool:/p/steps")


class Persisted(Pool):
    """With no replicas, and little enough memory that values are evicted."""

    size, flags = 2, ["--persist", "kept", "--memory", "2MiB"]

    def follow_up(self, fault):
        if fault.kind == "kill" and fault.victim in self.members and self.random.random() < 0.5:
            self.note("every member is killed")
            for member in self.members:
                self.faults["kill"] += member is not fault.victim
                member.kill()
            self.heal()

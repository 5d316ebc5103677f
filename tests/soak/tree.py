"""Waves, casts and questions on an overlay of three domains, which starts again what has died."""

import json
import socket

from program import WEIR
from stage import FOREVER, TIMEOUT, Stage

DOMAINS = {"a": [1, 2, 3], "b": [3, 1, 2], "c": [2]}  # hosts, with the manager's first
PLACES = {
    f"{domain}:{rank}": host
    for domain, hosts in DOMAINS.items()
    for rank, host in enumerate(hosts[1:] + hosts[:1])
}
PARENTS = {"a:0": "a:2", "a:1": "a:2", "b:0": "b:2", "b:1": "b:2"}


def numbers(program, event):
    return [int(words[0]) for words in program.said(event)]


class Tree(Stage):
    def set_up(self):
        self.network.make()
        self.environment["WEIR_TREE_STATE"] = str(self.disk.path / "state")
        (self.disk.path / "secret").write_text(self.random.randbytes(32).hex())
        (self.disk.path / "secret").chmod(0o600)
        text = f"[session]\nname = s\nsecret = secret\ntimeout = {TIMEOUT}s\ngrace = {TIMEOUT}s\n"
        port = 20000 if self.network.is_made else self.free_port()
        for domain, hosts in DOMAINS.items():
            addresses = ", ".join(map(self.network.address, hosts))
            text += f"[domain {domain}]\nhosts = {addresses}\nport = {port}\n"
            text += f"listen = {self.network.listen}\nring_listen = {self.network.listen}\n"
        (self.disk.path / "s.ini").write_text(text)
        self.heal()
        self.lasting.setdefault(self.daemons[2])

    def free_port(self):
        """The first of a block, below those that the kernel hands out."""
        while True:
            first = self.random.randrange(10000, 30000)
            try:
                for port in range(first, first + 2 * len(PLACES)):
                    socket.create_server(("127.0.0.1", port)).close()
                return first
            except OSError:
                continue

    def heal(self):
        self.until(self.is_whole, "a hang: the overlay never became whole again")

    def is_whole(self):
        self.daemons = []
        for place, host in PLACES.items():
            words = "tree", "daemon", "s.ini", "--domain", place[0], "--rank", place[2]
            self.daemons.append(self.ensure(f"daemon-{place}", WEIR, *words, host=host))
        status = self.command("tree", "status", "s", "--json")
        if status.process.returncode != 0:
            return False
        daemons = json.loads(" ".join(word for line in status.lines for word in line))["daemons"]
        parents = {f"{daemon['domain']}:{daemon['rank']}": daemon["parent"] for daemon in daemons}
        return parents.keys() == PLACES.keys() and PARENTS.items() <= parents.items()

    def join(self, worker, role):
        place = self.random.choice([place for place in PLACES if PLACES[place] == worker.host])
        self.note(f"{worker.name} is a {role} end at {place}")
        return worker.order(role, "s", self.new_stamps(), 0, place)

    def play(self):
        members = [self.worker(f"member-{n}", 1 + n % 3) for n in range(4)]
        self.lasting.setdefault(members[0])
        if self.round:
            self.random.shuffle(members)
        front, late, *backs = members
        kinds = ["kill", "stop", "partition", "allocation"]
        fault = self.choose(kinds, self.daemons + members)
        for back in backs:
            self.join(back, "back")
        for back in backs:
            back.wait("subscribed")
        self.join(front, "front").wait("subscribed")
        self.join(late, "back")
        self.strike(fault, front, "got")
        if fault.kind == "kill" and fault.victim in self.daemons:
            self.heal()
        late.wait("subscribed")
        front.tell("stop")
        front.wait("flushed")
        for back in late, *backs:
            back.tell("stop")
        for back in late, *backs:
            back.wait()
        front.tell("stop")
        front.wait()
        self.feed()
        self.heal()
        for back in late, *backs:
            self.check(front, back, back is late, fault)

    def check(self, front, back, is_late, fault):
        """One who was away for longer than the grace has missed what was sent meanwhile."""
        if not fault.is_long and fault.victim.is_worker:
            for member in front, back:
                assert member.outcome == "WEIR_OK" or not fault.spares(member), "a member failed"
        is_whole = not fault.is_long and front.outcome == back.outcome == "WEIR_OK"
        for sender, receiver in (front, back), (back, front):
            sent, got = numbers(sender, "sent"), numbers(receiver, "got")
            assert 0 not in got, f"wrong bytes at {receiver.name}"
            got = [stamp for stamp in got if sent and stamp // FOREVER == sent[0] // FOREVER]
            assert got == sorted(set(got)), f"{receiver.name} got some twice, or out of order"
            if is_late and sender is front:
                sent = [stamp for stamp in sent if got and stamp >= got[0]]
            lost = sorted(set(sent) - set(got))
            assert not (is_whole and lost), f"{receiver.name} lost {lost} of {sender.name}"
            self.checked += len(got)
        echoes = numbers(front, "echo")
        assert 0 not in echoes, "wrong bytes in an answer"
        for stamp, *is_question in front.said("sent"):
            count = echoes.count(int(stamp))
            assert count <= 3, f"a reply to {stamp} came twice"
            assert count or not (is_question and is_whole and not is_late), f"lost reply {stamp}"

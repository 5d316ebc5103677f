"""What must and may be stored, worked out from the lines of tests/soak's worker alone.

The worker gives the stamp 0 for a buffer with any wrong byte, and nobody writes that one.
"""

# After these a change may or may not have been made, as when there was no answer.
UNCERTAIN = {None, "WEIR_PEER_LOST", "WEIR_TIMEOUT", "WEIR_CANCELLED"}


def events(lines, name):
    return [line[1:] for line in lines if line[0] == name]


def steps_in(lines):
    return [int(stamp) for _, stamp in events(lines, "step")]


class Commits:
    """What became of the steps of one run of a writer. `lines` are those of all its ranks."""

    def __init__(self, lines):
        self.outcomes = {int(stamp): None for (stamp,) in events(lines, "try")}
        for stamp, status, *_ in events(lines, "commit"):
            if self.outcomes[int(stamp)] != "WEIR_OK":
                self.outcomes[int(stamp)] = status
        self.acknowledged = [s for s, status in self.outcomes.items() if status == "WEIR_OK"]

    def check(self, found, *, is_whole=True):
        """`found` is this run's steps, or unless `is_whole` the first of them."""
        assert 0 not in found, f"wrong bytes in step {found.index(0)} of the run"
        assert found == sorted(set(found)), f"steps are repeated or out of order: {found}"
        for stamp in found:
            outcome = self.outcomes.get(stamp, "never written")
            assert outcome == "WEIR_OK" or outcome in UNCERTAIN, f"found {stamp}: {outcome}"
        due = [s for s in self.acknowledged if is_whole or (found and s < found[-1])]
        assert not set(due) - set(found), f"lost the steps {sorted(set(due) - set(found))}"


class Keys:
    """The keys of one client. A value is a stamp, and None stands for an absent key."""

    def __init__(self):
        self.values, self.uncertain, self.changes = {}, {}, {}

    def hear(self, lines):
        for event, *words in lines:
            if event == "try":
                key, value = int(words[1]), int(words[0]) if words[2] == "put" else None
                self.changes[words[0]] = key, value
                self.uncertain.setdefault(key, []).append(value)
            elif event == "change" and words[1] not in UNCERTAIN:
                key, value = self.changes.pop(words[0])
                self.uncertain[key].remove(value)
                if words[1] == "WEIR_OK":
                    self.values[key] = value
                elif words[1] == "WEIR_NOT_FOUND" and value is None:
                    self.values[key] = None  # a drop that was made again finds nothing
            elif event == "holds":
                self.observe(int(words[0]), None if words[1] == "none" else int(words[1]))

    def observe(self, key, value):
        assert value != 0, f"wrong bytes in key {key}"
        if value != self.values.get(key):
            due = self.values.get(key)
            assert value in self.uncertain.get(key, []), f"lost key {key}: {value}, and not {due}"
            self.uncertain[key].remove(value)
            self.values[key] = value

    def settle(self):
        """Nothing is under way, and every key has just been read."""
        self.uncertain.clear()
        self.changes.clear()

"""What a disk may hold after the power fails. It is a simulation, which assumes only this:

- A file's sync keeps its earlier writes, and a folder's keeps the names that were made or removed
  in it. Neither implies the other.
- A rename is atomic, and never leads into a folder that was lost. The changes to one name stay in
  order.
- Of any other write, each sector may be kept or lost, and the file may have grown or not.
"""

import random
import shutil

from recording import flatten, put, rebind, resize

SECTOR = 512
# The chances that an unsynced name, and an unsynced write, are kept.
CHANCES = [(0, 0), (1, 0), (1, 1), (1, 0.6), (0.5, 1), (0.5, 0.5), (0.85, 0.85)]


def synced_among(events):
    synced, later_syncs = set(), set()
    for position, (kind, subject, *_) in reversed(list(enumerate(events))):
        if kind == "sync":
            later_syncs.add(subject)
        elif kind != "mark":
            changed = {folder for folder, _, _ in subject} if kind == "names" else {subject}
            if later_syncs & {None, *changed}:
                synced.add(position)
    return synced


def prerequisites(events):
    """For each change of names, the earlier ones without which it cannot be."""
    needs, last, bound, made = {}, {}, {}, {}
    for position, (kind, change, *_) in enumerate(events):
        if kind != "names":
            continue
        destination = change[0][0]
        is_move = destination is not change[-1][0] and destination in made
        needs[position] = {made[destination]} if is_move else set()
        made.setdefault(change[0][2], position)
        for folder, name, node in change:
            names = last.setdefault(folder, {})
            needs[position] |= {names[name]} if name in names else set()
            if len(change) == 1 and not node:  # a folder is emptied before it is removed
                needs[position] |= set(last.get(bound.get((folder, name)), {}).values())
            names[name], bound[folder, name] = position, node
    return needs


def tear(contents, offset, data, rng):
    end = offset + len(data)
    reach = rng.choice([end, end, rng.randint(offset, end)])
    chance = rng.choice([0, 0.5, 0.5, 0.9])
    put(contents, reach, b"")
    for sector in range(offset - offset % SECTOR, reach, SECTOR):
        start, stop = max(sector, offset), min(sector + SECTOR, reach)
        if rng.random() < chance:
            put(contents, start, data[start - offset : stop - offset])


def survivors(recording, events, chances, rng):
    kept, needs = synced_among(events), prerequisites(events)
    for position in sorted(needs, reverse=True):
        if position in kept:
            kept |= needs[position]
    contents = {}

    def contents_of(node):
        if node not in contents:
            contents[node] = node.first.copy()
        return contents[node]

    for position, (kind, subject, *details) in enumerate(events):
        is_kept = position in kept or rng.random() < chances[kind != "names"]
        if kind == "names" and is_kept and needs[position] <= kept:
            kept.add(position)
            for folder, name, node in subject:
                rebind(contents_of(folder), name, node)
        elif kind == "resize" and is_kept:
            resize(contents_of(subject), *details)
        elif kind == "write" and is_kept:
            put(contents_of(subject), *details)
        elif kind == "write" and chances[1] and rng.random() < 0.7:
            tear(contents_of(subject), *details, rng)
    return recording.lasting(flatten(recording.root, contents_of))


def restore(root, entries):
    shutil.rmtree(root)
    root.mkdir()
    for parts, kind, contents in entries:
        path = root.joinpath(*parts)
        if kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to(contents)
        else:
            path.touch(0o600)
            path.write_bytes(contents)


def replay(recording, check, most, seed=0, *, honours_syncs=True):
    """Puts up to `most` different states in the recording's folder, and calls check() on each with
    the marks made before that failure. The first state has lost all that was never synced."""
    events = [event for event in recording.events if honours_syncs or event[0] != "sync"]
    failures = [(end, chances) for end in range(1, len(events) + 1) for chances in CHANCES]
    failures += [failure for failure in failures if failure[1] not in CHANCES[:3]] * 3
    random.Random(seed).shuffle(failures)
    seen = set()
    for number, (end, chances) in enumerate([(len(events), (0, 0)), *failures]):
        entries = survivors(recording, events[:end], chances, random.Random(f"{seed} {number}"))
        marks = [event[1] for event in events[:end] if event[0] == "mark"]
        if (state := hash((len(marks), *entries))) in seen:
            continue
        seen.add(state)
        restore(recording.path, entries)
        try:
            check(marks)
        except AssertionError as error:
            sizes = {"/".join(parts): len(data) for parts, _, data in entries if data is not None}
            where = f"after event {end} of {len(events)} and the marks {marks[-2:]}, {chances=}"
            raise AssertionError(f"{error}\n{where}\n{sizes}") from error
        if len(seen) == most:
            break
    return len(seen)

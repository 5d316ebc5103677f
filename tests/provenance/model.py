"""A naive model of lineage."""

import random

from actors import actor, attempts_in
from workflows import write


def check_random_programs(weir, seed):
    """Each step is the set of (attempt, file, step) that it comes from, itself included."""
    rng = random.Random(seed)
    files, everything, modules = {}, {}, []
    for attempt in range(1, 13):
        target = rng.choice(["a.weir", "b.weir", "c.weir"])
        kept = rng.randint(0, len(files.get(target, [])))
        steps, calls, read = files.get(target, [])[:kept], [], set()
        calls.append(f"to={target}" + (f"?rewind={kept}" if kept else ""))
        for _ in range(rng.randint(1, 3)):
            for source in sorted(set(files) - {target}):
                if rng.random() < 0.4:
                    step = rng.randrange(len(files[source]))
                    calls.append(f"from={source} seek={step} read=T detach")
                    read |= everything[files[source][step]]
            calls.append("commit=1")
            steps.append((attempt, target, len(steps)))
            everything[steps[-1]] = {steps[-1], *read}
        files[target] = steps
        after = [f"m{attempt - 1}"] * (attempt > 1)
        modules.append(actor(f"m{attempt}", " ".join([*calls, "close"]), depends=after))
    weir("run", write(*modules))
    for file, steps in files.items():
        for index, step in enumerate(steps):
            made = {("w.1", source[0]) for source in everything[step]}
            used = {("w.1", s[0]) for s, sources in everything.items() if step in sources - {s}}
            assert attempts_in("made", file, "--step", str(index)) == made
            assert attempts_in("used", file, "--step", str(index)) == used

"""The fault campaign: `make soak`. docs/contributing.md describes it."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

import machine  # noqa: E402
from pools import Persisted, Replicas  # noqa: E402
from stage import KINDS  # noqa: E402
from steps import Files, Streams  # noqa: E402
from tree import Tree  # noqa: E402
from workflow import Workflow  # noqa: E402

SCENES = {s.__name__.lower(): s for s in (Files, Streams, Replicas, Persisted, Tree, Workflow)}
MISTAKES = "lose flip hang crash heap pages descriptor thread shm stray".split()


def read_settings():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenes", nargs="*", metavar="SCENE", help=f"of {', '.join(SCENES)} (all)")
    add("--seconds", type=float, default=600, help="for how long to begin new rounds (600)")
    add("--seed", type=int, default=random.randrange(1 << 32), help="(a random one)")
    add("--patience", type=float, default=45, help="seconds after which a wait is a hang (45)")
    add("--pause", type=float, default=0.1, help="seconds between a scene's rounds (0.1)")
    add("--brief", action="store_true", help="no outage outlasts a timeout")
    add("--no-namespaces", action="store_true", help="as for a user without the right")
    add("--sabotage", choices=MISTAKES, help="a mistake for the workers to make")
    settings = parser.parse_args()
    for name in set(settings.scenes) - set(SCENES):
        parser.error(f"there is no scene `{name}`")
    return settings


def perform(stage, settings, deadline, failures):
    try:
        stage.run(lambda: failures or time.monotonic() > deadline, settings.pause)
    except Exception as error:
        cause = str(error) if isinstance(error, AssertionError) else traceback.format_exc()
        failures.append(f"{stage.name}, round {stage.round}: {cause}")
        stage.abandon(with_stacks="a hang" in cause and not settings.sabotage)


def print_table(stages):
    rows = [[s.round, *(s.faults[kind] for kind in KINDS), s.checked] for s in stages]
    rows.append(list(map(sum, zip(*rows))))
    names = ["scene", *(stage.name for stage in stages), "all"]
    for name, row in zip(names, [["rounds", *KINDS, "buffers read"], *rows]):
        print(f"{name:10}" + "".join(f"{cell:>13}" for cell in row))
    for stage in stages:
        for name, growth in stage.growth.items():
            gains = ", ".join(f"{what} {gain:+,}" for what, gain in growth.items())
            print(f"{stage.name}/{name}: {gains}")
    return sum(rows[-1][1:-1])


def prepare_environment(settings):
    for name in [name for name in os.environ if name.startswith("WEIR_")]:
        del os.environ[name]
    os.environ.update(WEIR_SITE_CONFIG=os.devnull, SOAK_SABOTAGE=settings.sabotage or "")
    # A sanitizer's own exit status, 1, would pass for an expected failure.
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        os.environ[name] = os.environ.get(name, "") + ":exitcode=99:verify_asan_link_order=0"


def remove(folder):
    if machine.is_isolated():
        subprocess.run(["umount", *folder.glob("*/disk"), *folder.glob("*.hosts/*")], check=True)
    shutil.rmtree(folder)


def main():
    settings = read_settings()
    if not settings.no_namespaces:
        machine.isolate()
    prepare_environment(settings)
    print(f"seed {settings.seed}, for {settings.seconds:g} s", flush=True)
    if not machine.is_isolated():
        print("no namespaces: partitions, full disks and the check of /dev/shm are SKIPPED")
    settings.folder = Path(tempfile.mkdtemp(prefix="weir-soak-"))
    stages = [SCENES[name](settings) for name in settings.scenes or SCENES]
    began, failures = time.monotonic(), []
    arguments = settings, began + settings.seconds, failures
    threads = [threading.Thread(target=perform, args=(s, *arguments), daemon=True) for s in stages]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if machine.is_isolated() and not failures:
        usage = os.statvfs("/dev/shm")
        if os.listdir("/dev/shm") or usage.f_bfree != usage.f_blocks:
            failures.append(f"a leak: /dev/shm is not empty: {os.listdir('/dev/shm')}")

    faults, seconds = print_table(stages), time.monotonic() - began
    print(f"{faults} faults in {seconds:.0f} s, on {sum(os.times()[:4]) / seconds:.2f} cores")
    if not failures:
        print("no loss, hang, crash or leak")
        remove(settings.folder)
        return 0
    lines = [f"FAILED: {failure}" for failure in failures] + [
        f"Look in {settings.folder}/SCENE: rounds.log has the faults, NAME.log a program's",
        "errors, NAME.last its last events (and after a hang its stacks), disk.last the files.",
        f"For the same choices, though not the same timing: make soak SOAK_SEED={settings.seed}",
    ]
    sys.stdout.flush()
    print(*lines, sep="\n", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())

"""What reporting costs a writer, and what a question costs. The program is in provenance/."""

from __future__ import annotations

import json
import shutil
import time

from measure import Bench, Row, Trial, TrialFailed

WEIR = "../bin/weir"
SMALL = ["run.weir", "20000", "128"]
LARGE = ["stream:live", "200", str(1 << 20)]


def module(name: str, *command: object) -> str:
    return f'{{ name = "{name}"; command = {json.dumps(list(map(str, command)))}; }}'


def run_workflow(bench: Bench, *modules: str) -> None:
    (bench.folder / "w.cfg").write_text(f"cores = 2; modules = ({', '.join(modules)});\n")
    bench.run(WEIR, ["run", "w.cfg"], {})


def commits(arguments: list[str], reports: bool) -> Trial:
    """Both run under a runner, and one is not told of it."""

    def trial(bench: Bench) -> float:
        location, steps = arguments[0], int(arguments[1])
        prefix = ["env"] if reports else ["env", "-u", "WEIR_RUN"]
        modules = [module("sim", *prefix, bench.programs / "provenance-commit", *arguments)]
        if location.startswith("stream:"):
            modules.append(module("sink", *prefix, bench.programs / WEIR, "cp", location, "null:"))
        shutil.rmtree(bench.folder / "weir-runs", ignore_errors=True)
        run_workflow(bench, *modules)
        if reports:
            series = json.loads(bench.run(WEIR, ["prov", "series", location, "T", "--json"], {}))
            if series["max"] != list(range(steps)):
                raise TrialFailed("the recorded series is wrong")
        (log,) = bench.folder.glob("weir-runs/w.1/logs/sim*")
        return float(log.read_text())

    return trial


def question(*words: str, expected: str) -> Trial:
    def trial(bench: Bench) -> float:
        if not (bench.folder / "weir-runs").exists():
            writer = [bench.programs / "provenance-commit", "stream:live", 100_000, 16]
            copier = [bench.programs / WEIR, "cp", "stream:live", "run.weir"]
            run_workflow(bench, module("sim", *writer), module("copy", *copier))
        start = time.perf_counter()
        answer = bench.run(WEIR, ["prov", *words], {})
        elapsed = time.perf_counter() - start
        if expected not in answer:
            raise TrialFailed(f"the answer lacks '{expected}'")
        return 1e3 * elapsed

    return trial


ROWS = [
    *[
        Row(
            name,
            title,
            "µs a step",
            {"reporting": commits(arguments, True), "silent": commits(arguments, False)},
            [],
        )
        for name, title, arguments in [
            ("report-small", "steps of 1 KiB to a file", SMALL),
            ("report-large", "steps of 8 MiB through a stream", LARGE),
        ]
    ],
    Row(
        "lineage",
        "questions on a stream of 100,000 steps that was copied to a file",
        "ms",
        {
            "what made step 9": question("made", "run.weir", "--step=9", expected="steps 0-9 "),
            "what made it all": question("made", "run.weir", expected="steps 0-99999"),
            "what used it all": question("used", "stream:live", expected="steps 0-99999"),
        },
        [],
    ),
]

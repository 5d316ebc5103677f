"""Puts results into docs/performance.md, and draws its chart.

Each row is taken from the last file that has it.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from html import escape
from pathlib import Path

import report
from measure import Result
from run import ROWS

DOCS = Path(__file__).resolve().parent.parent / "docs"

# A label, a row, and a subject whose first goal is against a peer.
CHART = [
    ("stream, 64 MiB steps", "large", "Weir"),
    ("the same, lent", "lend", "Weir"),
    ("stream, 1 MiB steps", "medium", "Weir"),
    ("stream, 1 KiB steps", "small", "Weir"),
    ("stream, 1,000 variables", "many", "Weir"),
    ("stream over TCP", "tcp", "Weir"),
    ("file write", "write", "Weir"),
    ("file read", "read", "Weir"),
    ("checkpoint, 4 ranks", "checkpoint-4-cached", "Weir"),
    ("restart, 4 ranks", "restart-4-cached", "Weir, same slabs"),
    ("a z plane of a cube", "planes", "Weir, z plane"),
    ("its worst plane", "planes", "Weir, worst plane"),
    ("ADIOS 1, large steps", "adios1-write", "Weir POSIX"),
    ("ADIOS 1, small steps", "adios1-append", "Weir POSIX"),
    ("round trip in shared memory", "shm-latency", "messages"),
    ("1 MiB messages on UCX", "ucx-bandwidth", "messages"),
    ("put, 64 B, blocking", "store-blocking", "Weir put"),
    ("put, 64 B, pipelined", "store-pipelined", "Weir put"),
    ("put, 64 MiB", "store-64m", "Weir put"),
    ("pipelined sums of 16", "waves", "Weir"),
    ("one sum of 16", "wave", "Weir"),
    ("launch on 64 leaves", "tree-exec", "Weir"),
    ("10,000 tasks", "flow-tasks", "Weir"),
]


def load(paths: list[Path]) -> dict[str, Result]:
    stored = {row["name"]: row for path in paths for row in json.loads(path.read_text())["rows"]}
    if missing := [name for name in ROWS if name not in stored]:
        raise SystemExit(f"There are no results for {', '.join(missing)}.")
    return {
        name: Result(row, stored[name]["samples"], stored[name]["failures"])
        for name, row in ROWS.items()
    }


def chart(results: dict[str, Result]) -> str:
    """A bar for each line of CHART: Weir's speed over its peer's, on a scale of logarithms."""
    left, pitch, top, width = 350, 22, 50, 800
    bottom = top + pitch * len(CHART)

    def place(ratio: float) -> float:
        return round(left + 110 * (math.log10(ratio) + 1.6), 1)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        f'<rect width="{width}" height="{bottom + 10}" fill="white"/>',
        text(place(1), 18, "middle", "Weir's speed, as a multiple of the peer's"),
    ]
    for tick in 0.1, 1, 10, 100:
        parts.append(f'<path d="M{place(tick)} {top - 4}V{bottom}" stroke="#ccc"/>')
        parts.append(text(place(tick), top - 9, "middle", f"{tick:g}×"))
    for line, (label, name, subject) in enumerate(CHART):
        verdict = next(v for v in results[name].verdicts() if v.goal.subject == subject)
        ratio = 1 / verdict.value if verdict.goal.at_most else verdict.value
        start, end, y = min(place(ratio), place(1)), max(place(ratio), place(1)), top + pitch * line
        colour = "#2a6fb0" if ratio >= 1 else "#c8551b"
        parts += [
            text(10, y + 15, "start", label),
            text(left - 10, y + 15, "end", str(verdict.rival).split(",")[0].removesuffix(" put")),
            f'<path d="M{start} {y + 11}H{end}" stroke-width="16" stroke="{colour}"/>',
            text(end + 5, y + 15, "start", report.figure(ratio)),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="results.json")
    results = load(parser.parse_args().files)
    page = DOCS / "performance.md"
    table = report.table(list(results.values())) + "\n"
    old_table = re.escape(report.HEADING) + r"\n(\|.*\n)*"
    page.write_text(re.sub(old_table, lambda _: table, page.read_text()))
    (DOCS / "performance.svg").write_text(chart(results))


if __name__ == "__main__":
    main()

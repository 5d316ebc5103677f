"""A query beside a full scan of the same file. The program is in queries/."""

from __future__ import annotations

from measure import Bench, Goal, Row, Trial


def rate(way: str) -> Trial:
    def trial(bench: Bench) -> float:
        if not (bench.folder / "run.weir").exists():
            bench.run("queries-weir", ["write", "run.weir"], {})
        return 1e3 / float(bench.run("queries-weir", [way, "run.weir"], {}))

    return trial


ROWS = [
    Row(
        "query",
        "open a file of 256 MiB, and list matches that lie in 1% of its blocks",
        "queries/s",
        {"query": rate("query"), "full scan": rate("scan")},
        [Goal("query", ("full scan",), 20)],
    )
]

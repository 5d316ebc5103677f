"""Results as a Markdown table and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from measure import Result, Verdict

HEADING = "| row | Weir | beside it | ratio | goal |"


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 1000 else f"{rounded:g}"


def contender_text(result: Result, name: str) -> str:
    if name in result.failures:
        return f"{name} **failed**"
    samples = result.samples[name]
    spread = f" ({figure(min(samples))} to {figure(max(samples))})" if len(samples) > 1 else ""
    return f"{name} **{figure(result.median(name))}**{spread}"


def goal_text(verdict: Verdict) -> str:
    missed = "" if verdict.met else ": **missed**"
    return f"{'at most ' * verdict.goal.at_most}{verdict.goal.bound:g}{missed}"


def verdict_text(verdict: Verdict) -> str:
    goal = verdict.goal
    measured = f"× {verdict.rival}" if verdict.rival else f" {goal.subject}"
    subject = f"{goal.subject}: " if verdict.rival and goal.subject != "Weir" else ""
    measured += ", in the best trials" if goal.best else ""
    return f"{subject}{figure(verdict.value)}{measured} (goal {goal_text(verdict)})"


def table_lines(result: Result) -> list[str]:
    """A line for each goal, and one for the contenders that are in none."""
    lines: list[list[str]] = []
    shown: set[str | None] = set()
    for verdict in result.verdicts():
        goal, rival = verdict.goal, verdict.rival
        best = ", best trial" * goal.best
        cells = [
            f"{name}{best} **{figure(result.score(goal, name))}**" if name else ""
            for name in (goal.subject, rival)
        ]
        lines.append([*cells, figure(verdict.value) if rival else "", goal_text(verdict)])
        shown |= {goal.subject, rival}
    for goal in result.row.goals:
        shown |= {name for name in goal.rivals if lines and name in result.samples}
    others = [
        f"{name} " + ("**failed**" if name in result.failures else figure(result.median(name)))
        for name in result.row.contenders
        if name not in shown
    ]
    if others:
        lines.append(["", "; ".join(others), "", ""] if lines else ["; ".join(others), "", "", ""])
    work = f"`{result.row.name}`: {result.row.title}, in {result.row.unit}"
    return [f"| {'' if i else work} | {' | '.join(cells)} |" for i, cells in enumerate(lines)]


def table(results: Sequence[Result]) -> str:
    lines = [line for result in results for line in table_lines(result)]
    return "\n".join([HEADING, "|---|---|---|---|---|", *lines])


def summary(result: Result) -> str:
    """One row, for a terminal."""
    lines = [contender_text(result, name) for name in result.row.contenders]
    lines += [f"=> {verdict_text(verdict)}" for verdict in result.verdicts()]
    heading = f"{result.row.title}, in {result.row.unit}"
    return "\n    ".join([heading, *lines]).replace("**", "").replace("`", "")


def as_json(machine: str, results: Sequence[Result]) -> str:
    rows = [
        {
            "name": result.row.name,
            "title": result.row.title,
            "unit": result.row.unit,
            "samples": result.samples,
            "medians": {name: result.median(name) for name in result.samples},
            "failures": result.failures,
            "goals": [asdict(verdict) for verdict in result.verdicts()],
        }
        for result in results
    ]
    return json.dumps({"machine": machine, "rows": rows}, indent=2) + "\n"

"""Results as a Markdown table and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from measure import Result, Verdict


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


def verdict_text(verdict: Verdict) -> str:
    goal = verdict.goal
    measured = f"× {verdict.rival}" if verdict.rival else f" {goal.subject}"
    subject = f"{goal.subject}: " if verdict.rival and goal.subject != "Weir" else ""
    bound = f"{'at most ' if goal.at_most else ''}{goal.bound:g}"
    measured += ", in the best trials" if goal.best else ""
    missed = "" if verdict.met else ": **missed**"
    return f"{subject}{figure(verdict.value)}{measured} (goal {bound}{missed})"


def table(results: Sequence[Result]) -> str:
    lines = ["| work | unit | median (range) | against the goals |", "|---|---|---|---|"]
    for result in results:
        figures = "<br>".join(contender_text(result, name) for name in result.row.contenders)
        goals = "<br>".join(map(verdict_text, result.verdicts()))
        lines.append(f"| {result.row.title} | {result.row.unit} | {figures} | {goals} |")
    return "\n".join(lines)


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

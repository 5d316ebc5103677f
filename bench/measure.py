"""What a suite is made of: rows of contenders that take turns, and goals for their medians."""

from __future__ import annotations

import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TRIAL_SECONDS = 300


class TrialFailed(Exception):
    """A contender crashed, hung or returned wrong data."""


@dataclass(frozen=True)
class Bench:
    """Where a trial runs."""

    programs: Path
    folder: Path  # for the row's files; removed after the row
    cpus: tuple[int, int]  # on two different cores

    def run(self, program: str, arguments: Sequence[str], environment: Mapping[str, str]) -> str:
        """Runs a benchmark program in the row's folder, and returns what it printed."""
        try:
            done = subprocess.run(
                [str(self.programs / program), *arguments],
                cwd=self.folder,
                env={**os.environ, **environment},
                capture_output=True,
                text=True,
                timeout=TRIAL_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise TrialFailed(str(error)) from error
        if done.returncode != 0:
            raise TrialFailed(done.stderr.strip() or f"{program} gave status {done.returncode}")
        return done.stdout


Trial = Callable[[Bench], float]


@dataclass(frozen=True)
class Goal:
    """A bound on the median of `subject`, divided by the best median among `rivals` if any."""

    subject: str
    rivals: tuple[str, ...]
    bound: float
    at_most: bool = False
    best: bool = False  # judges the best trials, for a machine that flips between two speeds

    def better(self, figures: Sequence[float]) -> float:
        return min(figures) if self.at_most else max(figures)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str
    contenders: Mapping[str, Trial]
    goals: Sequence[Goal]
    most_repeats: int | None = None  # for figures that do not vary
    trials: int = 1  # for each repeat; more for short and noisy ones


@dataclass(frozen=True)
class Verdict:
    goal: Goal
    rival: str | None
    value: float
    met: bool


@dataclass
class Result:
    row: Row
    samples: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, contender: str) -> float:
        return statistics.median(self.samples[contender])

    def score(self, goal: Goal, contender: str) -> float:
        return goal.better(self.samples[contender]) if goal.best else self.median(contender)

    def verdicts(self) -> list[Verdict]:
        """One for each goal whose contenders all ran."""
        verdicts = []
        for goal in self.row.goals:
            if all(name in self.samples for name in (goal.subject, *goal.rivals)):
                rivals = {self.score(goal, name): name for name in goal.rivals}
                target = goal.better(list(rivals)) if rivals else 1
                rival = rivals.get(target)
                value = self.score(goal, goal.subject) / target
                met = value <= goal.bound if goal.at_most else value >= goal.bound
                verdicts.append(Verdict(goal, rival, value, met))
        return verdicts


def measure(row: Row, bench: Bench, repeats: int, progress: Callable[[str], None]) -> Result:
    """Runs the contenders in turn, each round starting one further on, so that drift in the
    machine, and whatever one leaves behind for the next, falls on all alike."""
    names = list(row.contenders)
    result = Result(row, {name: [] for name in names})
    for turn in range(row.trials * min(repeats, row.most_repeats or repeats)):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            if name in result.failures:
                continue
            try:
                result.samples[name].append(row.contenders[name](bench))
                progress(f"{row.name}: {name}: {result.samples[name][-1]:.4g} {row.unit}")
            except TrialFailed as failure:
                del result.samples[name]
                result.failures[name] = str(failure)
                progress(f"{row.name}: {name} FAILED: {failure}")
    return result

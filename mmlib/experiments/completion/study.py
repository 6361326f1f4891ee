"""Runs notebook 04's grids on one data set, and gathers their trials into estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from mmlib.datasets.types import Dataset
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.completion import tasks
from mmlib.experiments.completion.protocol import DEFECTS, Condition, Method, Problem
from mmlib.experiments.intervals import Estimate, over_seeds
from mmlib.experiments.mapping import mapped

MODELS = ("TMC", "FastTag")
_TAGGINGS_A_PASS = 10  # each holds three images x tags matrices


def methods(*weightings: str, models: Sequence[str] = MODELS) -> list[Method]:
    return [Method(model, weighting) for model in models for weighting in weightings]


def conditions(*rates: int) -> list[Condition]:
    return [Condition(defect, rate) for defect in DEFECTS for rate in rates]


def features(book: Chapter, data: Dataset, n_components: int) -> Problem:
    """The data behind a kernel map of ``n_components``."""
    X, X_test = mapped(book.grid, data, n_components=n_components)
    return Problem(X, data.train.tags, X_test, data.test.tags)


@dataclass
class Study:
    """Everything measured so far on one data set. The drawn scenes get fewer components and at most two trials."""

    book: Chapter
    data: Dataset
    plan: dict = field(default_factory=dict)
    trials: dict[Condition, dict[int, tasks.Trial]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.problem = features(self.book, self.data, 100 if self.data.drawn else 300)
        self.seeds = self.book.seeds[:2] if self.data.drawn else self.book.seeds
        stand_in = self.book.on_benchmarks and self.data.name == "corel5k"
        self.title = self.data.title + (" (stand-in)" if stand_in else "")

    def run(self, where: Sequence[Condition], what: Sequence[Method]) -> Study:
        """Choose settings on the validation part, then run every trial. Clean tags need only one."""
        groups = [[condition for condition in where if condition.defect == defect] for defect in DEFECTS]
        cases = [{"conditions": group, "methods": list(what)} for group in reversed(groups) if group]
        plans = self.book.grid(tasks.validate, cases, X=self.problem.X, tags=self.problem.tags)
        plan = {key: settings for part in plans for key, settings in part.items()}
        runs = [(condition, seed) for seed in self.seeds for condition in where if condition.rate or not seed]
        passes = [{"runs": runs[at : at + _TAGGINGS_A_PASS]} for at in range(0, len(runs), _TAGGINGS_A_PASS)]
        for part in self.book.grid(tasks.evaluate, passes, problem=self.problem, plan=plan):
            for (condition, seed), trial in part.items():
                kept = self.trials.setdefault(condition, {}).setdefault(seed, trial)
                kept.draws.update(trial.draws)
                kept.examples.update(trial.examples)
        self.plan |= plan
        return self

    def score(self, condition: Condition, method: str, task: str, metric: str = "F1-macro") -> Estimate:
        """In percent, over images and trials."""
        return over_seeds([trial.draws[method, task, metric] for trial in self.trials[condition].values()])

    def gain(self, condition: Condition, method: Method, task: str, metric: str = "F1-macro") -> Estimate:
        """Points over the same model without re-weighting, on the same images and trials."""
        return self.score(condition, method.name, task, metric) - self.score(condition, method.model, task, metric)

    def scores(self, where: Sequence[Condition], names: Sequence[str], task: str) -> pd.DataFrame:
        """One row for each condition, method and metric."""
        rows = [
            {"data": self.title, "task": task, **condition._asdict(), "method": name, "metric": metric}
            | self.score(condition, name, task, metric).columns("score")
            for condition in where
            for name in names
            for metric in tasks.METRICS
        ]
        return pd.DataFrame(rows)

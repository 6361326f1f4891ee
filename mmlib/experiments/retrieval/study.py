"""Choosing each method's settings on validation pairs, then measuring it on the test pairs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from mmlib.experiments.chapter import Chapter
from mmlib.experiments.grid import combinations
from mmlib.experiments.retrieval import tasks
from mmlib.experiments.retrieval.data import MOST_QUERIES, Pairs
from mmlib.models.retrieval.dictionary import CoupledDictionary

#: The thesis's settings.
PRINTED = {"sigma": 0.01, "gamma": 1e-4, "mu": 1e-3, "ridge": 0.01, "lambda_1": 0.1, "lambda_2": 1e-3}
SCHEMES = {"Simple": "simple", "Advanced": "advanced"}


@dataclass(frozen=True)
class Plan:
    """The grids. Ridge regression and LCFS try the same penalties on raw features as on codes."""

    sizes: tuple[int, ...] = (15, 30, 60, 120, 210, 300)
    sigmas: tuple[float, ...] = (0.03, 0.01, 0.1)  #: sizes are compared at the first
    ridges: tuple[float, ...] = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
    lambda_1: tuple[float, ...] = (0.03, 0.1, 0.3, 0.6, 1.2)
    lambda_2: tuple[float, ...] = (0.001, 2.0)
    gammas: tuple[float, ...] = (0.003, 0.03, 0.3)  #: for the ablation
    traces: tuple[float, ...] = (0.5, 1.0, 2.0, 4.0)  #: the ablation's lambda_2
    folds: int = 3  #: each holds out a quarter of the training pairs
    restarts: int = 3  #: seeds of the models on data with one split


QUICK = Plan((15, 30, 60), (0.03, 0.1), (0.1, 1.0, 10.0), (0.1, 0.3), (0.001,), (0.03,), (2.0,), 1, 1)


class Scored(NamedTuple):
    model: Any
    score: np.ndarray  #: the mean over validation folds, one number for each way of using the model


def variants(model: Any, **values: Iterable[Any]) -> list[Any]:
    """Copies of ``model`` with every combination of the given settings."""
    return [clone(model).set_params(**settings) for settings in combinations(**values)]


def best(scored: Sequence[Scored], use: int = 0, **settings: Any) -> Scored:
    """The best of the models that have the given settings; the first on a tie."""
    matching = (one for one in scored if all(getattr(one.model, name) == value for name, value in settings.items()))
    return max(matching, key=lambda one: one.score[use])


def _atoms_key(model: Any) -> Any:
    return (model.n_atoms, model.sigma, model.gamma) if isinstance(model, CoupledDictionary) else None


class Study:
    """One set of pairs under one plan. A list "by split" has one entry for each of ``pairs.splits``.

    Every split chooses its own settings, since one draw's training pairs are another's test pairs.
    """

    def __init__(self, book: Chapter, pairs: Pairs, plan: Plan, criterion: Callable[..., Any] = tasks.mean_ap) -> None:
        self.book, self.pairs, self.criterion = book, pairs, criterion
        self.plan = QUICK if pairs.data.drawn else plan
        self.drawn_splits = len(pairs.splits) > 1
        #: (split, seed) of each test run
        self.runs = [(seed if self.drawn_splits else 0, seed) for seed in book.seeds]
        self.runs = self.runs if self.drawn_splits else self.runs[: self.plan.restarts]

    def _grid(self, cases: list[dict[str, Any]]) -> list[list[Any]]:
        return self.book.grid(tasks.trial, cases, X=self.pairs.X, T=self.pairs.T, Y=self.pairs.Y)

    def everywhere(self, value: Any) -> list[Any]:
        """The same value for every split."""
        return [value] * len(self.pairs.splits)

    def validate(self, candidates: Sequence[Sequence[Any]], **options: bool) -> list[list[Scored]]:
        """By split, the candidates' scores on folds of its training pairs. ``options`` go to ``tasks.trial``."""
        groups, cases = [], []
        for split, ((train, _), models) in enumerate(zip(self.pairs.splits, candidates, strict=True)):
            folds = list(islice(KFold(4, shuffle=True, random_state=split).split(train), self.plan.folds))
            for _, same_atoms in groupby(models, _atoms_key):
                groups.append((split, group := list(same_atoms)))
                common = {"models": group, "measure": self.criterion, **options}
                cases += [{"fit": train[fit], "held": train[held[:MOST_QUERIES]], **common} for fit, held in folds]
        results = iter(self._grid(cases))
        scored: list[list[Scored]] = [[] for _ in candidates]
        for split, group in groups:
            means = np.mean(list(islice(results, self.plan.folds)), axis=0).reshape(len(group), -1)
            scored[split] += map(Scored, group, means, strict=True)
        return scored

    def test(self, models: Sequence[Any], measure: Callable[..., Any], **options: bool) -> list[Any]:
        """For each run, ``measure`` on the test pairs of that split's model, refitted on all its training pairs."""
        cases = []
        for split, seed in self.runs:
            model, (fit, held) = clone(models[split]), self.pairs.splits[split]
            if "random_state" in model.get_params():
                model.set_params(random_state=seed)
            cases.append({"fit": fit, "held": held, "models": [model], "measure": measure, **options})
        return [result for (result,) in self._grid(cases)]

    def mappings(self, **atoms: Any) -> list[CoupledDictionary]:
        """One dictionary with every simple and advanced mapping of the plan."""
        simple, advanced = (CoupledDictionary(scheme, **atoms) for scheme in SCHEMES.values())
        plan = self.plan
        return variants(simple, ridge=plan.ridges) + variants(advanced, lambda_1=plan.lambda_1, lambda_2=plan.lambda_2)

    def by_size(self) -> list[list[Scored]]:
        """By split, every dictionary size at the plan's first sigma."""
        sigma = self.plan.sigmas[0]
        models = [model for size in self.plan.sizes[::-1] for model in self.mappings(n_atoms=size, sigma=sigma)]
        return self.validate(self.everywhere(models))

    def dictionaries(self) -> list[list[Scored]]:
        """``by_size``, and then the other sigmas at each size that a scheme preferred."""
        first, again = self.by_size(), []
        for scored in first:
            uses = range(len(scored[0].score))
            sizes = {best(scored, use, mapping=scheme).model.n_atoms for scheme in SCHEMES.values() for use in uses}
            atoms = combinations(n_atoms=sorted(sizes), sigma=self.plan.sigmas[1:])
            again.append([model for settings in atoms for model in self.mappings(**settings)])
        return [one + two for one, two in zip(first, self.validate(again), strict=True)]

    def printed(self, scheme: str, n_atoms: int) -> CoupledDictionary:
        """A scheme at the thesis's settings, with no more atoms than the plan's largest size."""
        return CoupledDictionary(scheme, min(n_atoms, max(self.plan.sizes))).set_params(**PRINTED)


def changed_settings(models: Sequence[Any], names: Sequence[str]) -> str:
    """The chosen values of some settings, by split, as text."""
    return "; ".join(f"{name} " + ", ".join(f"{getattr(model, name):g}" for model in models) for name in names)

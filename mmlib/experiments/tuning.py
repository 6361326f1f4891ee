"""Choosing a method's settings inside a task, once for each seed, so that intervals cover the luck of the choice."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from mmlib.core.errors import DataError
from mmlib.experiments.selection import Settings, climb, describe, listed

MARGIN = 0.002  # of a score between 0 and 1


@dataclass(frozen=True)
class Ladders:
    """An estimator, and the values along which a search may move each of its settings. See ``ladders``."""

    estimator: Any
    rungs: Mapping[str, Sequence[Any]]
    starts: Sequence[Settings] = ({},)
    reach: int = 1


def ladders(estimator: Any, starts: Sequence[Settings] = ({},), reach: int = 1, **rungs: Sequence[Any]) -> Ladders:
    """A method whose settings ``choose`` finds by a ``climb``, from the estimator as changed by each of ``starts``.

    Only the values near the path are tried, so a long ladder costs no more than a short one.
    """
    return Ladders(estimator, rungs, starts, reach)


def models_of(method: Any) -> list[Any]:
    """A method's estimator, or its list of candidates."""
    return [method.estimator] if isinstance(method, Ladders) else listed(method)


def with_settings(method: Any, **settings: Any) -> Any:
    """The method with some settings fixed, so that they are no longer searched."""
    models = [clone(model).set_params(**settings) for model in models_of(method)]
    if not isinstance(method, Ladders):
        return models
    rungs = {name: values for name, values in method.rungs.items() if name not in settings}
    return Ladders(models[0], rungs, method.starts, method.reach)


def shortened(method: Any) -> Any:
    """A quick search: along the method's first ladder alone, or among its first two candidates."""
    if isinstance(method, Ladders):
        return Ladders(method.estimator, dict(list(method.rungs.items())[:1]))
    return listed(method)[:2]


def choose(
    method: Any, judge: Callable[[Any], Mapping[Any, float]], by: str = "seed", margin: float = MARGIN
) -> Iterator[dict[str, Any]]:
    """The best model of ``method`` under each of the validation scores that ``judge`` gives a model, by seed.

    A list of candidates is tried in full, and the first wins a tie. ``ladders`` are climbed, and a move must gain
    more than ``margin``. No model is judged twice, and one whose score is NaN cannot win. Each row holds the seed,
    under the name ``by``, and the columns that ``selection.best`` gives.
    """
    models, judged = models_of(method), {}
    search = method if isinstance(method, Ladders) else Ladders(None, {})

    def outcome(place: int, settings: Settings) -> tuple[Any, Mapping[Any, float]]:
        if (key := (place, *settings.items())) not in judged:
            model = clone(models[place]).set_params(**settings) if settings else models[place]
            judged[key] = model, judge(model)
        return judged[key]

    def score(seed: Hashable, tried: dict[int, tuple[Any, float]], place: int, settings: Settings) -> float:
        model, scores = outcome(place, settings)
        tried[id(scores)] = model, scores[seed]
        return float(np.nan_to_num(scores[seed], nan=-np.inf))

    starts = [
        (place, {name: start.get(name, model.get_params()[name]) for name in search.rungs})
        for place, model in enumerate(models)
        for start in search.starts
    ]
    for seed in outcome(*starts[0])[1]:
        tried: dict[int, tuple[Any, float]] = {}
        own = partial(score, seed, tried)
        peaks = [(at, climb(partial(own, at), start, search.rungs, margin, search.reach)) for at, start in starts]
        model, scores = outcome(*max(peaks, key=lambda peak: own(*peak)))
        if np.isnan(scores[seed]):
            raise DataError(f"No candidate of {type(model).__name__} has a validation score.")
        found = {"model": model, "score": scores[seed], "candidates": len(tried), "tried": list(tried.values())}
        yield {by: seed, **found, "settings": describe(model, [one for one, _ in tried.values()])}

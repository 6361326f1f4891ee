"""Listing the cases of an experiment, and choosing settings from their validation scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from inspect import signature
from typing import Any

import pandas as pd
from sklearn.base import clone

from mmlib.core.errors import DataError
from mmlib.experiments.grid import combinations

type Settings = Mapping[str, Any]


def candidates(estimator: Any, settings: Sequence[Settings] = ({},), **grid: Iterable[Any]) -> list[Any]:
    """Unfitted copies of ``estimator``: each of ``settings`` with every combination of ``grid``, in written order."""
    changes = combinations(**grid)
    return [clone(estimator).set_params(**{**one, **change}) for one in settings for change in changes]


def listed(models: Any) -> list[Any]:
    """A method's candidates, whether it was given as a list of them or as one estimator."""
    return list(models) if isinstance(models, list | tuple) else [models]


def cases(*tables: pd.DataFrame | Mapping[str, Any] | Sequence[Settings], **axes: Iterable[Any]) -> pd.DataFrame:
    """The cross product of tables and axes, the last varying fastest.

    A table is a DataFrame, a list of rows, or ``{name: candidates}``, which gives the columns method and model.
    """
    rows: list[dict[str, Any]] = [{}]
    for table in (*tables, combinations(**axes)):
        if isinstance(table, Mapping):
            table = [{"method": name, "model": model} for name, models in table.items() for model in listed(models)]
        more = table.to_dict("records") if isinstance(table, pd.DataFrame) else table
        rows = [dict(**row, **other) for row in rows for other in more]  # type: ignore[misc]
    return pd.DataFrame(rows)


def varied(model: Any, among: Sequence[Any]) -> list[str]:
    """The names of the settings of ``model`` in which the models ``among`` differ, in the order of its signature."""
    if not all(hasattr(one, "get_params") for one in among):
        return []
    settings, others = model.get_params(), [one.get_params() for one in among]
    names = [name for name, value in settings.items() if any(repr(one.get(name)) != repr(value) for one in others)]
    leaves = [name for name in names if name != "steps" and not hasattr(settings[name], "get_params")]
    order = {name: place for place, name in enumerate(signature(type(model)).parameters)}
    return sorted(leaves, key=lambda name: order.get(name, len(order)))


def describe(model: Any, among: Sequence[Any]) -> str:
    """The settings of ``model`` in which the models ``among`` differ, as text."""
    shown = {name: model.get_params()[name] for name in varied(model, among)}
    return ", ".join(f"{name} {value:{'g' if isinstance(value, float) else ''}}" for name, value in shown.items())


def best(runs: pd.DataFrame, by: str | Sequence[str] = "method", over: str = "split") -> pd.DataFrame:
    """For each value of ``by``, the candidate with the highest mean ``score`` over ``over``; the first on a tie.

    Every value of ``over`` must list the same candidates in the same order, as ``cases`` does. A candidate with a
    missing score cannot win. The winner's row loses the columns of the validation part. It gains the number of
    ``candidates``, the ``settings`` that tell its ``model`` from theirs, and each model ``tried``, with its score.
    """
    winners = []
    for name, rows in runs.groupby(by if isinstance(by, str) else list(by), sort=False, dropna=False):
        parts = rows[over] if over in rows else pd.Series(0, rows.index)
        number = parts.groupby(parts.to_numpy()).cumcount().to_numpy()
        scores = rows["score"].astype(float).groupby(number).mean(skipna=False)
        if scores.isna().all():
            raise DataError(f"No candidate of {name} has a validation score.")
        winner = rows[number == scores.idxmax()].to_dict("records")[0]
        if "model" in rows:
            winner["settings"] = describe(winner["model"], list(rows["model"]))
            winner["tried"] = list(zip(rows["model"].groupby(number).head(1), scores, strict=True))
        winners.append(winner | {"score": scores.max(), "candidates": len(scores)})
    return pd.DataFrame(winners).drop(columns=[over, "fit", "held"], errors="ignore")


def climb(
    score: Callable[[Settings], float],
    start: Settings,
    steps: Mapping[str, Iterable[Any]],
    margin: float = 0,
    reach: int = 1,
) -> dict[str, Any]:
    """The peak reached from ``start`` by moving one setting at a time along its sorted values in ``steps``.

    A move goes to the best of the ``reach`` values on either side, if that gains more than ``margin``. No settings are
    scored twice.
    """
    scored = cache(lambda *values: score(dict(zip(start, values, strict=True))))
    found, before = dict(start), None
    while found != before:
        before = found
        for name, values in steps.items():
            rungs = sorted({*values, start[name]})
            while True:
                at = rungs.index(found[name])
                near = [found | {name: value} for value in rungs[max(at - reach, 0) : at + reach + 1]]
                top = max(near, key=lambda settings: scored(*settings.values()))
                if not scored(*top.values()) > scored(*found.values()) + margin:
                    break
                found = top
    return found

"""How to read a descriptor whose kind and units nobody stated. ``docs/your-data.md`` lists the readings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmlib.core.distances import METRICS, Space
from mmlib.core.errors import DataError
from mmlib.datasets.types import COUNTS, Dataset
from mmlib.datasets.user.files import listing

FEWEST, SAMPLE = 10, 1000  # images; with fewer, a column's spread says little about its unit
type Metric = str | Mapping[str, str] | None


class Reading(NamedTuple):
    words: str  #: what a column is divided by
    metric: str
    units: np.ndarray  #: one divisor per column


def _measure(column: np.ndarray) -> tuple[float, ...]:
    """Standard deviation, range, variance over mean, and the step that the values count (NaN if there is none)."""
    if not (span := np.ptp(column)):
        return (np.inf,) * 4  # nothing can be learnt from the column, so it becomes 0
    lowest = np.unique(np.r_[0, column[column != 0][:SAMPLE]])[:16]
    spread, step = column.std(), np.diff(lowest).min()
    counted = np.abs(lowest / step - np.rint(lowest / step)).max() < 0.01
    return spread, span, spread**2 / np.abs(column).mean(), step if counted else np.nan


def _tamed(units: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """``units``, except that a column with none, or ten times as wide as nearly all others, gets the median width."""
    widths = np.where(spreads < np.inf, spreads, np.nan) / units
    usual, wide = np.nanquantile(widths, [0.5, 0.99], method="lower")
    return np.where(widths <= 10 * wide, units, spreads / usual)


def _readings(X: np.ndarray, stated: str | None) -> tuple[list[Reading], np.ndarray | None]:
    """Those that take each column's unit from the column itself cannot depend on how it was stored, so they lead."""
    ones, sums, unsigned = np.ones(X.shape[1]), X.sum(axis=1), X.shape[1] > 1 and X.min() >= 0
    counts = ones if unsigned and all((row == np.rint(row)).all() for row in X) else None
    shares = unsigned and np.allclose(sums[sums > 0], sums.max(), rtol=0.01)
    if stated or len(X) < FEWEST or not np.ptp(X, axis=0).any():
        return [Reading("", stated or ("hellinger" if shares or counts is not None else "euclidean"), ones)], counts
    spreads, spans, dispersions, steps = np.array([_measure(column.astype(np.float64)) for column in X.T]).T
    metrics = ["hellinger", "euclidean"] if unsigned else ["euclidean"]
    found = [Reading("its standard deviation", "euclidean", spreads), Reading("its range", "euclidean", spans)]
    if unsigned and (np.isfinite(steps) & (X.min(axis=0) == 0)).sum() > np.isfinite(spreads).sum() / 2:
        steps = _tamed(steps, spreads)
        # A rare codeword that happens to occur only in pairs is no reason to touch true counts.
        if counts is None or X.sum(axis=0) @ np.abs(1 - 1 / steps) > 0.02 * sums.sum():
            counts = steps
        found[:0] = [Reading("its smallest step", metric, counts) for metric in metrics]
    elif unsigned:
        found[:0] = [Reading("", "hellinger", ones)] if shares else []
        found.append(Reading("its variance over its mean", "hellinger", dispersions))
    stray = "its width relative to the others, from which it stood far apart"
    return found + [Reading(stray, metric, _tamed(ones, spreads)) for metric in metrics[::-1]], counts


def _skill(X: np.ndarray, Y: np.ndarray, reading: Reading) -> np.ndarray:
    """The squared error that kernel ridge regression on the other images saves on each image's tags. It spoils X."""
    distances = Space(np.divide(X, reading.units, out=X), reading.metric).distances().astype(np.float64)
    inverse = np.linalg.inv(np.exp(-distances / (distances.mean() or 1)) + 0.3 * np.eye(len(X)))
    Y = Y - Y.mean(axis=0)
    scores = Y - inverse @ Y / inverse.diagonal()[:, None]
    trust = max(np.vdot(scores, Y), 0) / (np.vdot(scores, scores) or 1)  # or the most timid reading would win on noise
    return (Y**2 - (Y - trust * scores) ** 2).sum(axis=1)


def _choose(X: np.ndarray, Y: np.ndarray, stated: str | None) -> tuple[Reading, np.ndarray | None]:
    """The reading that best predicts a sample of the training tags, and the units that make X counts, if any do."""
    (chosen, *others), counts = _readings(X, stated)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(Y.any(axis=1)))[:SAMPLE]
    best = _skill(X[rows], Y[rows], chosen) if others else np.zeros(0)
    for reading in others:
        gains = (skill := _skill(X[rows], Y[rows], reading)) - best
        worthwhile = best.mean() * (0.1 if chosen.metric == "hellinger" else 0.01)  # histograms are slow to yield
        if gains.mean() > max(3 * gains.std() / np.sqrt(len(rows)), worthwhile):
            chosen, best = reading, skill
    return chosen, counts


def with_readings(data: Dataset, metric: Metric) -> Dataset:
    """Put each descriptor of a new data set in its best units, unless its metric is stated, and say so."""
    views, counts = list(data.train.views), dict[str, np.ndarray]()
    stated = metric if isinstance(metric, Mapping) else dict.fromkeys(views, metric) if metric else {}
    if stated.keys() - views or any(one not in METRICS for one in stated.values()):
        raise DataError(
            f"The option metric must be one of {listing(METRICS)}, or a table of these for {listing(views, 20)}."
        )
    for view in views:
        reading, steps = _choose(data.train.views[view], data.train.tags, stated.get(view))
        data.metrics[view], data.units[view] = reading.metric, reading.units.astype(np.float32)
        counts |= {} if steps is None else {view: steps.astype(np.float32)}
        scaled, blank = (~np.isin(reading.units, [1, np.inf])).sum(), np.isinf(reading.units).sum()
        how = f"with {scaled:,} of its columns scaled, each by {reading.words}" if scaled else "as stored"
        data.notes.append(f"The descriptor {view!r} is read {how}, and gets the {reading.metric.title()} distance.")
        data.notes.extend(
            [f"It has 0 in place of the columns that never vary in training ({blank:,})."] if blank else []
        )
    source = counted = min(counts, key=lambda view: (view != "DenseSift", (counts[view] != 1).any()), default=None)
    for part in (data.train, data.test):
        if source and (counts[source] != data.units[source]).any():
            part.views[counted := COUNTS] = np.maximum(part.views[source] / counts[source], 0)
        for view in set(views) - stated.keys():
            part.views[view] /= data.units[view]
            if data.metrics[view] == "hellinger":  # only a test image can be negative
                np.maximum(part.views[view], 0, out=part.views[view])
    return replace(data, counts=counted)

"""Paired 95% intervals over test images and seeds, by a two-way bootstrap.

Every estimate resamples with the same random numbers. Two methods scored on the same images and the same
number of seeds are therefore paired, and plain arithmetic gives the interval of a difference or a ratio::

    gain = annotation_estimates(truth, proposed)["f1_per_label"] - annotation_estimates(truth, rival)["f1_per_label"]
    gain.value, gain.low, gain.high
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from mmlib.core.metrics import ratio, weighted_scores

DRAWS = 400


@dataclass(frozen=True, eq=False)
class Estimate:
    """A measured number, followed in ``draws`` by its value on each bootstrap resample."""

    draws: np.ndarray

    @property
    def value(self) -> float:
        return float(self.draws[0])

    def _bound(self, quantile: float) -> float:
        # Centred on the measurement: a resample loses rare tags, which biases per-label scores.
        return self.value + float(np.quantile(self.draws[1:] - self.draws[1:].mean(), quantile))

    @property
    def low(self) -> float:
        return self._bound(0.025)

    @property
    def high(self) -> float:
        return self._bound(0.975)

    def columns(self, name: str = "value") -> dict[str, float]:
        """The cells ``name``, ``low`` and ``high`` of a table's row."""
        return {name: self.value, "low": self.low, "high": self.high}

    def apply(self, function: Callable[..., np.ndarray], *others: Estimate | float) -> Estimate:
        """An element-wise function of this and other estimates, such as ``np.exp`` or ``np.minimum``."""
        return Estimate(function(self.draws, *(x.draws if isinstance(x, Estimate) else x for x in others)))

    def __add__(self, other: Estimate | float) -> Estimate:
        return self.apply(np.add, other)

    def __sub__(self, other: Estimate | float) -> Estimate:
        return self.apply(np.subtract, other)

    def __mul__(self, other: Estimate | float) -> Estimate:
        return self.apply(np.multiply, other)

    def __truediv__(self, other: Estimate | float) -> Estimate:
        return self.apply(ratio, other)

    def __rsub__(self, other: float) -> Estimate:
        return -self + other

    def __neg__(self) -> Estimate:
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"Estimate({self.value:.4g}, from {self.low:.4g} to {self.high:.4g})"


@lru_cache(maxsize=8)
def _copies(n: int, stream: int) -> np.ndarray:
    """(1 + DRAWS) x n: how often each item is drawn. The first row is the sample itself."""
    drawn = np.random.default_rng(stream).integers(n, size=(DRAWS, n))
    return np.array([np.ones(n), *(np.bincount(row, minlength=n) for row in drawn)], order="F")


def over_seeds(values: Any) -> Estimate:
    """The mean over resampled seeds of one number per seed, or of one row of bootstrap draws per seed."""
    values = np.asarray(list(values), dtype=np.float64).reshape(len(values), -1)
    return Estimate((_copies(len(values), 1) * values.T).mean(axis=1))


def mean_estimate(values: Any, weights: Any = 1.0, own_images: bool = False) -> Estimate:
    """The weighted mean of one number per image (seeds x images). NaN marks an image to leave out.

    Set ``own_images`` when each seed has its own test split: its images are then resampled on their own.
    """
    values = np.atleast_2d(np.asarray(list(values), dtype=np.float64))
    weights = np.where(np.isnan(values), 0, weights)
    means = []
    for seed, (row, weight) in enumerate(zip(np.nan_to_num(values), weights, strict=True)):
        copies = _copies(len(row), 2 + seed if own_images else 0)
        means.append(ratio(copies @ (row * weight), copies @ weight))
    return over_seeds(means)


def annotation_estimates(truth: np.ndarray, predictions: Collection[Any]) -> dict[str, Estimate]:
    """Every metric of ``annotation_scores``, from one 0/1 prediction (dense or sparse) per seed."""
    if sparse.issparse(predictions) or np.ndim(next(iter(predictions))) != 2:
        raise ValueError("Pass a list of predictions, one images x tags matrix per seed.")
    scores = [weighted_scores(truth, predicted, _copies(len(truth), 0)) for predicted in predictions]
    return {name: over_seeds([one[name] for one in scores]) for name in scores[0]}

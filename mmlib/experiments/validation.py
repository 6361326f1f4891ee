"""Choosing settings on images cut from the training split. Test data never enters this module."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from mmlib.core.checks import check_number
from mmlib.core.errors import DataError
from mmlib.core.metrics import annotation_scores
from mmlib.datasets.types import Split


def validation_split(n: int, fraction: float = 0.2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Sorted row numbers of a random fitting part, and of the validation part that holds ``fraction``."""
    check_number("fraction", fraction, 0, 1, strict=True)
    if n < 2:
        raise DataError(f"Validation needs at least 2 training images, not {n}.")
    order = np.random.default_rng(seed).permutation(n)
    cut = int(np.clip(round(n * fraction), 1, n - 1))
    return np.sort(order[cut:]), np.sort(order[:cut])


def validation_parts(train: Split, count: int = 1, fraction: float = 0.2) -> list[dict[str, Any]]:
    """A table for ``cases``: ``count`` random divisions of the training images, as the columns split, fit and held."""
    parts = [validation_split(len(train), fraction, seed) for seed in range(count)]
    return [{"split": split, "fit": fit, "held": held} for split, (fit, held) in enumerate(parts)]


def best_settings(
    estimator: Any,
    candidates: Sequence[Mapping[str, Any]],
    X: np.ndarray,
    Y: np.ndarray,
    *,
    metric: str = "f1_per_label",
    fraction: float = 0.2,
    seed: int = 0,
) -> Mapping[str, Any]:
    """The candidate settings whose five tags score best on a validation part of (X, Y); the first on a tie."""
    if len(candidates) == 1:
        return candidates[0]
    fit, held = validation_split(len(X), fraction, seed)

    def score(settings: Mapping[str, Any]) -> float:
        model = clone(estimator).set_params(**settings).fit(X[fit], Y[fit])
        return annotation_scores(Y[held], model.predict(X[held]))[metric]

    return max(candidates, key=score)

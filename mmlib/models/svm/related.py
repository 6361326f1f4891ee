"""The relatedness R of Eq. 3.10, from the parts in ``mmlib.core.relatedness``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmlib.core.checks import check_choice, check_features
from mmlib.core.distances import Space
from mmlib.core.relatedness import Relatedness, relatedness
from mmlib.core.reuse import reused

PARTS = ("visual", "semantic", "reverse")


def combine(found: Relatedness, Y: np.ndarray, parts: Sequence[str] = PARTS) -> np.ndarray:
    """Images x tags in [0, 1]: 1 for a given tag, and elsewhere the mean of ``parts``.

    A part with nothing to compare counts as 0, and so does the mean of no parts.
    """
    total = np.zeros(Y.shape, np.float32)
    for part in parts:
        check_choice("A part of relatedness", part, PARTS)
        total += np.fmax(getattr(found, part), 0)
    return np.where(Y, np.float32(1), total / max(len(parts), 1))


def _related(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return combine(relatedness(Space(X), [Y])[0], Y)


def training_relatedness(X: np.ndarray, Y: np.ndarray, given: Any = None) -> np.ndarray:
    """R under Euclidean distance between the rows of ``X``, or the caller's own R once it is checked."""
    if given is None:
        return reused(_related, X, Y)
    R = check_features(given, "relatedness")
    if R.shape != Y.shape or R.min() < 0 or R.max() > 1:
        raise ValueError(f"relatedness must have the tags' shape {Y.shape} and lie in [0, 1]; its shape is {R.shape}.")
    return np.where(Y, np.float32(1), R)

"""Counts made from real features, for the models that need counts."""

import numpy as np


def pseudo_counts(X: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Real features as words for a topic model: "unusually high" and "unusually low" for each dimension.

    A word occurs z^2 / 2 times, rounded, where z is the deviation from the training mean in standard deviations.
    """
    centre, spread = X.mean(axis=0), X.std(axis=0)

    def counts(features: np.ndarray) -> np.ndarray:
        z = (features - centre) / np.where(spread > 0, spread, np.inf)
        return np.rint(np.square(np.clip(np.hstack([z, -z]), 0, 6)) / 2)

    return counts(X), counts(X_test)

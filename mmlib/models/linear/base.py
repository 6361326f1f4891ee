"""What the linear annotators share: one scaling of the features, and scores from one weight matrix."""

from typing import Any

import numpy as np

from mmlib.core.threads import blocks
from mmlib.models.base import Annotator


class LinearAnnotator(Annotator):
    """Scores are ``design(X) @ weights_``, where ``weights_`` is (dimensions + 1) x tags.

    The features are centred and divided by one number, so that training rows have mean squared length 1.
    A penalty then means the same on any data. ``KernelMap``'s output is already in that form.
    """

    weights_: np.ndarray

    def _fit_design(self, X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, Y = self._fit_inputs(X, Y)
        mean = X.mean(axis=0, dtype=np.float64)
        spread = sum(np.square(X[rows] - mean).sum() for rows in blocks(len(X), 4096))
        self.mean_, self.scale_ = mean.astype(np.float32), np.float32(np.sqrt(spread / len(X)) or 1)
        return self._design(X), Y

    def design(self, X: Any) -> np.ndarray:
        """Images x (dimensions + 1): the scaled features, then a constant 1 that carries the bias."""
        return self._design(self._new_features(X))

    def _design(self, X: np.ndarray) -> np.ndarray:
        design = np.ones((len(X), X.shape[1] + 1), np.float32)
        np.subtract(X, self.mean_, out=design[:, :-1])
        design[:, :-1] /= self.scale_
        return design

    def decision_function(self, X: Any) -> np.ndarray:
        return self.design(X) @ self.weights_

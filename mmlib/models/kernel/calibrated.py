"""``KernelAnnotator``'s last two stages on top of any other annotator, for a fair comparison. See notebook 07."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import KFold

from mmlib.core.checks import check_number
from mmlib.models.adapters import annotate, fit_annotator
from mmlib.models.base import Annotator
from mmlib.models.kernel.calibration import Calibration, expected_f1


class Calibrated(Annotator):
    """Any classifier, regressor or annotator, with the calibration and the thresholds of ``KernelAnnotator``.

    Scores from ``n_folds`` folds take the place of leave-one-out scores. One rising curve for all tags first puts
    them between 0 and 1, where ridge scores lie. ``estimator_`` is the estimator fitted to all the images.
    """

    def __init__(self, estimator: Any, balance: float = 0.5, n_folds: int = 3, random_state: int = 0) -> None:
        self.estimator = estimator
        self.balance = balance
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        check_number("balance", self.balance, 0, 1)
        X, Y = self._fit_inputs(X, Y)
        scores = np.empty(Y.shape)
        for fit, held in KFold(self.n_folds, shuffle=True, random_state=self.random_state).split(X):
            scores[held] = annotate(self.estimator, X[fit], Y[fit], X[held], self.random_state)
        self.curve_ = IsotonicRegression(out_of_bounds="clip").fit(scores.ravel(), Y.ravel())
        self.calibration_, self.counts_ = Calibration(self._levelled(scores), Y), Y.sum(axis=0, dtype=np.float64)
        self.expected_f1_ = expected_f1(expit(self.calibration_.held_out_log_odds(self._levelled(scores), Y)))
        self.estimator_ = fit_annotator(self.estimator, X, Y, self.random_state)
        return self

    def _levelled(self, scores: np.ndarray) -> np.ndarray:
        return self.curve_.predict(scores.ravel().astype(np.float64)).reshape(scores.shape)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Images x tags: the probability that each tag applies."""
        X = self._new_features(X)
        return expit(self.calibration_.log_odds(self._levelled(self.estimator_.decision_function(X)), self.counts_))

    def decision_function(self, X: Any) -> np.ndarray:
        return np.where(self.counts_ > 0, self.predict_proba(X) - self.balance * self.expected_f1_, -1)

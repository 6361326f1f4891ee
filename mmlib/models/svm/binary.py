"""One hinge-loss SVM per tag, calibrated: plain, tolerant of related tags, or coupled to the other tags."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from mmlib.core.checks import check_number
from mmlib.core.cooccurrence import cooccurrence
from mmlib.models.calibration import fit_sigmoids
from mmlib.models.linear.base import LinearAnnotator
from mmlib.models.svm.dual import solve
from mmlib.models.svm.related import training_relatedness

_FOLD_TOL = 0.05  # a fold only has to show how far its scores can be trusted
_LEAST_TOLERANCE = 1e-3


def class_costs(Y: np.ndarray, C: float, balance: float) -> np.ndarray:
    """2 x tags: a positive image costs ``C (negatives / positives) ** balance``, and a negative one C."""
    positives = Y.sum(axis=0, dtype=np.float64)
    odds = np.maximum(len(Y) - positives, 1) / np.maximum(positives, 1)
    return (C * np.stack([odds**balance, np.ones_like(odds)])).astype(np.float32)


class OneVsAllSVM(LinearAnnotator):
    """One linear SVM per tag, with Platt's calibration (thesis Eq. 3.1; notebook 03).

    Each tag minimises ``|w|² / 2 + sum_i cost_i hinge(y_i w.x_i)`` to a relative duality gap of ``tol``, in at
    most ``max_iter`` passes. A negative image costs ``C``, and a positive one ``C (negatives / positives) **
    balance``: with ``balance=0``, the best SVM for a rare tag is often "always no". Dual coordinate ascent
    replaces the thesis's Pegasos; the objective is the same.

    The sigmoids are fitted on held-out scores from ``folds``-fold cross-validation and folded into the weights,
    so the scores are log-odds. ``folds=0`` leaves the raw margins.

    ``svm_weights_`` and ``weights_`` are (dimensions + 1) x tags, before and after calibration. ``history_``
    holds the objective summed over tags, and ``gap_`` the relative duality gap that was reached.
    """

    def __init__(
        self,
        C: float = 0.1,
        balance: float = 0.5,
        folds: int = 3,
        tol: float = 0.005,
        max_iter: int = 300,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.balance = balance
        self.folds = folds
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _start(self, X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_number("C", self.C, strict=True)
        check_number("balance", self.balance, 0, 1)
        check_number("folds", self.folds, 2 if self.folds else 0, integer=True)
        check_number("tol", self.tol)
        check_number("max_iter", self.max_iter, 1, integer=True)
        return self._fit_design(X, Y)

    def _train(self, X: np.ndarray, Y: np.ndarray, tolerance: Any = 1, coupling: np.ndarray | None = None) -> Self:
        rng = check_random_state(self.random_state)
        signs, costs = np.where(Y, np.float32(1), -np.float32(tolerance)), class_costs(Y, self.C, self.balance)
        common = {"coupling": coupling, "max_iter": self.max_iter, "seed": rng.randint(2**31)}
        folds = min(self.folds, len(X)) if len(X) > 1 else 0
        held_out, alpha = np.zeros_like(signs), np.zeros_like(signs)
        fold_of = _spread(Y, folds, rng) if folds else None
        for fold in range(folds):
            held = fold_of == fold
            part = solve(X[~held], signs[~held], costs, tol=max(self.tol, _FOLD_TOL), **common)
            held_out[held] = X[held] @ part.weights
            alpha[~held] += part.alpha / (folds - 1)
        # The folds warm the final fit, never the other way round: that would leak the held-out tags.
        self.svm_weights_, _, self.history_, self.gap_ = solve(X, signs, costs, start=alpha, tol=self.tol, **common)
        if self.gap_ > self.tol:
            message = f"The duality gap is still {self.gap_:.1%} of the objective: raise max_iter, or lower C."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.weights_ = self.svm_weights_.copy()
        if folds:
            slopes, offsets, _ = fit_sigmoids(held_out, Y)
            self.weights_ *= slopes
            self.weights_[-1] += offsets
        return self

    def fit(self, X: Any, Y: Any) -> Self:
        return self._train(*self._start(X, Y))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Images x tags: the calibrated chance that a training image like this one was given the tag."""
        if not self.folds:
            raise ValueError("Probabilities need calibration: fit with folds of 2 or more.")
        return expit(self.decision_function(X))


def _spread(Y: np.ndarray, folds: int, rng: np.random.RandomState) -> np.ndarray:
    """Each image's fold. Images are dealt out in the order of their rarest tag, so that folds share rare tags."""
    rank = np.argsort(np.argsort(-Y.sum(axis=0, dtype=np.int64), kind="stable")).astype(np.int32)
    order = np.lexsort((rng.permutation(len(Y)), (Y * rank).max(axis=1)))
    return np.argsort(order) % folds


class SVMVT(OneVsAllSVM):
    """The SVM with variable tolerance (Verma and Jawahar, 2013; notebook 03).

    A negative image's loss is ``hinge(-t w.x)`` with ``t = 1 - R`` (thesis Eq. 3.10), so an image that probably
    deserves the tag pushes on the boundary less. The settings are those of ``OneVsAllSVM``. R is computed once,
    from all training tags, and also serves the calibration folds.
    """

    def fit(self, X: Any, Y: Any, relatedness: Any = None) -> Self:
        """``relatedness`` (images x tags, in [0, 1]) replaces R as computed from X and Y."""
        X, Y = self._start(X, Y)
        return self._train(X, Y, np.maximum(1 - training_relatedness(X, Y, relatedness), _LEAST_TOLERANCE))


def label_correlation(Y: np.ndarray, strength: float) -> np.ndarray:
    """Tags x tags: the cosines between the columns of Y, times ``strength``, with 1 on the diagonal."""
    counts = cooccurrence(Y)
    lengths = np.sqrt(np.maximum(np.diag(counts), 1))
    R = strength * counts / np.outer(lengths, lengths)
    np.fill_diagonal(R, 1)
    return R.astype(np.float32)


class M3L(OneVsAllSVM):
    """Max-margin multi-label learning with a prior on tag correlations (Hariharan and others, 2010; notebook 03).

    The penalty is ``trace(W inv(R) W') / 2``, which draws the weights of correlated tags together. R is
    ``label_correlation(Y, correlation)``, so ``correlation=0`` is ``OneVsAllSVM``, whose other settings apply.

    Departures: R comes from 0/1 tags, because with ±1 tags all rare ones look alike; and the class costs and
    calibration of ``OneVsAllSVM`` are kept.
    """

    def __init__(
        self,
        C: float = 0.1,
        correlation: float = 0.3,
        balance: float = 0.5,
        folds: int = 3,
        tol: float = 0.005,
        max_iter: int = 300,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(C, balance, folds, tol, max_iter, random_state)
        self.correlation = correlation

    def fit(self, X: Any, Y: Any) -> Self:
        check_number("correlation", self.correlation, 0, 0.99)
        X, Y = self._start(X, Y)
        return self._train(X, Y, coupling=label_correlation(Y, self.correlation))

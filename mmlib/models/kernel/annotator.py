"""The book's own annotator. Notebook 07 builds it step by step."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mmlib.core.checks import check_choice, check_features, check_number, check_tags
from mmlib.core.distances import Views
from mmlib.core.groups import leaders
from mmlib.core.ranking import usual_size
from mmlib.models.base import Annotator
from mmlib.models.kernel.calibration import Calibration, expected_f1
from mmlib.models.kernel.context import kindred_votes
from mmlib.models.kernel.gaussian import Scaling
from mmlib.models.kernel.ridge import LeaveOneOutRidge
from mmlib.models.kernel.tuning import SAMPLE, neighbourhoods, tune

_LANDMARKS = 5000
_MOST_EXACT = 20_000  # one float32 matrix of 1.6 GB
_CONTEXT_SHARE = 0.25


class KernelAnnotator(Annotator):
    """Kernel ridge regression, tuned and calibrated on its own leave-one-out scores.

    The kernel is ``exp(-d^power)``, where d² sums ``gamma_v d_v²`` over the descriptors v in ``views``, and ``alpha``
    is the ridge. Power 2 is the Gaussian. Power 1 has a sharp peak, for features on which only close matches mean
    much. Left at None, these settings minimise the leave-one-out error of up to 1,000 training images; a given
    ``gamma`` is the Gaussian's. A share ``narrow`` of the kernel is narrower: its fourth power.

    The solution is exact up to ``n_landmarks`` images, and of that rank beyond. None means 5,000, except that
    power 1, whose peak landmarks would lose, is solved exactly up to 20,000 images.

    ``decision_function`` is a tag's probability minus ``balance`` times its expected F1. At 0.5 that aims at
    per-label F1, and spends spare places on unlikely tags. At 0 it gives the likeliest tags, which suits people.

    Fitted: ``gammas_``, ``power_``, ``alpha_``, ``calibration_``, ``expected_f1_`` (one per tag), and ``loo_ridge_``,
    the training images x tags leave-one-out scores before calibration.
    """

    def __init__(
        self,
        views: Views = "euclidean",
        gamma: float | None = None,
        alpha: float | None = None,
        balance: float = 0.5,
        narrow: float = 0.0,
        n_landmarks: int | None = None,
        random_state: int | None = 0,
        power: int | None = None,
    ) -> None:
        self.views = views
        self.gamma = gamma
        self.alpha = alpha
        self.balance = balance
        self.narrow = narrow
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.power = power

    def fit(self, X: Any, Y: Any, targets: Any = None, groups: Any = None) -> Self:
        """``targets`` (images x tags, real numbers) may stand in for Y in the regression, though not in calibration.

        ``groups`` has one label per image, such as ``Split.groups``. Images that share one are left out together.
        """
        check_number("balance", self.balance, 0, 1)
        check_number("narrow", self.narrow, 0, 1)
        check_choice("power", self.power, (None, 1, 2))
        if self.n_landmarks is not None:
            check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        for name in ("gamma", "alpha"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), strict=True)
        X, Y = self._fit_inputs(X, Y)
        targets = Y if targets is None else check_features(targets, "targets")
        if targets.shape != Y.shape:
            raise ValueError(f"targets has shape {targets.shape}, but Y has shape {Y.shape}.")
        self.groups_ = None if groups is None else np.asarray(groups)
        if self.groups_ is not None and (self.groups_.shape != (len(X),) or len(set(self.groups_)) < 2):
            raise ValueError(f"groups must have one label for each of the {len(X)} images, and two different ones.")
        shuffled = check_random_state(self.random_state).permutation(len(X))
        distinct = shuffled if self.groups_ is None else shuffled[leaders(self.groups_[shuffled])]
        self.scaling_ = Scaling(X, self.views)
        self._tune(X, targets, distinct[:SAMPLE], self.power)
        rank = self.n_landmarks or (len(X) if self.power_ == 1 and len(X) <= _MOST_EXACT else _LANDMARKS)
        if self.power_ == 1 and len(distinct) > SAMPLE and rank >= len(X):
            self._tune(X, targets, distinct[neighbourhoods(self.scaling_.points(X[distinct], self.gammas_))], 1)
        points, landmarks = self.scaling_.points(X, self.gammas_), shuffled[:rank] if rank < len(X) else None
        self.ridge_ = LeaveOneOutRidge(points, self.alpha_, landmarks, self.narrow, self.power_)
        self.weights_, self.loo_ridge_ = self.ridge_.solve(targets, self.groups_)
        self.calibration_ = Calibration(self.loo_ridge_, Y)
        return self._adopt(Y.copy())

    def _tune(self, X: np.ndarray, targets: np.ndarray, rows: np.ndarray, power: int | None) -> None:
        parts = self.scaling_.parts(X[rows])
        self.gammas_, self.alpha_, self.power_ = tune(parts, targets[rows], self.gamma, self.alpha, self.narrow, power)

    def add_tags(self, Y: Any) -> Self:
        """Learn further tags (training images x new tags). The scores of the earlier tags stay as they are."""
        check_is_fitted(self)
        Y = check_tags(Y, len(self.tags_))
        weights, loo = self.ridge_.solve(Y, self.groups_)
        self.weights_, self.loo_ridge_ = np.hstack([self.weights_, weights]), np.hstack([self.loo_ridge_, loo])
        return self._adopt(np.hstack([self.tags_, Y]))

    def _adopt(self, Y: np.ndarray) -> Self:
        self.tags_, self.counts_ = Y, Y.sum(axis=0, dtype=np.float64)
        self.n_tags_, self.classes_, self._usual_size = Y.shape[1], np.arange(Y.shape[1]), usual_size(Y)
        self.expected_f1_ = expected_f1(self.loo_proba())
        return self

    def ridge_scores(self, X: Any) -> np.ndarray:
        """Images x tags: the regression's own scores, before calibration."""
        X = self._new_features(X)
        return self.ridge_.scores(self.scaling_.points(X, self.gammas_), self.weights_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Images x tags: the probability that each tag applies."""
        scores = self.ridge_scores(X)
        return expit(self.calibration_.log_odds(scores, self.counts_))

    def decision_function(self, X: Any) -> np.ndarray:
        worth = self.predict_proba(X) - self.balance * self.expected_f1_
        return np.where(self.counts_ > 0, worth, -1)

    def loo_proba(self) -> np.ndarray:
        """``predict_proba`` for each training image, as if it had been left out of the regression."""
        check_is_fitted(self)
        return expit(self.calibration_.held_out_log_odds(self.loo_ridge_, self.tags_, self.groups_))

    def truth_proba(self) -> np.ndarray:
        """Training images x tags: the probability that each tag truly applies, given the picture and its tags.

        It is high for an absent tag that is probably missing, and low for a given tag that is probably wrong.
        Its neighbour search takes time quadratic in the number of images.
        """
        check_is_fitted(self)
        votes = kindred_votes(self.ridge_.points, self.tags_, self.groups_)
        blends = (self.loo_ridge_, (1 - _CONTEXT_SHARE) * self.loo_ridge_ + _CONTEXT_SHARE * votes)
        # The votes count only if they make the given tags more likely.
        scores, calibration = min(((s, Calibration(s, self.tags_)) for s in blends), key=lambda pair: pair[1].loss)
        return expit(calibration.held_out_log_odds(scores, self.tags_, self.groups_) + calibration.evidence(self.tags_))

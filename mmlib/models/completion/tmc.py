"""Tag matrix completion (Wu, Jin and Jain, 2013) and its re-weighted form (thesis Section 4.4.1). See notebook 04."""

from typing import Any, Self

import numpy as np
from scipy import linalg

from mmlib.core.checks import check_number, check_size
from mmlib.core.distances import Views
from mmlib.core.metrics import ratio
from mmlib.models.completion.base import Completer
from mmlib.models.completion.nonnegative import nonnegative_minimum
from mmlib.models.completion.tmc_objective import Objective, Point

_MAX_DOUBLINGS = 30


def _ranked(objective: Objective, at: Point) -> np.ndarray:
    """T, with its zeros replaced by negative numbers that order them by the value each would take without μ.

    An image may have fewer than five positive entries, and this is how the penalties of the others still count.
    """
    scores = objective.drive(at, np.zeros(len(at.C)))
    for rows, T in zip(objective.rows, at.T, strict=True):
        unshrunk = (scores[rows] + objective.mu) / (2 * objective.Z[rows] + 1e-3)
        scores[rows] = unshrunk / (1 + np.abs(unshrunk)) - 1
        scores[rows][T.tocoo().coords] = T.data
    return scores


class TMC(Completer):
    """Finds a non-negative tag matrix T that stays near the observed tags, keeps their co-occurrences, and makes
    images that look alike share tags. ``tmc_objective`` states the objective.

    It is transductive: it completes the images that it is fitted on. A new image is folded in with T fixed, so
    its scores depend on no other new image. Features are centred, scaled to unit length and given a constant.

    - ``reweight``: False, True for Eq. 4.5, or a name in ``penalties.WEIGHTINGS``. ``visual_share`` (π) and
      ``views`` (see ``mmlib.core.distances``) define its relatedness.
    - ``cooccurrence`` (η n), ``visual`` (λ n), ``sparsity`` (μ) and ``feature_sparsity`` (γ / n): the terms'
      weights, scaled so that they keep their meaning for any number n of images. Time grows with the non-zeros of
      T, so ``sparsity=0`` is several times slower.
    - ``shrinkage``: a ridge on the tags of an untagged image. Larger values favour frequent tags.
    - ``max_iter``: the number of steps. The objective is nearly flat after a few, yet the ranking changes for hundreds,
      so this is a setting to validate. The descent ends sooner only if a step gains less than the fraction ``tol``.

    Fitted: ``completed_``, whose positive part is T and whose negative entries rank the zeros of T;
    ``feature_weights_`` (w, the constant's last), ``penalties_``, ``n_iter_``, and ``history_``, the objective.
    Steps are found by backtracking, since the printed step 1/t diverges.
    """

    def __init__(
        self,
        reweight: bool | str = False,
        cooccurrence: float = 10.0,
        visual: float = 1.0,
        sparsity: float = 0.1,
        feature_sparsity: float = 1e-6,
        shrinkage: float = 0.003,
        max_iter: int = 50,
        tol: float = 1e-8,
        visual_share: float = 0.5,
        views: Views = "euclidean",
    ) -> None:
        self.reweight = reweight
        self.cooccurrence = cooccurrence
        self.visual = visual
        self.sparsity = sparsity
        self.feature_sparsity = feature_sparsity
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.tol = tol
        self.visual_share = visual_share
        self.views = views

    def fit(self, X: Any, Y: Any, penalties: Any = None) -> Self:
        """Learn from X (images x dimensions) and Y (images x tags). ``penalties`` is your own Z, shaped like Y."""
        for name in ("cooccurrence", "sparsity", "feature_sparsity", "shrinkage", "tol"):
            check_number(name, getattr(self, name))
        check_number("visual", self.visual, strict=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        X, Y = self._fit_inputs(X, Y)
        check_size((max(X.shape[1], Y.shape[1]),) * 2, "The covariance of the features or of the tags")
        Z, n = self._fit_penalties(X, Y, penalties), len(X)
        Z = np.ones(Y.shape, np.float32) if Z is None else Z
        self.centre_ = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        V = self._directions(X)
        objective = Objective(V, Y, Z, self.cooccurrence / n, self.visual / n, self.sparsity, self.feature_sparsity * n)
        at = self._descend(objective, objective.best_w(objective.at(Y, np.zeros(V.shape[1]))))
        self.feature_weights_, self.n_iter_ = at.w, len(self.history_) - 1
        self.tag_moments_, self.coupling_ = at.C / n, objective.coupling(at)
        self.completed_ = _ranked(objective, at)
        return self

    def _directions(self, X: np.ndarray) -> np.ndarray:
        V = np.ones((len(X), X.shape[1] + 1), np.float32)
        centred = np.subtract(X, self.centre_, out=V[:, :-1])
        lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred, dtype=np.float64))
        centred *= ratio(np.ones(1), lengths).astype(np.float32)[:, None]
        return V

    def _descend(self, objective: Objective, at: Point) -> Point:
        self.history_, caution = [objective(at)], 1.0
        for _ in range(self.max_iter):
            current = self.history_[-1]
            for _ in range(_MAX_DOUBLINGS):
                stiffness = caution * objective.stiffness(at)
                trial = objective.step(at, stiffness)
                # The fall must be in proportion to the step, or one that merely overshoots would end the descent.
                moves = (new - old for new, old in zip(trial.T, at.T, strict=True))
                fall = current - objective(trial)
                expected = sum(move.data**2 @ stiffness[move.indices] for move in moves) / 4
                if fall >= expected or max(abs(fall), expected) <= self.tol * current:
                    break
                caution *= 2
            if fall > 0:
                at = trial
                self.history_.append(objective(at))
            if fall <= self.tol * current:
                break
        return at

    def decision_function(self, X: Any) -> np.ndarray:
        """For each image v, the t ≥ 0 that minimises ‖Tt - V diag(w) v‖² / n + shrinkage ‖t‖²."""
        V = self._directions(self._new_features(X))
        A = self.tag_moments_ + self.shrinkage * np.eye(self.n_tags_)
        return nonnegative_minimum(A, V @ self.coupling_[1] / (4 * self.visual))

    def complete(self, X: Any, Y: Any) -> np.ndarray:
        """Images x tags scores for new images that come with some tags Y: their rows of T, at penalty 1."""
        X, Y = self._new_inputs(X, Y)
        A, B = self.coupling_
        # The co-occurrence term may curve downwards; a floor keeps each image's problem convex.
        values, axes = linalg.eigh(A + 2 * np.eye(self.n_tags_))
        A = (axes * np.maximum(values, 0.1)) @ axes.T
        return nonnegative_minimum(A, self._directions(X) @ B + 2 * Y - self.sparsity)

"""FastTag (Chen, Zheng and Weinberger, 2013) and its re-weighted form (thesis Section 4.4.2). See notebook 04."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import check_random_state

from mmlib.core.checks import check_number, check_size
from mmlib.core.distances import Views
from mmlib.core.metrics import tag_scores
from mmlib.core.ranking import top_k
from mmlib.core.reuse import reused
from mmlib.models.completion.base import Completer
from mmlib.models.completion.enrichment import DropoutLoss, shared_enrichment

_JUDGED = 3000  # training images whose leave-one-out predictions judge a round of re-optimisation


class _Ridge:
    """Weighted ridge regression from X to the tags Y, with an intercept. Its fit to ``Y @ B`` is ``coef @ B``."""

    def __init__(self, X: np.ndarray, Y: sparse.csr_array, weights: np.ndarray, ridge: float) -> None:
        self.total = weights.sum(dtype=np.float64)
        self.centre, self.mean = weights @ X / np.float32(self.total), weights @ Y / self.total
        root = np.sqrt(weights)[:, None]
        scaled = X - self.centre
        scaled *= root
        gram, self.cross = (scaled.T @ scaled).astype(np.float64), (Y.multiply(root).T @ scaled).T.astype(np.float64)
        if not np.isfinite(gram).all():
            raise ValueError("The features are too large for float32 products: scale them below 1e15.")
        gram[np.diag_indices_from(gram)] += ridge * (np.trace(gram) / len(gram) or 1.0)
        self.factor = linalg.cholesky(gram, lower=True)
        self.coef = linalg.cho_solve((self.factor, True), self.cross)

    def mapping(self, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts that fit ``Y @ B``."""
        coef = self.coef @ B
        return coef.astype(np.float32), (self.mean @ B - self.centre @ coef).astype(np.float32)

    def left_out(self, X: np.ndarray, Y: sparse.csr_array, weights: np.ndarray, B: np.ndarray) -> np.ndarray:
        """What each image would score had it been left out. ``weights`` is 0 for those that were."""
        coef, intercept = self.mapping(B)
        scores, inside = X @ coef + intercept, np.flatnonzero(weights)
        whitened = linalg.solve_triangular(self.factor.astype(np.float32), (X[inside] - self.centre).T, lower=True)
        leverage = np.minimum(weights[inside] * (1 / self.total + np.sum(whitened**2, axis=0)), 1 - 1e-4)[:, None]
        scores[inside] = (scores[inside] - leverage * (Y[inside] @ B)) / (1 - leverage)
        return scores


class FastTag(Completer):
    """Two linear maps that must agree: B enriches an image's tags, and W predicts the enriched tags from features.

    With images in rows, it minimises ``E Σ Z∘(Y - ȲB)² + agreement (‖YB - XW‖² + ridge ‖W‖²)``, where Ȳ loses
    each tag with probability ``dropout``. W is a ridge regression for any B, so it is eliminated, and nothing
    alternates. Unlike Eq. 4.13, each tag has its own system, so the penalties of unassigned tags count.

    - ``reweight``: False, True for Eq. 4.5, or a name in ``penalties.WEIGHTINGS``. ``visual_share`` (π) and
      ``views`` (see ``mmlib.core.distances``) define its relatedness.
    - ``ridge``: in units of the features' mean sum of squares, so that their scale does not matter.
    - ``rarity``: an image counts as (1 / the frequency of its rarest tag) to this power.
    - ``n_rounds``: at most this many times, the tags whose recall is below average are refitted on the images that
      carry them. A round is kept if it raises the tags' mean F1, from leave-one-out scores of training images.
    - ``blend``: the share of XW, against YB, in the scores of an image that has some tags.

    Fitted: ``enrichment_`` (B, tags x tags), ``coef_`` (W, dimensions x tags), ``intercept_``, ``completed_``,
    ``penalties_``, and ``history_``, which is 1 - F1 before re-optimisation and after each round that was kept.
    The model is linear: give it the output of ``KernelMap``.
    """

    def __init__(
        self,
        reweight: bool | str = False,
        dropout: float = 0.2,
        agreement: float = 0.1,
        ridge: float = 0.1,
        rarity: float = 0.5,
        n_rounds: int = 4,
        blend: float = 0.5,
        visual_share: float = 0.5,
        views: Views = "euclidean",
        random_state: int | None = 0,
    ) -> None:
        self.reweight = reweight
        self.dropout = dropout
        self.agreement = agreement
        self.ridge = ridge
        self.rarity = rarity
        self.n_rounds = n_rounds
        self.blend = blend
        self.visual_share = visual_share
        self.views = views
        self.random_state = random_state

    def fit(self, X: Any, Y: Any, penalties: Any = None) -> Self:
        """Learn from X (images x dimensions) and Y (images x tags). ``penalties`` is your own Z, shaped like Y."""
        check_number("dropout", self.dropout, 0, 1, strict=True)
        check_number("agreement", self.agreement)
        check_number("ridge", self.ridge, strict=True)
        check_number("rarity", self.rarity, 0, 2)
        check_number("n_rounds", self.n_rounds, integer=True)
        check_number("blend", self.blend, 0, 1)
        X, Y = self._fit_inputs(X, Y)
        check_size((max(X.shape[1], Y.shape[1]),) * 2, "The covariance of the features or of the tags")
        Z = self._fit_penalties(X, Y, penalties)
        tags = sparse.csr_array(Y.view(bool)).astype(np.float32)
        weights = self._image_weights(tags)
        ridge = reused(_Ridge, X, tags, weights, self.ridge)
        counts = (tags.T @ tags.multiply(weights[:, None].astype(np.float64))).toarray()
        # tr(BᵀMB) is what the best W leaves of the agreement term.
        M = self.agreement * (counts - ridge.total * np.outer(ridge.mean, ridge.mean) - ridge.cross.T @ ridge.coef)
        if Z is None:
            self.enrichment_ = shared_enrichment(counts, self.dropout, M)
        else:
            Z *= weights[:, None]
            self.enrichment_ = DropoutLoss(tags, Z, self.dropout).minimise(M)
        self.coef_, self.intercept_ = ridge.mapping(self.enrichment_)
        self.history_ = self._reoptimise(X, tags, weights, ridge) if self.n_rounds else []
        self.completed_ = self._blended(X, tags)
        return self

    def _image_weights(self, tags: sparse.csr_array) -> np.ndarray:
        """One weight per image, with mean 1. An image without tags teaches nothing, and gets 0."""
        cost = np.maximum(tags.sum(axis=0), 1) ** -np.float32(self.rarity)
        weights = tags.multiply(cost).tocsr().max(axis=1).toarray().ravel()
        return weights / weights.mean()

    def _reoptimise(self, X: np.ndarray, tags: sparse.csr_array, weights: np.ndarray, ridge: _Ridge) -> list[float]:
        judged = np.sort(check_random_state(self.random_state).permutation(len(X))[:_JUDGED])
        sample, truth, B = (X[judged], tags[judged]), tags[judged].toarray().astype(np.uint8), self.enrichment_
        scores = ridge.left_out(*sample, weights[judged], B)
        recall, f1 = _recall_and_f1(truth, scores)
        history = [1 - f1]
        for _ in range(self.n_rounds):
            weak = np.flatnonzero((recall < recall.mean()) & truth.any(axis=0))
            if len(weak) == 0:
                break
            carriers = tags[:, weak].sum(axis=1) > 0
            ridge = _Ridge(X[carriers], tags[carriers], weights[carriers], self.ridge)
            scores[:, weak] = ridge.left_out(*sample, (weights * carriers)[judged], B[:, weak])
            recall, f1 = _recall_and_f1(truth, scores)
            if 1 - f1 >= history[-1]:
                break
            self.coef_[:, weak], self.intercept_[weak] = ridge.mapping(B[:, weak])
            history.append(1 - f1)
        return history

    def _blended(self, X: np.ndarray, tags: sparse.csr_array) -> np.ndarray:
        blend = np.float32(self.blend)
        scores = X @ (blend * self.coef_)
        scores += blend * self.intercept_
        scores += tags @ ((1 - blend) * self.enrichment_.astype(np.float32))
        return scores

    def decision_function(self, X: Any) -> np.ndarray:
        return self._new_features(X) @ self.coef_ + self.intercept_

    def complete(self, X: Any, Y: Any) -> np.ndarray:
        """Images x tags scores for new images that come with some tags Y."""
        X, Y = self._new_inputs(X, Y)
        return self._blended(X, sparse.csr_array(Y.view(bool)).astype(np.float32))


def _recall_and_f1(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Each tag's recall at five tags per image, and the mean of the tags' F1."""
    each = tag_scores(truth, top_k(scores))
    return each["recall"], float(each["f1"].mean())

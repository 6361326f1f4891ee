"""TagProp: weighted neighbour votes fitted by leave-one-out likelihood (Guillaumin and others, 2009)."""

from typing import Any, Self

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import expit, softmax

from mmlib.core.checks import check_choice, check_number
from mmlib.core.distances import Space, Views
from mmlib.core.neighbours import Neighbours, search
from mmlib.core.reuse import reused
from mmlib.models.base import Annotator
from mmlib.models.calibration import fit_sigmoids, smoothed_targets
from mmlib.models.linear.descent import descend

_FIRST_SCALE = 10.0  # distances have mean 1
_LOG_LIMIT = 12.0


@njit(cache=True, nogil=True)
def _sum_over_tags(slopes: np.ndarray, indices: np.ndarray, starts: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """Images x neighbours: the sum of an image's ``slopes`` over the tags of each of its neighbours."""
    sums = np.zeros(indices.shape)
    for i in range(indices.shape[0]):
        for j in range(indices.shape[1]):
            for place in range(starts[indices[i, j]], starts[indices[i, j] + 1]):
                sums[i, j] += slopes[i, tags[place]]
    return sums


class LeaveOneOut:
    """The weighted cross-entropy of each training image's tags, predicted from its neighbours alone.

    ``distances`` is images x neighbours x descriptors. A call refits the sigmoids, which are then at their
    optimum, so the gradient in the descriptors' weights can treat them as constants.
    """

    def __init__(self, found: Neighbours, distances: np.ndarray, Y: np.ndarray) -> None:
        self.found, self.distances, self.Y, self.tags = found, distances, Y, sparse.csr_array(Y)
        self.positive_weight = max(Y.size - self.tags.nnz, 1) / self.tags.nnz
        self.targets = smoothed_targets(Y)
        self.sigmoids: np.ndarray | None = None

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(-(self.distances @ theta), axis=1)
        votes = self.found.votes(self.tags, shares)
        self.sigmoids = slopes, offsets, losses = fit_sigmoids(votes, self.Y, self.positive_weight, self.sigmoids)
        errors = (expit(slopes * votes + offsets) - self.targets) * slopes
        errors[self.Y == 1] *= self.positive_weight
        by_share = _sum_over_tags(errors, self.found.indices, self.tags.indptr, self.tags.indices)
        by_distance = shares * ((shares * by_share).sum(axis=1, keepdims=True) - by_share)
        return losses.sum() / self.Y.size, np.tensordot(by_distance, self.distances, 2) / self.Y.size


class TagProp(Annotator):
    """Neighbours vote with weights ``softmax(-theta . distances)``, and each tag has its own sigmoid (notebook 03).

    With ``metric_learning``, theta has one positive weight for each descriptor of ``views``; without, it is one
    scale for their mean distance. Theta and the sigmoids maximise the leave-one-out likelihood, in which all
    given tags together weigh as much as all absent ones. The scores are log-odds under that weighting.

    Departures: the ``n_neighbours`` candidates are the nearest under the mean distance; the targets are smoothed
    as in Platt's method; and L-BFGS on log theta, for ``max_iter`` evaluations, replaces projected gradients.

    ``theta_`` holds the weights, ``sigmoids_`` (2 x tags) the slopes and offsets, and ``history_`` the loss.
    """

    def __init__(
        self, n_neighbours: int = 100, metric_learning: bool = False, views: Views = "euclidean", max_iter: int = 12
    ) -> None:
        self.n_neighbours = n_neighbours
        self.metric_learning = metric_learning
        self.views = views
        self.max_iter = max_iter

    def _neighbours(self, X: np.ndarray | None) -> tuple[Neighbours, np.ndarray]:
        found = reused(search, self.space_, X, self.n_neighbours)
        if self.metric_learning and len(self.space_.weights) > 1:
            return found, reused(Space.view_distances, self.space_, X, found.indices) * self.space_.weights
        return found, found.distances[:, :, None].astype(np.float64)

    def fit(self, X: Any, Y: Any) -> Self:
        check_number("n_neighbours", self.n_neighbours, 1, integer=True)
        check_choice("metric_learning", self.metric_learning, (False, True))
        check_number("max_iter", self.max_iter, 1, integer=True)
        X, Y = self._fit_inputs(X, Y)
        if len(X) < 2:
            raise ValueError("TagProp leaves one image out, so it needs at least 2 images, not 1 sample.")
        self.space_ = Space(X, self.views)
        loss = LeaveOneOut(*self._neighbours(None), Y)

        def objective(log_theta: np.ndarray) -> tuple[float, np.ndarray]:
            theta = np.exp(np.minimum(log_theta, _LOG_LIMIT))
            value, gradient = loss(theta)
            return value, gradient * theta

        start = np.full(loss.distances.shape[2], np.log(_FIRST_SCALE))
        log_theta, self.history_ = descend(objective, start, 0.5, self.max_iter, tol=1e-5)
        objective(log_theta)  # the last point tried need not be the best
        self.theta_, self.tags_ = np.exp(np.minimum(log_theta, _LOG_LIMIT)), loss.tags
        self.sigmoids_ = np.array(loss.sigmoids)[:2]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        found, distances = self._neighbours(self._new_features(X))
        votes = found.votes(self.tags_, softmax(-(distances @ self.theta_), axis=1))
        return self.sigmoids_[0] * votes + self.sigmoids_[1]

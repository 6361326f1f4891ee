"""MLR-GL: multi-label ranking with a group lasso (Bucak, Jin and Jain, 2011)."""

from typing import Any, Self

import numpy as np
from numba import njit
from scipy import sparse

from mmlib.core.checks import check_number
from mmlib.models.linear.base import LinearAnnotator
from mmlib.models.linear.descent import descend

#: The root is smoothed to sqrt(s + SMOOTHING²) - SMOOTHING, in units of the margin.
SMOOTHING = 0.1


@njit(cache=True, nogil=True, fastmath=True)
def _ranking_loss(scores: np.ndarray, starts: np.ndarray, tags: np.ndarray, gradient: np.ndarray) -> float:
    """The summed group norms of the ranking errors. Their gradient in the scores is added to ``gradient``."""
    loss, zero, one = 0.0, np.float32(0), np.float32(1)
    group = np.empty(scores.shape[1], np.float32)
    for i in range(len(scores)):
        row, slope, given = scores[i], gradient[i], tags[starts[i] : starts[i + 1]]
        group[:] = SMOOTHING**2
        for k in given:
            own = row[k]
            for tag in range(len(row)):
                group[tag] += max(one + row[tag] - own, zero) ** 2
        for k in given:
            group[k] = SMOOTHING**2
        for tag in range(len(row)):
            norm = np.sqrt(group[tag])
            loss += norm - np.float32(SMOOTHING)
            group[tag] = one / norm
        for k in given:
            group[k] = 0
        for k in given:
            own, total = row[k], zero
            for tag in range(len(row)):
                push = max(one + row[tag] - own, zero) * group[tag]
                slope[tag] += push
                total += push
            slope[k] -= total
    return loss


def objective(W: np.ndarray, X: np.ndarray, tags: sparse.csr_array, C: float) -> tuple[float, np.ndarray]:
    """MLR-GL's smoothed objective at W (dimensions x tags), and its gradient."""
    scores = X @ W.astype(np.float32)
    slopes = np.zeros_like(scores)
    loss = _ranking_loss(scores, tags.indptr, tags.indices, slopes)
    return float(np.vdot(W, W) / 2 + C * loss), W + C * (X.T @ slopes)


class MLRGL(LinearAnnotator):
    """Ranks an image's given tags above the others, but lets a few others break that order (notebook 03).

    Minimises ``|W|² / 2 + C sum_i sum_(l not given) sqrt(sum_(k given) hinge(f_k - f_l)²)``. The root makes
    one tag that outranks all the given ones, as a missing tag would, cheaper than scattered errors.

    Shortcut: the original is kernelised and solved in the dual. This one is linear, and runs L-BFGS on a smoothed
    root until it converges, for at most ``max_iter`` evaluations. ``history_`` holds the objective.
    """

    def __init__(self, C: float = 0.1, max_iter: int = 1000) -> None:
        self.C = C
        self.max_iter = max_iter

    def fit(self, X: Any, Y: Any) -> Self:
        check_number("C", self.C, strict=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        X, Y = self._fit_design(X, Y)
        tags = sparse.csr_array(Y)
        # A weight's curvature grows with its feature's energy and with the pairs that its tag takes part in.
        pairs = Y.mean(axis=0) * Y.shape[1] + Y.sum() / len(Y)
        unit = 1 / np.sqrt(1 + 0.1 * self.C * np.outer(np.einsum("ij,ij->j", X, X), pairs))
        W, self.history_ = descend(lambda W: objective(W, X, tags, self.C), np.zeros(unit.shape), unit, self.max_iter)
        self.weights_ = W.astype(np.float32)
        return self

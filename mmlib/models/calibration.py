"""One sigmoid per tag, from raw scores to probabilities: Platt's calibration, and TagProp's word-specific stage."""

import numpy as np
from numba import njit

from mmlib.core.threads import thread_map


@njit(cache=True, nogil=True, fastmath=True)
def _fit_sigmoid(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, a: float, b: float
) -> tuple[float, float, float]:
    """Newton's method from (a, b) on the weighted cross-entropy. A step that raises the loss is halved."""
    best, step_a, step_b = 1e300, 0.0, 0.0
    for _ in range(100):
        loss = grad_a = grad_b = h_ab = 0.0
        h_aa = h_bb = 1e-9
        for i in range(len(scores)):
            z = (a + step_a) * scores[i] + b + step_b
            small = np.exp(-abs(z))
            p = (1.0 if z > 0 else small) / (1 + small)
            loss += weights[i] * (max(z, 0.0) + np.log(1 + small) - targets[i] * z)
            error, curvature = weights[i] * (p - targets[i]), weights[i] * p * (1 - p)
            grad_a, grad_b = grad_a + error * scores[i], grad_b + error
            h_aa, h_ab, h_bb = h_aa + curvature * scores[i] ** 2, h_ab + curvature * scores[i], h_bb + curvature
        if loss > best:
            step_a, step_b = step_a / 2, step_b / 2
            continue
        a, b, best = a + step_a, b + step_b, loss
        determinant = max(h_aa * h_bb - h_ab**2, 1e-18)
        step_a, step_b = (h_ab * grad_b - h_bb * grad_a) / determinant, (h_ab * grad_a - h_aa * grad_b) / determinant
        if -(grad_a * step_a + grad_b * step_b) < 1e-7 * loss:
            break
    return a, b, best


def smoothed_targets(Y: np.ndarray) -> np.ndarray:
    """Platt's targets (n+ + 1) / (n+ + 2) and 1 / (n- + 2), which keep the fit finite on separable scores."""
    positives = Y.sum(axis=0, dtype=np.float64)
    return np.where(Y, (positives + 1) / (positives + 2), 1 / (len(Y) - positives + 2))


def fit_sigmoids(
    scores: np.ndarray, Y: np.ndarray, positive_weight: float = 1.0, start: np.ndarray | None = None
) -> np.ndarray:
    """3 x tags: the slope a >= 0, the offset b and the loss of each tag's model ``sigmoid(a * score + b)``.

    ``scores`` and ``Y`` are images x tags, and ``start`` is an earlier result. A tag whose scores say nothing,
    or point the wrong way, gets slope 0 and so its frequency.
    """
    columns, tags = np.ascontiguousarray(scores.T), np.ascontiguousarray(Y.T)

    def fit(tag: int) -> tuple[float, float, float]:
        column, targets = columns[tag].astype(np.float64), smoothed_targets(tags[tag])
        weights = np.where(tags[tag], float(positive_weight), 1.0)
        mean = np.average(targets, weights=weights)
        prior = (0.0, np.log(mean / (1 - mean)))
        # The loss is convex, so its derivative at slope 0 says whether the best slope is positive.
        if (weights * (targets - mean)) @ column <= 1e-9 * np.abs(column).sum() or np.ptp(column) == 0:
            return (*prior, -weights.sum() * (mean * np.log(mean) + (1 - mean) * np.log1p(-mean)))
        return _fit_sigmoid(column, targets, weights, *(prior if start is None else start[:2, tag]))

    return np.array(thread_map(fit, range(len(tags)))).T

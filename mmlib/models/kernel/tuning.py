"""Choosing the kernel by following the gradient of the leave-one-out error. See notebook 07."""

from functools import partial

import numpy as np
from scipy.optimize import minimize

from mmlib.models.kernel.gaussian import exponent, exponent_slope, gaussian, squared_distances, two_scales
from mmlib.models.kernel.ridge import inverse_root

GAMMA, ALPHA = 2.0, 0.3  # where the search starts, and stays when there are few images
SAMPLE = 1000  # the most images that the search sees
_NEIGHBOURHOOD = 5
_PULL = 0.5
#: How far the logarithms may move. Near-duplicates in a sample would drive alpha below what suits the whole.
_GAMMA_REACH, _ALPHA_REACH = (-4, 3), (-1, 4)


def loo_error(
    theta: np.ndarray, distances: np.ndarray, Y: np.ndarray, narrow: float = 0.0, power: int = 2
) -> tuple[float, np.ndarray]:
    """The summed squared leave-one-out error, and its gradient in ``theta``: the logs of the gammas, then of alpha.

    ``distances`` is descriptors x images x images, squared.
    """
    gammas, alpha = np.exp(theta[:-1]).astype(np.float32), float(np.exp(theta[-1]))
    squared = np.tensordot(gammas, distances, 1)
    rise = exponent_slope(squared, power)
    wide = gaussian(exponent(squared, power))
    kernel = two_scales(wide, narrow)
    slope = (4 * kernel - 3 * (1 - narrow) * wide) * rise  # the kernel's fall with the squared distance
    root = inverse_root(kernel.copy(), alpha)
    inverse = root.T @ root
    weights, precision = inverse @ Y, np.diag(inverse)[:, None]
    errors = weights / precision
    squared = np.square(errors).sum(axis=1, keepdims=True)
    scaled = inverse * np.sqrt(squared / precision)
    by_kernel = 2 * (scaled.T @ scaled - (inverse @ (errors / precision)) @ weights.T)
    by_gammas = -gammas * np.tensordot(distances, by_kernel * slope, 2)
    return float(squared.sum(dtype=np.float64)), np.r_[by_gammas, alpha * np.trace(by_kernel)].astype(np.float64)


def neighbourhoods(points: np.ndarray) -> np.ndarray:
    """A sample of rows: the first few ``points`` with their nearest neighbours, and no two equal.

    A random sample is sparser than the whole, and would choose too wide a peak.
    """
    squared = squared_distances(points[: SAMPLE // _NEIGHBOURHOOD], points)
    rows = np.unique(np.argpartition(squared, _NEIGHBOURHOOD, axis=1)[:, :_NEIGHBOURHOOD])
    return rows[np.unique(points[rows], axis=0, return_index=True)[1]]


def tune(
    parts: list[np.ndarray], Y: np.ndarray, gamma: float | None, alpha: float | None, narrow: float, power: int | None
) -> tuple[np.ndarray, float, int]:
    """Each descriptor's gamma, alpha and the power. A given setting is kept; descriptors share ``gamma`` equally."""
    start = np.log([(gamma or GAMMA) / len(parts)] * len(parts) + [alpha or ALPHA])
    powers = [power] if power else [2] if gamma else [2, 1]
    if gamma and alpha:
        return np.exp(start[:-1]), alpha, powers[0]
    distances, Y = np.array([squared_distances(part, part) for part in parts]), Y.astype(np.float32)
    total = max(float(np.square(Y).sum()), 1)

    def objective(theta: np.ndarray, power: int) -> tuple[float, np.ndarray]:
        error, gradient = loo_error(theta, distances, Y, narrow, power)
        pull = _PULL / len(Y) * (theta - start)
        return 100 * (error / total + pull @ (theta - start) / 2), 100 * (gradient / total + pull)

    reach = [(0, 0) if gamma else _GAMMA_REACH] * len(parts) + [(0, 0) if alpha else _ALPHA_REACH]
    search = partial(minimize, jac=True, bounds=start[:, None] + reach, options={"gtol": 0.01, "maxfun": 25})
    found = {one: search(objective, start, args=(one,)) for one in powers}
    best = min(powers, key=lambda one: found[one].fun)
    return np.exp(found[best].x[:-1]), float(np.exp(found[best].x[-1])), best

"""Many small concave problems at once, one per row: a step that never goes downhill."""

from collections.abc import Callable

import numpy as np

_HALVINGS = 12


def climb(
    objective: Callable[[np.ndarray, np.ndarray], np.ndarray],
    start: np.ndarray,
    value: np.ndarray,
    direction: np.ndarray,
    limit: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Step from ``start`` along ``direction``, halving the step of each row that would fall below its ``value``.

    ``objective(points, rows)`` evaluates the given rows, and no entry moves further than ``limit``. A fall
    within float32 rounding is let through. Returns the new points and their values.
    """
    points, value, rows = start.copy(), value.copy(), np.arange(len(start))
    step = direction * (limit / np.maximum(np.abs(direction).max(axis=1, keepdims=True), limit))
    for halving in range(_HALVINGS):
        tried = start[rows] + step[rows] / 2**halving
        reached = objective(tried, rows)
        good = reached >= value[rows] - 1e-6 * np.abs(value[rows])
        points[rows[good]], value[rows[good]] = tried[good], reached[good]
        rows = rows[~good]
        if not len(rows):
            break
    return points, value

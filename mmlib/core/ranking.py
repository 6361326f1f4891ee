"""From scores to tags.

Tie rule: of tags with equal scores, the one earlier in the vocabulary wins. It looks at one image at a
time, so it cannot profit from the order of the rows or from test labels.
"""

from typing import Any

import numpy as np
from numba import njit

from mmlib.core.checks import check_number


@njit(cache=True, nogil=True)
def _best_columns(scores: np.ndarray, k: int) -> np.ndarray:
    best = np.empty((len(scores), k), np.int64)
    for i in range(len(scores)):
        row = scores[i]
        for j in range(len(row)):
            if j >= k and row[j] <= row[best[i, k - 1]]:
                continue
            place = min(j, k - 1)
            while place > 0 and row[best[i, place - 1]] < row[j]:
                best[i, place] = best[i, place - 1]
                place -= 1
            best[i, place] = j
    return best


def usual_size(Y: Any, usual: int = 5) -> int:
    """How many tags to give an image, from the training tags ``Y``.

    It is ``usual``, as in the sources, unless that is over a third of the vocabulary and so tells little. Then it is
    the tagged images' mean.
    """
    if Y.shape[1] >= 3 * usual:
        return usual
    sizes = np.ravel(Y.sum(axis=1))
    return int(sizes.sum() / max(np.count_nonzero(sizes), 1) + 0.5) or 1


def top_indices(scores: np.ndarray, k: int = 5) -> np.ndarray:
    """Each row's ``k`` best columns, best first (all of them if there are fewer). Meant for small ``k``."""
    check_number("k", k, 1, integer=True)
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    if scores.ndim != 2 or np.isnan(scores).any():
        raise ValueError("Scores must be an images x tags matrix without NaN.")
    return _best_columns(scores, min(k, scores.shape[1]))


def mark(ranking: np.ndarray, n_tags: int) -> np.ndarray:
    """The 0/1 matrix (uint8) that marks the tags listed in each row of ``ranking``."""
    chosen = np.zeros((len(ranking), n_tags), np.uint8)
    np.put_along_axis(chosen, ranking, 1, axis=1)
    return chosen


def top_k(scores: np.ndarray, k: int = 5) -> np.ndarray:
    """The 0/1 matrix (uint8) that marks each row's ``k`` best columns."""
    return mark(top_indices(scores, k), np.shape(scores)[1])

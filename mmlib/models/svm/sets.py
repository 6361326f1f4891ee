"""The label sets of the structured SVM: an image's completed set, and the set that most violates its margin.

Both have ``max(K, given tags)`` members, so adding a constant to an image's scores changes nothing. A family of
sets is a CSR matrix, images x tags.
"""

import numpy as np
from numba import njit
from scipy import sparse

from mmlib.core.metrics import latent_label_precision


def set_sizes(Y: np.ndarray, size: int) -> np.ndarray:
    """Each image's K_n: ``size``, or its number of given tags if that is larger, and at most the vocabulary."""
    return np.minimum(np.maximum(Y.sum(axis=1, dtype=np.int64), size), Y.shape[1])


@njit(cache=True, nogil=True)
def _fill_best(values: np.ndarray, starts: np.ndarray, chosen: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(values)):
        row, best = values[i], chosen[starts[i] : starts[i + 1]]
        size, worst = len(best), np.float32(0)
        for tag in range(len(row)):
            if tag >= size and row[tag] <= worst:
                continue
            place = min(tag, size - 1)
            while place > 0 and row[best[place - 1]] < row[tag]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = tag
            worst = row[best[min(tag, size - 1)]]
        for tag in best:
            totals[i] += row[tag]


def best_sets(values: np.ndarray, sizes: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Each row's ``sizes[i]`` best tags, and the sum of their values."""
    starts = np.concatenate([[0], np.cumsum(sizes)])
    chosen, totals = np.empty(starts[-1], np.int64), np.zeros(len(values))
    _fill_best(np.ascontiguousarray(values, np.float32), starts, chosen, totals)
    return sparse.csr_array((np.ones(len(chosen), np.float32), chosen, starts), shape=values.shape), totals


def completed_sets(scores: np.ndarray, Y: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """Omega: the given tags, filled up with the best of the others, which are the latent tags."""
    return best_sets(np.where(Y, np.inf, scores), sizes)[0]


def recovery(scores: np.ndarray, clean: np.ndarray, given: np.ndarray) -> np.ndarray:
    """For each image that lost m tags, the share of them among its m best unassigned tags. NaN for the others."""
    sizes = clean.sum(axis=1, dtype=np.int64)
    latent = completed_sets(scores, given, np.maximum(sizes, 1)).toarray() > given
    return np.where(sizes > 0, latent_label_precision(clean > given, latent), np.nan).astype(np.float32)


def image_losses(R: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Images x tags: what each tag adds to the image-specific loss of a set (Eqs. 3.9 and 3.11)."""
    return (1 - R) / sizes[:, None].astype(np.float32)


def most_violated_image(
    scores: np.ndarray, losses: np.ndarray, sizes: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """The sets with the largest score plus image-specific loss (Eq. 3.12), and that sum."""
    return best_sets(scores + losses, sizes)


def most_violated_flat(scores: np.ndarray, Y: np.ndarray, sizes: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The same for the flat loss (Eq. 3.8), which is 1 for a set without any given tag and otherwise 0.

    The winner is either the best set of all, or the best of those that avoid the given tags.
    """
    plain, plain_totals = best_sets(scores, sizes)
    avoiding, avoiding_totals = best_sets(np.where(Y, -np.inf, scores), sizes)
    avoid = avoiding_totals + 1 >= plain_totals
    plain.indices = np.where(np.repeat(avoid, sizes), avoiding.indices, plain.indices)
    return plain, np.where(avoid, avoiding_totals + 1, plain_totals)

"""The label sets of the structured SVM: an image's completed set, and the set that most violates its margin.

Both have ``max(K, given tags)`` members, so adding a constant to an image's scores changes nothing. A family of
sets is a CSR matrix, images x tags.
"""

import numpy as np
from numba import njit
from scipy import sparse

from mmlib.core.metrics import latent_label_precision

_TAKEN = np.int32(np.iinfo(np.int32).min)


def set_sizes(Y: np.ndarray, size: int) -> np.ndarray:
    """Each image's K_n: ``size``, or its number of given tags if that is larger, and at most the vocabulary."""
    return np.minimum(np.maximum(Y.sum(axis=1, dtype=np.int64), size), Y.shape[1])


@njit(cache=True, nogil=True)
def _fill_best(
    values: np.ndarray, marked: np.ndarray | None, mark: np.float32, starts: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Takes each row's maximum again and again, by loops without branches, which the compiler vectorises."""
    totals, row = np.zeros(len(values)), np.empty(values.shape[1], np.float32)
    bits, keys = row.view(np.int32), np.full(-(-len(row) // 32) * 32, _TAKEN)
    for i in range(len(values)):
        for tag in range(len(row)):
            value = values[i, tag]
            row[tag] = mark if marked is not None and marked[i, tag] else value
        for tag in range(len(row)):  # integers in the order of the floats
            keys[tag] = bits[tag] if bits[tag] >= 0 else _TAKEN - bits[tag]
        for place in range(starts[i], starts[i + 1]):
            top, first = _TAKEN, np.int32(len(keys))
            for tag in range(len(keys)):
                top = max(top, keys[tag])
            for tag in range(len(keys)):
                first = min(first, np.int32(tag if keys[tag] == top else len(keys)))
            chosen[place], keys[first] = first, _TAKEN
            totals[i] += row[first]
    return totals


def best_sets(
    values: np.ndarray, sizes: np.ndarray, marked: np.ndarray | None = None, mark: float = 0
) -> tuple[sparse.csr_array, np.ndarray]:
    """Each row's ``sizes[i]`` best tags, and the sum of their values. The ``marked`` entries count as ``mark``."""
    starts = np.concatenate([[0], np.cumsum(sizes)])
    chosen = np.empty(starts[-1], np.int64)
    totals = _fill_best(np.ascontiguousarray(values, np.float32), marked, np.float32(mark), starts, chosen)
    return sparse.csr_array((np.ones(len(chosen), np.float32), chosen, starts), shape=values.shape), totals


def completed_sets(scores: np.ndarray, Y: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """Omega: the given tags, filled up with the best of the others, which are the latent tags."""
    return best_sets(scores, sizes, Y, np.inf)[0]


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
    avoiding, avoiding_totals = best_sets(scores, sizes, Y, -np.inf)
    avoid = avoiding_totals + 1 >= plain_totals
    plain.indices = np.where(np.repeat(avoid, sizes), avoiding.indices, plain.indices)
    return plain, np.where(avoid, avoiding_totals + 1, plain_totals)

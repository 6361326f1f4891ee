"""Retrieval metrics on a queries x items matrix of similarities.

Tie rule: items of equal similarity are retrieved together, so their order in the data never matters.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from mmlib.core.threads import blocks, thread_map


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Rows scaled to unit length. A zero row stays zero."""
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def unit_length(side: np.ndarray) -> np.ndarray:
    """``unit_rows`` for features of any size."""
    largest = np.maximum(side.max(axis=1), -side.min(axis=1))[:, None]
    return unit_rows(side / np.where(largest > 0, largest, 1))  # float32 squares could overflow


def cosine(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The cosine between each row of ``A`` and each row of ``B``; 0 against a zero row."""
    return unit_rows(A) @ unit_rows(B).T


def share_keyword(query_keywords: np.ndarray, item_keywords: np.ndarray) -> np.ndarray:
    """Queries x items: whether two rows of 0/1 keywords have one in common."""
    return query_keywords.astype(np.float32) @ item_keywords.astype(np.float32).T > 0


def _check(relevant: np.ndarray, similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    relevant, similarity = np.asarray(relevant, dtype=bool), np.asarray(similarity)
    if similarity.ndim != 2 or relevant.shape != similarity.shape or np.isnan(similarity).any():
        raise ValueError(f"Similarities must have the relevance matrix's shape {relevant.shape}, and no NaN.")
    return relevant, similarity


def _ascending(relevant: np.ndarray, similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's similarities in ascending order, and those of its relevant items, padded with -inf."""
    similarity = np.ascontiguousarray(similarity, dtype=np.float64)
    return np.sort(similarity, axis=1), np.sort(np.where(relevant, similarity, -np.inf), axis=1)


@njit(cache=True, nogil=True)
def _average_precisions(everything: np.ndarray, wanted: np.ndarray, n_wanted: np.ndarray) -> np.ndarray:
    n = everything.shape[1]
    result = np.full(len(everything), np.nan)
    for i in range(len(everything)):
        total, retrieved, hits = 0.0, 0, 0
        for rank in range(n_wanted[i]):
            level = wanted[i, n - 1 - rank]
            while retrieved < n and everything[i, n - 1 - retrieved] >= level:
                retrieved += 1
            while hits < n_wanted[i] and wanted[i, n - 1 - hits] >= level:
                hits += 1
            total += hits / retrieved
        if n_wanted[i]:
            result[i] = total / n_wanted[i]
    return result


def average_precisions(relevant: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Each query's average precision over the whole ranking. NaN for a query with no relevant item.

    A relevant item scores the precision among all items at least as similar as itself.
    """
    relevant, similarity = _check(relevant, similarity)

    def block(rows: slice) -> np.ndarray:
        return _average_precisions(*_ascending(relevant[rows], similarity[rows]), relevant[rows].sum(axis=1))

    return np.concatenate(thread_map(block, blocks(len(relevant), 256)))


def mean_average_precision(relevant: np.ndarray, similarity: np.ndarray) -> float:
    """MAP over the queries that have a relevant item."""
    return float(np.nanmean(average_precisions(relevant, similarity)))


def precision_at_scopes(relevant: np.ndarray, similarity: np.ndarray, scopes: Sequence[int]) -> np.ndarray:
    """Queries x scopes: the precision among the ``scope`` most similar items.

    A tied group that the scope cuts contributes its average relevance.
    """
    relevant, similarity = _check(relevant, similarity)
    n, sizes = similarity.shape[1], np.asarray(scopes)
    if sizes.min() < 1 or sizes.max() > n:
        raise ValueError(f"Scopes must lie between 1 and the number of items, {n}.")
    result = np.empty((len(similarity), len(sizes)))
    for i, row in enumerate(similarity):
        everything, wanted = np.sort(row), np.sort(row[relevant[i]])
        level = everything[n - sizes]
        above, through = (n - np.searchsorted(everything, level, side) for side in ("right", "left"))
        hits, hits_through = (len(wanted) - np.searchsorted(wanted, level, side) for side in ("right", "left"))
        result[i] = (hits + (hits_through - hits) * (sizes - above) / (through - above)) / sizes
    return result

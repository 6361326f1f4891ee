"""One bounded max-heap per query, as a queries x k array of int64 keys.

Numba compiles ``replace_worst`` into its callers and does not notice when it changes: after editing it, delete
``__pycache__`` in this folder.
"""

import numpy as np
from numba import njit

EMPTY = np.iinfo(np.int64).max


def distances_of(keys: np.ndarray) -> np.ndarray:
    """The distance in each key; NaN for an empty place."""
    return (keys >> 32).astype(np.int32).view(np.float32)


@njit(cache=True, nogil=True)
def replace_worst(heaps: np.ndarray, q: int, bits: int, row: int) -> None:
    """Put an image on query ``q``'s max-heap. A key is the distance's bits, then the index, so it sorts as both."""
    key, place, k = (np.int64(bits) << 32) | row, 0, heaps.shape[1]
    while 2 * place + 1 < k:
        child = 2 * place + 1
        child += heaps[q, min(child + 1, k - 1)] > heaps[q, child]
        if heaps[q, child] <= key:
            break
        heaps[q, place] = heaps[q, child]
        place = child
    heaps[q, place] = key


@njit(cache=True, nogil=True)
def push(tile: np.ndarray, first_row: int, heaps: np.ndarray) -> None:
    """Offer a tile of distances, viewed as int32, to each query's heap."""
    worst = (heaps[:, 0] >> 32).astype(np.int32)
    for i in range(tile.shape[0]):
        for q in range(tile.shape[1]):
            if tile[i, q] < worst[q]:
                replace_worst(heaps, q, tile[i, q], first_row + i)
                worst[q] = heaps[q, 0] >> 32

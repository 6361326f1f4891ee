"""The one exact neighbour search. Memory is a tile and the answer, never an n x n matrix.

``search`` offers tiles of distances to one heap per query. From ``SCREEN_FROM`` training images with a single
Euclidean or Hellinger descriptor, it first bounds each distance from below with 8-bit integers, whose products are
about three times as fast, and computes only the distances that could matter. The neighbours are the same.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmlib.core.checks import check_number
from mmlib.core.distances import LARGE, Space
from mmlib.core.heaps import EMPTY, distances_of, push
from mmlib.core.screening import screened_search
from mmlib.core.threads import thread_map

SCREEN_FROM = LARGE  # below it, screening does not repay its compilation


class Neighbours(NamedTuple):
    """Queries x k training images, nearest first. Equal distances keep the training order."""

    indices: np.ndarray
    distances: np.ndarray

    def first(self, k: int) -> Neighbours:
        """The nearest ``k`` of them: one search serves every smaller neighbour count."""
        return Neighbours(self.indices[:, :k], self.distances[:, :k])

    @property
    def by_rank(self) -> np.ndarray:
        """The weights 1, 1/2, 1/3 and so on, one per column."""
        return 1 / np.arange(1, self.indices.shape[1] + 1)

    def matrix(self, weights: np.ndarray | float, n_train: int) -> sparse.csr_array:
        """The sparse queries x training matrix that holds ``weights`` (broadcast to queries x k)."""
        n, k = self.indices.shape
        values = np.broadcast_to(np.asarray(weights, dtype=np.float64), (n, k)).flatten()
        return sparse.csr_array((values, self.indices.flatten(), np.arange(n + 1) * k), shape=(n, n_train))

    def votes(self, Y: np.ndarray | sparse.csr_array, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Queries x tags: the summed weight of the neighbours that carry each tag. A CSR ``Y`` is fastest."""
        return (self.matrix(weights, Y.shape[0]) @ sparse.csr_array(Y)).toarray()


class Nearest:
    """Collects each query's ``k`` nearest images from tiles, for passes that also do something else."""

    def __init__(self, n_queries: int, k: int) -> None:
        self.heaps = np.full((n_queries, k), EMPTY)

    def offer(self, block: slice, rows: slice, tile: np.ndarray) -> None:
        if self.heaps.size:
            push(tile.view(np.int32), rows.start, self.heaps[block])

    def result(self) -> Neighbours:
        keys = np.sort(self.heaps, axis=1)
        return Neighbours(keys & 0xFFFFFFFF, distances_of(keys))


def search(space: Space, queries: np.ndarray | None, k: int, groups: np.ndarray | None = None) -> Neighbours:
    """The ``k`` nearest training images of each query, or all of them if there are fewer.

    With ``queries=None`` they are the training images themselves, and no image is its own neighbour. Nor is
    one of its own group, if ``groups`` has a number for each.
    """
    check_number("The number of neighbours", k, 1, integer=True)
    excluded = int(queries is None) if groups is None else int(np.unique(groups, return_counts=True)[1].max())
    nearest = Nearest(len(space if queries is None else queries), min(k, len(space) - excluded))

    def scan(block: slice) -> None:
        for rows, tile in space.other_tiles(queries, block):
            if groups is not None:
                tile[groups[rows, None] == groups[block]] = np.inf
            nearest.offer(block, rows, tile)

    view = space.descriptors[0]
    single = len(space.descriptors) == 1 and view.metric != "manhattan" and space.weights[0] > 0
    if single and excluded <= 1 and len(space) >= SCREEN_FROM and view.rows(slice(1)).size and nearest.heaps.size:
        screened_search(space, queries, nearest.heaps)
    else:
        thread_map(scan, space.query_blocks(queries))
    return nearest.result()

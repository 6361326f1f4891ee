"""Which images of a large collection are worth comparing: those in one k-means cell, and those near its centre."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from mmlib.core.distances import TILE_ROWS, Space
from mmlib.core.threads import blocks, thread_map

_CELL = 400  # images, on average
_NEAREST, _CARRIERS, _FARTHEST = 8000, 32, 32
_SAMPLE = 40  # images per cell, from which k-means learns


class Cells:
    """``members`` lists the training images of each cell. The cells are always the same for the same space."""

    def __init__(self, space: Space) -> None:
        self.space, count = space, -(-len(space) // _CELL)
        sample = np.sort(np.random.default_rng(0).permutation(len(space))[: _SAMPLE * count])
        means = MiniBatchKMeans(count, init="random", n_init=1, max_iter=10, random_state=0, compute_labels=False)
        self.centres = means.fit(self._points(sample)).cluster_centers_
        cell = np.concatenate(thread_map(lambda rows: means.predict(self._points(rows)), blocks(len(space), TILE_ROWS)))
        self.members = [np.flatnonzero(cell == one) for one in range(count)]

    def _points(self, rows: slice | np.ndarray) -> np.ndarray:
        """All descriptors side by side, each weighted as in the distance. The last column keeps a place for none."""
        pairs = zip(self.space.descriptors, self.space.weights, strict=True)
        return np.pad(np.hstack([view.rows(rows) * np.float32(w / view.scale) for view, w in pairs]), ((0, 0), (0, 1)))

    def partners(self, cells: slice, taggings: Sequence[sparse.csc_array]) -> list[np.ndarray]:
        """For each cell, sorted: its members, the images nearest its centre, each tag's nearest, and the farthest."""

        def distances(rows: slice) -> np.ndarray:
            points = self._points(rows)  # squared, less a constant for each cell
            return np.einsum("ij,ij->i", points, points) - 2 * self.centres[cells] @ points.T

        def least(values: np.ndarray, count: int) -> np.ndarray:
            return np.argpartition(values, min(count, len(values)) - 1)[:count]

        carriers = [rows for Y in taggings for rows in np.split(Y.indices, Y.indptr[1:-1]) if len(rows)]

        def choose(cell: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            own, away = cell
            tagged = [rows[least(away[rows], _CARRIERS)] for rows in carriers]
            return np.unique(np.concatenate([own, least(away, _NEAREST), least(-away, _FARTHEST), *tagged]))

        away = np.hstack(thread_map(distances, blocks(len(self.space), TILE_ROWS)))
        return thread_map(choose, zip(self.members[cells], away, strict=True))

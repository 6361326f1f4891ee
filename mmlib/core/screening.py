"""The neighbour search's fast path for large training sets: bound every distance cheaply, compute few.

Each tile takes every so-manyth training image, so the tiles seen so far are a fair sample. They tell roughly how far
a query's last neighbour will be, and only images that may be nearer than that get an exact distance. The rare query
for which the guess was too small is searched again without one.
"""

from functools import partial

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from mmlib.core.byte_products import LANES, ROWS, Coded, code_queries, code_rows, multiply
from mmlib.core.distances import QUERY_BLOCK, Space
from mmlib.core.heaps import EMPTY, distances_of, replace_worst
from mmlib.core.threads import blocks, thread_map

_QUERIES_A_PASS, _TILE, _TILES_A_STEP = 4096, 510, 16
_SAFE = np.float32(1 - 1e-5)  # room for float32's own errors
_CAUTION = 4.0  # standard deviations


@njit(cache=True, nogil=True, fastmath=True)
def _screen(
    points: np.ndarray,
    rows: Coded,
    numbers: np.ndarray,
    queries: np.ndarray,
    coded: Coded,
    own: np.ndarray,
    reach: np.ndarray,
    weight: np.float32,
    heaps: np.ndarray,
) -> None:
    """Offer the images ``numbers`` to the heaps. Each query passes over its ``own`` number.

    Rounding x and q by e and f moves their product by at most e |q| + f |x| + e f. A distance is computed only if, in
    spite of that, its square could be within ``reach`` plus the query's squared length.
    """
    products = np.empty((ROWS, LANES), np.int32)
    for top in range(0, len(points), ROWS):
        for p in range(len(coded.codes)):
            multiply(rows.codes[top : top + ROWS], coded.codes[p], products)
            units, lengths = coded.units[p * LANES :], coded.lengths[p * LANES :]
            errors, limit = coded.errors[p * LANES :], reach[p * LANES :]
            for r in range(min(ROWS, len(points) - top)):
                i, hits = top + r, np.uint64(0)
                length, unit, error = rows.lengths[i], rows.units[i], rows.errors[i]
                for lane in range(LANES):
                    slack = error * lengths[lane] + (length + error) * errors[lane]
                    most = unit * units[lane] * np.float32(products[r, lane]) + slack
                    hits |= np.uint64(_SAFE * length * length - np.float32(2) * most <= limit[lane]) << np.uint64(lane)
                while hits:
                    q, squared = p * LANES + np.int64(trailing_zeros(hits)), np.float32(0)
                    hits &= hits - np.uint64(1)
                    for j in range(points.shape[1]):
                        squared += (points[i, j] - queries[q, j]) * (points[i, j] - queries[q, j])
                    bits = np.float32(weight * np.sqrt(squared)).view(np.int32)
                    if (np.int64(bits) << 32) | numbers[i] < heaps[q, 0] and numbers[i] != own[q]:
                        replace_worst(heaps, q, bits, numbers[i])


class _Queries:
    """A block of queries, their heaps, and for each the key beyond which no image is sought."""

    def __init__(self, space: Space, queries: np.ndarray | None, numbers: np.ndarray, k: int) -> None:
        [(self.points, _)] = space.place(queries, numbers)
        self.coded, self.own = code_queries(self.points), numbers if queries is None else np.full_like(numbers, -1)
        self.heaps, self.guess = np.full((len(numbers), k), EMPTY), np.full(len(numbers), EMPTY)
        self.weight = np.float32(space.weights[0] / space.descriptors[0].scale)

    def scan(self, tiles: list[tuple[np.ndarray, Coded, np.ndarray]], rank: int) -> None:
        """Search some tiles, and then guess that no neighbour lies beyond the one that now has this ``rank``."""
        squares = np.square(distances_of(self.guess) / self.weight, dtype=np.float64) / _SAFE
        reach = np.full(len(self.coded.units), -3e38, np.float32)
        reach[: len(squares)] = np.fmin(squares - _SAFE * self.coded.lengths[: len(squares)] ** 2, 3e38)
        for tile in tiles:
            _screen(*tile, self.points, self.coded, self.own, reach, self.weight, self.heaps)
        self.guess = np.minimum(self.guess, np.partition(self.heaps, rank, axis=1)[:, rank])


def _search(space: Space, queries: np.ndarray | None, numbers: np.ndarray, k: int, caution: float) -> np.ndarray:
    """The heaps of some queries. A few tiles are rounded at a time, so memory does not grow with the images."""
    count = -(-len(space) // _TILE)

    def tile(first: int) -> tuple[np.ndarray, Coded, np.ndarray]:
        points = space.descriptors[0].rows(slice(first, None, count))
        return points, code_rows(points), np.arange(first, len(space), count)

    parts = thread_map(lambda rows: _Queries(space, queries, numbers[rows], k), blocks(len(numbers), QUERY_BLOCK))
    seen = 0
    while seen < count:
        some = range(seen, seen := min(2 * seen + 1, seen + _TILES_A_STEP, count))  # the first guess comes early
        expected = k * seen / count  # how many of the neighbours are among those tiles
        rank = int(min(expected + caution * (np.sqrt(expected) + 1), k - 1))
        thread_map(partial(_Queries.scan, tiles=thread_map(tile, some), rank=rank), parts)
    heaps, guess = np.vstack([part.heaps for part in parts]), np.concatenate([part.guess for part in parts])
    if (short := heaps[:, 0] > guess).any():
        heaps[short] = _search(space, queries, numbers[short], k, np.inf)
    return heaps


def screened_search(space: Space, queries: np.ndarray | None, heaps: np.ndarray) -> None:
    """The same answer for one Euclidean descriptor, sooner: 8-bit products rule out almost every image."""
    for rows in blocks(len(heaps), _QUERIES_A_PASS):
        heaps[rows] = _search(space, queries, np.arange(rows.start, rows.stop), heaps.shape[1], _CAUTION)

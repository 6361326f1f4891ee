"""Distances between images over several descriptors, computed tile by tile.

``views`` says how the columns of a feature matrix divide into descriptors: a sequence of
``(width, metric)``, such as ``[(1000, "hellinger"), (512, "euclidean")]``. A metric's name alone means a
single descriptor. The distance is the mean over descriptors, each divided by its mean on training images.

- ``"euclidean"``: on the values as they are.
- ``"hellinger"``: Euclidean between the square roots of histograms scaled to sum 1.
- ``"manhattan"``: L1 between histograms scaled to sum 1. No matrix product gives it, so it is slower.
"""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
from numba import njit

from mmlib.core.checks import check_choice, check_number
from mmlib.core.threads import blocks, thread_map

type Views = str | Sequence[tuple[int, str]]
METRICS = ("euclidean", "hellinger", "manhattan")
QUERY_BLOCK, TILE_ROWS = 256, 2048  # a float32 tile of 2 MB stays in the processor's cache
LARGE = 30_000  # training images
_SCALE_SAMPLE = 256


def split_views(X: np.ndarray, views: Views) -> list[tuple[np.ndarray, str]]:
    """Each descriptor's columns of ``X``, with its metric."""
    layout = [(X.shape[1], views)] if isinstance(views, str) else list(views)
    for width, metric in layout:
        check_number("A view's width", width, 1, integer=True)
        check_choice("A view's metric", metric, METRICS)
    edges = np.cumsum([0] + [width for width, _ in layout])
    if edges[-1] != X.shape[1]:
        raise ValueError(f"The widths in views add up to {edges[-1]}, but X has {X.shape[1]} columns.")
    return [(X[:, a:b], metric) for a, b, (_, metric) in zip(edges, edges[1:], layout, strict=False)]


def embed(block: np.ndarray, metric: str) -> np.ndarray:
    """One descriptor in float32, as its metric compares it: untouched, summing to 1, or the root of that."""
    block = np.asarray(block, dtype=np.float32)
    if metric == "euclidean":
        return block
    if block.min() < 0:
        raise ValueError(f"Negative values in data: the {metric} metric is for histograms; use 'euclidean'.")
    totals = block.sum(axis=1, keepdims=True)
    shares = block / np.where(totals > 0, totals, 1)
    return np.sqrt(shares, out=shares) if metric == "hellinger" else shares


def euclidean_parts(X: np.ndarray, views: Views) -> list[np.ndarray]:
    """Each descriptor for a model that needs squared differences: "manhattan" ones are taken as "hellinger"."""
    return [embed(part, metric if metric == "euclidean" else "hellinger") for part, metric in split_views(X, views)]


@njit(cache=True, nogil=True, fastmath=True)
def _add_euclidean(
    products: np.ndarray, row_norms: np.ndarray, query_norms: np.ndarray, weight: np.float32, tile: np.ndarray
) -> None:
    for i in range(tile.shape[0]):
        for q in range(tile.shape[1]):
            norms = row_norms[i] + query_norms[q]
            squared = norms - np.float32(2) * products[i, q]
            # Between equal rows only rounding is left, and the root would magnify it.
            tile[i, q] += weight * np.sqrt(squared if squared > np.float32(1e-6) * norms else np.float32(0))


@njit(cache=True, nogil=True, fastmath=True)
def _add_manhattan(
    rows: np.ndarray, columns: np.ndarray, query_norms: np.ndarray, weight: np.float32, tile: np.ndarray
) -> None:
    """|x - y| = x + y - 2 min(x, y) for histograms, so a row's empty bins cost nothing."""
    shared = np.empty(tile.shape[1], np.float32)
    for i in range(tile.shape[0]):
        shared[:] = 0
        total = np.float32(0)
        for j in range(rows.shape[1]):
            value = rows[i, j]
            if value > 0:
                total += value
                for q in range(len(shared)):
                    shared[q] += min(value, columns[j, q])
        for q in range(len(shared)):
            tile[i, q] += weight * max(total + query_norms[q] - np.float32(2) * shared[q], np.float32(0))


class _Descriptor:
    """One descriptor of the training images, ready for tiles. From ``LARGE`` images it is not copied."""

    def __init__(self, block: np.ndarray, metric: str) -> None:
        self.metric = metric
        points = embed(block, metric)
        # Centring spares float32 from cancellation. Constant columns then enter through the queries' norms.
        self.centre = np.float32(0) if metric == "manhattan" else points.mean(axis=0, dtype=np.float64).astype("f4")
        used = np.maximum(points.max(axis=0) - self.centre, self.centre - points.min(axis=0)) > 0
        self.used = None if used.all() else np.flatnonzero(used)
        self._centred = len(points) < LARGE
        if self._centred:
            self._points, self.norms = self._place(points)
        else:
            self._points = points
            self.norms = np.concatenate([self._place(points[rows])[1] for rows in blocks(len(points), TILE_ROWS)])
        sample = np.unique(np.linspace(0, len(points) - 1, _SCALE_SAMPLE).astype(int))
        tile = np.zeros((len(sample), len(sample)), np.float32)
        self.add(tile, sample, self.rows(sample), self.norms[sample], 1.0)
        np.fill_diagonal(tile, 0)
        self.scale = float(tile.sum(dtype=np.float64)) / max(tile.size - len(tile), 1) or 1.0

    def _place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = points - self.centre
        norms = points.sum(axis=1) if self.metric == "manhattan" else np.einsum("ij,ij->i", points, points)
        if not np.isfinite(norms).all():
            raise ValueError("The features are too large for float32 distances: scale them below 1e15.")
        return self._varying(points), norms

    def _varying(self, points: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(points) if self.used is None else points.take(self.used, axis=1)

    def rows(self, rows: slice | np.ndarray) -> np.ndarray:
        """Some training images, centred, and without the constant columns."""
        points = self._points[rows]
        return points if self._centred else self._varying(points - self.centre)

    def part(self, rows: np.ndarray) -> _Descriptor:
        part = copy(self)
        part._points, part.norms, part._centred = self.rows(rows), self.norms[rows], True
        return part

    def place(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._place(embed(block, self.metric))

    def add(
        self, tile: np.ndarray, rows: slice | np.ndarray, points: np.ndarray, norms: np.ndarray, weight: float
    ) -> None:
        if self.metric == "manhattan":
            _add_manhattan(self.rows(rows), np.ascontiguousarray(points.T), norms, np.float32(weight), tile)
        else:
            _add_euclidean(self.rows(rows) @ points.T, self.norms[rows], norms, np.float32(weight), tile)


class Space:
    """Training images ``X`` (images x dimensions) with a distance whose mean over them is about 1.

    ``weights`` has one non-negative number per descriptor; the default is their plain mean.
    """

    def __init__(self, X: np.ndarray, views: Views = "euclidean", weights: Sequence[float] | None = None) -> None:
        self.views = views
        self.descriptors = [_Descriptor(block, metric) for block, metric in split_views(X, views)]
        count = len(self.descriptors)
        self.weights = np.full(count, 1 / count) if weights is None else np.asarray(weights, dtype=np.float64)

    def part(self, rows: np.ndarray) -> Space:
        """Some of the training images, under the same distance."""
        part = copy(self)
        part.descriptors = [view.part(rows) for view in self.descriptors]
        return part

    def __len__(self) -> int:
        return len(self.descriptors[0].norms)

    def query_blocks(self, queries: np.ndarray | None) -> list[slice]:
        """The blocks of ``queries`` to pass to ``tiles``. ``None`` means the training images."""
        return blocks(len(self if queries is None else queries), QUERY_BLOCK)

    def place(self, queries: np.ndarray | None, block: slice | np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """One block's centred points and their norms, for each descriptor."""
        if queries is None:
            return [(view.rows(block), view.norms[block]) for view in self.descriptors]
        parts = split_views(queries[block], self.views)
        return [view.place(part) for view, (part, _) in zip(self.descriptors, parts, strict=True)]

    def tiles(self, queries: np.ndarray | None, block: slice) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield ``(rows, tile)``: float32 distances from training images ``rows`` (down) to one block (across)."""
        placed = self.place(queries, block)
        for rows in blocks(len(self), TILE_ROWS):
            tile = np.zeros((rows.stop - rows.start, block.stop - block.start), np.float32)
            for view, weight, (points, norms) in zip(self.descriptors, self.weights, placed, strict=True):
                if weight > 0:
                    view.add(tile, rows, points, norms, weight / view.scale)
            yield rows, tile

    def other_tiles(self, queries: np.ndarray | None, block: slice) -> Iterator[tuple[slice, np.ndarray]]:
        """``tiles``, except that a training image is infinitely far from itself when ``queries`` is None."""
        for rows, tile in self.tiles(queries, block):
            if queries is None:
                own = np.arange(max(rows.start, block.start), min(rows.stop, block.stop))
                tile[own - rows.start, own - block.start] = np.inf
            yield rows, tile

    def distances(self, queries: np.ndarray | None = None) -> np.ndarray:
        """The whole queries x training matrix in float32, for callers who know that it fits in memory."""
        result = np.empty((len(self if queries is None else queries), len(self)), np.float32)

        def fill(block: slice) -> None:
            for rows, tile in self.tiles(queries, block):
                result[block, rows] = tile.T

        thread_map(fill, self.query_blocks(queries))
        if queries is None:
            np.fill_diagonal(result, 0)
        return result

    def view_distances(self, queries: np.ndarray | None, indices: np.ndarray) -> np.ndarray:
        """Queries x neighbours x descriptors: each descriptor's scaled distance to the images in ``indices``."""
        result = np.empty((*indices.shape, len(self.descriptors)), np.float32)

        def fill(block: slice) -> None:
            needed, where = np.unique(indices[block], return_inverse=True)
            where, across = where.reshape(indices[block].shape), np.arange(block.stop - block.start)[:, None]
            for v, (view, placed) in enumerate(zip(self.descriptors, self.place(queries, block), strict=True)):
                tile = np.zeros((len(needed), len(across)), np.float32)
                view.add(tile, needed, *placed, 1 / view.scale)
                result[block, :, v] = tile[where, across]

        thread_map(fill, self.query_blocks(queries))
        return result

"""How related each training image is to each tag: thesis Eqs. 3.10 and 4.4, shared by notebooks 03 and 04.

Neither an image nor a tag counts as evidence for itself. That changes nothing on unassigned tags, and it
lets chapter 4 doubt an assigned one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from mmlib.core.cells import Cells
from mmlib.core.cooccurrence import cooccurrence, jaccard
from mmlib.core.distances import QUERY_BLOCK, Space
from mmlib.core.neighbours import Nearest, Neighbours
from mmlib.core.reuse import reused
from mmlib.core.threads import blocks, thread_map

REVERSE_NEIGHBOURS = 5
APPROXIMATE_FROM = 50_000  # training images
_CELLS_A_STEP = 128


@dataclass(frozen=True)
class Relatedness:
    """Three images x tags float32 matrices in [0, 1]. NaN means that there was nothing to compare with."""

    #: 1 - (distance to the nearest other image with the tag) / (largest training distance).
    visual: np.ndarray
    #: The largest Jaccard index between the tag and another tag of the image.
    semantic: np.ndarray
    #: The mean reciprocal rank at which images with the tag have this image among their five neighbours.
    reverse: np.ndarray


class _Pass(NamedTuple):
    visuals: list[np.ndarray]  #: for each tagging, images x tags: the distance to the nearest other image with the tag
    neighbours: Neighbours
    largest: float


@njit(cache=True, nogil=True)
def _keep_nearest(tile: np.ndarray, starts: np.ndarray, tags: np.ndarray, nearest: np.ndarray) -> None:
    """Lower ``nearest`` (tags x queries) to the distances of the tile's images that carry each tag."""
    for i in range(tile.shape[0]):
        row = tile[i]
        for tag in tags[starts[i] : starts[i + 1]]:
            best = nearest[tag]
            for q in range(len(row)):
                best[q] = min(best[q], row[q])


@njit(cache=True, nogil=True)
def _best_partner(starts: np.ndarray, tags: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    best = np.full((len(starts) - 1, len(similarity)), -1, np.float32)
    for i in range(len(best)):
        for tag in tags[starts[i] : starts[i + 1]]:
            for other in range(len(similarity)):
                best[i, other] = max(best[i, other], similarity[tag, other])
    return best


def semantic_relatedness(Y: np.ndarray) -> np.ndarray:
    """``Relatedness.semantic`` for the 0/1 tags ``Y``."""
    tags = sparse.csr_array(Y)
    similarity = jaccard(cooccurrence(tags)).astype(np.float32)
    np.fill_diagonal(similarity, -1)
    best = _best_partner(tags.indptr, tags.indices, similarity)
    return np.where(best < 0, np.nan, best)


def reverse_relatedness(neighbours: Neighbours, Y: np.ndarray) -> np.ndarray:
    """``Relatedness.reverse``, from the training images' own neighbours."""
    tags = sparse.csr_array(Y)
    weighted, votes = (
        (neighbours.matrix(w, len(Y)).T @ tags).astype(np.float32).toarray() for w in (neighbours.by_rank, 1)
    )
    return weighted / np.maximum(votes, 1)


def _distance_pass(space: Space, taggings: Sequence[sparse.csr_array], n: int) -> _Pass:
    """The first ``n`` images of ``space`` against all the others."""
    visuals = [np.empty((n, Y.shape[1]), np.float32) for Y in taggings]
    nearest = Nearest(n, min(REVERSE_NEIGHBOURS, len(space) - 1))

    def scan(block: slice) -> float:
        # Non-negative floats order as their bits do, and an integer minimum vectorises.
        best = [np.full((Y.shape[1], block.stop - block.start), np.inf, np.float32) for Y in taggings]
        largest = 0.0
        for rows, tile in space.other_tiles(None, block):
            nearest.offer(block, rows, tile)
            top = tile.max()
            largest = max(largest, top if top < np.inf else tile.max(where=tile < np.inf, initial=0))
            for Y, found in zip(taggings, best, strict=True):
                starts = Y.indptr[rows.start : rows.stop + 1]
                _keep_nearest(tile.view(np.int32), starts, Y.indices, found.view(np.int32))
        for visual, found in zip(visuals, best, strict=True):
            visual[block] = found.T
        return float(largest)

    largest = max(thread_map(scan, blocks(n, QUERY_BLOCK)))
    return _Pass(visuals, nearest.result(), largest)


def _cell_passes(space: Space, taggings: Sequence[sparse.csr_array]) -> _Pass:
    """Each cell's images against its partners only."""
    cells, by_tag, n = Cells(space), [Y.tocsc() for Y in taggings], len(space)
    visuals = [np.empty(Y.shape, np.float32) for Y in taggings]
    found = Neighbours(np.empty((n, REVERSE_NEIGHBOURS), np.int64), np.empty((n, REVERSE_NEIGHBOURS), np.float32))

    def scan(cell: tuple[np.ndarray, np.ndarray]) -> float:
        own, partners = cell
        rows = np.r_[own, np.setdiff1d(partners, own, assume_unique=True)]
        part = _distance_pass(space.part(rows), [Y[rows] for Y in taggings], len(own))
        for visual, distances in zip(visuals, part.visuals, strict=True):
            visual[own] = distances
        found.indices[own], found.distances[own] = rows[part.neighbours.indices], part.neighbours.distances
        return part.largest

    largest = 0.0
    for some in blocks(len(cells.members), _CELLS_A_STEP):
        pairs = zip(cells.members[some], cells.partners(some, by_tag), strict=True)
        largest = max([largest, *thread_map(scan, (pair for pair in pairs if len(pair[0])))])
    return _Pass(visuals, found, largest)


def relatedness(space: Space, tag_matrices: Sequence[np.ndarray]) -> list[Relatedness]:
    """The parts of relatedness for several taggings of the images in ``space``, from one distance pass.

    From ``APPROXIMATE_FROM`` images, each is compared with the partners of its cell, and not with all the others.
    """
    taggings = [sparse.csr_array(Y) for Y in tag_matrices]
    exact = len(space) < APPROXIMATE_FROM
    visuals, neighbours, largest = (
        reused(_distance_pass, space, taggings, len(space)) if exact else _cell_passes(space, taggings)
    )
    for visual in visuals:
        visual[np.isinf(visual)] = np.nan
        np.subtract(1, visual / np.float32(largest or 1), out=visual)
    return [
        Relatedness(visual, semantic_relatedness(Y), reverse_relatedness(neighbours, Y))
        for visual, Y in zip(visuals, tag_matrices, strict=True)
    ]

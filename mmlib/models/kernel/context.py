"""What an image's other tags say about each of its tags. See notebook 07."""

import numpy as np

from mmlib.core.distances import Space
from mmlib.core.metrics import ratio
from mmlib.core.neighbours import search

_NEIGHBOURS, _BY_DISTANCE, _BY_SHARED_TAG = 100, 3.0, 2.0


def kindred_votes(points: np.ndarray, Y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Images x tags: the weighted share of an image's neighbours that carry each tag.

    A neighbour weighs more if it looks alike and if it shares tags with the image. The tag voted on never
    counts as shared, so entry (i, t) does not depend on ``Y[i, t]``.
    """
    found, bits = search(Space(points), None, _NEIGHBOURS, groups), np.packbits(Y, axis=1)
    exponents = -_BY_DISTANCE * found.distances.astype(np.float64) ** 2
    for rank, neighbour in enumerate(found.indices.T):
        exponents[:, rank] += _BY_SHARED_TAG * np.bitwise_count(bits & bits[neighbour]).sum(axis=1)
    weights = np.exp(exponents - exponents.max(axis=1, keepdims=True, initial=-np.inf))
    ayes = found.votes(Y, weights)
    noes = weights.sum(axis=1, keepdims=True) - ayes
    ayes *= np.exp(-_BY_SHARED_TAG * Y)
    return ratio(ayes, ayes + noes)

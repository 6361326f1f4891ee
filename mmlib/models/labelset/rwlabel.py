"""RWLabel: the tag ranking of Liu et al. (2009), applied to the neighbours' tags. See notebook 06."""

import numpy as np
from numba import njit

from mmlib.core.checks import check_choice, check_number
from mmlib.core.distances import Views
from mmlib.core.neighbours import Neighbours
from mmlib.models.labelset.base import WeightedAnnotator

_PRECISION = 1e-5  # the walk stops when its later steps hold less than this share of the probability


@njit(cache=True, nogil=True, fastmath=True)
def _walk(scores: np.ndarray, similarity: np.ndarray, walk: float, n_steps: int) -> None:
    """In place, ``r = walk * P.T @ r + (1 - walk) * v`` over each row's positive entries, starting from ``r = v``."""
    m = scores.shape[1]
    tags, totals, rank, leaving = np.empty(m, np.uint32), np.empty(m), np.empty(m), np.empty(m, np.float32)
    for i in range(len(scores)):
        u, mass = 0, 0.0
        for s in range(m):
            if scores[i, s] > 0:
                tags[u] = s
                u, mass = u + 1, mass + scores[i, s]
        among = np.empty((u, u), np.float32)
        for a in range(u):
            row, total = similarity[tags[a]], np.float32(0)
            for b in range(u):
                among[a, b] = row[tags[b]]
                total += among[a, b]
            totals[a], rank[a] = max(float(total), 1e-20), scores[i, tags[a]] / mass
        for _ in range(n_steps):
            for a in range(u):
                leaving[a] = max(rank[a], 1e-20) / totals[a]  # the floor keeps float32 from denormals
            for a in range(u):
                arriving = np.float32(0)
                for b in range(u):
                    arriving += among[a, b] * leaving[b]  # similarity is symmetric
                rank[a] = walk * arriving + (1 - walk) * scores[i, tags[a]] / mass
        for a in range(u):
            scores[i, tags[a]] = rank[a]


class RWLabel(WeightedAnnotator):
    """Estimates each tag's relevance by a kernel density, then refines it by a random walk among similar tags.

    The density is that of the image among the training images with the tag; ``use_prior`` multiplies it by the tag's
    frequency. With probability ``walk`` the walker moves to another candidate in proportion to their similarity,
    and otherwise restarts from the densities. Similarity is ``visual_share`` of a visual term, which falls with the
    mean squared distance between two tags' images, and the rest ``exp(-normalised Google distance)``.

    Departures: the original ranks an image's own tags and leaves out the prior. Here candidates and density both come
    from the neighbours, and the visual term uses all of a tag's images, not those nearest to the query.
    ``X`` is images x dimensions, laid out as ``views`` says, and ``Y`` is images x tags.
    """

    def __init__(
        self,
        n_neighbours: int = 100,
        bandwidth: float = 0.05,
        walk: float = 0.5,
        visual_share: float = 0.5,
        use_prior: bool = True,
        views: Views = "euclidean",
    ) -> None:
        self.n_neighbours = n_neighbours
        self.bandwidth = bandwidth
        self.walk = walk
        self.visual_share = visual_share
        self.use_prior = use_prior
        self.views = views

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("walk", self.walk, 0, 0.99)
        check_number("visual_share", self.visual_share, 0, 1)
        check_choice("use_prior", self.use_prior, (True, False))

    def _concurrence(self) -> np.ndarray:
        counts = self._cooccurrence().astype(np.float32)
        logs = np.log(np.maximum(np.diag(counts), 1))
        distance = np.maximum.outer(logs, logs) - np.log(np.maximum(counts, 1))
        distance /= np.maximum(np.float32(np.log(len(self.space_))) - np.minimum.outer(logs, logs), 1e-4)
        return np.exp(-distance) * (counts > 0)

    def _resemblance(self) -> np.ndarray:
        """``exp(-D)``, with D two tags' mean squared distance in units of that of any two images."""
        members = (self.tags_ / np.maximum(self.frequency_, 1)).T.astype(np.float32)
        spread = np.zeros((self.n_tags_, self.n_tags_), np.float32)
        for view, weight in zip(self.space_.descriptors, self.space_.weights, strict=True):
            points = view.rows(slice(None))
            norms, means = np.einsum("ij,ij->i", points, points), members @ points
            variance = float(norms.mean() - np.square(points.mean(axis=0)).sum())
            if variance > 0:
                moments = members @ norms
                spread += (np.add.outer(moments, moments) - 2 * (means @ means.T)) * np.float32(weight / (2 * variance))
        return np.exp(-np.clip(spread, 0, 30))

    def _fit_tags(self) -> None:
        self.similarity_ = np.float32(1 - self.visual_share) * self._concurrence()
        if self.visual_share:
            self.similarity_ += np.float32(self.visual_share) * self._resemblance()
        np.fill_diagonal(self.similarity_, 0)

    def _scores(self, found: Neighbours) -> np.ndarray:
        scores = self._votes(found) / (1 if self.use_prior else np.maximum(self.frequency_, 1))
        n_steps = int(np.ceil(np.log(_PRECISION) / np.log(self.walk))) if self.walk else 0
        _walk(scores, self.similarity_, float(self.walk), n_steps)
        return scores

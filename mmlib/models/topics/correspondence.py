"""The correspondence word model: each word picks one of the image's tokens and is drawn from that token's topic.

Summing over the choice of token gives p(w | z) = z̄·β_w, where z̄ holds the topics' shares of the M tokens. Since
log x = ∫ (exp(-t) - exp(-t x)) dt / t, and the tokens' topics are independent under q,

    E[log M z̄·β_w] ≥ ∫ (exp(-t) - G(t)^M) dt / t,    G(t) = Σ_i E[z̄_i] exp(-t β_iw),

with equality when all tokens have the same φ. The integral is a sum over evenly spaced values of log t.
"""

from functools import partial

import numpy as np
from numba import njit
from scipy import sparse

from mmlib.core.checks import check_size
from mmlib.core.threads import thread_map
from mmlib.models.topics.priors import Prior
from mmlib.models.topics.pull import fit_pull
from mmlib.models.topics.tokens import Batch, distributions

#: The spacing of log t. The sum's error falls as exp(-π² / spacing).
_SPACING = 0.75


@njit(cache=True, nogil=True)
def _products(matrices: np.ndarray, chosen: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """``vectors[n] @ matrices[chosen[n]]`` for each n. ``chosen`` is sorted, so one product serves each matrix."""
    products = np.empty((len(vectors), matrices.shape[2]), np.float32)
    starts = np.searchsorted(chosen, np.arange(len(matrices) + 1))
    for m in np.flatnonzero(np.diff(starts)):
        np.dot(vectors[starts[m] : starts[m + 1]], matrices[m], products[starts[m] : starts[m + 1]])
    return products


class _Nodes:
    """The values of t, and all that depends only on them and on β (``table``)."""

    def __init__(self, table: np.ndarray, most_tokens: float) -> None:
        low, high = np.log(1e-5 / most_tokens), np.log(20 / table.min())
        self.t = np.exp(np.arange(low, high + _SPACING, _SPACING)).astype(np.float32)
        check_size((3, *table.shape, len(self.t)), "The table of topics, tags and quadrature nodes")
        scaled = np.minimum(table.T.copy()[:, :, None] * self.t, 40)  # tags x topics x nodes
        self.lost = -np.expm1(-scaled)  # 1 - exp(-t β), as G is too close to 1 for float32
        self.lost_by_node = self.lost.transpose(0, 2, 1).copy()
        self.slope_by_node = (scaled * np.exp(-scaled)).transpose(0, 2, 1).copy()


class _Words:
    """The bound on log p(words | z) for some images. Its matrices have one row for each word of each image."""

    def __init__(self, nodes: _Nodes, topic_counts: np.ndarray, tags: np.ndarray) -> None:
        self.nodes, self.shape = nodes, tags.shape
        self.tags, self.images = np.divmod(np.flatnonzero(tags.view(bool).T), len(tags))
        totals = topic_counts.sum(axis=1, keepdims=True)
        self.totals, self.shares = totals[self.images], (topic_counts / totals)[self.images]
        self.n_tokens = np.maximum(self.totals, 1)
        self.log_g = np.log1p(-np.minimum(_products(nodes.lost, self.tags, self.shares), 1 - 1e-7))

    def _power(self, exponent: np.ndarray) -> np.ndarray:
        return np.exp(np.maximum(exponent * self.log_g, -40))

    def _by_topic(self, matrices: np.ndarray) -> np.ndarray:
        return _SPACING * self.n_tokens * _products(matrices, self.tags, self._power(self.n_tokens - 1))

    def bound(self) -> np.ndarray:
        integrals = _SPACING * (np.exp(-self.nodes.t) - self._power(self.n_tokens)).sum(axis=1)
        return np.bincount(self.images, integrals - np.log(self.n_tokens[:, 0]), self.shape[0])

    def pull(self) -> np.ndarray:
        return _sums(self._by_topic(self.nodes.lost_by_node) / self.totals, self.images, self.shape[0])

    def word_counts(self) -> np.ndarray:
        """Topics x tags: how many of the words each topic is expected to have drawn."""
        return _sums(self.shares * self._by_topic(self.nodes.slope_by_node), self.tags, self.shape[1]).T


def _sums(rows: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The sum of the rows in each group."""
    ones, starts = np.ones(len(rows), np.float32), np.arange(len(rows) + 1)
    return sparse.csc_array((ones, groups, starts), (n_groups, len(rows))) @ rows


class Correspondence:
    """``table`` (topics x tags) is β, each topic's distribution over words, smoothed by ``pseudo_count``."""

    def __init__(self, pseudo_count: float) -> None:
        self.pseudo_count = pseudo_count

    def start(self, batches: list[Batch]) -> None:
        """Fit β to the visual topics, by the EM of a mixture whose weights z̄ are known."""
        shares = distributions(np.vstack([batch.topic_counts for batch in batches]), 0)
        carriers = [shares[tag] for tag in np.vstack([batch.tags for batch in batches]).T == 1]
        self.table = distributions(np.column_stack([rows.sum(axis=0) for rows in carriers]), self.pseudo_count)
        for _ in range(20):
            gains = [(1 / (rows @ word)) @ rows for rows, word in zip(carriers, self.table.T.copy(), strict=True)]
            self.table = distributions(self.table * np.column_stack(gains), self.pseudo_count)

    def e_step(self, batches: list[Batch], topics: np.ndarray, prior: Prior) -> float:
        """Improve φ. Returns the bound's terms that hold codewords and words, with entropy."""
        most_tokens = max(float(batch.topic_counts.sum(axis=1).max()) for batch in batches)
        terms = partial(_Words, _Nodes(self.table, max(most_tokens, 1)))

        def sweep(batch: Batch) -> float:
            bound, words = fit_pull(batch, topics, prior.log_weights(batch.q), terms)
            batch.word_counts = words.word_counts()
            return bound

        return sum(thread_map(sweep, batches))

    def m_step(self, batches: list[Batch]) -> None:
        self.table = distributions(np.sum([batch.word_counts for batch in batches], axis=0), self.pseudo_count)

    def log_prior(self) -> float:
        return self.pseudo_count * float(np.log(self.table).sum(dtype=np.float64))

    def probabilities(self, shares: np.ndarray) -> np.ndarray:
        """Images x tags: the chance that a word of the image is this tag, given its topic ``shares`` (z̄)."""
        return shares @ self.table

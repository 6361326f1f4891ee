"""The regression word model: each tag is present or absent, by a logistic regression on the image's topic shares z̄.

The shares sum to 1, so the bias τ folds into the weights: ``weights`` is A + τ. Two bounds make the expected
log-likelihood tractable. Jaakkola and Jordan's, with ξ at its best, needs only E[x] and E[x²] of a tag's logit x.
And E[x²] is at most what M independent draws from z̄ would give, (1 - 1/M) E[x]² + z̄·weights² / M, with equality
when all tokens have the same φ. The words then see φ only through z̄, so they pull on all tokens alike.
"""

from functools import partial

import numpy as np
from scipy.special import expit, logit

from mmlib.core.conjugate import conjugate_gradients, row_dot
from mmlib.core.threads import blocks, thread_map
from mmlib.models.topics.ascent import climb
from mmlib.models.topics.priors import Prior
from mmlib.models.topics.pull import fit_pull
from mmlib.models.topics.tokens import Batch

#: The precision of a wide Gaussian prior on τ, without which an unused tag's bias would fall for ever.
_BIAS_RIDGE = 0.01
_TAG_BLOCK = 32


class _Logits:
    """The bound on log p(tags | z) for some images and some tags. Its matrices are tags x images."""

    def __init__(self, weights: np.ndarray, topic_counts: np.ndarray, tags: np.ndarray) -> None:
        self.n_tokens = topic_counts.sum(axis=1)
        self.weights, self.shares = weights, topic_counts / self.n_tokens[:, None]
        self.signs = np.ascontiguousarray(tags.T) - np.float32(0.5)
        self.noise = 1 / np.maximum(self.n_tokens, 1)
        self.mean = weights @ self.shares.T
        self.xi = np.sqrt((1 - self.noise) * self.mean**2 + self.noise * (weights**2 @ self.shares.T) + 1e-8)

    def terms(self) -> np.ndarray:
        return self.signs * self.mean - self.xi / 2 - np.log(1 + np.exp(-np.minimum(self.xi, 50)))

    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each term's derivatives with respect to E[x], and to -z̄·weights²."""
        lam = np.tanh(self.xi / 2) / (4 * self.xi)
        return self.signs - 2 * (1 - self.noise) * lam * self.mean, lam * self.noise

    def bound(self) -> np.ndarray:
        return self.terms().sum(axis=0)

    def pull(self) -> np.ndarray:
        linear, quadratic = self.slopes()
        return (linear.T @ self.weights - quadratic.T @ self.weights**2) / self.n_tokens[:, None]


class Regression:
    """``weights`` (tags x topics) is a tag's logit in an image of one topic. ``ridge`` shrinks it to the row's mean."""

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    @property
    def table(self) -> np.ndarray:
        """Topics x tags: each tag's logit in an image of one topic."""
        return self.weights.T

    def start(self, batches: list[Batch]) -> None:
        """Fit the regressions to the visual topics, on which the words do not pull yet."""
        tags, n_topics = np.vstack([batch.tags for batch in batches]), batches[0].topic_counts.shape[1]
        odds = logit((tags.sum(axis=0) + 0.5) / (len(tags) + 1))
        self.weights = np.repeat(odds[:, None], n_topics, axis=1).astype(np.float32)
        for _ in range(6):
            self.m_step(batches)

    def e_step(self, batches: list[Batch], topics: np.ndarray, prior: Prior) -> float:
        """Improve φ (Eq. 2.5, corrected). Returns the bound's terms that hold codewords and words, with entropy."""
        terms = partial(_Logits, self.weights)
        return sum(thread_map(lambda batch: fit_pull(batch, topics, prior.log_weights(batch.q), terms)[0], batches))

    def _shrinkage(self, weights: np.ndarray) -> np.ndarray:
        """The gradient of the penalty ridge |A|² / 2 + _BIAS_RIDGE τ² / 2, in each row."""
        bias = weights.mean(axis=1, keepdims=True)
        return self.ridge * (weights - bias) + _BIAS_RIDGE / weights.shape[1] * bias

    def m_step(self, batches: list[Batch]) -> None:
        """One Newton step for each tag.

        The thesis's closed form holds ξ fixed, which overstates a rare tag's curvature many times and so crawls.
        """
        topic_counts = np.vstack([batch.topic_counts for batch in batches])
        tags = np.vstack([batch.tags for batch in batches])

        def improve(some: slice) -> np.ndarray:
            weights, present = self.weights[some], np.asfortranarray(tags[:, some])
            now = _Logits(weights, topic_counts, present)
            linear, quadratic = now.slopes()
            from_noise = 2 * quadratic @ now.shares
            gradient = linear @ now.shares - from_noise * weights - self._shrinkage(weights)
            odds = np.exp(-np.minimum(now.xi, 50))
            variances = odds / (1 + odds) ** 2

            def curvature(x: np.ndarray) -> np.ndarray:
                return (variances * (x @ now.shares.T)) @ now.shares + from_noise * x + self._shrinkage(x)

            def value(logits: _Logits) -> np.ndarray:
                return logits.terms().sum(axis=1) - row_dot(logits.weights, self._shrinkage(logits.weights)) / 2

            def objective(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
                return value(_Logits(x, topic_counts, present[:, rows]))

            diagonal = variances @ now.shares**2 + from_noise + self.ridge
            direction = conjugate_gradients(gradient, curvature, diagonal, steps=5)
            return climb(objective, weights, value(now), direction, limit=20)[0]

        self.weights = np.vstack(thread_map(improve, blocks(len(self.weights), _TAG_BLOCK)))

    def log_prior(self) -> float:
        return -float(row_dot(self.weights, self._shrinkage(self.weights)).sum()) / 2

    def probabilities(self, shares: np.ndarray) -> np.ndarray:
        """Images x tags: the chance that each tag is present, given the image's topic ``shares`` (z̄)."""
        return expit(shares @ self.table)

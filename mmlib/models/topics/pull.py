"""How the words reach the topics, when their bound is a concave function of an image's topic counts alone.

The best φ is then φ_vi ∝ π_iv exp(prior's log weight + pull_i), where the pull is that function's gradient at
the topic counts that this very φ gives. The fixed point is approached by steps that never lower the bound.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mmlib.core.conjugate import row_dot
from mmlib.models.topics.ascent import climb
from mmlib.models.topics.tokens import Assignment, Batch, floored

_MAX_STEPS = 10


class WordTerms(Protocol):
    """A word model's view of some images, made from their topic counts and their tags."""

    def bound(self) -> np.ndarray:
        """A lower bound on each image's E[log p(words | z)]."""

    def pull(self) -> np.ndarray:
        """Images x topics: the bound's gradient with respect to the topic counts, up to a constant per image."""


def fit_pull[Terms: WordTerms](
    batch: Batch, topics: np.ndarray, log_weights: np.ndarray, word_terms: Callable[[np.ndarray, np.ndarray], Terms]
) -> tuple[float, Terms]:
    """Update the pull (``batch.words``) and the batch's counts.

    Returns E[log p(v | z) + log p(words | z) - log q(z)] summed over the batch, and the final word terms.
    """
    everyone, log_weights = np.arange(len(batch.counts)), floored(log_weights).astype(np.float64)
    tokens: Assignment
    words: Terms

    def objective(pull: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nonlocal tokens, words
        tokens = Assignment(batch.counts[rows], topics, log_weights[rows] + pull)
        words = word_terms(tokens.topic_counts, batch.tags[rows])
        return tokens.bound() + words.bound() + row_dot(tokens.topic_counts, log_weights[rows])

    pull = np.zeros_like(batch.topic_counts) if batch.words is None else batch.words
    value = objective(pull, everyone)
    for step in range(_MAX_STEPS):
        counts, change = tokens.topic_counts, words.pull() - pull
        change -= (row_dot(counts, change) / counts.sum(axis=1))[:, None]
        # To second order, no φ can gain more than this. With many tokens, the first step leaves nothing.
        if step and np.sum(counts * change**2) / 2 < 1e-6 * counts.sum():
            break
        pull, value = climb(objective, pull, value, change, limit=4)
        if len(tokens.topic_counts) < len(everyone):  # the last evaluation was of halved steps only
            value = objective(pull, everyone)
    batch.words, batch.topic_counts, batch.codeword_counts = pull, tokens.topic_counts, tokens.codeword_counts()
    return float(value.sum() - np.sum(batch.topic_counts * log_weights)), words

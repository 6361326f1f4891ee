"""Sharing an image's tokens among topics by matrix products.

When the words pull on all of an image's tokens alike, or are absent, a token of codeword v has
φ_vi ∝ π_iv u_i for one vector of weights u per image. Sums over φ are then products, and φ is never stored.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mmlib.core.conjugate import row_dot

#: Weights stay above exp(-20) of an image's largest: smaller products are denormal in float32, and far slower.
_LOG_FLOOR = -20.0
#: Added to every count of a codeword in a topic, so that no probability is 0.
PSEUDO_COUNT = 0.01


@dataclass
class Batch:
    """Some training images and all that the E-step has inferred about them."""

    counts: np.ndarray  #: images x codewords
    tags: np.ndarray  #: images x tags
    topic_counts: np.ndarray = field(init=False)  #: images x topics: Σ_m φ_m
    q: np.ndarray = field(init=False)  #: the parameters of q(θ); see ``priors``
    codeword_counts: np.ndarray = field(init=False)  #: topics x codewords: the tokens that each topic explains
    word_counts: np.ndarray = field(init=False)  #: topics x tags, likewise; correspondence models only
    words: Any = None  #: the word model's own variational parameters


def floored(log_weights: np.ndarray) -> np.ndarray:
    """Log weights in float32, shifted so that each row's largest is 0, and floored."""
    return np.maximum(log_weights - log_weights.max(axis=1, keepdims=True), _LOG_FLOOR).astype(np.float32)


def distributions(counts: np.ndarray, pseudo_count: float) -> np.ndarray:
    """Each row's counts, smoothed and scaled to sum to 1."""
    smoothed = counts + pseudo_count
    return smoothed / smoothed.sum(axis=1, keepdims=True)


class Assignment:
    """φ_vi ∝ π_iv u_i for the images of ``counts``, given ``topics`` (π) and ``log_weights`` (log u)."""

    def __init__(self, counts: np.ndarray, topics: np.ndarray, log_weights: np.ndarray) -> None:
        self._counts, self._topics, self._log_weights = counts, topics, floored(log_weights)
        self._weights = np.exp(self._log_weights)
        self._normalisers = self._weights @ topics
        self._ratios = counts / self._normalisers
        self.topic_counts = self._weights * (self._ratios @ topics.T)

    def codeword_counts(self) -> np.ndarray:
        """Topics x codewords: the statistic from which the M-step estimates π."""
        return self._topics * (self._weights.T @ self._ratios)

    def bound(self) -> np.ndarray:
        """Each image's E[log p(v | z) - log q(z)]."""
        evidence = (self._counts * np.log(self._normalisers)).sum(axis=1).astype(np.float64)
        return evidence - row_dot(self.topic_counts.astype(np.float64), self._log_weights)

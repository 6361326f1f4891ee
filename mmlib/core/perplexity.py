"""How well predicted distributions foresee the words or codewords that were counted."""

import numpy as np

from mmlib.core.metrics import ratio


def hold_out(counts: np.ndarray, share: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    """Split whole-number counts token by token: those to infer from, and a random ``share`` to score."""
    held = np.random.default_rng(0).binomial(counts.astype(np.int64), share).astype(np.float32)
    return counts - held, held


def surprise(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each image's mean of -log p over the items in ``counts``, or 0 if it has none. Perplexity is its exponential.

    The scores are first scaled to sum to 1, so that chances of presence compare with distributions over words.
    """
    logs = np.log(np.maximum(scores / scores.sum(axis=1, keepdims=True), 1e-30))
    return ratio(-(counts * logs).sum(axis=1, dtype=np.float64), counts.sum(axis=1))

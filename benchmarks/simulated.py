"""Simulated inputs for timing. No method was tuned on them, and their scores mean nothing beyond a sanity check."""

import numpy as np


def long_tailed_tags(n: int, n_tags: int = 100) -> np.ndarray:
    """About four tags per image, which follow one of 20 themes."""
    rng = np.random.default_rng(7)
    themes = rng.gamma(0.3, size=(20, n_tags)) / np.arange(1, n_tags + 1) ** 0.7
    chances = 4 * themes / themes.sum(axis=1, keepdims=True)
    return (rng.random((n, n_tags)) < chances[rng.integers(20, size=n)]).astype(np.uint8)


def counts_for(tags: np.ndarray, width: int, seed: int = 0) -> np.ndarray:
    """Codeword counts: each tag adds its own pattern to a background that has nothing to do with the tags."""
    rng = np.random.default_rng(seed)
    patterns, backgrounds = rng.gamma(0.2, 0.5, (tags.shape[1], width)), rng.gamma(0.3, 3, (40, width))
    counts = np.empty((len(tags), width), np.float32)
    for start in range(0, len(tags), 10_000):
        block = tags[start : start + 10_000]
        background = rng.dirichlet(np.full(40, 0.1), len(block)) @ backgrounds
        counts[start : start + 10_000] = rng.poisson(block @ patterns + background)
    return counts

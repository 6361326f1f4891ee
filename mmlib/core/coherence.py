"""Whether words belong together: in a topic, in an image's predicted tags, and among neighbouring images."""

import numpy as np

from mmlib.core.cooccurrence import cooccurrence
from mmlib.core.distances import Space
from mmlib.core.metrics import ratio
from mmlib.core.neighbours import search


def frequent_pairs(tags: np.ndarray, share: float) -> np.ndarray:
    """Tags x tags booleans: the ordered pairs (a, b) where over ``share`` of the images with a also have b."""
    together = cooccurrence(tags)
    return (together > share * np.diag(together)[:, None]) & ~np.eye(len(together), dtype=bool)


def recalled(pairs: np.ndarray, top_words: np.ndarray) -> np.ndarray:
    """For each of the ``pairs``, whether some topic has both words among its ``top_words`` (one row per topic)."""
    found = np.zeros_like(pairs)
    found[top_words[:, :, None], top_words[:, None, :]] = True
    return found[pairs]


def out_of_place(predicted: np.ndarray, truth: np.ndarray, training_tags: np.ndarray) -> np.ndarray:
    """Each image's share of wrong words that no training image joins with any of its true tags; NaN if untagged."""
    company = truth @ cooccurrence(training_tags) + truth
    return np.where(truth.any(axis=1), (predicted * (company == 0)).sum(axis=1) / predicted.sum(axis=1), np.nan)


def hellinger_neighbours(known: np.ndarray, new: np.ndarray, k: int) -> np.ndarray:
    """For each row of ``new`` distributions, the numbers of the ``k`` rows of ``known`` that are nearest to it."""
    return search(Space(np.sqrt(known, dtype=np.float32), "euclidean"), np.sqrt(new, dtype=np.float32), k).indices


def tag_overlap(tags: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each image's mean Jaccard index with its ``others`` (images x neighbours x tags)."""
    return ratio((tags[:, None] & others).sum(axis=2), (tags[:, None] | others).sum(axis=2)).mean(axis=1)

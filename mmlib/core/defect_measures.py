"""How well scores of the training images find the defects in their given tags. Each measure has one value per image."""

import numpy as np

from mmlib.core.ranking import top_k


def wrong_tag_auc(scores: np.ndarray, clean: np.ndarray, given: np.ndarray) -> np.ndarray:
    """For each image, the share of all right tags that outscore its wrong ones (ties count half); NaN without any.

    The mean over images, weighted by their numbers of wrong tags, is the AUC among all given tags.
    """
    right, (rows, columns) = np.sort(scores[(given & clean) > 0]), np.nonzero(given > clean)
    below = sum(np.searchsorted(right, scores[rows, columns], side) for side in ("left", "right")) / 2
    sums, counts = np.bincount(rows, 1 - below / len(right), len(clean)), np.bincount(rows, minlength=len(clean))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def hidden_tag_hits(scores: np.ndarray, clean: np.ndarray, given: np.ndarray) -> np.ndarray:
    """For each image, whether a tag that it lost is among its three best absent ones; NaN if it lost none."""
    lost = clean > given
    found = top_k(np.where(given, -np.inf, scores), 3) & lost
    return np.where(lost.any(axis=1), found.any(axis=1), np.nan)

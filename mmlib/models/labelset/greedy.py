"""LSLabel's greedy loop, compiled. ``LSLabel.explain`` is the same choice written for all labels at once.

A divergence costs a pass over the vocabulary, but the gain made from it never exceeds 1. A label's vote therefore
bounds its relevance, and most candidates are dismissed on their vote alone.
"""

import numpy as np
from numba import njit

#: The least gain. When no label is informative (one tag per image, say), the votes decide, not rounding errors.
MIN_GAIN = 1e-4


@njit(cache=True, nogil=True, fastmath=True)
def _gain(likelihood: np.ndarray, log_likelihood: np.ndarray, posterior: np.ndarray) -> float:
    """``1 - exp(-KL)`` for the label whose rows of P(s | s') and of its logarithm are given."""
    evidence = expected_log = 0.0
    for j in range(len(posterior)):
        joint = likelihood[j] * posterior[j]
        evidence += joint
        expected_log += joint * log_likelihood[j]
    return max(1 - evidence * np.exp(-expected_log / evidence), MIN_GAIN)


@njit(cache=True, nogil=True, fastmath=True)
def _add(likelihood: np.ndarray, gram: np.ndarray, posterior: np.ndarray, overlap: np.ndarray) -> None:
    """Take a label into the set: Bayes' rule for the posterior, and its dot products with all label vectors."""
    evidence = 0.0
    for j in range(len(posterior)):
        posterior[j] *= likelihood[j]
        evidence += posterior[j]
        overlap[j] += gram[j]
    posterior *= 1 / evidence


@njit(cache=True, nogil=True)
def choose(
    votes: np.ndarray,
    taken: np.ndarray,
    prior: np.ndarray,
    likelihood: np.ndarray,
    log_likelihood: np.ndarray,
    gram: np.ndarray,
    lengths: np.ndarray,
    tie_break: np.ndarray,
    eta: float,
    use_gain: bool,
    chosen: np.ndarray,
) -> None:
    """Fill ``chosen`` (images x steps) with the labels added to the sets ``taken``, which grow in place."""
    m = len(prior)
    posterior, overlap, relevance = np.empty(m), np.empty(m), np.empty(m)
    candidates, first_gains = np.empty(m, np.int64), np.zeros(m)

    def gain(s: int, size: int) -> float:
        if not use_gain:
            return 1.0
        if size == 0 and first_gains[s] == 0:  # from the empty set, it is the same for every image
            first_gains[s] = _gain(likelihood[s], log_likelihood[s], prior)
        return _gain(likelihood[s], log_likelihood[s], posterior) if size else first_gains[s]

    for i in range(len(votes)):
        vote, count, size, squared = votes[i], 0, 0, 0.0
        for s in range(m):
            posterior[s], overlap[s] = prior[s], 0.0
        for s in range(m):
            if taken[i, s]:
                size, squared = size + 1, squared + 2 * overlap[s] + gram[s, s]
                _add(likelihood[s], gram[s], posterior, overlap)
            elif vote[s] > 0:
                candidates[count] = s
                count += 1
        for step in range(chosen.shape[1]):
            inverse = 1 / np.sqrt(squared) if squared > 0 else 0.0
            weight = eta if size else 1.0

            # The largest relevance, trying the largest votes first. A relevance of -1 is not known yet.
            top, bar = 0.0, 0.0
            for s in candidates[:count]:
                relevance[s], bar = -1.0, max(bar, vote[s])
            while bar > top:
                bar = max(bar / 2, top)
                following = 0.0
                for s in candidates[:count]:
                    if vote[s] < bar:
                        following = max(following, vote[s])
                    elif relevance[s] < 0 and vote[s] > top:
                        relevance[s] = vote[s] * gain(s, size)
                        top = max(top, relevance[s])
                bar = following

            # The best objective. The most relevant label scores at least `weight`, so nothing below that can win.
            best, place, label = weight - 1e-9, -1, -1
            for c in range(count):
                s = candidates[c]
                fit = (1 - weight) * overlap[s] * inverse / lengths[s]
                if relevance[s] < 0 and weight * (vote[s] / top) + fit > best:
                    relevance[s] = vote[s] * gain(s, size)
                if relevance[s] >= 0 and weight * (relevance[s] / top) + fit > best:
                    best, place, label = weight * (relevance[s] / top) + fit, c, s
            if count:
                count -= 1
                for c in range(place, count):
                    candidates[c] = candidates[c + 1]
            else:  # the neighbours' labels have run out
                best = -1.0
                for s in range(m):
                    if not taken[i, s] and overlap[s] * inverse / lengths[s] + tie_break[s] > best:
                        best, label = overlap[s] * inverse / lengths[s] + tie_break[s], s

            chosen[i, step] = label
            if label >= 0:
                taken[i, label] = 1
                size, squared = size + 1, squared + 2 * overlap[label] + gram[label, label]
                if step + 1 < chosen.shape[1]:
                    _add(likelihood[label], gram[label], posterior, overlap)

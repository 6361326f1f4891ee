"""Where EM starts: first topics, and cheap iterations on the pictures alone before the words join."""

import numpy as np
from sklearn.preprocessing import normalize

from mmlib.core.threads import thread_map
from mmlib.models.topics.tokens import PSEUDO_COUNT, Assignment, distributions

_MOST_STEP = 0.7  # in logarithms: about a doubling


def tagged_topics(counts: np.ndarray, tags: np.ndarray, n_topics: int, random: np.random.RandomState) -> np.ndarray:
    """Topics x codewords: for each topic, the mean histogram of the images tagged like one random image.

    The words are too few to lead EM far from where it starts, so the start is where they matter most. Rare tags
    count more in the likeness. A little noise parts equal topics, which EM would keep equal.
    """
    seeds = np.resize(random.permutation(len(counts)), n_topics)
    profiles = normalize(tags / np.sqrt(np.maximum(tags.sum(axis=0), 1), dtype=np.float32))
    means = distributions((profiles[seeds] @ profiles.T) ** 2 @ counts + counts[seeds], PSEUDO_COUNT)
    return distributions(means * random.gamma(100, size=means.shape).astype(np.float32), 0)


def random_topics(counts: np.ndarray, tags: np.ndarray, n_topics: int, random: np.random.RandomState) -> np.ndarray:
    """Topics x codewords: noisy copies of the overall histogram. They need some 50 iterations to take shape."""
    noise = random.gamma(2, size=(n_topics, counts.shape[1])).astype(np.float32)
    return distributions((counts.sum(axis=0) + PSEUDO_COUNT) * noise, 0)


FIRST_TOPICS = {"tags": tagged_topics, "random": random_topics}


def _carried(new: np.ndarray, last: np.ndarray, momentum: float) -> np.ndarray:
    """``new``, moved on by a share of its step from ``last``. The step is in logarithms, so nothing turns negative."""
    if not momentum:
        return new
    return new * np.exp(np.float32(momentum) * np.clip(np.log(new / last), -_MOST_STEP, _MOST_STEP))


def visual_em(
    counts: list[np.ndarray], topics: np.ndarray, n_iter: int, momentum: float = 0.0
) -> tuple[np.ndarray, list[np.ndarray]]:
    """``topics``, improved from the pictures alone, and the topic counts of each batch of codeword ``counts``.

    Each image's proportions are a point estimate here, so an iteration is just three matrix products. EM takes many
    small steps in one direction. With ``momentum``, each starts from a little further along it (Nesterov's method).
    """
    topic_counts = [np.ones((len(batch), len(topics)), np.float32) for batch in counts]
    last_weights = topic_counts.copy()

    def sweep(i: int) -> np.ndarray:
        weights = topic_counts[i] + PSEUDO_COUNT
        assignment = Assignment(counts[i], ahead, np.log(_carried(weights, last_weights[i], carry)))
        topic_counts[i], last_weights[i] = assignment.topic_counts, weights
        return assignment.codeword_counts()

    last = topics
    for done in range(n_iter):
        carry = momentum if done > 1 else 0
        ahead = distributions(_carried(topics, last, carry), 0) if carry else topics
        last, topics = topics, distributions(np.sum(thread_map(sweep, range(len(counts))), axis=0), PSEUDO_COUNT)
    return topics, topic_counts

"""From ridge scores to probabilities, allowing for tags that are missing or wrong. See notebook 07."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from mmlib.core.groups import sums_of_others
from mmlib.core.metrics import ratio

_KNEE, _BINS = 0.05, 96
#: Where the weights of ``_terms`` start, and stay when there are few images. Only the last may be negative.
_PRIOR = np.array([3.0, 1.0, 1.0, 0.5, -2.0])
#: The share of true tags that are missing, and of given tags that are wrong: start, lowest, highest.
_MISSING, _WRONG = (0.1, 0.005, 0.8), (0.02, 0.01, 0.9)
#: Taggers omit the same tags on like pictures, which no ceiling reveals. So an absence is never trusted beyond this.
_LEAST_MISSING = 0.05


def _terms(scores: np.ndarray, counts: np.ndarray, n: int) -> list[np.ndarray]:
    """What the log-odds are linear in. A small score says more about a rare tag than about a common one."""
    frequency = (counts + 0.5) / (n + 1)
    rarity = np.log(frequency) / np.log(0.5 / (n + 1))
    bent = np.arcsinh(scores / _KNEE)
    return [scores, bent * rarity, bent * (1 - rarity), logit(frequency), np.ones_like(frequency)]


def _cells(scores: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pairs of an image and a tag, pooled by tag, answer and score: each pool's tag, answer, mean score and size."""
    level = np.clip((np.arcsinh(scores / _KNEE) + 4) * (_BINS / 8), 0, _BINS - 1).astype(np.int64)
    pool = ((np.arange(Y.shape[1]) * 2 + Y) * _BINS + level).ravel()
    sizes, totals = np.bincount(pool), np.bincount(pool, scores.ravel())
    used = np.flatnonzero(sizes)
    return used // (2 * _BINS), used // _BINS % 2, totals[used] / sizes[used], sizes[used]


def expected_f1(proba: np.ndarray) -> np.ndarray:
    """Each tag's F1 if it were drawn with its held-out probabilities: it would be right sum(p²) times in sum(p)."""
    return ratio(np.square(proba).sum(axis=0), proba.sum(axis=0))


class Calibration:
    """Each tag's curve from a score to the probability p that the tag truly applies.

    It is fitted by maximum likelihood to leave-one-out ``scores`` and given tags ``Y`` (both images x tags).
    A tag is given with probability ``p (1 - missing) + (1 - p) stray``, so the floor and the ceiling of the
    curve estimate the defects. Slope and offset follow a tag's frequency: a rare tag, or a new one, borrows
    its curve from the others.
    """

    def __init__(self, scores: np.ndarray, Y: np.ndarray) -> None:
        self.n, counts = len(Y), Y.sum(axis=0, dtype=np.float64)
        tag, given, score, sizes = _cells(scores, Y)
        terms = np.column_stack(_terms(score, counts[tag] - given, self.n))
        density = min(Y.mean(), 0.2)  # keeps the floor below the ceiling
        prior = np.r_[_PRIOR, logit([_MISSING[0], _WRONG[0]])]

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            p, (missing, wrong) = expit(terms @ theta[:-2]), expit(theta[-2:])
            q = p * (1 - missing) + (1 - p) * wrong * density
            pull = sizes * (q - given) / (q * (1 - q))
            by_weights = terms.T @ (pull * (1 - missing - wrong * density) * p * (1 - p))
            by_rates = [-pull @ p * missing * (1 - missing), pull @ (1 - p) * density * wrong * (1 - wrong)]
            value = -sizes @ np.log(np.where(given, q, 1 - q)) + np.sum((theta - prior) ** 2) / 2
            return value / counts.sum(), (np.r_[by_weights, by_rates] + theta - prior) / counts.sum()

        bounds = [*[(0, None)] * 4, (None, None), logit(_MISSING[1:]), logit(_WRONG[1:])]
        found = minimize(loss, prior, jac=True, bounds=bounds, options={"ftol": 1e-12, "gtol": 1e-7})
        theta, self.loss = found.x, found.fun
        self.weights, self.missing, self.stray = theta[:-2], expit(theta[-2]), expit(theta[-1]) * density

    def log_odds(self, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Images x tags, for tags that were given ``counts`` times."""
        terms = _terms(scores.astype(np.float64), counts, self.n)
        return sum((weight * term for weight, term in zip(self.weights, terms, strict=True)), np.zeros(scores.shape))

    def held_out_log_odds(self, scores: np.ndarray, Y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """``log_odds`` of training images, whose own tags and their group's are left out of the counts as well."""
        return self.log_odds(scores, sums_of_others(Y, groups))

    def evidence(self, Y: np.ndarray) -> np.ndarray:
        """What a given or an absent tag adds to the log-odds that it truly applies (Bayes' rule)."""
        missing = max(self.missing, _LEAST_MISSING)
        return np.log(np.where(Y, (1 - missing) / self.stray, missing / (1 - self.stray)))

"""LSLabel (Zhou and Tian): label an image with a set that is relevant as a whole. See notebook 06."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from mmlib.core.checks import check_choice, check_number, check_tags
from mmlib.core.cooccurrence import jaccard
from mmlib.core.distances import Views
from mmlib.core.metrics import ratio
from mmlib.core.neighbours import Neighbours
from mmlib.core.threads import blocks, thread_map
from mmlib.models.labelset.base import BLOCK, WeightedAnnotator
from mmlib.models.labelset.greedy import MIN_GAIN, choose


class Step(NamedTuple):
    """One greedy step. ``label`` has one entry per image (-1 if none was left); the others are images x labels."""

    label: np.ndarray
    vote: np.ndarray  #: P(s, I), as a share of the neighbours' similarity
    divergence: np.ndarray  #: KL(P(. | set + s) || P(. | set)), in nats
    relevance: np.ndarray  #: R: vote times gain, over the largest such product among the candidates
    correlation: np.ndarray  #: C: the cosine between the label's vector and the set's
    objective: np.ndarray  #: eta R + (1 - eta) C, and -inf for a label that cannot be chosen


class LSLabel(WeightedAnnotator):
    """Adds, one at a time, the neighbours' label with the best ``eta * relevance + (1 - eta) * correlation``.

    Relevance is the label's vote times its gain ``1 - exp(-KL)``, where KL measures how far the label moves the
    distribution over all labels; ``use_gain=False`` leaves the gain out. Correlation is the cosine between the label's
    and the set's rows of Jaccard coefficients. ``X`` is images x dimensions, laid out as ``views`` says (see
    ``mmlib.core.distances``), and ``Y`` is images x tags.

    The method yields an order, not scores. ``decision_function`` gives the first ``set_size`` labels the scores
    ``set_size + 1`` down to 2, and the rest their votes, which are at most 1. ``predict`` is greedy at any length.

    Departures from the paper: co-occurrence counts get a zero diagonal, then ``smoothing``; sums run over the
    whole vocabulary; relevance is scaled to a maximum of 1, and alone picks the first label; candidates are the
    neighbours' labels, and correlation alone decides once they run out; the set's vector is normalised once.
    """

    def __init__(
        self,
        n_neighbours: int = 100,
        bandwidth: float = 0.05,
        eta: float = 0.9,
        smoothing: float = 0.01,
        use_gain: bool = True,
        set_size: int = 6,
        views: Views = "euclidean",
    ) -> None:
        self.n_neighbours = n_neighbours
        self.bandwidth = bandwidth
        self.eta = eta
        self.smoothing = smoothing
        self.use_gain = use_gain
        self.set_size = set_size
        self.views = views

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("eta", self.eta, 0, 1)
        check_number("smoothing", self.smoothing, 1e-12, 1e12)
        check_choice("use_gain", self.use_gain, (True, False))
        check_number("set_size", self.set_size, 1, integer=True)

    def _fit_tags(self) -> None:
        counts = self._cooccurrence()
        vectors = jaccard(counts).astype(np.float32)
        self.gram_ = vectors @ vectors.T
        self.lengths_ = np.sqrt(np.maximum(np.diag(self.gram_), 1), dtype=np.float64)  # an unused label's vector is 0
        np.fill_diagonal(counts, 0)
        counts += self.smoothing
        totals = counts.sum(axis=0)
        self.prior_ = totals / totals.sum()
        self.likelihood_ = np.divide(counts, totals, out=vectors, casting="same_kind")  # [s, s'] is P(s | s')
        self.log_likelihood_ = np.log(self.likelihood_)
        self.tie_break_ = 1e-9 * self.frequency_ / self.frequency_.max()  # of equally correlated labels, the commonest

    def _sets(self, sets: Any, n_rows: int | None = None) -> np.ndarray:
        check_is_fitted(self)
        self._check_columns("Y", sets)
        sets = check_tags(sets, n_rows, "given")
        if sets.shape[1] != self.n_tags_:
            raise ValueError(f"given has {sets.shape[1]} columns, but the vocabulary has {self.n_tags_} tags.")
        return sets

    def posterior(self, given: Any) -> np.ndarray:
        """Sets x labels: P(s' | set) for each row of ``given`` (0/1). The empty set gives the prior."""
        return softmax(self._sets(given).astype(np.float64) @ self.log_likelihood_ + np.log(self.prior_), axis=1)

    def divergence(self, given: Any) -> np.ndarray:
        """Sets x labels: how far adding each label would move each set's posterior (KL divergence, in nats)."""
        posterior = self.posterior(given)
        evidence = posterior @ self.likelihood_.T
        expected_log = posterior @ (self.likelihood_ * self.log_likelihood_).T
        return np.maximum(expected_log / evidence - np.log(evidence), 0)

    def correlation(self, given: Any) -> np.ndarray:
        """Sets x labels: the cosine between each label's vector and the sum of each set's; 0 for the empty set."""
        given = self._sets(given).astype(np.float64)
        overlap = given @ self.gram_
        return ratio(overlap, np.sqrt((overlap * given).sum(axis=1, keepdims=True)) * self.lengths_)

    def _step(self, vote: np.ndarray, taken: np.ndarray) -> Step:
        divergence, correlation = self.divergence(taken), self.correlation(taken)
        candidate = (vote > 0) & ~taken
        relevance = vote * candidate * (np.maximum(1 - np.exp(-divergence), MIN_GAIN) if self.use_gain else 1)
        relevance = ratio(relevance, relevance.max(axis=1, keepdims=True))
        eta = np.where(taken.any(axis=1, keepdims=True), self.eta, 1)
        objective = np.where(candidate, eta * relevance + (1 - eta) * correlation, -np.inf)
        last_resort = np.where(taken, -np.inf, correlation + self.tie_break_)
        objective = np.where(candidate.any(axis=1, keepdims=True), objective, last_resort)
        label = np.where(taken.all(axis=1), -1, objective.argmax(axis=1))
        return Step(label, vote, divergence, relevance, correlation, objective)

    def explain(self, X: Any, n_tags: int = 5, given: Any = None) -> list[Step]:
        """Every term of every label at each of ``n_tags`` steps, from the sets ``given`` or from nothing.

        It skips no label, so it is meant for a few images.
        """
        check_number("n_tags", n_tags, 1, integer=True)
        vote, steps = self._votes(self.neighbours(X)), []
        taken = np.zeros(vote.shape, bool) if given is None else self._sets(given, len(vote)) > 0
        for _ in range(n_tags):
            steps.append(self._step(vote, taken))
            taken[np.arange(len(taken)), steps[-1].label] = True
        return steps

    def _choose(self, votes: np.ndarray, n_tags: int, given: np.ndarray | None = None) -> np.ndarray:
        taken = np.zeros(votes.shape, np.uint8) if given is None else given.copy()
        chosen = np.empty((len(votes), min(n_tags, self.n_tags_)), np.int64)
        tables = self.prior_, self.likelihood_, self.log_likelihood_, self.gram_, self.lengths_, self.tie_break_
        choose(votes, taken, *tables, float(self.eta), bool(self.use_gain), chosen)
        return chosen

    def extend(self, X: Any, given: Any, n_tags: int = 1) -> np.ndarray:
        """Images x ``n_tags`` numbers of the labels to add to ``given`` (images x tags of 0 and 1), best first.

        An entry is -1 where the set already holds the whole vocabulary.
        """
        check_number("n_tags", n_tags, 1, integer=True)
        found = self.neighbours(X)
        given = self._sets(given, len(found.indices))
        work = zip(self._parts(found), blocks(len(given), BLOCK), strict=True)
        return np.vstack(thread_map(lambda job: self._choose(self._votes(job[0]), n_tags, given[job[1]]), work))

    def _rank(self, found: Neighbours, n_tags: int) -> np.ndarray:
        return self._choose(self._votes(found), n_tags)

    def _scores(self, found: Neighbours) -> np.ndarray:
        scores = self._votes(found)
        chosen = self._choose(scores, self.set_size)
        np.put_along_axis(scores, chosen, self.set_size + 1.0 - np.arange(chosen.shape[1]), axis=1)
        return scores

"""The one variational EM loop of the four topic models. Notebook 02 steps through it."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from mmlib.core.checks import check_choice, check_number, check_size
from mmlib.core.reuse import reused
from mmlib.core.threads import blocks, thread_map
from mmlib.models.base import Annotator
from mmlib.models.topics.correspondence import Correspondence
from mmlib.models.topics.priors import Prior
from mmlib.models.topics.regression import Regression
from mmlib.models.topics.start import FIRST_TOPICS, visual_em
from mmlib.models.topics.tokens import PSEUDO_COUNT, Assignment, Batch, distributions

MAX_TOPICS = 2000
#: float32 counts in whole numbers only up to about here.
MAX_TOKENS = 10_000_000
_BATCH = 512
_PREDICTION_SWEEPS = 20


def _has_tokens(X: np.ndarray) -> np.ndarray:
    totals = X.sum(axis=1, dtype=np.float64)
    if totals.max() > MAX_TOKENS:
        raise ValueError(f"Row {totals.argmax()} of X counts {totals.max():.3g} tokens; the limit is {MAX_TOKENS:,}.")
    return totals > 1e-6


class TopicModel(Annotator):
    """A prior on topic proportions and a word model, fitted to codeword counts (images x codewords) and tags.

    ``fit`` is ``start``, then ``n_iter`` rounds of ``e_step`` and ``m_step``. It stops there, converged or not:
    the codewords far outnumber the words, so a longer run fits the pictures better but need not tag better.

    Attributes: ``topics_`` (π, topics x codewords), ``prior_`` (see ``priors``), ``words_`` (its ``table`` is
    topics x tags), ``proportions_`` (E[θ] of each training image that has tokens) and ``history_``, the bound after
    each E-step, penalties included. It never falls.
    """

    _non_negative = True
    _prior: type[Prior]

    def __init__(
        self, n_topics: int, init: str, start_iter: int, n_iter: int, random_state: int | None, momentum: float
    ) -> None:
        self.n_topics = n_topics
        self.init = init
        self.start_iter = start_iter
        self.n_iter = n_iter
        self.random_state = random_state
        self.momentum = momentum

    def _word_model(self) -> Correspondence | Regression:
        raise NotImplementedError

    def start(self, X: Any, Y: Any) -> list[Batch]:
        """Set every parameter, and return the state that the steps work on.

        The first topics come from the ``init="tags"`` or are ``"random"``, and ``start_iter`` visual-only iterations
        improve them, sped up by ``momentum``. Images without tokens are left out, as the model cannot generate words
        for them.
        """
        check_number("n_topics", self.n_topics, 2, MAX_TOPICS, integer=True)
        check_number("n_iter", self.n_iter, 0, integer=True)
        check_number("start_iter", self.start_iter, 1, integer=True)
        check_number("momentum", self.momentum, 0, 0.99)
        check_choice("init", self.init, FIRST_TOPICS)
        words = self._word_model()
        X, Y = self._fit_inputs(X, Y)
        check_size((len(X) + X.shape[1] + Y.shape[1], self.n_topics), "Images, codewords and tags by topics")
        used = np.flatnonzero(_has_tokens(X))
        if not len(used):
            raise ValueError("X counts no codeword at all, so there is nothing to learn.")
        X, Y = X[used], Y[used]
        batches = [Batch(X[rows], Y[rows]) for rows in blocks(len(X), _BATCH)]
        first = FIRST_TOPICS[self.init](X, Y, self.n_topics, check_random_state(self.random_state))
        self.topics_, counts = reused(visual_em, [one.counts for one in batches], first, self.start_iter, self.momentum)
        self.prior_, self.words_ = self._prior(self.n_topics), words
        for batch, topic_counts in zip(batches, counts, strict=True):
            batch.topic_counts, batch.q = topic_counts, self.prior_.start(topic_counts)
        self._fit_prior(batches)
        self.words_.start(batches)
        self.history_: list[float] = []
        return batches

    def _fit_prior(self, batches: list[Batch]) -> None:
        self.prior_.m_step(np.vstack([batch.q for batch in batches]))

    def e_step(self, batches: list[Batch]) -> float:
        """One sweep over every image's variational parameters, from where the last left them. Returns the bound."""

        def proportions(batch: Batch) -> float:
            batch.q, bounds = self.prior_.e_step(batch.q, batch.topic_counts)
            return float(bounds.sum())

        bound = self.words_.e_step(batches, self.topics_, self.prior_) + sum(thread_map(proportions, batches))
        smoothing = PSEUDO_COUNT * float(np.log(self.topics_).sum(dtype=np.float64))
        self.history_.append(bound + smoothing + self.prior_.log_prior() + self.words_.log_prior())
        return self.history_[-1]

    def m_step(self, batches: list[Batch]) -> None:
        """Re-estimate the topics, the prior and the word model from the last E-step."""
        self.topics_ = distributions(np.sum([batch.codeword_counts for batch in batches], axis=0), PSEUDO_COUNT)
        self._fit_prior(batches)
        self.words_.m_step(batches)

    def fit(self, X: Any, Y: Any) -> Self:
        batches = self.start(X, Y)
        for _ in range(self.n_iter):
            self.e_step(batches)
            self.m_step(batches)
        self.proportions_ = np.vstack([self.prior_.proportions(batch.q) for batch in batches], dtype=np.float32)
        return self

    def _infer(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each image's topic shares z̄ and proportions θ, from its codewords alone."""
        X = self._new_features(X)
        seen, n_topics = _has_tokens(X), len(self.topics_)

        def infer(rows: slice) -> np.ndarray:
            counts = np.repeat(X[rows].sum(axis=1, keepdims=True) / n_topics, n_topics, axis=1)
            q = self.prior_.start(counts)
            for _ in range(_PREDICTION_SWEEPS):
                counts = Assignment(X[rows], self.topics_, self.prior_.log_weights(q)).topic_counts
                q, _bounds = self.prior_.e_step(q, counts)
            proportions = self.prior_.proportions(q)
            return np.stack([distributions(np.where(seen[rows, None], counts, proportions), 0), proportions])

        shares, proportions = np.concatenate(thread_map(infer, blocks(len(X), _BATCH // 2)), axis=1)
        return shares, proportions

    def topic_shares(self, X: Any) -> np.ndarray:
        """Images x topics: each topic's expected share of the tokens (z̄). An empty image gets the prior's."""
        return self._infer(X)[0]

    def codeword_probabilities(self, X: Any) -> np.ndarray:
        """Images x codewords: the distribution of one more token of each image."""
        return self._infer(X)[1] @ self.topics_

    def decision_function(self, X: Any) -> np.ndarray:
        """Images x tags probabilities. They sum to 1 over tags in the correspondence models only."""
        shares = self.topic_shares(X)
        return self.words_.probabilities(shares)

"""The two priors on an image's topic proportions. Notebook 02 derives their updates.

Both see the image only through ``topic_counts`` (images x topics), the expected number of its tokens in each
topic. ``q`` holds the parameters of each image's variational distribution over proportions, one row per image.
"""

import numpy as np
from scipy import linalg
from scipy.special import digamma, gammaln, polygamma, softmax

from mmlib.core.conjugate import conjugate_gradients, row_dot
from mmlib.models.topics.ascent import climb


def _log_beta(concentrations: np.ndarray) -> np.ndarray:
    return gammaln(concentrations).sum(axis=-1) - gammaln(concentrations.sum(axis=-1))


class Dirichlet:
    """LDA's prior, with one learnt concentration ``alpha`` per topic. A row of ``q`` is a Dirichlet's γ."""

    def __init__(self, n_topics: int) -> None:
        self.alpha = np.full(n_topics, 0.5)

    def start(self, topic_counts: np.ndarray) -> np.ndarray:
        """A first ``q``."""
        return self.alpha + topic_counts

    def log_weights(self, q: np.ndarray) -> np.ndarray:
        """E[log θ], up to a constant per image: each topic's pull on a token."""
        return digamma(q)

    def proportions(self, q: np.ndarray) -> np.ndarray:
        """E[θ]."""
        return q / q.sum(axis=1, keepdims=True)

    def e_step(self, q: np.ndarray, topic_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best ``q``, and each image's E[log p(θ) + log p(z | θ) - log q(θ)] under it."""
        q = self.alpha + topic_counts
        return q, _log_beta(q) - _log_beta(self.alpha)

    def m_step(self, q: np.ndarray) -> None:
        """Newton's method on log α. The Hessian is a diagonal plus a constant, so it is inverted by hand."""
        mean_log = (digamma(q) - digamma(q.sum(axis=1, keepdims=True))).mean(axis=0)

        def objective(log_alpha: np.ndarray, _: object = None) -> np.ndarray:
            return np.exp(log_alpha) @ mean_log - _log_beta(np.exp(log_alpha))

        for _ in range(5):
            alpha, point = self.alpha, np.log(self.alpha)[None]
            gradient, spread = mean_log - digamma(alpha) + digamma(alpha.sum()), 1 / polygamma(1, alpha)
            shift = gradient @ spread / (1 / polygamma(1, alpha.sum()) - spread.sum())
            point, _value = climb(objective, point, objective(point), ((gradient + shift) * spread / alpha)[None], 1)
            self.alpha = np.exp(point[0])

    def log_prior(self) -> float:
        """α is a plain maximum-likelihood estimate."""
        return 0.0


class LogisticNormal:
    """CTM's prior: proportions are the softmax of a Gaussian with ``mean`` μ and ``covariance`` Σ.

    A row of ``q`` holds the means γ and then the log variances log ν² of independent Gaussians. The thesis's ζ
    is always at its best value, which turns its terms into one log-sum-exp.
    """

    #: Σ is estimated as if this many more images had covariance I, which keeps it positive definite.
    EXTRA_IMAGES = 1.0

    def __init__(self, n_topics: int) -> None:
        self.mean = np.zeros(n_topics)
        self._set_covariance(np.eye(n_topics))

    def _set_covariance(self, covariance: np.ndarray) -> None:
        factor = linalg.cho_factor(covariance)
        self.covariance, self.precision = covariance, linalg.cho_solve(factor, np.eye(len(covariance)))
        self._half_log_det = np.log(np.diag(factor[0])).sum()

    @property
    def correlation(self) -> np.ndarray:
        """Topics x topics correlations of the centred log proportions.

        The softmax ignores a shift of all its inputs, so the part of Σ along that direction means nothing.
        """
        centred = self.covariance - self.covariance.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        deviation = np.sqrt(np.diag(centred))
        return centred / np.outer(deviation, deviation)

    def start(self, topic_counts: np.ndarray) -> np.ndarray:
        """A first ``q``."""
        logs = np.log(topic_counts.astype(np.float64) + 1)
        return np.hstack([logs - logs.mean(axis=1, keepdims=True) + self.mean.mean(), -logs])

    def log_weights(self, q: np.ndarray) -> np.ndarray:
        """γ: each topic's pull on a token."""
        return q[:, : len(self.mean)]

    def proportions(self, q: np.ndarray) -> np.ndarray:
        """E[exp θ], normalised."""
        gamma, log_variance = np.hsplit(q, 2)
        return softmax(gamma + np.exp(log_variance) / 2, axis=1)

    def bound(self, q: np.ndarray, topic_counts: np.ndarray) -> np.ndarray:
        """A lower bound on each image's E[log p(θ) + log p(z | θ) - log q(θ)]."""
        gamma, log_variance = np.hsplit(q, 2)
        variance, offset = np.exp(log_variance), gamma - self.mean
        raised = gamma + variance / 2
        top = raised.max(axis=1)
        log_zeta = top + np.log(np.exp(raised - top[:, None]).sum(axis=1))
        quadratic = row_dot(offset @ self.precision, offset) + variance @ np.diag(self.precision)
        divergence = (quadratic - log_variance.sum(axis=1) - len(self.mean)) / 2 + self._half_log_det
        return row_dot(topic_counts, gamma) - topic_counts.sum(axis=1) * log_zeta - divergence

    def e_step(self, q: np.ndarray, topic_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A better ``q``, by one Newton step on γ and log ν², and its ``bound``."""
        counts, (gamma, log_variance) = topic_counts.astype(np.float64), np.hsplit(q, 2)
        shares = self.proportions(q)
        expected = counts.sum(axis=1, keepdims=True) * shares
        diagonal = np.diag(self.precision) + expected

        def curvature(x: np.ndarray) -> np.ndarray:
            return x @ self.precision + expected * (x - row_dot(shares, x)[:, None])

        gradient = counts - expected - (gamma - self.mean) @ self.precision  # Eq. 2.2
        # Eq. 2.3 vanishes where log ν² = -log(diagonal); the divisor allows for the diagonal's own growth with ν².
        towards = -(log_variance + np.log(diagonal)) / (1 + expected * np.exp(log_variance) / (2 * diagonal))
        direction = np.hstack([conjugate_gradients(gradient, curvature, diagonal, steps=3), towards])
        return climb(lambda x, rows: self.bound(x, counts[rows]), q, self.bound(q, counts), direction, limit=4)

    def m_step(self, q: np.ndarray) -> None:
        """Eqs. 2.6 and 2.7."""
        gamma, log_variance = np.hsplit(q, 2)
        self.mean = gamma.mean(axis=0)
        offset = gamma - self.mean
        scatter = offset.T @ offset + np.diag(np.exp(log_variance).sum(axis=0) + self.EXTRA_IMAGES)
        self._set_covariance(scatter / (len(q) + self.EXTRA_IMAGES))

    def log_prior(self) -> float:
        """The penalty on Σ that the extra images stand for."""
        return -self.EXTRA_IMAGES * float(self._half_log_det + np.trace(self.precision) / 2)


type Prior = Dirichlet | LogisticNormal

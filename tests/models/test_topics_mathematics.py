"""The topic models' bounds and updates, against notebook 02's plain form, enumeration, quadrature and optimisers."""

from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import digamma, entr, expit, log_expit, logsumexp, softmax

from mmlib import CorrCTM, CorrLDA, SCTMBin, SLDABin
from mmlib.core.conjugate import conjugate_gradients
from mmlib.models.topics.ascent import climb
from mmlib.models.topics.priors import Dirichlet, LogisticNormal
from mmlib.models.topics.start import tagged_topics
from mmlib.models.topics.tokens import PSEUDO_COUNT

COUNTS = np.array([[2, 1, 0, 2], [0, 3, 1, 0], [1, 0, 0, 0], [0, 0, 0, 4], [1, 1, 1, 1]])
TAGS = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1], [0, 0, 1], [0, 0, 0]])
TOKENS = [np.repeat(np.arange(4), row) for row in COUNTS]


def warmed(model, counts=COUNTS, tags=TAGS):
    """A model two iterations in, and its only batch."""
    (batch,) = batches = model.start(counts, tags)
    for _ in range(2):
        model.e_step(batches)
        model.m_step(batches)
    return model, batch


def pulled_phi(model, log_weights, pull, tokens):
    return softmax(np.log(model.topics_.T[tokens].astype(float)) + log_weights + pull, axis=1)


def expectation(phi, function):
    """E[function(z̄)] when each token draws its topic from its row of phi, by enumeration."""
    m, k = phi.shape
    every = np.array(list(product(range(k), repeat=m)))
    return phi[np.arange(m), every].prod(axis=1) @ function(np.eye(k)[every].mean(axis=1))


def word_terms(model, phi, tags):
    """The exact E[log p(words | z)], and the bound that the model claims for it, both by enumeration."""
    table, alike = model.words_.table.astype(float), np.tile(phi.mean(axis=0), (len(phi), 1))
    if isinstance(model, CorrLDA | CorrCTM):
        return [expectation(x, lambda shares: np.log(shares @ table) @ tags) for x in (phi, alike)]
    exact = expectation(phi, lambda shares: log_expit((2 * tags - 1) * (shares @ table)).sum(axis=1))
    xi = np.sqrt(expectation(alike, lambda shares: (shares @ table) ** 2))
    return exact, np.sum(log_expit(xi) - xi / 2 + (tags - 0.5) * (phi.mean(axis=0) @ table))


def token_terms(model, phi, tokens):
    return np.sum(phi * np.log(model.topics_.T[tokens])) + entr(phi).sum()


def dirichlet_terms(alpha, gamma, topic_counts):
    mean_log = digamma(gamma) - digamma(gamma.sum())
    point = np.full(len(alpha), 1 / len(alpha))
    constant = stats.dirichlet(alpha).logpdf(point) - (alpha - 1) @ np.log(point)
    return constant + (alpha - 1 + topic_counts) @ mean_log + stats.dirichlet(gamma).entropy()


def normal_terms(prior, q, topic_counts):
    """By Gauss-Hermite quadrature: the terms with the bound on the log-sum-exp, and the exact terms."""
    gamma, deviation = q[:3], np.exp(q[3:] / 2)
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    theta = gamma + deviation * np.array(list(product(nodes, repeat=3)))
    weights = np.prod(list(product(weights / weights.sum(), repeat=3)), axis=1)
    density = stats.multivariate_normal(prior.mean, prior.covariance).logpdf(theta)
    shared = weights @ (density + theta @ topic_counts) + stats.norm(gamma, deviation).entropy().sum()
    zeta, m = weights @ np.exp(theta).sum(axis=1), topic_counts.sum()
    return shared - m * np.log(zeta), shared - m * weights @ logsumexp(theta, axis=1)


def prior_terms(prior, q, topic_counts):
    if isinstance(prior, Dirichlet):
        return dirichlet_terms(prior.alpha, q, topic_counts)
    return normal_terms(prior, q, topic_counts)[0]


def penalties(model):
    return PSEUDO_COUNT * np.log(model.topics_).sum() + model.prior_.log_prior() + model.words_.log_prior()


@pytest.mark.parametrize(("kind", "prior", "atol"), [(CorrLDA, "Dirichlet", 2e-3), (CorrCTM, "LogisticNormal", 1e-2)])
def test_the_fit_equals_the_plain_form(plain, tagged, kind, prior, atol):
    (X, Y), lesson = tagged, plain(2)
    model, prior = kind(4).fit(X, Y), getattr(lesson, prior)(4)
    topics, beta = lesson.fit_correspondence(X, Y, tagged_topics(X.astype("f4"), Y, 4, np.random.RandomState(0)), prior)
    np.testing.assert_allclose(np.hstack([model.topics_, model.words_.table]), np.hstack([topics, beta]), atol=atol)
    np.testing.assert_allclose(model.decision_function(X), lesson.word_probabilities(X, topics, beta, prior), atol=atol)


def test_the_pull_and_the_word_counts_equal_the_plain_form(plain, tagged):
    model, batch = warmed(CorrLDA(4), *tagged)
    for _ in range(3):
        model.words_.e_step([batch], model.topics_, model.prior_)
    pull, word_counts = plain(2).word_terms(
        batch.topic_counts.astype(float), batch.tags, model.words_.table.astype(float)
    )
    np.testing.assert_allclose(batch.word_counts, word_counts, atol=1e-3)
    assert np.ptp(batch.words - pull, axis=1).max() < 0.02 * np.ptp(pull, axis=1).max()  # a constant per image is free


@pytest.mark.parametrize("kind", [CorrLDA, CorrCTM, SLDABin, SCTMBin])
def test_bound_agrees_with_enumeration(kind):
    model, batch = warmed(kind(3))
    log_weights = model.prior_.log_weights(batch.q)
    bound, total = model.e_step([batch]), penalties(model)
    for d, tokens in enumerate(TOKENS):
        phi = pulled_phi(model, log_weights[d], batch.words[d], tokens)
        np.testing.assert_allclose(phi.sum(axis=0), batch.topic_counts[d], atol=1e-5)
        exact, claimed = word_terms(model, phi, TAGS[d])
        assert claimed <= exact + 1e-9
        total += claimed + token_terms(model, phi, tokens) + prior_terms(model.prior_, batch.q[d], phi.sum(axis=0))
    assert bound == pytest.approx(total, abs=5e-4)


@pytest.mark.parametrize("kind", [CorrCTM, SCTMBin])
def test_pulled_phi_is_the_best_of_all_per_token_phi(kind):
    model, batch = warmed(kind(3, **({"ridge": 0.3} if kind is SCTMBin else {"smoothing": 0.1})))
    for _ in range(3):
        model.words_.e_step([batch], model.topics_, model.prior_)
    log_weights, tokens = model.prior_.log_weights(batch.q)[0], TOKENS[0]

    def loss(logs):
        phi = softmax(logs.reshape(5, 3), axis=1)
        return -(word_terms(model, phi, TAGS[0])[1] + token_terms(model, phi, tokens) + phi.sum(axis=0) @ log_weights)

    best = softmax(optimize.minimize(loss, np.zeros(15), tol=1e-7).x.reshape(5, 3), axis=1)
    np.testing.assert_allclose(pulled_phi(model, log_weights, batch.words[0], tokens), best, atol=2e-3)
    assert np.abs(pulled_phi(model, log_weights, 0, tokens) - best).max() > 0.01  # the words do matter


def test_regression_agrees_with_the_corrected_token_by_token_rule(tagged):
    """With the exact E[z̄z̄ᵀ], and τ apart from A. The two differ by terms of order 1 / M."""
    model, batch = warmed(SCTMBin(4), *tagged)
    for _ in range(3):
        model.words_.e_step([batch], model.topics_, model.prior_)
    tau = model.words_.weights.mean(axis=1)
    A, tokens = model.words_.weights - tau[:, None], np.repeat(np.arange(24), batch.counts[0].astype(int))
    log_weights, m, w = model.prior_.log_weights(batch.q)[0], len(tokens), batch.tags[0]
    visual = pulled_phi(model, log_weights, 0, tokens)
    phi = visual.copy()
    for i in [*range(m)] * 10:
        s = phi.sum(axis=0)
        second = (np.outer(s, s) - phi.T @ phi + np.diag(s)) / m**2
        xi = np.sqrt(np.einsum("ji,ik,jk->j", A, second, A) + 2 * tau * (A @ s) / m + tau**2)
        lam = np.tanh(xi / 2) / (4 * xi)
        pull = (w - 0.5 - 2 * lam * tau) @ A / m - lam @ (A**2 + 2 * A * (A @ (s - phi[i]))[:, None]) / m**2
        phi[i] = pulled_phi(model, log_weights, pull, tokens[[i]])
    error, effect = (np.abs(x - phi.sum(axis=0)).sum() for x in (batch.topic_counts[0], visual.sum(axis=0)))
    assert error < 0.15 * effect


@pytest.mark.parametrize("kind", [CorrLDA, CorrCTM])
def test_mean_field_agrees_with_a_literal_per_token_version(kind):
    model = kind(3, links="mean-field")
    (batch,) = model.start(COUNTS, TAGS)
    links = [np.full((tags.sum(), len(tokens)), 1 / len(tokens)) for tokens, tags in zip(TOKENS, TAGS, strict=True)]
    for _ in range(3):
        log_weights, log_beta = model.prior_.log_weights(batch.q), np.log(model.words_.table.astype(float))
        bound, total = model.e_step([batch]), penalties(model)
        codeword_counts, word_counts = np.zeros((4, 3)), np.zeros((3, 3))
        for d, tokens in enumerate(TOKENS):
            words = np.flatnonzero(TAGS[d])
            phi = pulled_phi(model, log_weights[d], links[d].T @ log_beta[:, words].T, tokens)
            links[d] = softmax((phi @ log_beta[:, words]).T, axis=1)
            np.add.at(codeword_counts, tokens, phi)
            word_counts[words] += links[d] @ phi
            total += np.sum(links[d] * ((phi @ log_beta[:, words]).T - np.log(len(tokens)))) + entr(links[d]).sum()
            total += token_terms(model, phi, tokens) + prior_terms(model.prior_, batch.q[d], phi.sum(axis=0))
        assert bound == pytest.approx(total, abs=5e-4)
        model.m_step([batch])
        for fitted, counts in ((model.topics_, codeword_counts), (model.words_.table, word_counts)):
            np.testing.assert_allclose(fitted, (counts + 0.01).T / (counts + 0.01).sum(axis=0)[:, None], atol=1e-4)


@pytest.mark.parametrize("links", ["summed", "mean-field"])
def test_bound_is_below_the_enumerated_evidence(links):
    model, batch = warmed(CorrLDA(3, links=links))
    evidence = 0.0
    for tokens, tags in zip(TOKENS, TAGS, strict=True):
        every = np.array(list(product(range(3), repeat=len(tokens))))
        counts = np.eye(3, dtype=int)[every].sum(axis=1)
        orders = stats.multinomial(len(tokens), np.full(3, 1 / 3)).logpmf(counts) + len(tokens) * np.log(3)
        assignment = stats.dirichlet_multinomial(model.prior_.alpha, len(tokens)).logpmf(counts) - orders
        words = np.log(counts / len(tokens) @ model.words_.table) @ tags
        evidence += logsumexp(assignment + np.log(model.topics_[every, tokens]).sum(axis=1) + words)
    assert 1.5 * evidence < model.e_step([batch]) - penalties(model) < evidence


def test_summed_word_counts_are_the_enumerated_responsibilities():
    model, batch = warmed(CorrLDA(3))
    model.e_step([batch])
    table, expected = model.words_.table.astype(float), np.zeros((3, 3))
    for d, w in zip(*np.nonzero(TAGS), strict=True):
        alike = np.tile(batch.topic_counts[d] / len(TOKENS[d]), (len(TOKENS[d]), 1))
        expected[:, w] += expectation(alike, lambda z, beta=table[:, w]: z * beta / (z @ beta)[:, None])
    np.testing.assert_allclose(batch.word_counts, expected, atol=1e-3)


@pytest.mark.parametrize("model", [CorrCTM(3), CorrLDA(3, links="mean-field"), SLDABin(3), SCTMBin(3)], ids=repr)
def test_flipping_a_word_moves_the_topic_assignments(model):
    model, batch = warmed(model)
    flipped = deepcopy(batch)
    flipped.tags[0] = [0, 1, 1]
    if isinstance(flipped.words, tuple):
        flipped.words[1].indices[:2] = [1, 2]
    model.e_step([batch, flipped])
    assert np.abs(batch.topic_counts[0] - flipped.topic_counts[0]).max() > 0.01
    np.testing.assert_allclose(batch.topic_counts[1:], flipped.topic_counts[1:], atol=0.01)


def test_regression_weights_solve_the_closed_form_and_stay_finite_when_separable(tagged):
    counts, tags = tagged
    model, batch = warmed(SLDABin(4, ridge=0.1), counts, np.column_stack([tags, np.zeros(90), np.ones(90)]))
    for _ in range(40):
        model.words_.m_step([batch])
    m = batch.topic_counts.sum(axis=1).astype(float)
    shares = batch.topic_counts / m[:, None]
    second = np.array([(1 - 1 / n) * np.outer(z, z) + np.diag(z) / n for z, n in zip(shares, m, strict=True)])
    penalty = 0.1 * (np.eye(4) - 1 / 4) + 0.01 / 16
    for weights, present in zip(model.words_.weights, batch.tags.T, strict=True):
        xi = np.sqrt(second @ weights @ weights)
        normal = 2 * np.tensordot(np.tanh(xi / 2) / (4 * xi), second, 1) + penalty
        np.testing.assert_allclose(weights, np.linalg.solve(normal, (present - 0.5) @ shares), atol=5e-3)
    assert np.abs(model.words_.weights[-2:]).max() < 10
    np.testing.assert_allclose(model.decision_function(counts), expit(model.topic_shares(counts) @ model.words_.table))


@pytest.fixture
def correlated(rng):
    prior = LogisticNormal(3)
    prior.m_step(np.hstack([rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3)), np.full((30, 3), -1.0)]))
    return prior


@pytest.mark.parametrize("counts", [[0, 0, 0], [3, 0, 1], [900, 100, 0]])
def test_logistic_normal_step_reaches_the_optimum_of_a_true_bound(correlated, counts):
    counts = np.array([counts], float)
    q = correlated.start(counts)
    for _ in range(40):
        q, bound = correlated.e_step(q, counts)
    claimed, exact = normal_terms(correlated, q[0], counts[0])
    assert bound[0] == pytest.approx(claimed, abs=1e-6)
    assert bound[0] <= exact + 1e-9
    best = optimize.minimize(lambda x: -correlated.bound(x[None], counts)[0], np.zeros(6))
    assert bound[0] == pytest.approx(-best.fun, abs=1e-5)


def test_logistic_normal_m_step_is_a_maximum(correlated, rng):
    q, counts = rng.normal(size=(20, 6)), np.ones((20, 3))
    correlated.m_step(q)
    best = correlated.bound(q, counts).sum() + correlated.log_prior()
    for _ in range(20):
        other, noise = deepcopy(correlated), rng.normal(0, 0.002, (3, 3))
        other.mean += noise[0]
        other._set_covariance(other.covariance + noise + noise.T)
        assert other.bound(q, counts).sum() + other.log_prior() < best


def test_dirichlet_parameter_is_recovered(rng):
    alpha, prior = np.array([0.2, 1.0, 4.0]), Dirichlet(3)
    q = 1e12 * rng.dirichlet(alpha, 4000) + 1e-1
    for _ in range(3):
        prior.m_step(q)
    np.testing.assert_allclose(prior.alpha, alpha, rtol=0.08)


@given(st.integers(0, 1000))
def test_newton_direction_solves_each_row(seed):
    rng = np.random.default_rng(seed)
    roots, gradient = rng.normal(size=(3, 4, 4)), rng.normal(size=(3, 4)) * [[1], [1], [0]]
    hessians = roots @ roots.transpose(0, 2, 1) + np.eye(4)
    found = conjugate_gradients(gradient, lambda x: np.einsum("nij,nj->ni", hessians, x), np.ones((3, 4)), steps=4)
    np.testing.assert_allclose(found, np.linalg.solve(hessians, gradient[..., None])[..., 0], atol=1e-6)


def test_climb_halves_only_the_rows_that_would_fall():
    start, direction = np.ones((3, 1)), np.array([[-1.0], [-3.0], [5.0]])
    points, values = climb(lambda x, rows: -(x[:, 0] ** 2), start, -np.ones(3), direction, limit=10)
    assert points[:, 0].tolist() == [0, -0.5, 1]
    assert values.tolist() == [0, -0.25, -1]

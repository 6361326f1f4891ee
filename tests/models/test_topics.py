"""The four topic models as a user meets them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from mmlib import CommonestTags, CorrCTM, CorrLDA, SCTMBin, SLDABin

MODELS = [CorrLDA(), CorrCTM(), SLDABin(), SCTMBin(), CorrLDA(links="mean-field"), CorrCTM(links="mean-field")]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def variant(model, **settings):
    return clone(model).set_params(**settings)


def assert_never_falls(history):
    assert np.isfinite(history).all()
    assert (np.diff(history) > -1e-5 * np.abs(history[1:]) - 1e-3).all()


@every_model
def test_bound_never_falls_and_tags_are_learnt(model, tagged):
    fitted = variant(model, n_topics=12, n_iter=25).fit(*tagged)
    assert_never_falls(fitted.history_)
    assert fitted.history_[-1] > fitted.history_[0] + 1
    assert fitted.score(*tagged) > CommonestTags().fit(*tagged).score(*tagged) + 0.1


@given(st.sampled_from(MODELS), st.integers(0, 10**6), st.sampled_from([0.02, 0.3, 3, 3000]), st.integers(2, 9))
def test_bound_never_falls_on_noise_of_any_density(model, seed, rate, n_topics):
    rng = np.random.default_rng(seed)
    X, Y = rng.poisson(rate, (12, 7)), rng.random((12, 6)) < 0.4
    X[0, 0], Y[0, 0] = 1, True
    fitted = variant(model, n_topics=n_topics, n_iter=6, random_state=seed).fit(X, Y)
    assert_never_falls(fitted.history_)
    assert np.isfinite(fitted.decision_function(X)).all()


@pytest.fixture(scope="module")
def planted():
    """Four topics with one word each, ten codewords each and five shared. Topics 0 and 1 go together, as do 2 and 3."""
    rng = np.random.default_rng(1)
    topics = np.hstack([np.repeat(np.eye(4), 10, axis=1), np.ones((4, 5))]) / 15
    logs = rng.multivariate_normal(np.zeros(4), 2 * np.kron(np.eye(2), [[1, 0.6], [0.6, 1]]), 600)
    theta = softmax(logs, axis=1)
    X, Y = rng.multinomial(300, theta @ topics), rng.multinomial(1, theta)
    return X, Y, topics, np.corrcoef((logs - logs.mean(axis=1, keepdims=True)).T)


@every_model
def test_planted_topics_words_and_correlations_are_recovered(model, planted):
    X, Y, topics, correlation = planted
    fitted = variant(model, n_topics=4, init="random", start_iter=150, n_iter=40).fit(X, Y)
    distances = np.abs(topics[:, None] - fitted.topics_).sum(axis=2) / 2
    order = linear_sum_assignment(distances)[1]
    assert distances[range(4), order].max() < 0.08
    assert fitted.words_.table[order].argmax(axis=1).tolist() == [0, 1, 2, 3]
    if isinstance(fitted, CorrCTM | SCTMBin):
        np.testing.assert_allclose(fitted.prior_.correlation[np.ix_(order, order)], correlation, atol=0.12)


@every_model
def test_far_too_many_topics_empty_images_and_unused_codewords(model, tagged):
    X, Y = (array[:30].copy() for array in tagged)
    X[:3], X[:, :4], Y[5], Y[:, 0] = 0, 0, 0, 0
    fitted = variant(model, n_topics=200).fit(X, Y)
    assert_never_falls(fitted.history_)
    new = np.vstack([X, 50 * np.eye(24)[:1]])
    assert np.isfinite(fitted.decision_function(new)).all()
    for rows in (fitted.topic_shares(new), fitted.codeword_probabilities(new)):
        np.testing.assert_allclose(rows.sum(axis=1), 1, atol=1e-4)
    if isinstance(fitted, CorrCTM | SCTMBin):
        assert np.linalg.eigvalsh(fitted.prior_.covariance).min() > 1e-3


@every_model
@pytest.mark.parametrize("total", [1e-3, 1, 9e6])
def test_fractional_and_huge_counts_stay_finite(model, tagged, total):
    X = total * tagged[0] / tagged[0].sum(axis=1, keepdims=True)
    fitted = variant(model, n_topics=5).fit(X, tagged[1])
    assert np.isfinite(fitted.history_).all()
    assert np.isfinite(fitted.decision_function(X)).all()


@pytest.mark.parametrize("model", [CorrCTM(4), SLDABin(4)], ids=repr)
def test_steps_by_hand_on_two_threads_equal_fit(model, planted):
    X, Y = planted[:2]
    with threadpool_limits(1):
        fitted = clone(model).fit(X, Y)
    with threadpool_limits(2):
        stepped = clone(model)
        batches = stepped.start(X, Y)
        for bound in fitted.history_:
            assert stepped.e_step(batches) == pytest.approx(bound, rel=1e-6)
            stepped.m_step(batches)
    np.testing.assert_allclose(stepped.decision_function(X[:5]), fitted.decision_function(X)[:5], atol=1e-4)


def test_words_reach_the_topics_only_after_the_start(tagged):
    X, Y = tagged

    def moved(n_iter):
        one, other = (CorrLDA(6, init="random", n_iter=n_iter).fit(X, tags) for tags in (Y, Y[::-1]))
        return np.abs(one.topics_ - other.topics_).max()

    assert moved(0) == 0
    assert moved(10) > 1e-3


@pytest.mark.parametrize(
    "model, message",
    [
        (CorrLDA(1), "n_topics"),
        (CorrLDA(10**6), "n_topics"),
        (CorrCTM(links="exact"), "links"),
        (CorrCTM(smoothing=0), "smoothing"),
        (SLDABin(ridge=-1), "ridge"),
        (SCTMBin(init="words"), "init"),
        (SCTMBin(start_iter=0), "start_iter"),
        (SCTMBin(n_iter=2.5), "n_iter"),
    ],
)
def test_bad_settings_are_named(model, message, tagged):
    with pytest.raises(ValueError, match=message):
        model.fit(*tagged)


@pytest.mark.parametrize("factor, message", [(-1, "Negative"), (0, "no codeword"), (1e9, "limit")])
def test_bad_counts_are_refused(factor, message, tagged):
    with pytest.raises(ValueError, match=message):
        CorrLDA(3).fit(factor * tagged[0], tagged[1])


def test_momentum_fits_the_codewords_as_well_as_twice_the_plain_steps(rng):
    X = rng.multinomial(300, rng.dirichlet(np.full(10, 0.3), 300) @ rng.dirichlet(np.full(60, 0.3), 10))
    Y = rng.random((300, 4)) < 0.4

    def likelihood(steps, momentum):
        model = CorrLDA(10, start_iter=steps, n_iter=1, momentum=momentum).fit(X, Y)
        return np.sum(X * np.log(model.proportions_ @ model.topics_))

    assert likelihood(20, 0.9) > likelihood(40, 0) > likelihood(20, 0)

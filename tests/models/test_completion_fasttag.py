"""FastTag against the plain form of notebook 04, enumeration and scikit-learn's ridge regression."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

import mmlib
from mmlib.models.completion.enrichment import DropoutLoss, shared_enrichment
from mmlib.models.completion.fasttag import FastTag, _Ridge


def small(seed, n=9, m=5):
    rng = np.random.default_rng(seed)
    return (rng.random((n, m)) < 0.5).astype(float), rng.uniform(0.05, 1, (n, m)), rng.normal(size=(m, m))


@given(st.integers(0, 1000), st.floats(0.05, 0.95))
def test_the_loss_is_the_expectation_over_all_masks(seed, dropout):
    Y, Z, B = small(seed)
    expected = sum(
        np.prod(np.where(mask, 1 - dropout, dropout)) * np.sum(Z * (Y - (Y * mask) @ B) ** 2)
        for mask in product([0, 1], repeat=5)
    )
    assert DropoutLoss(Y, Z, dropout)(B) == pytest.approx(expected, rel=1e-5)


def test_the_printed_form_is_not_that_expectation():
    (Y, Z, B), q = small(0), 0.7
    S = (Y * Z).T @ Y
    printed = np.trace(B.T @ (q**2 * S + q * (1 - q) * np.diag(np.diag(S))) @ B - 2 * q * S @ B + S)
    assert printed != pytest.approx(DropoutLoss(Y, Z, 1 - q)(B), rel=0.05)


@given(seed=st.integers(0, 1000), agreement=st.sampled_from([0.01, 0.3, 3]))
def test_the_fit_equals_the_plain_form(plain, seed, agreement):
    (Y, Z, _), X = small(seed, n=30), np.random.default_rng(seed).normal(size=(30, 4))
    Y[:, 0] = np.maximum(Y[:, 0], ~Y.any(axis=1))  # the estimator ignores an untagged image
    model = FastTag(dropout=0.4, agreement=agreement, rarity=0, n_rounds=0).fit(X, Y, Z)
    B, W, b = plain(4).fit_fasttag(X, Y, Z, 0.4, agreement)
    np.testing.assert_allclose(model.enrichment_, B, atol=1e-3)
    np.testing.assert_allclose(model.decision_function(X), X @ W + b, atol=1e-3)


def test_penalties_that_are_constant_along_rows_share_one_system():
    Y, Z, _ = small(1, n=30)
    shared = shared_enrichment(Y.T @ (Z[:, :1] * Y), 0.3, np.eye(5))
    np.testing.assert_allclose(DropoutLoss(Y, np.tile(Z[:, :1], 5), 0.3).minimise(np.eye(5)), shared, atol=1e-3)


def test_the_penalty_of_an_unassigned_tag_changes_only_that_tags_column(tagged):
    _, Y = tagged
    Z = np.ones(Y.shape)
    before = DropoutLoss(Y, Z, 0.3).minimise(np.zeros((12, 12)))
    Z[np.flatnonzero(Y[:, 3] == 0)[0], 3] = 50
    change = np.abs(DropoutLoss(Y, Z, 0.3).minimise(np.zeros((12, 12))) - before).max(axis=0)
    assert change[3] > 0.01 and np.delete(change, 3).max() < 1e-3


@pytest.mark.parametrize("constant", [1, 0.25])
def test_constant_penalties_give_the_plain_model(tagged, constant):
    X, Y = tagged
    plain, weighted = FastTag().fit(X, Y), FastTag().fit(X, Y, np.full(Y.shape, constant))
    np.testing.assert_allclose(weighted.decision_function(X), plain.decision_function(X), atol=1e-3)
    np.testing.assert_allclose(weighted.completed_, plain.completed_, atol=1e-3)


@pytest.mark.parametrize("n", [90, 15])  # 15 images are fewer than the 24 features
def test_the_joint_gradient_vanishes_at_the_solution(tagged, rng, n):
    X, Y = tagged[0][:n], tagged[1][:n].astype(float)
    Z = rng.uniform(0.2, 1.8, Y.shape)
    model = FastTag(dropout=0.4, agreement=0.7, ridge=0.2, rarity=1, n_rounds=0).fit(X, Y, Z)
    weights = (Y / np.maximum(Y.sum(axis=0), 1)).max(axis=1)
    weights = weights[:, None] / weights.mean()
    ridge = 0.2 * np.sum(weights * (X - (weights * X).mean(axis=0)) ** 2) / X.shape[1]
    gap = weights * (Y @ model.enrichment_ - model.decision_function(X))
    loss = DropoutLoss(Y, weights * Z / Z.mean(), 0.4)
    np.testing.assert_allclose(X.T @ gap, ridge * model.coef_, atol=5e-3)
    np.testing.assert_allclose(loss.curvature(model.enrichment_) + 0.7 * Y.T @ gap, loss.P, atol=5e-3)


def test_leaving_an_image_out_equals_refitting_without_it(tagged, rng):
    X, Y = tagged[0].astype(np.float32), tagged[1].astype(np.float32)
    weights, B = rng.uniform(0.5, 2, 90).astype(np.float32), rng.normal(size=(12, 3))
    alpha = 0.1 * np.sum(weights @ (X - np.average(X, 0, weights)) ** 2) / 24
    fast = _Ridge(X, sparse.csr_array(Y), weights, 0.1).left_out(X, sparse.csr_array(Y), weights, B)
    for i in (0, 40):
        others = np.arange(90) != i
        slow = Ridge(alpha).fit(X[others], Y[others] @ B, weights[others]).predict(X[[i]])
        np.testing.assert_allclose(fast[i], slow[0], atol=1e-3)


def test_the_units_of_the_features_do_not_matter(tagged):
    X, Y = tagged
    scaled = FastTag().fit(1000 * X + 5, Y).decision_function(1000 * X + 5)
    np.testing.assert_allclose(scaled, FastTag().fit(X, Y).decision_function(X), atol=1e-3)


def test_reoptimisation_recalls_rare_tags_and_leaves_the_others(rng):
    Y = (rng.random((1500, 30)) < np.r_[np.full(10, 0.5), np.full(20, 0.015)]).astype(np.uint8)
    X = Y @ rng.normal(size=(30, 20)) + 2 * rng.normal(size=(1500, 20))
    once, again = (FastTag(rarity=0, n_rounds=rounds).fit(X[:1000], Y[:1000]) for rounds in (0, 3))
    assert len(again.history_) > 1 and np.all(np.diff(again.history_) < 0)
    assert again.score(X[1000:], Y[1000:]) > once.score(X[1000:], Y[1000:])
    np.testing.assert_array_equal(again.coef_[:, :10], once.coef_[:, :10])


def test_completing_the_training_images_again_gives_the_fitted_scores(tagged):
    X, Y = tagged
    model = FastTag(reweight=True).fit(X, Y)
    np.testing.assert_array_equal(model.complete(X, Y), model.completed_)


@pytest.mark.parametrize("setting", [{"dropout": 1}, {"ridge": 0}, {"blend": 2}, {"n_rounds": 1.5}])
def test_bad_settings_are_refused_by_name(tagged, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        FastTag(**setting).fit(*tagged)


@pytest.mark.benchmark
def test_it_reaches_an_f1_of_28_on_corel():
    data = mmlib.load("corel5k")
    kernel = mmlib.KernelMap(data.layout, 1000, 3000)
    model = FastTag().fit(kernel.fit_transform(data.train.features), data.train.tags)
    assert model.score(kernel.transform(data.test.features), data.test.tags) >= 0.28

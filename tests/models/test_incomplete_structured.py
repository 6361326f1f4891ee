"""The structured SVM against the plain form of notebook 03, enumeration and finite differences."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from mmlib import JEC, SVMVT, OneVsAllSVM, StructuredSVM
from mmlib.datasets.corruption import delete_tags
from mmlib.models.linear.descent import descend
from mmlib.models.svm import sets
from mmlib.models.svm.structured import CollapseWarning, Risk


def problem(seed, n=6, tags=7):
    rng = np.random.default_rng(seed)
    Y = (rng.random((n, tags)) < rng.random((n, 1))).astype(np.uint8)
    R = np.where(Y, 1, rng.random(Y.shape)).astype(np.float32)
    return rng.normal(size=(n, 4)).astype(np.float32), Y, rng.normal(0, 0.3, (4, tags)).astype(np.float32), R


def literal_loss(loss, chosen, y, r):
    return float(not y[chosen].any()) if loss == "flat" else np.mean(1 - r[chosen])


@pytest.mark.parametrize("loss", ["flat", "image"])
@given(seed=st.integers(0, 10**6), size=st.integers(1, 8))
def test_most_violated_sets_equal_enumeration(loss, seed, size):
    X, Y, W, R = problem(seed)
    scores, sizes = X @ W, sets.set_sizes(Y, size)
    if loss == "flat":
        chosen, totals = sets.most_violated_flat(scores, Y, sizes)
    else:
        chosen, totals = sets.most_violated_image(scores, sets.image_losses(R, sizes), sizes)
    for i, row in enumerate(chosen.toarray()):
        subsets = map(list, combinations(range(7), sizes[i]))
        value, best = max((scores[i, s].sum() + literal_loss(loss, s, Y[i], R[i]), s) for s in subsets)
        assert list(np.flatnonzero(row)) == best
        assert totals[i] == pytest.approx(value, abs=1e-5)


@given(seed=st.integers(0, 10**6), size=st.integers(1, 8))
def test_completed_sets_keep_the_given_tags_and_add_the_best_others(seed, size):
    X, Y, W, _ = problem(seed)
    scores = X @ W
    completed = sets.completed_sets(scores, Y, sets.set_sizes(Y, size)).toarray()
    assert (completed >= Y).all()
    np.testing.assert_array_equal(completed.sum(axis=1), np.clip(Y.sum(axis=1), size, None).clip(None, 7))
    for row, full, y in zip(scores, completed, Y, strict=True):
        assert row[full > y].min(initial=np.inf) >= row[full == 0].max(initial=-np.inf)


@pytest.mark.parametrize(("alpha", "centre"), [(0.1, 1), (1, 1), (0.3, 0)])
def test_the_fit_equals_the_plain_form(plain, tagged, alpha, centre):
    X, Y = tagged[0], delete_tags(tagged[1], 50)
    base, R = OneVsAllSVM().fit(X, Y), plain(3).related(X, Y)
    model = StructuredSVM(base=FrozenEstimator(base), alpha=alpha, centre=centre, rounds=1).fit(X, Y, R)
    w = plain(3).fit_structured(base.design(X).astype(float), Y, base.weights_, R, alpha, centre, rounds=1)
    completed = plain(3).completed_sets(base.decision_function(X), Y)
    start, theirs, ours = (
        plain(3).structured_objective(one, base.design(X), base.weights_, R, completed, alpha, centre)[0]
        for one in (np.ones(len(w)), w, model.feature_weights_)
    )
    assert abs(ours - theirs) < 0.02 * (start - theirs) and model.history_[0] == pytest.approx(start, abs=1e-5)


def test_the_image_specific_loss_gives_the_thesis_examples():
    R = 1 - np.array([[0, 0, 0.531, 0.552, 0.765], [0, 0, 0.647, 0.685, 0.689]])
    np.testing.assert_allclose(sets.image_losses(R, np.array([5, 5])).sum(axis=1), [0.3696, 0.4042])


@pytest.mark.parametrize("loss", ["flat", "image"])
def test_risk_equals_the_literal_slack_and_its_gradient_passes_finite_differences(loss):
    X, Y, W, R = problem(3, n=12)
    risk, w = Risk(X, Y, W, R if loss == "image" else None, 3), np.array([0.7, -0.4, 1.2, 0.9])
    completed = risk.complete(np.ones(4)).toarray() | Y

    def literal(w):
        slacks = []
        for x, y, r, full in zip(X, Y, R, completed, strict=True):
            scores = (x * w) @ W
            subsets = map(list, combinations(range(7), full.sum()))
            slacks.append(max(scores[s].sum() + literal_loss(loss, s, y, r) for s in subsets) - scores @ full)
        return np.mean(slacks)

    value, gradient = risk(w)
    assert value == pytest.approx(literal(w), abs=1e-5)
    differences = [(literal(w + step) - literal(w - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(gradient, differences, atol=1e-5)


@pytest.mark.parametrize("loss", ["flat", "image"])
def test_shifting_all_of_an_images_scores_leaves_the_risk_unchanged(loss):
    X, Y, W, R = problem(5, n=20)
    values = []
    for weights in (W, W + np.float32([[3], [0], [-1], [0]])):
        risk = Risk(X, Y, weights, R if loss == "image" else None, 3)
        risk.complete(np.ones(4))
        values.append(risk(np.ones(4))[0])
    assert values[0] == pytest.approx(values[1], abs=1e-4)


def test_for_fixed_latent_tags_the_optimum_beats_both_zero_and_one(tagged):
    X, Y = tagged
    base = OneVsAllSVM().fit(X, Y)
    risk = Risk(base.design(X), Y, base.weights_, None, 2)
    risk.complete(ones := np.ones(25))

    def objective(w):
        value, gradient = risk(w)
        return value + 0.01 * w @ w / 2, gradient + 0.01 * w

    _, values = descend(objective, ones, 0.5, 100)
    assert values[-1] < min(objective(0 * ones)[0], objective(ones)[0]) - 0.01
    assert values[-1] <= minimize(objective, ones, jac=True, method="SLSQP").fun * 1.02


@pytest.mark.parametrize("loss", ["flat", "image"])
@pytest.mark.parametrize("base", [None, SVMVT()])
@pytest.mark.parametrize("centre", [0, 1])
def test_the_objective_never_rises_and_latent_tags_fill_the_sets(tagged, loss, base, centre):
    X, Y = tagged[0], delete_tags(tagged[1], 50)
    model = StructuredSVM(loss, base, centre=centre).fit(X, Y)
    assert len(model.history_) == len(model.latent_) == 6
    assert (np.diff(model.history_) <= 1e-5).all() and model.history_[-1] < model.history_[0]
    latent = model.latent_[-1].toarray()
    assert not (latent & Y).any()
    np.testing.assert_array_equal((latent | Y).sum(axis=1), np.maximum(Y.sum(axis=1), 5))


def test_w_of_one_reproduces_the_calibrated_scores(tagged):
    X, Y = tagged
    base = OneVsAllSVM().fit(X, Y)
    model = StructuredSVM(base=FrozenEstimator(base), alpha=1e9).fit(X, Y)
    np.testing.assert_allclose(model.decision_function(X), base.decision_function(X), atol=1e-4)


def test_a_frozen_base_gives_the_same_model_and_must_fit_the_data(tagged):
    X, Y = tagged
    frozen = FrozenEstimator(SVMVT().fit(X, Y))
    whole = StructuredSVM(base=SVMVT()).fit(X, Y)
    np.testing.assert_allclose(StructuredSVM(base=frozen).fit(X, Y).weights_, whole.weights_, atol=1e-4)
    with pytest.raises(ValueError, match="same images"):
        StructuredSVM(base=frozen).fit(X[:50], Y[:50])
    with pytest.raises(ValueError, match="linear annotator"):
        StructuredSVM(base=JEC()).fit(X, Y)


def weak_problem(rng):
    """Simulated features that say little about the tags, so that the best w is a small fraction of 1."""
    Y = (rng.random((1500, 40)) < np.geomspace(0.4, 0.01, 40)).astype(np.uint8)
    return Y @ rng.normal(0, 0.15, (40, 12)) + rng.normal(size=(1500, 12)), delete_tags(Y, 50)


def test_a_tiny_optimum_is_reached_and_does_not_depend_on_rounding(rng):
    X, Y = weak_problem(rng)
    R, base = np.where(Y, 1, rng.random(Y.shape)).astype(np.float32), OneVsAllSVM().fit(X, Y)
    model = StructuredSVM(base=FrozenEstimator(base), alpha=0.01, centre=0, rounds=1).fit(X, Y, R)
    risk, w = Risk(base.design(X), Y, base.weights_, R, 5), model.feature_weights_
    risk.complete(np.ones(13))

    def objective(w):
        return risk(w)[0] + 0.01 * w @ w / 2

    assert np.abs(w).max() < 0.2
    assert objective(w) < minimize(objective, w, method="Powell").fun + 2e-4
    base.weights_ *= 1 + 1e-6 * rng.normal(size=base.weights_.shape).astype(np.float32)
    again = StructuredSVM(base=FrozenEstimator(base), alpha=0.01, centre=0, rounds=1).fit(X, Y, R)
    assert (again.predict(X) != model.predict(X)).any(axis=1).mean() < 0.02


def test_a_collapsed_fit_says_so_and_keeps_the_bases_ranking(rng):
    X, Y = weak_problem(rng)
    with pytest.warns(CollapseWarning):
        model = StructuredSVM("flat", alpha=0.01, centre=0).fit(X, Y)
    assert model.collapsed_
    np.testing.assert_array_equal(model.predict(X), model.base_.predict(X))
    assert not StructuredSVM("flat", alpha=1).fit(X, Y).collapsed_


def test_a_round_that_is_cut_short_warns(tagged):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        StructuredSVM(max_iter=1).fit(*tagged)

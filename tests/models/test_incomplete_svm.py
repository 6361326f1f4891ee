"""The binary SVMs, their calibration and relatedness, against LinearSVC and literal versions."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import mmlib
from mmlib import M3L, SVMVT, OneVsAllSVM
from mmlib.core.distances import Space
from mmlib.core.relatedness import relatedness
from mmlib.models.calibration import fit_sigmoids, smoothed_targets
from mmlib.models.svm.binary import class_costs, label_correlation
from mmlib.models.svm.related import combine, training_relatedness


def objectives(model, X, Y, tolerance, tags):
    """Ours and LinearSVC's for each tag. A tolerance is an ordinary SVM on scaled rows."""
    design, costs = model.design(X).astype(float), class_costs(Y, model.C, model.balance)
    for tag in tags:
        y = 2.0 * Y[:, tag] - 1
        rows, cost = design * np.where(y > 0, 1, tolerance[:, tag])[:, None], np.where(y > 0, *costs[:, tag])
        peer = LinearSVC(loss="hinge", fit_intercept=False, max_iter=100_000, random_state=0).fit(rows, y, cost)
        yield [
            w @ w / 2 + cost @ np.maximum(1 - y * (rows @ w), 0) for w in (model.svm_weights_[:, tag], peer.coef_[0])
        ]


@pytest.mark.parametrize(("C", "balance", "folds"), [(0.1, 0.5, 3), (1, 0, 0), (3, 1, 2)])
def test_each_objective_is_within_half_a_percent_of_linearsvc(tagged, C, balance, folds):
    X, Y = tagged
    model = OneVsAllSVM(C, balance, folds, max_iter=2000).fit(X, Y)
    ours, theirs = np.transpose(list(objectives(model, X, Y, np.ones(Y.shape), range(12))))
    np.testing.assert_allclose(ours, theirs, rtol=0.005)
    assert model.history_[-1] == pytest.approx(ours.sum(), rel=1e-4)
    assert ours.sum() * (1 - model.gap_) <= theirs.sum() * (1 + 1e-5)
    assert (np.diff(model.history_) <= 0).all()


@pytest.mark.benchmark
def test_objective_on_corel_is_within_half_a_percent_of_linearsvc():
    data = mmlib.load("corel5k")
    X, Y = np.sqrt(data.train.views["DenseHue"]), data.train.tags
    pairs = objectives(OneVsAllSVM(folds=0).fit(X, Y), X, Y, np.ones(Y.shape), range(0, 260, 26))
    np.testing.assert_allclose(*np.transpose(list(pairs)), rtol=0.005)


def test_svmvt_is_an_svm_on_rows_scaled_by_the_tolerance(tagged):
    X, Y = tagged
    model = SVMVT(C=1).fit(X, Y)
    pairs = objectives(model, X, Y, 1 - training_relatedness(X, Y), range(12))
    np.testing.assert_allclose(*np.transpose(list(pairs)), rtol=0.005)


def test_without_relatedness_or_correlation_the_variants_are_the_plain_svm(tagged):
    X, Y = tagged
    plain = OneVsAllSVM(folds=0, tol=1e-5, max_iter=3000).fit(X, Y)
    settings = plain.get_params()
    np.testing.assert_array_equal(SVMVT(**settings).fit(X, Y, np.zeros(Y.shape)).weights_, plain.weights_)
    np.testing.assert_allclose(M3L(correlation=0, **settings).fit(X, Y).weights_, plain.weights_, atol=0.02)


def test_m3l_reaches_the_optimum_of_a_general_solver(tagged):
    X, Y = tagged[0][:40], tagged[1][:40, :5]
    model = M3L(C=1, correlation=0.8, folds=0).fit(X, Y)
    design, y, R = model.design(X).astype(float), 2.0 * Y - 1, label_correlation(Y, 0.8).astype(float)
    costs = np.where(Y, *class_costs(Y, 1, 0.5))

    def negative_dual(alpha):
        pulled = design @ design.T @ (alpha.reshape(Y.shape) * y) @ R * y
        return alpha @ pulled.ravel() / 2 - alpha.sum(), pulled.ravel() - 1

    best = -minimize(negative_dual, np.zeros(Y.size), jac=True, bounds=[(0, cost) for cost in costs.flat]).fun
    W = model.weights_
    primal = np.trace(W @ np.linalg.inv(R) @ W.T) / 2 + (costs * np.maximum(1 - y * (design @ W), 0)).sum()
    assert best <= primal <= 1.006 * best


def test_many_tags_split_over_threads_keep_their_columns(tagged):
    X, Y = tagged
    wide = np.tile(Y, 15)[:, :175]
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(OneVsAllSVM(folds=0).fit(X, wide).weights_)
    np.testing.assert_allclose(*fits, atol=1e-5)
    np.testing.assert_allclose(fits[0][:, 156:168], OneVsAllSVM(folds=0).fit(X, Y).weights_, atol=1e-3)


def test_an_unfinished_fit_says_so(tagged):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        OneVsAllSVM(C=100, max_iter=1).fit(*tagged)


@pytest.mark.parametrize("weight", [1.0, 20.0])
def test_sigmoids_equal_logistic_regression_on_smoothed_targets(rng, weight):
    scores = rng.exponential(size=(300, 3)) ** 2
    Y = (rng.random(scores.shape) < expit(scores - 3)).astype(np.uint8)
    Y[:, 2] = scores[:, 2] > 4  # separable
    found, targets = fit_sigmoids(scores, Y, weight), smoothed_targets(Y)
    for tag in range(3):
        shares = np.concatenate([targets[:, tag], 1 - targets[:, tag]]) * np.tile(np.where(Y[:, tag], weight, 1), 2)
        peer = LogisticRegression(alpha=0, tol=1e-10, max_iter=1000)
        peer.fit(np.tile(scores[:, tag], 2)[:, None], np.repeat([1, 0], 300), shares)
        np.testing.assert_allclose(found[:2, tag], [peer.coef_[0, 0], peer.intercept_[0]], rtol=5e-3)


def test_scores_that_point_the_wrong_way_give_the_frequency():
    Y = (np.arange(200) < 50).astype(np.uint8)[:, None]
    slope, offset, _ = fit_sigmoids(np.arange(200.0)[:, None], Y)[:, 0]
    assert (slope, expit(offset)) == (0, pytest.approx(0.25, abs=0.01))


def test_calibration_uses_held_out_scores(rng):
    """Random tags are separable in many dimensions. Calibrated on its training scores, the SVM would be sure."""
    X, Y = rng.normal(size=(120, 400)), (rng.random((120, 8)) < 0.3).astype(np.uint8)
    model = OneVsAllSVM(C=3).fit(X, Y)
    assert ((model.design(X) @ model.svm_weights_ > 0) == Y).mean() > 0.99
    assert np.abs(model.predict_proba(X) - Y).mean() > 0.3
    with pytest.raises(ValueError, match="need calibration"):
        OneVsAllSVM(folds=0).fit(X, Y).predict_proba(X)


def test_relatedness_equals_the_plain_form(plain, tagged):
    X, Y = tagged[0][:40] + np.random.default_rng(1).random((40, 24)), tagged[1][:40].astype(int)
    expected = plain(3).related(X, Y)
    np.testing.assert_allclose(training_relatedness(X, Y), expected, atol=1e-5)
    np.testing.assert_allclose(training_relatedness(1000 * X, Y), expected, atol=1e-5)


def test_reverse_part_is_0_without_a_vote_and_a_half_at_rank_two():
    X, Y = np.arange(8.0)[:, None] ** 2, np.zeros((8, 2), np.uint8)
    Y[0, 0] = 1
    found = relatedness(Space(X), [Y])[0]
    np.testing.assert_allclose(combine(found, Y, ["reverse"])[[0, 1, 2, 7], 0], [1, 1, 0.5, 0])
    assert not combine(found, Y)[:, 1].any()  # an unused tag


@pytest.mark.parametrize("R", [np.zeros((3, 3)), np.full((90, 12), 2.0), np.full((90, 12), np.nan)])
def test_bad_relatedness_is_refused(tagged, R):
    with pytest.raises(ValueError, match="relatedness"):
        SVMVT().fit(*tagged, relatedness=R)


@pytest.mark.parametrize("setting", [{"C": 0}, {"balance": 2}, {"folds": 1}, {"max_iter": 0}, {"correlation": 1}])
def test_bad_settings_are_named(tagged, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        M3L(**setting).fit(*tagged)

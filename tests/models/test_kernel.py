"""The kernel models against the plain form of notebook 07, scikit-learn, and simulations whose truth is known."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from mmlib.core.distances import Space
from mmlib.datasets.corruption import add_noise
from mmlib.models.kernel import KernelAnnotator, KernelRetrieval
from mmlib.models.kernel.calibrated import Calibrated
from mmlib.models.kernel.calibration import Calibration
from mmlib.models.kernel.context import kindred_votes
from mmlib.models.kernel.ridge import LeaveOneOutRidge
from mmlib.models.kernel.tuning import loo_error


def simulated(rng, n, n_tags=10, sharpness=5):
    """Features, each tag's true probability, and tags drawn from it."""
    X = rng.normal(size=(n, 4))
    directions = rng.normal(size=(4, n_tags))
    proba = expit(sharpness * (X @ (directions / np.linalg.norm(directions, axis=0)) - np.linspace(0.5, 1.8, n_tags)))
    return X, proba, (rng.random(proba.shape) < proba).astype(np.uint8)


def refitted(peer, X, Y):
    return np.vstack([peer.fit(np.delete(X, i, 0), np.delete(Y, i, 0)).predict(X[[i]]) for i in range(len(X))])


def test_exact_scores_and_leave_one_out_equal_scikit_learns_refits(rng):
    points, new, Y = rng.normal(0, 0.5, (25, 3)), rng.normal(0, 0.5, (6, 3)), rng.random((25, 4)).round()
    ridge, peer = LeaveOneOutRidge(points.astype("f4"), 0.2), KernelRidge(alpha=0.2, kernel="rbf", gamma=1)
    weights, loo = ridge.solve(Y)
    np.testing.assert_allclose(loo, refitted(peer, points, Y), atol=1e-4)
    np.testing.assert_allclose(ridge.scores(new.astype("f4"), weights), peer.fit(points, Y).predict(new), atol=1e-4)


def test_low_rank_leave_one_out_equals_refits_on_nystrom_features(rng, monkeypatch):
    monkeypatch.setattr("mmlib.models.kernel.ridge._BLOCK", 16)
    points, Y = rng.normal(0, 0.5, (40, 3)), rng.random((40, 4)).round()
    points[1] = points[0]
    kernel = np.exp(-cdist(points, points[:12], "sqeuclidean"))
    features = np.linalg.solve(np.linalg.cholesky(kernel[:12] + 1e-2 * np.eye(12)), kernel.T).T
    ridge, peer = LeaveOneOutRidge(points.astype("f4"), 0.2, np.arange(12)), Ridge(0.2, fit_intercept=False)
    weights, loo = ridge.solve(Y)
    np.testing.assert_allclose(loo, refitted(peer, features, Y), atol=1e-3)
    np.testing.assert_allclose(ridge.scores(ridge.points, weights), peer.fit(features, Y).predict(features), atol=1e-3)


def test_the_low_rank_model_is_nearly_as_good_and_holds_no_square_of_the_images(rng):
    X, proba, Y = simulated(rng, 700)
    exact, low = (KernelAnnotator(n_landmarks=count).fit(X[:500], Y[:500]) for count in (500, 120))
    exact_error, low_error = (np.abs(model.predict_proba(X[500:]) - proba[500:]).mean() for model in (exact, low))
    assert low.ridge_.root.shape == (120, 120) and low_error < 1.2 * exact_error < 0.08


def test_the_kernel_is_the_plain_forms(plain, rng):
    counts, values = rng.poisson(3, (30, 5)) + 1.0, rng.normal(7, 100, (30, 2))
    model = KernelAnnotator([(5, "manhattan"), (2, "euclidean")], gamma=3, alpha=1)
    points = model.fit(np.hstack([counts, values]), rng.random((30, 3)) < 0.4).ridge_.points
    parts = [np.sqrt(counts / counts.sum(axis=1, keepdims=True)), values]
    expected = plain(7).points(parts, parts, [1.5, 1.5])
    np.testing.assert_allclose(
        cdist(points, points, "sqeuclidean"), cdist(expected, expected, "sqeuclidean"), atol=1e-4
    )
    assert cdist(expected, expected, "sqeuclidean").mean() == pytest.approx(3)


def test_two_scales_are_the_mean_of_two_gaussian_kernels(rng):
    points, new, Y = rng.normal(0, 0.5, (30, 3)), rng.normal(0, 0.5, (5, 3)), rng.random((30, 2))

    def kernel(rows):
        return sum(np.exp(-gamma * cdist(rows, points, "sqeuclidean")) for gamma in (1, 4)) / 2

    ridge = LeaveOneOutRidge(points.astype("f4"), 0.2, narrow=0.5)
    expected = KernelRidge(alpha=0.2, kernel="precomputed").fit(kernel(points), Y).predict(kernel(new))
    np.testing.assert_allclose(ridge.scores(new.astype("f4"), ridge.solve(Y)[0]), expected, atol=1e-4)


def test_power_one_is_the_exponential_kernel(rng):
    points, new, Y = rng.normal(0, 0.5, (30, 3)), rng.normal(0, 0.5, (5, 3)), rng.random((30, 2))

    def kernel(rows):
        return np.exp(0.01 - np.hypot(cdist(rows, points), 0.01))

    ridge = LeaveOneOutRidge(points.astype("f4"), 0.2, power=1)
    expected = KernelRidge(alpha=0.2, kernel="precomputed").fit(kernel(points), Y).predict(kernel(new))
    np.testing.assert_allclose(ridge.scores(new.astype("f4"), ridge.solve(Y)[0]), expected, atol=1e-4)


def test_the_sharp_kernel_is_chosen_and_solved_exactly_where_close_matches_matter(rng, monkeypatch):
    monkeypatch.setattr("mmlib.models.kernel.annotator._LANDMARKS", 100)
    X, _, Y = simulated(rng, 400)
    smooth = KernelAnnotator().fit(X, Y)
    assert smooth.power_ == 2 and not smooth.ridge_.exact

    scene = rng.integers(400, size=1500)  # shots of a scene share its tags, which its looks barely foretell
    X, Y = X[scene] + rng.normal(0, 0.03, (1500, X.shape[1])), (Y ^ (rng.random(Y.shape) < 0.2))[scene]
    sharp, wide = (KernelAnnotator(power=power).fit(X[:1200], Y[:1200]) for power in (None, 2))
    sharp_error, wide_error = (np.square(one.predict_proba(X[1200:]) - Y[1200:]).mean() for one in (sharp, wide))
    assert sharp.power_ == 1 and sharp.ridge_.exact and sharp_error < wide_error / 2
    assert not KernelAnnotator(n_landmarks=50).fit(X, Y).ridge_.exact


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("narrow", [0, 0.5])
def test_the_tuning_gradient_agrees_with_finite_differences(rng, narrow, power):
    distances = np.array([cdist(x, x, "sqeuclidean") for x in rng.normal(0, 0.4, (2, 20, 3))], np.float32)
    Y, theta = rng.random((20, 3)).round().astype("f4"), np.array([0.2, -0.5, -1.0])
    error = partial(loo_error, distances=distances, Y=Y, narrow=narrow, power=power)
    slopes = [(error(theta + h)[0] - error(theta - h)[0]) / 0.04 for h in 0.02 * np.eye(3)]
    np.testing.assert_allclose(error(theta)[1], slopes, rtol=0.01, atol=0.002)


def test_tuning_drops_a_useless_descriptor_raises_alpha_under_noise_and_keeps_given_settings(rng):
    X, _, Y = simulated(rng, 300)
    X, views = np.hstack([X, rng.normal(size=(300, 4))]), [(4, "euclidean")] * 2
    clean, noisy = (KernelAnnotator(views).fit(X, tags) for tags in (Y, add_noise(Y, 100)))
    assert clean.gammas_[1] < clean.gammas_[0] / 10 and noisy.alpha_ > 1.5 * clean.alpha_
    assert KernelAnnotator(views, alpha=0.7).fit(X, Y).alpha_ == pytest.approx(0.7)
    assert KernelAnnotator(views, gamma=3).fit(X, Y).gammas_ == pytest.approx([1.5, 1.5])


def test_calibration_recovers_planted_defect_rates_and_the_truth_behind_them(rng):
    scores = rng.uniform(-0.1, 1, (6000, 8)) ** 3
    proba = expit(6 * scores + 2 * np.arcsinh(scores / 0.05) - 7)
    Y = (rng.random(proba.shape) < np.where(rng.random(proba.shape) < proba, 0.7, 0.03)).astype(np.uint8)
    found = Calibration(scores, Y)
    assert found.missing == pytest.approx(0.3, abs=0.02) and found.stray == pytest.approx(0.03, abs=0.005)
    assert np.abs(expit(found.held_out_log_odds(scores, Y)) - proba).mean() < 0.015


def test_useless_features_give_base_rates_and_no_false_skill(rng):
    Y = rng.random((40, 6)) < 0.3
    proba = KernelAnnotator().fit(rng.normal(size=(40, 30)), Y).loo_proba()
    assert roc_auc_score(Y.ravel(), proba.ravel()) < 0.65 and abs(proba.mean() - Y.mean()) < 0.1


@pytest.mark.parametrize("n_landmarks", [400, 100])
def test_a_new_tag_gets_the_regression_of_a_full_fit_and_leaves_the_others_alone(rng, n_landmarks):
    X, _, Y = simulated(rng, 300)
    full, grown = (KernelAnnotator(gamma=1, alpha=0.5, n_landmarks=n_landmarks).fit(X, y) for y in (Y, Y[:, :8]))
    before = grown.decision_function(X)
    np.testing.assert_allclose(grown.add_tags(Y[:, 8:]).decision_function(X)[:, :8], before, atol=1e-4)
    np.testing.assert_allclose(grown.ridge_scores(X), full.ridge_scores(X), atol=1e-4)
    assert np.abs(grown.loo_proba() - full.loo_proba()).mean() < 0.01 and grown.predict(X).shape == Y.shape
    with pytest.raises(ValueError, match="300 images"):
        grown.add_tags(Y[:10])


def test_balance_shifts_each_tag_by_its_expected_f1_and_an_unused_tag_comes_last(rng):
    X, _, Y = simulated(rng, 600)
    model = KernelAnnotator().fit(X, np.column_stack([Y, np.zeros(600)]))
    shifts = model.predict_proba(X) - model.decision_function(X)
    np.testing.assert_allclose(shifts[:, :-1] - model.expected_f1_[:-1] / 2, 0, atol=1e-9)
    assert not model.predict(X, 10)[:, -1].any()
    achieved = (model.loo_proba()[:, :-1] * Y).sum(axis=0) / Y.sum(axis=0)
    assert np.abs(model.expected_f1_[:-1] - achieved).mean() < 0.05


@given(seed=st.integers(0, 10**6), n=st.integers(2, 12))
def test_a_kindred_vote_equals_the_plain_form(plain, seed, n):
    rng = np.random.default_rng(seed)
    points, Y = rng.normal(size=(n, 3)).astype("f4"), (rng.random((n, 11)) < 0.4).astype(np.uint8)
    np.testing.assert_allclose(kindred_votes(points, Y), plain(7).kindred_vote(Space(points).distances(), Y), atol=1e-4)


@pytest.mark.parametrize("blurred", [False, True], ids=["the plain scores win", "the votes win"])
def test_calibration_and_review_equal_the_plain_form(plain, rng, blurred):
    (X, _, Y), lesson = simulated(rng, 250, sharpness=8), plain(7)
    X = X + blurred * rng.normal(0, 1.5, X.shape)
    model = KernelAnnotator(power=2).fit(X, Y)
    points = lesson.points([X], [X], model.gammas_)
    _, left_out = lesson.fit_ridge(lesson.kernel(points, points), Y, model.alpha_)
    vote = lesson.kindred_vote(Space(points).distances(), Y)
    w, *_, loss = lesson.calibrate(left_out, Y)
    assert (lesson.calibrate(0.75 * left_out + 0.25 * vote, Y)[-1] < loss) == blurred
    expected = lesson.true_probability(w, left_out, Y.sum(axis=0, dtype=float) - Y, len(Y))
    np.testing.assert_allclose(model.loo_proba(), expected, atol=0.01)
    np.testing.assert_allclose(model.truth_proba(), lesson.reviewed(left_out, vote, Y), atol=0.01)


def test_truth_proba_finds_planted_defects_and_counts_them(rng):
    X, _, Y = simulated(rng, 900, sharpness=12)
    given = (rng.random(Y.shape) < np.where(Y, 0.7, 0.03)).astype(np.uint8)
    truth = KernelAnnotator().fit(X, given).truth_proba()
    for marked in (given == 1, given == 0):
        assert roc_auc_score(Y[marked], truth[marked]) > 0.95
        assert truth[marked].sum() == pytest.approx(Y[marked].sum(), rel=0.2)


@pytest.mark.parametrize("n", [1, 2, 20])
@pytest.mark.parametrize("alike", [False, True])
def test_tiny_and_identical_collections_give_probabilities(rng, n, alike):
    X, Y = np.ones((n, 3)) if alike else rng.normal(size=(n, 3)), rng.random((n, 4)) < [1, 0.5, 0.1, 0]
    model = KernelAnnotator().fit(X, Y)
    for proba in (model.predict_proba(X), model.loo_proba(), model.truth_proba()):
        assert proba.shape == Y.shape and ((proba >= 0) & (proba <= 1)).all()


@pytest.mark.parametrize("setting", [{"gamma": 0}, {"alpha": -1}, {"balance": 2}, {"n_landmarks": 0.5}, {"power": 3}])
def test_a_bad_setting_is_named(tagged, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        KernelAnnotator(**setting).fit(*tagged)


def test_targets_must_have_the_shape_of_the_tags(tagged):
    with pytest.raises(ValueError, match="targets has shape"):
        KernelAnnotator().fit(*tagged, targets=np.ones((90, 2)))


def test_retrieval_similarity_is_the_chance_of_sharing_a_class(rng):
    category = rng.integers(4, size=700)
    X, T = (np.eye(4)[category] + rng.normal(0, spread, (700, 4)) for spread in (0.6, 0.3))
    model = KernelRetrieval().fit(X[:400], T[:400], category[:400])
    similarity, same = model.similarity(X[400:], T[400:]), category[400:, None] == category[400:]
    np.testing.assert_allclose(model.project_images(X).sum(axis=1), 1)
    for chosen in (similarity < 0.2, similarity > 0.5):
        assert similarity[chosen].mean() == pytest.approx(same[chosen].mean(), abs=0.07)
    assert model.score(X[400:], T[400:], category[400:]) > 0.7


def test_several_keywords_a_pair_are_not_forced_to_sum_to_one(tagged):
    X, Y = tagged
    assert KernelRetrieval("hellinger").fit(X, Y, Y).project_texts(Y).sum(axis=1).mean() == pytest.approx(
        Y.sum(axis=1).mean(), rel=0.2
    )


@pytest.mark.parametrize("scale", [1e-3, 50])
def test_any_model_can_be_calibrated_whatever_the_scale_of_its_scores(rng, scale):
    class Oracle:
        """Knows the true log-odds, but reports them on a scale of its own."""

        def fit(self, X, Y):
            pass

        def predict(self, X):
            return scale * (2 * X - np.linspace(1, 4, 6) - 3)

    X = rng.normal(size=(4000, 6))
    chances = expit(2 * X - np.linspace(1, 4, 6))
    Y = (rng.random(X.shape) < chances).astype(np.uint8)
    model = Calibrated(Oracle()).fit(X[:3000], Y[:3000])
    assert np.abs(model.predict_proba(X[3000:]) - chances[3000:]).mean() < 0.04
    np.testing.assert_allclose(model.expected_f1_, (chances**2).sum(axis=0) / chances.sum(axis=0), atol=0.1)
    thresholds = model.predict_proba(X) - model.decision_function(X)
    np.testing.assert_allclose(thresholds, np.tile(model.expected_f1_ / 2, (4000, 1)))

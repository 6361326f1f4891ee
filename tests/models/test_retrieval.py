"""The mappings, the subspace baselines and the annotators with texts, each against something independent."""

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.optimize import minimize
from sklearn import cross_decomposition
from sklearn.base import clone
from sklearn.linear_model import MultiTaskLasso, Ridge
from sklearn.model_selection import GridSearchCV

from mmlib.core.errors import DataError
from mmlib.core.retrieval import cosine, mean_average_precision
from mmlib.models.multimodal import KCCATagProp, MultiKernelSVM
from mmlib.models.retrieval import CCA, GMLDA, GMMFA, LCFS, PLS, CoupledDictionary, RidgeRetrieval
from mmlib.models.retrieval.scatter import Scatter
from mmlib.models.retrieval.selection import Selection

MODELS = [CCA(2), PLS(2), GMLDA(2), GMMFA(2), RidgeRetrieval(), LCFS()]
MODELS += [CoupledDictionary(mapping, 12) for mapping in ("simple", "advanced")]
every_model = pytest.mark.parametrize("model", MODELS, ids=str)


@pytest.fixture
def pairs(rng):
    """60 simulated pairs of 3 classes, with 7 image and 5 text features."""
    Y = np.eye(3)[np.arange(60) % 3]
    X, T = ((Y @ rng.normal(size=(3, d)) + 0.6 * rng.normal(size=(60, d)) + 1).astype("f4") for d in (7, 5))
    return X, T, Y


def centred(*parts):
    return [part - part.mean(axis=0, dtype=float) for part in parts]


def literal_objective(weights, X, T, Y, lambda_1, lambda_2, smoothing=0.0):
    """Eq. 5.5 on the pairs themselves, and its gradient."""
    X, T, Y = centred(X, T, Y)
    both, W = np.hstack([X @ weights[0], T @ weights[1]]), np.vstack(weights)
    left, values, right = np.linalg.svd(both, full_matrices=False)
    rows, smooth = np.sqrt(np.sum(W**2, axis=1) + smoothing + 1e-300), np.sqrt(values**2 + smoothing + 1e-300)
    errors = both - np.hstack([Y, Y])
    first, second = np.hsplit(errors + lambda_2 * (left * (values / smooth)) @ right, 2)
    gradient = np.vstack([X.T @ first, T.T @ second]) + lambda_1 * W / rows[:, None]
    return np.sum(errors**2) / 2 + lambda_1 * rows.sum() + lambda_2 * smooth.sum(), gradient


@pytest.mark.parametrize(("lambda_1", "lambda_2"), [(0.1, 0.001), (6.0, 0.5), (0.5, 3.0)])
def test_the_advanced_mapping_reaches_a_general_optimisers_minimum_from_two_starts(pairs, rng, lambda_1, lambda_2):
    flat = rng.normal(size=36)
    for smoothing in (1e-3, 1e-6, 1e-9, 1e-12):

        def smooth(flat, smoothing=smoothing):
            value, slope = literal_objective(np.vsplit(flat.reshape(12, 3), [7]), *pairs, lambda_1, lambda_2, smoothing)
            return value, slope.ravel()

        flat = minimize(smooth, flat, jac=True, method="BFGS").x
    minimum = literal_objective(np.vsplit(flat.reshape(12, 3), [7]), *pairs, lambda_1, lambda_2)[0]
    for start in (None, [5 * rng.normal(size=(d, 3)) for d in (7, 5)]):
        weights, history = Selection(Scatter(*pairs)).solve(lambda_1, lambda_2, 1e-7, 2000, start)
        assert literal_objective(weights, *pairs, lambda_1, lambda_2)[0] == pytest.approx(minimum, rel=1e-6)
        assert history[-1] == pytest.approx(minimum, rel=1e-6)
    assert LCFS(lambda_1, lambda_2).fit(*pairs).history_[-1] == pytest.approx(minimum, rel=1e-4)


@pytest.mark.parametrize(("lambda_1", "lambda_2"), [(0.1, 0.001), (6.0, 0.5), (0.5, 3.0)])
def test_the_advanced_mapping_equals_the_plain_form(plain, pairs, lambda_1, lambda_2):
    model = LCFS(lambda_1, lambda_2, tol=1e-7).fit(*pairs)
    weights = plain(5).advanced_mapping(
        [side.astype(float) for side in pairs[:2]], pairs[2], lambda_1, lambda_2, 1, 3000
    )
    np.testing.assert_allclose(np.vstack([model.image_weights_, model.text_weights_]), np.vstack(weights), atol=1e-4)


def test_lambda_1_acts_at_full_strength_and_switches_features_off(pairs):
    model = LCFS(8.0, 0, tol=1e-8).fit(*pairs)
    peer = MultiTaskLasso(8.0 / 60, tol=1e-12).fit(pairs[0].astype(float), pairs[2])
    np.testing.assert_allclose(model.image_weights_, peer.coef_.T, atol=1e-6)
    assert 0 < model.image_weights_.any(axis=1).sum() == peer.coef_.any(axis=0).sum() < 7


def test_only_the_trace_norm_sees_the_pairing(pairs):
    X, T, Y = pairs
    others = np.roll(T, 3, axis=0)  # another text of the same class
    moved = [abs(LCFS(0.1, w).fit(X, T, Y).history_[-1] - LCFS(0.1, w).fit(X, others, Y).history_[-1]) for w in (0, 2)]
    assert moved[0] < 1e-6 and moved[1] > 1e-3


def test_the_printed_trace_norm_weight_is_inert(pairs):
    fits = [LCFS(0.1, weight, tol=1e-9).fit(*pairs) for weight in (0, 1e-3)]
    off, on = (np.hstack([fit.project_images(pairs[0]), fit.project_texts(pairs[1])]) for fit in fits)
    assert 0 < np.linalg.norm(on - off) <= 1e-3 * np.sqrt(6)


def test_the_simple_mapping_is_ridge_regression(pairs):
    X, T, Y = pairs
    model = RidgeRetrieval(2.0).fit(X, T, Y)
    images, texts = (Ridge(2.0).fit(side.astype(float), Y).predict(side) for side in (X, T))
    assert model.image_weights_.shape == (7, 3)
    np.testing.assert_allclose(model.decision_function(X), images, atol=1e-8)
    np.testing.assert_allclose(model.decision_function(X, T), (images + texts) / 2, atol=1e-8)


def test_cca_and_pls_equal_scikit_learns(pairs):
    X, T = (side.astype(float) for side in pairs[:2])
    peer = cross_decomposition.PLSSVD(2, scale=False).fit(X, T)
    np.testing.assert_allclose(PLS(2).fit(X, T).similarity(X, T), cosine(*peer.transform(X, T)), atol=1e-6)
    images, texts = cross_decomposition.CCA(2, tol=1e-14, max_iter=5000).fit(X, T).transform(X, T)
    model = CCA(2, ridge=1e-10).fit(X, T)
    np.testing.assert_allclose(model.correlations_, np.diag(np.corrcoef(images.T, texts.T), 2), atol=1e-6)
    np.testing.assert_allclose(model.similarity(X, T), cosine(images / images.std(0), texts / texts.std(0)), atol=1e-4)


def multiview_similarity(X, T, spread, gather, link):
    A = np.block([[spread[0], 10 * link], [10 * link.T, spread[1]]])
    B = linalg.block_diag(*(B + 0.1 * np.trace(B) / len(B) * np.eye(len(B)) for B in gather))
    axes = linalg.eigh(A, B)[1][:, -2:]
    return cosine(X @ axes[:7], T @ axes[7:])


def test_gmlda_solves_its_eigenproblem(pairs):
    X, T, Y = *centred(*pairs[:2]), pairs[2]
    means = [Y @ (Y.T @ side) / 20 for side in (X, T)]  # each pair's class mean
    within = [(side - mean).T @ (side - mean) for side, mean in zip((X, T), means, strict=True)]
    expected = multiview_similarity(X, T, [mean.T @ mean for mean in means], within, means[0].T @ means[1])
    np.testing.assert_allclose(GMLDA(2).fit(*pairs).similarity(*pairs[:2]), expected, atol=1e-4)


def test_gmmfa_solves_its_eigenproblem(pairs):
    (X, T), same = centred(*pairs[:2]), pairs[2] @ pairs[2].T > 0

    def graph_scatter(side, allowed, k):
        edges = set()
        for i in range(60):
            nearest = [j for j in np.argsort(np.linalg.norm(side - side[i], axis=1)) if j != i and allowed[i, j]]
            edges |= {(min(i, j), max(i, j)) for j in nearest[:k]}
        return sum(np.outer(side[i] - side[j], side[i] - side[j]) for i, j in edges) * 30 / len(edges)

    spread, gather = ([graph_scatter(side, *graph) for side in (X, T)] for graph in ((~same, 4), (same, 6)))
    model = GMMFA(2, n_same=6, n_other=4).fit(*pairs)
    np.testing.assert_allclose(
        model.similarity(X + pairs[0].mean(0), T + pairs[1].mean(0)),
        multiview_similarity(X, T, spread, gather, X.T @ T),
        atol=1e-3,
    )


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_map_equals_a_literal_version_with_ties(seed, levels):
    rng = np.random.default_rng(seed)
    similarity, relevant = (
        rng.integers(levels, size=(5, 9)).astype(float),
        (rng.random((5, 9)) < 0.3) | np.eye(5, 9, dtype=bool),
    )
    literal = [
        np.mean([hits[row >= level].mean() for level in row[hits]])
        for row, hits in zip(similarity, relevant, strict=True)
    ]
    assert mean_average_precision(relevant, similarity) == pytest.approx(np.mean(literal))


@every_model
def test_held_out_pairs_are_matched_far_above_chance(model, pairs):
    X, T, Y = pairs
    assert clone(model).fit(X[:39], T[:39], Y[:39]).score(X[39:], T[39:], Y[39:]) > 0.7


@every_model
def test_classes_sparse_texts_and_0_1_keywords_agree(model, pairs):
    X, T, Y = pairs
    names = np.array(["art", "music", "war"])[Y.argmax(axis=1)]
    expected = clone(model).fit(X, T, Y).similarity(X, T)
    np.testing.assert_array_equal(clone(model).fit(X, sparse.csr_array(T), names).similarity(X, T), expected)


@every_model
@pytest.mark.parametrize("flaw", ["rank", "empty texts", "no texts", "one class", "wide"])
def test_degenerate_data_gives_finite_scores(model, pairs, flaw):
    X, T, Y = pairs
    X, T, Y = {
        "rank": (np.hstack([X, X]), np.abs(T) / np.abs(T).sum(axis=1, keepdims=True), Y),
        "empty texts": (X, T * (np.arange(60) % 2)[:, None], Y),
        "no texts": (X, 0 * T, Y),
        "one class": (X, T, np.zeros(60, int)),
        "wide": (X[:3], T[:3], Y[:3]),
    }[flaw]
    assert np.abs(clone(model).fit(X, T, Y).similarity(X, np.vstack([T, 0 * T]))).max() <= 1 + 1e-6


def test_all_zero_codes_score_the_keywords_by_frequency(pairs):
    model = CoupledDictionary(sigma=3.0).fit(*pairs)
    assert not model.encode_images(pairs[0]).any() and not model.similarity(*pairs[:2]).any()
    np.testing.assert_allclose(model.decision_function(pairs[0]), 1 / 3)


def test_keywords_from_images_and_images_from_keywords(pairs):
    X, T, Y = pairs
    model = CoupledDictionary(n_atoms=12).fit(X, T, Y)
    assert (model.predict(X, 1, T) * Y).sum() >= (model.predict(X, 1) * Y).sum() >= 50
    assert mean_average_precision(Y.T, model.keyword_similarity(X, np.eye(3)).T) > 0.9


def test_a_grid_search_scores_by_keywords_or_by_partners(pairs):
    X, T, Y = pairs
    search = GridSearchCV(LCFS(), {"lambda_1": [1e6, 0.1]}, cv=3, error_score="raise")
    by_partner = search.fit(X, T, Y=Y).best_score_
    assert search.best_params_ == {"lambda_1": 0.1}
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, T, Y=Y).best_score_ > 0.8 > by_partner


def test_bad_input_is_named(pairs):
    X, T, Y = pairs
    model = LCFS().fit(X, T, Y)
    for call, message in [
        (lambda: LCFS().fit(X, T[1:], Y), "T has 59 rows"),
        (lambda: LCFS().fit(X, T * np.nan, Y), "T contains NaN"),
        (lambda: LCFS().fit(X, T, X[:, 0]), "continuous"),
        (lambda: LCFS().fit(X, T, 0 * Y), "no keyword"),
        (lambda: CoupledDictionary("fancy").fit(X, T, Y), "mapping must be"),
        (lambda: CoupledDictionary(sigma=0).fit(X, T, Y), "sigma must be"),
        (lambda: model.similarity(X, X), "expecting 5 text features"),
        (lambda: model.predict(X, T=T[:1]), "T has 1 rows"),
        (lambda: model.score(X, T[1:]), "needs pairs"),
        (lambda: model.keyword_similarity(X, [[1, 0]]), "there are 3 keywords"),
        (lambda: MultiKernelSVM().fit(X, Y).predict(X, T=T), "without texts"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(DataError, match="reduce the features"):
        CCA().fit(np.zeros((2, 20_000)), T[:2])


def test_the_multi_kernel_svm_reads_the_text(pairs, rng):
    noise, (_, T, Y) = rng.normal(size=(60, 7)), pairs
    model = MultiKernelSVM().fit(noise[:39], Y[:39], T[:39])
    blind, reading = ((model.predict(noise[39:], 1, texts) * Y[39:]).sum() for texts in (None, T[39:]))
    assert blind <= 10 and reading >= 14  # of 21, where chance is 7
    np.testing.assert_array_equal(model.decision_function(noise), model.decision_function(noise, 0 * T))


def test_kcca_annotates_new_images_without_their_texts(pairs):
    X, T, Y = pairs
    with_texts, without = (KCCATagProp().fit(X[:39], Y[:39], texts) for texts in (T[:39], None))
    assert (with_texts.predict(X[39:], 1) * Y[39:]).sum() >= 17
    assert not np.allclose(with_texts.decision_function(X), without.decision_function(X))

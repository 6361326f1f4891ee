"""LSLabel against the plain form of notebook 06, and each correction to the paper's formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import entropy

from mmlib.core.neighbours import Neighbours
from mmlib.core.ranking import top_indices
from mmlib.models.labelset import LSLabel, WeightedVote


def as_set(labels, m):
    return np.isin(np.arange(m), labels)[None]


def ranking(model, X, n_tags):
    return model.rank_from(model.neighbours(X), n_tags)


@pytest.mark.parametrize("labels", [[], [3], [7, 0, 4]])
def test_batched_divergence_and_cosine_equal_the_plain_form(plain, tagged, labels):
    (X, Y), lesson = tagged, plain(6)
    model, chosen = LSLabel(smoothing=0.1).fit(X, Y), as_set(labels, 12)
    before, *after = (lesson.expected_labels(Y, labels + more, 0.1) for more in [[], *([s] for s in range(12))])
    assert model.posterior(chosen)[0] == pytest.approx(before, abs=1e-6)
    assert model.divergence(chosen)[0] == pytest.approx(entropy(after, before, axis=1), abs=1e-5)
    for order in (labels, labels[::-1]):
        assert model.correlation(chosen)[0] == pytest.approx(lesson.correlations(Y, order), abs=1e-6)


@pytest.mark.parametrize("eta", [0, 0.3, 0.9])
def test_the_compiled_loop_equals_the_plain_form(plain, tagged, eta):
    (X, Y), lesson = tagged, plain(6)
    model = LSLabel(n_neighbours=15, bandwidth=0.5, eta=eta).fit(X[:85], Y[:85])
    for image, found in zip(X[85:], ranking(model, X[85:], 4), strict=True):
        distance = np.linalg.norm(X[:85] - image, axis=1) / model.space_.descriptors[0].scale
        assert list(found) == lesson.label_set(lesson.votes(distance, Y, 15, 0.5 * model.reach_), Y[:85], 4, eta)


@given(
    seed=st.integers(0, 10_000),
    k=st.integers(1, 40),
    eta=st.sampled_from([0, 0.2, 0.9, 1]),
    density=st.sampled_from([0.03, 0.15, 0.6]),
    use_gain=st.booleans(),
)
def test_skipping_candidates_never_misses_the_best_objective(seed, k, eta, density, use_gain):
    rng = np.random.default_rng(seed)
    X, Y, sets = rng.random((46, 3)), rng.random((40, 20)) < density, rng.random((6, 20)) < 0.1
    model = LSLabel(k, 0.3, eta, use_gain=use_gain).fit(X[:40], Y)
    for labels in model.extend(X[40:], sets, 8).T:
        (step,) = model.explain(X[40:], 1, sets)
        assert step.objective[range(6), labels] == pytest.approx(step.objective.max(axis=1), abs=1e-4)
        sets[range(6), labels] = True


def test_explain_predict_and_scores_agree_and_are_nested(tagged):
    X, Y = tagged
    model = LSLabel(n_neighbours=10, bandwidth=0.5).fit(X[:70], Y[:70])
    order = ranking(model, X[70:], 12)
    assert np.array_equal(order, np.column_stack([step.label for step in model.explain(X[70:], 12)]))
    assert np.array_equal(order[:, :6], top_indices(model.decision_function(X[70:]), 6))
    for q in range(1, 13):
        assert np.array_equal(np.nonzero(model.predict(X[70:], q))[1].reshape(20, q), np.sort(order[:, :q]))


def test_extending_a_prefix_continues_the_same_order(tagged, rng):
    X, Y = tagged
    model, new = LSLabel(bandwidth=0.5).fit(X, Y), rng.poisson(3, (300, 24))  # more than one block
    start = model.predict(new, 2)
    assert np.array_equal(model.extend(new, sparse.csr_array(start), 3), ranking(model, new, 5)[:, 2:])
    assert np.array_equal(model.extend(new, start, 3), ranking(model, new, 5)[:, 2:]) and start.sum() == 600


def test_a_full_set_is_marked_and_a_wrong_set_is_refused(tagged):
    X, Y = tagged
    model, nearly = LSLabel().fit(X, Y), ~as_set([4], 12)
    assert model.extend(X[:1], nearly, 2).tolist() == [[4, -1]]
    assert [step.label[0] for step in model.explain(X[:1], 2, nearly)] == [4, -1]
    with pytest.raises(ValueError, match="given has 5 columns, but the vocabulary has 12"):
        model.extend(X[:1], nearly[:, :5])
    with pytest.raises(ValueError, match="given has 1 rows, but there are 2 images"):
        model.extend(X[:2], nearly)


def test_probabilities_cover_the_whole_vocabulary(tagged):
    model = LSLabel().fit(*tagged)
    assert model.prior_.sum() == pytest.approx(1)
    assert model.likelihood_.sum(axis=0) == pytest.approx(np.ones(12), abs=1e-6)


def test_the_first_label_does_not_depend_on_eta(tagged):
    X, Y = tagged
    firsts = [ranking(LSLabel(eta=eta).fit(X[:70], Y[:70]), X[70:], 1) for eta in (0, 0.5, 1)]
    assert np.array_equal(firsts[0], firsts[1]) and np.array_equal(firsts[0], firsts[2])


def test_disjoint_groups_unused_labels_and_untagged_neighbours_stay_finite():
    X = np.repeat([[0.0], [10], [20]], 4, axis=0)
    Y = np.repeat([[0, 1, 1, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 0]], 4, axis=0)
    Y[0, 1] = Y[4, 3] = Y[5, 4] = 0
    model = LSLabel(n_neighbours=4).fit(X, Y)
    for step in model.explain(X[::4], 5):
        assert np.isfinite([step.vote, step.divergence, step.relevance, step.correlation]).all()
    assert np.isfinite(model.decision_function(X)).all()
    # With no vote at all: the commonest label, then its companion, and the unused label last.
    assert ranking(model, X[-1:], 5)[0, [0, 1, 4]].tolist() == [2, 1, 0]


def test_correlation_picks_outside_the_neighbours_labels_only_when_they_run_out():
    X = np.array([[0.0], [9], [9], [9], [9]])
    Y = np.array([[1, 1, 0, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 0], [1, 0, 0, 1]])
    model = LSLabel(n_neighbours=1, eta=0).fit(X, Y)
    assert model.correlation(as_set([0], 4))[0, 3] > model.correlation(as_set([0], 4))[0, 1]
    assert model.extend(X[:1], as_set([0], 4), 3).tolist() == [[1, 3, 2]]


def test_without_gain_and_correlation_it_is_the_weighted_vote(tagged):
    X, Y = tagged
    models = LSLabel(30, 0.2, eta=1, use_gain=False), WeightedVote(30, 0.2), LSLabel(30, 0.2, eta=1)
    stripped, vote, full = (ranking(model.fit(X[:70], Y[:70]), X[70:], 6) for model in models)
    assert np.array_equal(stripped, vote) and not np.array_equal(full, vote)


def test_with_one_tag_an_image_the_votes_decide(tagged, rng):
    X, Y = tagged[0], np.eye(7)[rng.integers(7, size=90)]
    ours, vote = (ranking(model.fit(X[:70], Y[:70]), X[70:], 3) for model in (LSLabel(), WeightedVote()))
    assert np.array_equal(ours, vote)


def test_rescaling_all_similarities_changes_nothing(tagged):
    X, Y = tagged
    model = LSLabel(bandwidth=0.3).fit(X[:70], Y[:70])
    found = model.neighbours(X[70:])
    shifted = Neighbours(found.indices, found.distances.astype(np.float64) + 1000)
    assert np.array_equal(model.rank_from(found), model.rank_from(shifted))


def test_moving_a_neighbour_closer_raises_its_label():
    model = LSLabel(bandwidth=1).fit([[0.0], [1.0]], np.eye(2))
    (step,) = model.explain([[0.7], [0.6], [0.2]], 1)
    assert (np.diff(step.vote[:, 0]) > 0).all() and step.label.tolist() == [1, 1, 0]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_limits

from mmlib.core.cooccurrence import cooccurrence, jaccard
from mmlib.core.distances import Space
from mmlib.core.neighbours import search
from mmlib.core.relatedness import relatedness

VIEWS = [(5, "euclidean"), (4, "hellinger"), (6, "manhattan")]


def literal_view_distances(queries, train):
    def shares(block):
        return block / block.sum(axis=1, keepdims=True)

    parts = [
        (lambda X: X[:, :5], "euclidean"),
        (lambda X: np.sqrt(shares(X[:, 5:9])), "euclidean"),
        (lambda X: shares(X[:, 9:]), "cityblock"),
    ]
    return np.stack([cdist(f(queries), f(train), name) / pdist(f(train), name).mean() for f, name in parts], axis=2)


@given(st.integers(0, 1000), st.integers(1, 50))
def test_search_equals_sorting_literal_distances(seed, k):
    rng = np.random.default_rng(seed)
    train, queries = rng.random((40, 15)), rng.random((7, 15))
    train[:, [0, 6, 10]] = 0  # columns that only the queries use
    space, views = Space(train, VIEWS), literal_view_distances(queries, train)
    found, expected = search(space, queries, k), views.mean(axis=2)
    np.testing.assert_allclose(space.distances(queries), expected, atol=1e-4)
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :k], atol=1e-4)
    np.testing.assert_allclose(found.distances, np.take_along_axis(expected, found.indices, 1), atol=1e-4)
    gathered = np.take_along_axis(views, found.indices[..., None], 1)
    np.testing.assert_allclose(space.view_distances(queries, found.indices), gathered, atol=1e-3)


@pytest.mark.parametrize("k", [1, 7, 200])
def test_many_tiles_far_from_the_origin_on_any_threads(rng, k):
    train = rng.normal(size=(4500, 8)) + 1000
    expected = cdist(train[::9], train)
    expected[np.arange(500), np.arange(0, 4500, 9)] = np.inf
    with threadpool_limits(1):
        one = search(Space(train), None, k)
    with threadpool_limits(2):
        two = search(Space(train), None, k)
    np.testing.assert_array_equal(one.indices, two.indices)
    np.testing.assert_allclose(np.take_along_axis(expected, one.indices[::9], 1), np.sort(expected)[:, :k], atol=1e-3)


def test_duplicates_are_neighbours_but_an_image_is_not_its_own():
    assert search(Space(np.ones((3, 2))), None, 5).indices.tolist() == [[1, 2], [0, 2], [0, 1]]


@pytest.mark.parametrize(
    ("views", "message"), [("hellinger", "Negative"), ("cosine", "metric"), ([(2, "euclidean")], "add up to 2")]
)
def test_bad_views_are_refused(views, message):
    with pytest.raises(ValueError, match=message):
        Space(-np.ones((4, 3)), views)


@given(seed=st.integers(0, 1000))
def test_relatedness_equals_the_plain_form_at_any_scale(plain, seed):
    rng, lesson = np.random.default_rng(seed), plain(3)
    X = rng.normal(size=(25, 4))
    taggings = [(rng.random((25, 5)) < [0, 0.05, 0.3, 0.3, 0.5]).astype(np.uint8) for _ in range(2)]
    for Y, parts in zip(taggings, relatedness(Space(1000 * X), taggings), strict=True):
        found = np.nan_to_num([parts.visual, parts.semantic, parts.reverse])
        np.testing.assert_allclose(found, [lesson.visual(X, Y), lesson.semantic(Y), lesson.reverse(X, Y)], atol=1e-4)
        np.testing.assert_array_equal(np.isnan(parts.visual), Y.sum(axis=0) == Y)  # no other image has the tag
        np.testing.assert_array_equal(np.isnan(parts.semantic), Y.sum(axis=1, keepdims=True) == Y)


def test_visual_relatedness_across_tiles(plain, rng):
    X, Y = rng.normal(size=(2300, 6)), (rng.random((2300, 3)) < 0.01).astype(np.uint8)
    np.testing.assert_allclose(relatedness(Space(X), [Y])[0].visual, plain(3).visual(X, Y), atol=1e-4)


def test_cooccurrence_counts_beyond_a_byte():
    Y = np.zeros((600, 3), np.uint8)
    Y[:, 0] = Y[:300, 1] = 1
    assert cooccurrence(Y).tolist() == [[600, 300, 0], [300, 300, 0], [0, 0, 0]]
    assert jaccard(cooccurrence(Y)).tolist() == [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0]]

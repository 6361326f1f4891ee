"""The 8-bit screen of large searches never loses a neighbour."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mmlib.core import distances, neighbours, screening
from mmlib.core.distances import Space


def screened(space, queries, k, caution=4.0):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screening, "_TILE", 16)
        patch.setattr(screening, "_CAUTION", caution)
        patch.setattr(neighbours, "SCREEN_FROM", 1)
        return neighbours.search(space, queries, k)


@given(
    seed=st.integers(0, 10_000),
    n=st.integers(2, 300),
    d=st.integers(1, 300),
    k=st.integers(1, 40),
    kind=st.sampled_from(["uniform", "duplicates", "many scales", "tight clusters", "one wide column"]),
    caution=st.sampled_from([0, 4.0]),  # without caution, half of the guesses are too small
    own=st.booleans(),
)
def test_the_neighbours_are_the_nearest(seed, n, d, k, kind, caution, own):
    rng = np.random.default_rng(seed)
    X = rng.random((n + 37, d))
    X = {
        "uniform": X,
        "duplicates": np.round(X),
        "many scales": X * 10.0 ** rng.integers(-2, 3, (len(X), 1)),
        "tight clusters": 0.02 * X + rng.integers(2, size=(len(X), 1)),
        "one wide column": X * np.r_[100, np.ones(d - 1)],
    }[kind]
    train, queries = X[:n], X[:n] if own else X[n:]
    found = screened(Space(train), None if own else queries, k, caution)
    exact = cdist(queries, train, "sqeuclidean")
    if own:
        np.fill_diagonal(exact, np.inf)
    excess = np.take_along_axis(exact, found.indices, axis=1) - np.sort(exact, axis=1)[:, : min(k, n - own)]
    size = np.square(queries - train.mean(axis=0)).sum(axis=1, keepdims=True)
    assert (np.abs(excess) <= 3e-6 * (size + np.take_along_axis(exact, found.indices, axis=1))).all()  # float32
    assert (np.diff(np.sort(found.indices, axis=1), axis=1) > 0).all()


def test_gaps_finer_than_the_codes_are_resolved(rng):
    directions = rng.normal(size=(400, 64))
    directions[:, 0] = 0
    radii = 1 + 3e-6 * rng.permutation(400)
    X = directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii[:, None]
    query = rng.normal(size=64) / 8
    found = screened(Space(np.vstack([X + query, np.tile(-4 * query, (100, 1))])), query[None], 5)
    assert set(found.indices[0]) == set(np.argsort(radii)[:5])


def test_no_sum_overflows_where_a_query_equals_a_row(rng):
    X = np.vstack([np.ones(256), -np.ones(256), rng.choice([-1, 1], (30, 256)) * 1.0])
    assert screened(Space(X), X, 1).indices[:, 0].tolist() == list(range(32))


def test_a_large_set_is_not_copied_and_gives_the_same_distances(rng, monkeypatch):
    X = np.c_[rng.random((50, 5)) + 100, np.ones(50)].astype(np.float32)
    expected = Space(X).distances(X[:7])
    monkeypatch.setattr(distances, "LARGE", 1)
    assert np.shares_memory((space := Space(X)).descriptors[0]._points, X)
    np.testing.assert_array_equal(space.distances(X[:7]), expected)


def test_equal_distances_keep_the_training_order():
    X = np.tile([[0.0, 1], [5, 2], [9, 9]], (20, 1))
    assert screened(Space(X), X[1:2], 7).indices.tolist() == [list(range(1, 21, 3))]

"""Approximate relatedness for large collections, against the exact pass."""

import numpy as np
import pytest

from mmlib.core import cells, relatedness
from mmlib.core.distances import Space


def both_ways(monkeypatch, space, Y, nearest):
    (exact,) = relatedness.relatedness(space, [Y])
    monkeypatch.setattr(relatedness, "APPROXIMATE_FROM", 0)
    for name, value in {"_CELL": 25, "_NEAREST": nearest, "_CARRIERS": 4}.items():
        monkeypatch.setattr(cells, name, value)
    return exact, relatedness.relatedness(space, [Y])[0]


@pytest.fixture
def clustered(rng):
    X = rng.gamma(1, 1, (20, 12))[rng.integers(20, size=600)] + rng.gamma(1, 0.1, (600, 12))
    Y = (rng.random((600, 6)) < [0.5, 0.2, 0.05, 0.01, 0, 0]).astype(np.uint8)
    Y[7, 4] = 1  # a tag with one image, and one with none
    return X, Y


@pytest.mark.parametrize("views", ["euclidean", "manhattan", [(4, "hellinger"), (8, "euclidean")]])
def test_with_every_image_as_a_partner_it_is_exact(monkeypatch, clustered, views):
    exact, found = both_ways(monkeypatch, Space(clustered[0], views), clustered[1], nearest=600)
    np.testing.assert_allclose(found.visual, exact.visual, atol=1e-4)
    np.testing.assert_allclose(found.reverse, exact.reverse, atol=1e-6)


def test_with_few_partners_it_is_close_and_reaches_every_rare_tag(monkeypatch, clustered):
    exact, found = both_ways(monkeypatch, Space(clustered[0]), clustered[1], nearest=60)
    assert np.array_equal(np.isnan(found.visual), np.isnan(exact.visual))
    assert np.nanmean(np.abs(found.visual - exact.visual)) < 0.002
    assert np.mean(found.reverse == exact.reverse) > 0.98


def test_equal_images_leave_most_cells_empty_and_still_work(monkeypatch):
    Y = np.eye(2, dtype=np.uint8)[np.arange(200) % 2]
    _, found = both_ways(monkeypatch, Space(np.ones((200, 3))), Y, nearest=20)
    assert (found.visual == 1).all()

"""A descriptor's units and type must not decide what the annotators can learn from it."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mmlib
from mmlib.datasets.user import units

MUSIC = Path(os.environ.get("MMLIB_MIRROR", "no mirror"), "formats", "Music.arff")


@pytest.fixture
def load(tmp_path):
    """``load(X, Y)`` saves and loads them. The last third is the test split."""

    def run(X, Y, n=None, **options):
        n = n or 2 * len(X) // 3
        np.savez(tmp_path / "a.npz", X_train=X[:n], Y_train=Y[:n], X_test=X[n:], Y_test=Y[n:])
        return mmlib.load(tmp_path / "a.npz", **options)

    return run


def skill(data, model=None):
    """Macro average precision on the test split, in percent."""
    model = (model or mmlib.KernelAnnotator(data.layout)).fit(data.train.features, data.train.tags)
    return 100 * average_precision_score(data.test.tags, model.decision_function(data.test.features))


def assert_same(one, other):
    """Then every annotator is given the same input."""
    assert one.layout == other.layout
    for a, b in ((one.train, other.train), (one.test, other.test)):
        np.testing.assert_allclose(a.features, b.features, rtol=1e-4)


def powers_of_ten(rng, X):
    return X * 10.0 ** rng.integers(-3, 4, X.shape[1])


@pytest.fixture
def wine(rng):
    X, y = load_wine(return_X_y=True)
    rows = rng.permutation(len(X))
    return X[rows], np.eye(3)[y[rows]]


@pytest.fixture
def pixels(rng):
    """Simulated pictures whose tags depend on their brightness, which a histogram does not keep."""
    light = rng.random((300, 1))
    return np.clip(300 * light * rng.uniform(0.7, 1, (300, 36)) - 20, 0, 255).astype(np.uint8), light > [0.3, 0.5, 0.7]


@pytest.mark.parametrize("kind", ["wine", "tagged", "pixels"])
def test_the_units_of_the_columns_do_not_matter(load, rng, request, kind):
    X, Y = request.getfixturevalue(kind)
    assert_same(load(powers_of_ten(rng, X), Y), load(X, Y))
    useless = rng.permutation(X[:, :1]).astype(float)
    assert_same(load(np.c_[X, 1000 * useless], Y), load(np.c_[X, useless], Y))


def test_pixels_are_no_histogram_whatever_their_type(load, pixels):
    X, Y = pixels
    data = load(X, Y)
    assert_same(data, load(X.astype(np.float32) / 255, Y))
    assert data.metrics == {"features": "euclidean"}
    assert skill(data) > 99 > skill(load(X, Y, metric="hellinger"))


def test_counts_stay_counts_beside_a_column_of_noise(load, rng, tagged):
    X, Y = tagged
    data = load(np.c_[X, 1000 * rng.random(90)], Y)
    assert data.metrics == {"features": "hellinger"} and np.array_equal(data.train.features[:, :-1], X[:60])
    assert skill(data) > skill(load(X, Y)) - 2


def test_widths_that_carry_meaning_are_kept_and_a_stray_column_is_narrowed(load, rng):
    X = rng.normal(size=(300, 60)) * np.r_[np.ones(4), np.full(56, 0.05)]  # like principal components
    Y = X[:, :2] * X[:, 2:4] > 0
    data, spoilt = load(X, Y), load(np.c_[X, 1000 * rng.normal(size=300)], Y)
    assert np.array_equal(data.train.features, X[:200].astype(np.float32))
    assert data.notes == ["The descriptor 'features' is read as stored, and gets the Euclidean distance."]
    assert "1 of its columns scaled" in spoilt.notes[0] and skill(spoilt) > skill(data) - 2 > 85


def test_topic_models_get_the_counts_when_other_models_get_them_scaled(load, rng):
    X = rng.poisson([1] * 4 + [200] * 8, (300, 12)) * (rng.random((300, 12)) < 0.5)
    data = load(X, X[:, :4] > 0)
    assert (data.units["features"] != 1).all() and data.layout == ((12, "euclidean"),)
    assert data.test.features.shape == (100, 12)
    assert np.array_equal(data.train.views[data.counts], X[:200])
    assert np.array_equal(data.test.take(slice(5)).views[data.counts], X[200:205])


def test_a_stated_metric_gives_the_stored_numbers_and_units_convert_new_rows(load, wine):
    X, Y = wine
    stored, data = load(X, Y, metric="euclidean"), load(X, Y)
    assert np.array_equal(np.vstack([stored.train.features, stored.test.features]), X.astype(np.float32))
    assert "13 of its columns scaled" in data.notes[0]
    assert np.array_equal(stored.test.features / data.units["features"], data.test.features)


@pytest.mark.parametrize("kind", ["wine", "tagged"])
def test_the_test_split_has_no_say(load, request, kind):
    X, Y = request.getfixturevalue(kind)
    data, other = load(X, Y, 60), load(np.r_[X[:60], 0.37 * X[60:] - 1], np.r_[Y[:60], 1 - Y[60:]], 60)
    assert (data.notes, data.counts) == (other.notes, other.counts)
    assert np.array_equal(data.train.features, other.train.features) and np.isfinite(skill(other))


def test_columns_that_never_vary_in_training_cannot_disturb_the_test(load, wine):
    X, Y = wine
    data = load(np.c_[X, 1e6 * (np.arange(len(X)) > 150)], Y)
    assert not data.test.features[:, -1].any() and "never vary in training (1)" in data.notes[1]
    assert load(np.full((30, 2), -1), Y[:30]).test.features.tolist() == [[-1, -1]] * 10


def test_the_comparison_uses_a_sample(load, rng, monkeypatch):
    sizes, measure = set(), units._skill
    monkeypatch.setattr(units, "SAMPLE", 50)
    monkeypatch.setattr(units, "_skill", lambda X, *rest: sizes.add(len(X)) or measure(X, *rest))
    X = rng.normal(size=(600, 3))
    load(X, X > 0)
    assert sizes == {50}


@pytest.mark.skipif(not MUSIC.exists(), reason="needs the mirror's formats folder")
def test_music_in_any_units_is_no_worse_than_scaled_logistic_regression(load, rng):
    stored = mmlib.load(MUSIC, metric="euclidean")
    X, Y = np.vstack([stored.train.features, stored.test.features]), np.vstack([stored.train.tags, stored.test.tags])
    X = powers_of_ten(rng, X)
    logistic = OneVsRestClassifier(make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)))
    n = len(stored.train)
    assert skill(load(X, Y, n)) >= skill(load(X, Y, n, metric="euclidean"), logistic)

"""Other people's estimators behind ``annotate`` and ``match``."""

import numpy as np
import pytest
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmlib import KernelMap, OneVsAllSVM
from mmlib.core.metrics import mean_auc
from mmlib.core.retrieval import cosine
from mmlib.models.adapters import annotate, match, reseeded


class Plain:
    """A reader's class that knows nothing of scikit-learn."""

    def fit(self, X, Y):
        self.weights = np.linalg.lstsq(X, Y)[0]

    def predict(self, X):
        return X @ self.weights


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(20),
        KNeighborsClassifier(),
        RidgeClassifier(),
        Ridge(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), MultiOutputClassifier(LogisticRegression())),
        make_pipeline(KernelMap("hellinger", 20), OneVsAllSVM()),
        Plain(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_model_scores_every_tag_though_one_is_never_given(tagged, model):
    X, Y = tagged
    Y[:, 3] = 0
    scores = annotate(model, X[:70], Y[:70], X[70:])
    assert scores.shape == (20, 12) and mean_auc(Y[70:], scores, "label") > 0.75
    assert (scores.argmax(axis=1) != 3).all()
    np.testing.assert_array_equal(scores, annotate(model, X[:70], Y[:70], X[70:]))


def test_scores_of_the_wrong_shape_are_named(tagged):
    class Flat(Plain):
        def predict(self, X):
            return X[:, 0]

    with pytest.raises(ValueError, match=r"Flat.predict gave \(90,\)"):
        annotate(Flat(), *tagged, tagged[0])


def test_every_seed_is_set_on_a_copy():
    model = make_pipeline(KernelMap(), RandomForestClassifier())
    assert [step.random_state for step in reseeded(model, 7)] == [7, 7]
    assert [step.random_state for step in model] == [0, None]


@pytest.mark.parametrize("kind", [CCA, PLSCanonical, PLSSVD])
def test_scikit_learns_projections_match_by_cosine(rng, kind):
    hidden = rng.normal(size=(60, 2)) * [3, 1]
    X, T = (hidden @ rng.normal(size=(2, d)) + rng.normal(size=(60, d)) for d in (6, 4))
    expected = cosine(*kind(2).fit(X[:40], T[:40]).transform(X[40:], T[40:]))
    np.testing.assert_allclose(match(kind(2), X[:40], T[:40], None, X[40:], T[40:55]), expected[:, :15], atol=1e-8)

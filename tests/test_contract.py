"""What every public estimator promises, whatever its family."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import estimator_checks

import mmlib
from mmlib.core.metrics import annotation_scores
from mmlib.models.base import Annotator

SMALL = {"n_topics": 4, "n_atoms": 8}
VARIANTS = [
    ("StructuredSVM", {"loss": "flat"}),
    ("TMC", {"reweight": True}),
    ("FastTag", {"reweight": True}),
    ("CoupledDictionary", {"mapping": "simple"}),
]
CASES = [(name, {}) for name in mmlib.__all__ if name not in ("load", "KernelMap")] + VARIANTS


@pytest.fixture(params=CASES, ids=lambda case: "-".join([case[0], *case[1]]))
def model(request):
    name, settings = request.param
    model = getattr(mmlib, name)(**settings)
    return model.set_params(**{key: value for key, value in SMALL.items() if key in model.get_params()})


def texts(n):
    return np.random.default_rng(1).poisson(1.0, (90, 7))[:n].astype(float)


def fit(model, X, Y):
    return clone(model).fit(X, Y) if isinstance(model, Annotator) else clone(model).fit(X, texts(X.shape[0]), Y)


def scores(model, X):
    return model.decision_function(X) if isinstance(model, Annotator) else model.similarity(X, texts(12))


def test_the_form_of_the_input_does_not_matter_and_it_is_not_modified(model, tagged):
    X, Y = tagged
    X.flags.writeable = Y.flags.writeable = False
    fitted = fit(model, X, Y)
    expected = scores(fitted, X)
    assert expected.shape == (90, 12) and np.ptp(expected) > 0
    np.testing.assert_array_equal(scores(pickle.loads(pickle.dumps(fitted)), X), expected)
    for features, tags in [
        (X.astype(np.float32), Y.astype(bool)),
        (np.asfortranarray(X), Y.astype(float)),
        (sparse.csr_matrix(X), sparse.csr_array(Y)),
    ]:
        kept = features.copy()
        np.testing.assert_array_equal(scores(fit(model, features, tags), features), expected)
        assert (features != kept).sum() == 0


def test_an_images_scores_ignore_the_other_images(model, tagged):
    X, Y = tagged
    fitted = fit(model, X[:70], Y[:70])
    together = scores(fitted, X[70:])
    alone = np.vstack([scores(fitted, X[[row]]) for row in (70, 79, 89)])
    np.testing.assert_allclose(alone, together[[0, 9, 19]], atol=2e-3 * np.ptp(together))


@pytest.mark.parametrize(("n", "m"), [(90, 12), (10, 3)])
def test_gaps_and_tiny_data_give_finite_scores(model, tagged, n, m):
    X, Y = tagged[0][:n], tagged[1][:n, :m]
    Y[:, 1] = Y[0] = X[1] = X[:, 2] = 0
    fitted = fit(model, X, Y)
    assert np.isfinite(scores(fitted, X)).all()
    if isinstance(model, Annotator):
        assert (fitted.predict(X, 5).sum(axis=1) == min(m, 5)).all()


def test_bad_input_is_refused(model, tagged):
    X, Y = tagged
    holed = np.where(np.eye(*X.shape), np.nan, X)
    with pytest.raises(NotFittedError):
        scores(model, X)
    with pytest.raises(ValueError, match="NaN"):
        fit(model, holed, Y)
    with pytest.raises(ValueError, match="89"):
        fit(model, X, Y[1:])
    with pytest.raises(ValueError, match="0 and 1"):
        fit(model, X, 2.0 * Y - 1)
    fitted = fit(model, X, Y)
    with pytest.raises(ValueError, match="NaN"):
        scores(fitted, holed)
    with pytest.raises(ValueError, match="23 features"):
        scores(fitted, X[:, 1:])


def frame(matrix, prefix):
    return pd.DataFrame(matrix).add_prefix(prefix)


def backwards(frame):
    return frame.iloc[:, ::-1]


@pytest.mark.filterwarnings("error:.*feature names")
def test_frames_equal_arrays_and_reordered_columns_are_refused(model, tagged):
    X, Y, T = frame(tagged[0], "x"), frame(tagged[1], "tag"), frame(texts(90), "word")
    if isinstance(model, Annotator):
        fitted, by_name = clone(model).fit(X, y=Y), {"Y": Y}
        refused = [lambda: fitted.score(X, backwards(Y))]
    else:
        fitted, by_name = clone(model).fit(X, y=T, Y=Y), {"T": T}
        refused = [lambda: fitted.similarity(X, backwards(T))]
    np.testing.assert_array_equal(scores(fitted, X), scores(fit(model, *tagged), tagged[0]))
    assert list(fitted.feature_names_in_) == list(X)
    assert fitted.score(X, **by_name) == fitted.score(X=X, y=next(iter(by_name.values())))
    refused.append(lambda: scores(fitted, backwards(X)))
    if hasattr(model, "complete"):
        refused.append(lambda: fitted.complete(X, backwards(Y)))
    if hasattr(model, "extend"):
        refused.append(lambda: fitted.extend(X, backwards(Y)))
    if hasattr(model, "keyword_similarity"):
        refused += [lambda: fitted.keyword_similarity(X, backwards(Y)), lambda: fitted.predict(X, T=backwards(T))]
    for call in refused:
        with pytest.raises(ValueError, match="order"):
            call()


@pytest.mark.filterwarnings("error:.*feature names")
def test_column_labels_of_any_type_count_and_belong_to_the_latest_fit(tagged):
    X, Y, T = pd.DataFrame(tagged[0]), tagged[1], frame(texts(90), "word")
    model = mmlib.MultiKernelSVM().fit(X, Y, T)
    with pytest.raises(ValueError, match="X has the column 23 where 0 belongs"):
        model.predict(backwards(X))
    with pytest.raises(ValueError, match="T has the column 'word6' where 'word0' belongs"):
        model.predict(X, T=backwards(T))
    with config_context(transform_output="pandas"):
        model.fit(backwards(X), Y, backwards(T))
    assert model.predict(backwards(X), T=backwards(T)).shape == Y.shape


@pytest.mark.filterwarnings("error:.*feature names")
def test_a_shared_index_brings_its_columns_and_its_number_of_tags(tagged):
    X, Y = frame(tagged[0], "x"), np.eye(3)[np.arange(90) % 3]
    model = mmlib.SBIA().fit_like(mmlib.NVLabel().fit(X, Y))
    assert (model.predict(X).sum(axis=1) == 1).all()
    with pytest.raises(ValueError, match="order"):
        model.predict(backwards(X))
    assert not hasattr(model.fit_like(mmlib.NVLabel().fit(tagged[0], Y)), "feature_names_in_")


def test_a_refused_fit_leaves_the_model_as_it_was(model, tagged):
    X, Y = tagged
    texts_too = {} if isinstance(model, Annotator) else {"T": texts(90)}
    with pytest.raises(ValueError, match="89"):
        model.fit(X, Y=Y[1:], **texts_too)
    with pytest.raises(NotFittedError):
        scores(model, X)
    expected = scores(model.fit(X, Y=Y, **texts_too), X)
    with pytest.raises(ValueError, match="89"):
        model.fit(X[:, 1:], Y=Y[1:], **texts_too)
    np.testing.assert_array_equal(scores(model, X), expected)


def test_a_readers_subclass_gets_the_conventions(tagged):
    class Late(Annotator):
        def fit(self, X, tags, fail=False):
            X, tags = self._fit_inputs(X, tags)
            self.weights_ = X.T @ tags
            if fail:
                raise KeyboardInterrupt
            return self

        def decision_function(self, X):
            return self._new_features(X) @ self.weights_

    X, Y = tagged
    model = Late()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, fail=True)
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.fit(X, y=Y).score(X, Y) == Late().fit(X, tags=Y).score(X, Y)
    for twice in (lambda: model.fit(X, Y, y=Y), lambda: model.fit(X, tags=Y, y=Y)):
        with pytest.raises(TypeError):
            twice()


@pytest.mark.parametrize(
    "model", [case for case in CASES if hasattr(getattr(mmlib, case[0]), "predict")], indirect=True, ids=str
)
@pytest.mark.parametrize(("m", "size"), [(5, 2), (15, 5)])
def test_a_small_vocabulary_gets_the_training_images_mean_number_of_tags(model, tagged, m, size):
    X, Y = tagged[0][:30], np.tile(np.eye(m) + np.roll(np.eye(m), 1, axis=1), (30 // m, 1))
    fitted = fit(model, X, Y)
    assert (fitted.predict(X).sum(axis=1) == size).all() and (fitted.predict(X, 3).sum(axis=1) == 3).all()
    if isinstance(model, Annotator):
        truth = np.ones_like(Y)  # whose own number of tags must not matter
        assert fitted.score(X, truth) == annotation_scores(truth, fitted.predict(X, size))["f1_per_label"]


def test_added_tags_count_towards_the_number_of_tags(tagged):
    X, Y = tagged
    model = mmlib.KernelAnnotator().fit(X, np.eye(3)[np.arange(90) % 3])
    assert model.predict(X).sum() == 90 and model.add_tags(Y).predict(X).sum() == 5 * 90


def test_scikit_learns_conventions(model, tagged):
    """Most of scikit-learn's checks fit on a single column of classes, which is no tag matrix."""
    for check in (
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "valid_tag_types",
        "mixin_order",
    ):
        getattr(estimator_checks, f"check_{check}")(type(model).__name__, model)
    X, Y = tagged
    if isinstance(model, Annotator):
        search = GridSearchCV(make_pipeline(MaxAbsScaler(), model), {}, cv=2, error_score="raise").fit(X, Y)
    else:
        search = GridSearchCV(model, {}, cv=2, error_score="raise").fit(X, texts(90), Y=Y)
    assert 0 < search.best_score_ <= 1
    assert search.best_estimator_.n_features_in_ == 24


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_kernel_map_passes_all_of_scikit_learns_checks():
    results = estimator_checks.check_estimator(mmlib.KernelMap(n_components=3))
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_the_kernel_map_names_its_columns(check):
    getattr(estimator_checks, f"check_{check}")("KernelMap", mmlib.KernelMap(n_components=3))

"""One way to fit and ask any model: ours, scikit-learn's, or a class of the reader's own."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from mmlib.models.base import Annotator
from mmlib.models.retrieval.base import Retriever


def reseeded(model: Any, seed: int) -> Any:
    """An unfitted copy of ``model`` in which every ``random_state``, however deep, is ``seed``."""
    model = clone(model, safe=False)
    names = [name for name in getattr(model, "get_params", dict)() if name.rpartition("__")[2] == "random_state"]
    return model.set_params(**dict.fromkeys(names, seed)) if names else model


def _one_tag_at_a_time(classifier: Any) -> bool:
    last, tags = classifier[-1] if isinstance(classifier, Pipeline) else classifier, get_tags(classifier)
    # Only scikit-learn's own classes are sure to declare that they take several outputs.
    several = tags.target_tags.multi_output or tags.classifier_tags.multi_label
    return type(last).__module__.startswith("sklearn.") and not several


class AnyAnnotator(Annotator):
    """A classifier or regressor as an annotator.

    The scores are its ``decision_function``, or else its ``predict_proba``, or else its ``predict``. A classifier is
    spared the tags that no image or every image has, and one for a single output is fitted once for each tag.
    """

    _dtype = np.float64

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, Y: Any) -> Self:
        _, Y = self._fit_inputs(X, Y)
        model = clone(self.estimator, safe=False)
        classifier = isinstance(model, BaseEstimator) and is_classifier(model)
        self.learnt_ = Y.min(axis=0) < Y.max(axis=0) if classifier else np.ones(self.n_tags_, bool)
        self.constant_ = np.where(Y[0], 1e30, -1e30)
        self.estimator_ = OneVsRestClassifier(model) if classifier and _one_tag_at_a_time(model) else model
        self.estimator_.fit(X, Y[:, self.learnt_].astype(np.int64 if classifier else np.float64))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        scores = np.tile(self.constant_, (len(self._new_features(X)), 1))
        name = next((one for one in ("decision_function", "predict_proba") if hasattr(self.estimator_, one)), "predict")
        found = getattr(self.estimator_, name)(X)
        found = np.column_stack([one[:, 1] for one in found]) if isinstance(found, list) else np.asarray(found)
        if found.shape != (wanted := (len(scores), int(self.learnt_.sum()))):
            raise ValueError(f"{type(self.estimator).__name__}.{name} gave {found.shape}, not images x tags {wanted}.")
        scores[:, self.learnt_] = found
        return scores


class AnyRetriever(Retriever):
    """A two-sided projection such as scikit-learn's ``CCA``, ``PLSCanonical`` or ``PLSSVD`` as a retriever."""

    _dtype = np.float64

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, T: Any, Y: Any = None) -> Self:
        self.estimator_ = clone(self.estimator, safe=False).fit(*self._fit_pairs(X, T))
        return self

    def project_images(self, X: Any) -> np.ndarray:
        return self.estimator_.transform(self._new_features(X))

    def project_texts(self, T: Any) -> np.ndarray:
        T = self._new_texts(T)
        return self.estimator_.transform(np.zeros((len(T), self.n_features_in_)), T)[1]


def fit_annotator(model: Any, X: Any, Y: Any, seed: int = 0) -> Annotator:
    """A reseeded copy of any classifier, regressor or annotator, fitted to images and their tags."""
    model = reseeded(model, seed)
    return (model if isinstance(model, Annotator) else AnyAnnotator(model)).fit(X, Y)  # type: ignore[attr-defined]


def annotate(model: Any, X: Any, Y: Any, X_new: Any, seed: int = 0) -> np.ndarray:
    """The images x tags scores that ``model``, fitted to (X, Y), gives to ``X_new``."""
    return fit_annotator(model, X, Y, seed).decision_function(X_new)


def fit_retriever(model: Any, X: Any, T: Any, Y: Any, seed: int = 0) -> Retriever:
    """A reseeded copy of a retriever or of a two-sided projection, fitted to pairs and their keywords."""
    model = reseeded(model, seed)
    return (model if hasattr(model, "similarity") else AnyRetriever(model)).fit(X, T, Y)


def match(model: Any, X: Any, T: Any, Y: Any, X_new: Any, T_new: Any, seed: int = 0) -> np.ndarray:
    """The images x texts similarities that ``model``, fitted to (X, T, Y), gives to new images and texts."""
    return fit_retriever(model, X, T, Y, seed).similarity(X_new, T_new)

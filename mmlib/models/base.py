"""What every annotator shares: input checks, the choice of the best tags and scikit-learn's conventions."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction, signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mmlib.core.checks import check_columns, check_sparse_tags, check_tags, dense
from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_k, usual_size


def _conventional(method: Callable[..., Any]) -> Callable[..., Any]:
    """``method`` with ``y`` as another name for its second argument. If it fails, the model stays as it was."""

    @wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        before, target = vars(self).copy(), {}
        if "y" in kwargs and len(args) < 2:
            target[list(signature(method).parameters)[2]] = kwargs.pop("y")
        try:
            return method(self, *args, **target, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return call


class Model(BaseEstimator):
    """An estimator on an images x dimensions matrix: dense, sparse or a data frame."""

    _dtype: type = np.float32
    _non_negative = False
    _usual_size = 5  # how many tags ``predict`` gives by default
    _columns: dict[str, list[Any]] = {}  # the column labels of X, Y and T, where they came to ``fit`` as data frames

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in vars(cls).keys() & {"fit", "fit_transform", "fit_like", "learn_atoms", "start", "score"}:
            if isfunction(vars(cls)[name]):
                setattr(cls, name, _conventional(vars(cls)[name]))

    def _keep_columns(self, name: str, frame: Any) -> None:
        self._columns = self._columns | {name: list(getattr(frame, "columns", ()))}

    def _check_columns(self, name: str, frame: Any) -> None:
        check_columns(frame, self._columns.get(name, ()), name)

    def _features(self, X: Any, reset: bool) -> np.ndarray:
        form = {"dtype": self._dtype, "order": "C", "ensure_non_negative": self._non_negative}
        return validate_data(self, dense(X, "X"), reset=reset, **form)

    def _fit_features(self, X: Any) -> np.ndarray:
        self._keep_columns("X", X)
        return self._features(X, reset=True)

    def _new_features(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        features = self._features(X, reset=False)
        self._check_columns("X", X)  # scikit-learn compares only labels that are strings
        return features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._non_negative
        return tags


class Annotator(Model):
    """A model that scores every tag for an image.

    A subclass writes ``fit(X, Y)``, which starts with ``X, Y = self._fit_inputs(X, Y)``, and
    ``decision_function(X)``, which starts with ``X = self._new_features(X)``.
    """

    _sparse_tags = False  # whether the model wants its tags as a CSR array

    def _fit_inputs(self, X: Any, Y: Any) -> tuple[np.ndarray, Any]:
        X = self._fit_features(X)
        self._keep_columns("Y", Y)
        Y = check_sparse_tags(Y, len(X)) if self._sparse_tags else check_tags(Y, len(X))
        if not Y.max():
            raise ValueError("Y has no tag at all, so there is nothing to learn.")
        self.n_tags_, self._usual_size = Y.shape[1], usual_size(Y)
        self.classes_ = np.arange(self.n_tags_)
        return X, Y

    def decision_function(self, X: Any) -> np.ndarray:
        """Images x tags scores; higher means more likely."""
        raise NotImplementedError

    def predict(self, X: Any, n_tags: int | None = None) -> np.ndarray:
        """Images x tags of 0 and 1: each image's ``n_tags`` best tags, or ``usual_size`` of the training tags."""
        return top_k(self.decision_function(X), self._usual_size if n_tags is None else n_tags)

    def score(self, X: Any, Y: Any) -> float:
        """Per-label F1 of ``predict``, which ``GridSearchCV`` maximises by default."""
        self._check_columns("Y", Y)
        return annotation_scores(Y, self.predict(X))["f1_per_label"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

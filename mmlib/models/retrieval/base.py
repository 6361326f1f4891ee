"""What every cross-modal model shares: input checks, the cosine match and scikit-learn's conventions."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mmlib.core.checks import check_features, check_size, check_tags
from mmlib.core.ranking import usual_size
from mmlib.core.retrieval import cosine, mean_average_precision, share_keyword
from mmlib.models.base import Model


def check_texts(T: Any, n_rows: int | None = None, width: int | None = None, dtype: type = np.float32) -> np.ndarray:
    """A dense, finite texts x dimensions matrix, of the given number of rows and columns if they are known."""
    if T is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None: pass the texts T.")
    T = check_features(T, "T", dtype)
    if n_rows not in (None, len(T)):
        raise ValueError(f"T has {len(T)} rows, but there are {n_rows} images: each image needs its text.")
    if width not in (None, T.shape[1]):
        raise ValueError(f"T has {T.shape[1]} features, but the model is expecting {width} text features as input.")
    return T


def check_keywords(Y: Any, n_rows: int) -> np.ndarray:
    """Pairs x keywords of 0 and 1 in uint8. A vector of classes becomes one column per class, in sorted order."""
    if Y is not None and not sparse.issparse(Y) and np.ndim(Y) == 1:
        Y = check_array(Y, ensure_2d=False, dtype=None, input_name="Y")
        check_classification_targets(Y)
        classes, column = np.unique(Y, return_inverse=True)
        check_size((len(Y), len(classes)), "Y")
        Y = column[:, None] == np.arange(len(classes))
    return check_tags(Y, n_rows)


class Retriever(Model):
    """A model that places images ``X`` and texts ``T`` in one space, learnt from pairs with keywords ``Y``.

    A subclass writes ``fit(X, T, Y)``, which starts with ``X, T, Y = self._fit_inputs(X, T, Y)``;
    ``project_images(X)``, which starts with ``X = self._new_features(X)``; and ``project_texts(T)``, which
    starts with ``T = self._new_texts(T)``. It overrides ``_match`` if it does not compare by cosine.

    To scikit-learn the texts are the target: ``GridSearchCV(model, grid).fit(X, T, Y=Y)``.
    """

    # With metadata routing on, a search hands the keywords to both methods.
    __metadata_request__fit = {"Y": True}
    __metadata_request__score = {"Y": True}

    def _fit_pairs(self, X: Any, T: Any) -> tuple[np.ndarray, np.ndarray]:
        X = self._fit_features(X)
        self._keep_columns("T", T)
        T = check_texts(T, len(X), dtype=self._dtype)
        self.n_text_features_in_ = T.shape[1]
        return X, T

    def _fit_inputs(self, X: Any, T: Any, Y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        X, T = self._fit_pairs(X, T)
        self._keep_columns("Y", Y)
        Y = check_keywords(Y, len(X))
        if not Y.any():
            raise ValueError("Y has no keyword at all, so there is nothing to learn.")
        self.n_keywords_, self._usual_size = Y.shape[1], usual_size(Y)
        return X, T, Y

    def _new_texts(self, T: Any) -> np.ndarray:
        check_is_fitted(self)
        self._check_columns("T", T)
        return check_texts(T, width=self.n_text_features_in_, dtype=self._dtype)

    def project_images(self, X: Any) -> np.ndarray:
        """Images x dimensions of the shared space."""
        raise NotImplementedError

    def project_texts(self, T: Any) -> np.ndarray:
        """Texts x dimensions of the shared space."""
        raise NotImplementedError

    def _match(self, images: np.ndarray, texts: np.ndarray) -> np.ndarray:
        return cosine(images, texts)

    def similarity(self, X: Any, T: Any) -> np.ndarray:
        """Images x texts; higher means more alike. A row ranks the texts, and a column ranks the images."""
        images, texts = self.project_images(X), self.project_texts(T)
        check_size((len(images), len(texts)), "The similarity matrix")
        return self._match(images, texts)

    def score(self, X: Any, T: Any, Y: Any = None) -> float:
        """MAP among the pairs (X, T), averaged over image and text queries.

        An item is relevant if it shares a keyword with the query. Without ``Y`` only the query's partner is.
        ``GridSearchCV`` passes ``Y`` on under ``sklearn.config_context(enable_metadata_routing=True)``.
        """
        similarity = self.similarity(X, T)
        n_images, n_texts = similarity.shape
        if n_images != n_texts:
            raise ValueError(f"T has {n_texts} rows, but there are {n_images} images: scoring needs pairs.")
        keywords = None if Y is None else check_keywords(Y, n_images)
        relevant = np.eye(n_images, dtype=bool) if keywords is None else share_keyword(keywords, keywords)
        return (mean_average_precision(relevant, similarity) + mean_average_precision(relevant, similarity.T)) / 2

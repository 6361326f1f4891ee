"""Two annotators that can also learn from each image's text. Explained in ``05_cross_modal``.

Both replace the n x n visual kernel by ``KernelMap``, so they grow linearly with the number of images. ``views``
describes the columns of X (see ``mmlib.core.distances``), and the optional ``T`` is images x text features.
"""

from typing import Any, Self

import numpy as np

from mmlib.core.checks import check_number
from mmlib.core.distances import Views
from mmlib.core.ranking import top_k
from mmlib.core.retrieval import unit_length
from mmlib.models.base import Annotator
from mmlib.models.features import KernelMap
from mmlib.models.nearest.tagprop import TagProp
from mmlib.models.retrieval.base import check_texts
from mmlib.models.retrieval.subspace import CCA
from mmlib.models.svm.binary import OneVsAllSVM


class MultiKernelSVM(Annotator):
    """One calibrated SVM per tag on the sum of a visual kernel and the texts' cosine (Guillaumin and others, 2010).

    ``text_share`` is the weight of the text kernel. Fitted without ``T``, only the visual kernel remains.
    Fitted with it, the model wants the texts of new images too, and takes absent ones to be empty.
    """

    def __init__(
        self, C: float = 0.3, text_share: float = 0.5, views: Views = "euclidean", random_state: int | None = 0
    ) -> None:
        self.C = C
        self.text_share = text_share
        self.views = views
        self.random_state = random_state

    def _joined(self, visual: np.ndarray, T: Any) -> np.ndarray:
        """Features whose dot products are the weighted sum of the two kernels."""
        self._check_columns("T", T)
        width = self.n_text_features_in_
        if not width:
            if T is not None:
                raise ValueError("This model was fitted without texts, so it cannot use T.")
            return visual
        texts = np.zeros((len(visual), width), "f4") if T is None else unit_length(check_texts(T, len(visual), width))
        return np.hstack([(1 - self.text_share) ** 0.5 * visual, self.text_share**0.5 * texts])

    def fit(self, X: Any, Y: Any, T: Any = None) -> Self:
        check_number("C", self.C, strict=True)
        check_number("text_share", self.text_share, 0, 1)
        X, Y = self._fit_inputs(X, Y)
        self.n_text_features_in_ = 0 if T is None else check_texts(T, len(X)).shape[1]
        self._keep_columns("T", T)
        self.kernel_ = KernelMap(self.views, random_state=self.random_state).set_output(transform="default")
        features = self._joined(self.kernel_.fit_transform(X), T)
        self.svm_ = OneVsAllSVM(self.C, random_state=self.random_state).fit(features, Y)
        return self

    def decision_function(self, X: Any, T: Any = None) -> np.ndarray:
        X = self._new_features(X)
        return self.svm_.decision_function(self._joined(self.kernel_.transform(X), T))

    def predict(self, X: Any, n_tags: int | None = None, T: Any = None) -> np.ndarray:
        return top_k(self.decision_function(X, T), self._usual_size if n_tags is None else n_tags)


class KCCATagProp(Annotator):
    """TagProp in the space where images correlate with their words (Ballan and others, 2014).

    Kernel CCA relates the visual kernel to a cosine kernel on the tags, plus one on the texts if ``T`` is given.
    Each of its ``n_components`` axes is scaled by its correlation. New images need no text.
    """

    def __init__(
        self,
        n_components: int = 50,
        ridge: float = 1.0,
        n_neighbours: int = 100,
        views: Views = "euclidean",
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.n_neighbours = n_neighbours
        self.views = views
        self.random_state = random_state

    def _place(self, visual: np.ndarray) -> np.ndarray:
        return self.cca_.project_images(visual) * self.cca_.correlations_

    def fit(self, X: Any, Y: Any, T: Any = None) -> Self:
        X, Y = self._fit_inputs(X, Y)
        words = [Y.astype(np.float32)] + ([] if T is None else [check_texts(T, len(X))])
        self.kernel_ = KernelMap(self.views, random_state=self.random_state).set_output(transform="default")
        visual = self.kernel_.fit_transform(X)
        self.cca_ = CCA(self.n_components, self.ridge).fit(visual, np.hstack([unit_length(part) for part in words]))
        self.tagprop_ = TagProp(self.n_neighbours).fit(self._place(visual), Y)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._new_features(X)
        return self.tagprop_.decision_function(self._place(self.kernel_.transform(X)))

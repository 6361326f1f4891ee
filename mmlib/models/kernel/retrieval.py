"""The book's own retrieval model. See notebook 07."""

from typing import Any, Self

import numpy as np

from mmlib.core.distances import Views
from mmlib.core.metrics import ratio
from mmlib.models.kernel.annotator import KernelAnnotator
from mmlib.models.retrieval.base import Retriever


class KernelRetrieval(Retriever):
    """Ranks by the expected number of keywords that an image and a text share.

    One ``KernelAnnotator`` a modality (``images_`` and ``texts_``) gives each keyword's probability. Where every
    training pair has exactly one keyword, its class, they are scaled to sum 1, and the similarity is then the
    probability of belonging to the same class. ``views`` and ``text_views`` describe the columns of X and T.

    The image side learns from the mean of the keywords and the text side's leave-one-out probabilities: a text
    also tells which other keywords nearly apply.
    """

    def __init__(
        self,
        views: Views = "euclidean",
        text_views: Views = "euclidean",
        narrow: float = 0.5,
        n_landmarks: int = 5000,
        random_state: int | None = 0,
    ) -> None:
        self.views = views
        self.text_views = text_views
        self.narrow = narrow
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: Any, T: Any, Y: Any) -> Self:
        X, T, Y = self._fit_inputs(X, T, Y)
        self.exclusive_ = bool((Y.sum(axis=1) == 1).all())
        shared: dict[str, Any] = {
            "power": 2,
            "narrow": self.narrow,
            "n_landmarks": self.n_landmarks,
            "random_state": self.random_state,
        }
        self.texts_ = KernelAnnotator(self.text_views, **shared).fit(T, Y)
        targets = (Y + self._shares(self.texts_.loo_proba())) / 2
        self.images_ = KernelAnnotator(self.views, **shared).fit(X, Y, targets)
        return self

    def _shares(self, proba: np.ndarray) -> np.ndarray:
        return ratio(proba, proba.sum(axis=1, keepdims=True)) if self.exclusive_ else proba

    def project_images(self, X: Any) -> np.ndarray:
        X = self._new_features(X)
        return self._shares(self.images_.predict_proba(X))

    def project_texts(self, T: Any) -> np.ndarray:
        T = self._new_texts(T)
        return self._shares(self.texts_.predict_proba(T))

    def _match(self, images: np.ndarray, texts: np.ndarray) -> np.ndarray:
        return images @ texts.T

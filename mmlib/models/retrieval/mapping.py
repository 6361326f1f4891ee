"""Regressions from both sides to the keywords: thesis section 5.3.2. Explained in ``05_cross_modal``."""

from typing import Any, Self

import numpy as np
from scipy import linalg

from mmlib.core.checks import check_number, check_tags
from mmlib.core.ranking import top_k
from mmlib.core.retrieval import cosine
from mmlib.models.retrieval.base import Retriever, check_texts
from mmlib.models.retrieval.scatter import LinearRetriever, Scatter, ridged_root
from mmlib.models.retrieval.selection import Selection


class KeywordRetriever(Retriever):
    """A model whose shared space has one axis per keyword, so that it can also annotate and search by keywords.

    Projections are centred: they say how far each keyword's score is above its training frequency.
    """

    keyword_mean_: np.ndarray

    def decision_function(self, X: Any, T: Any = None) -> np.ndarray:
        """Images x keywords scores: from the images alone, or the mean of each image's and its own text's."""
        scores = self.project_images(X)
        if T is not None:
            self._check_columns("T", T)
            scores = (scores + self.project_texts(check_texts(T, len(scores), dtype=self._dtype))) / 2
        return scores + self.keyword_mean_

    def predict(self, X: Any, n_tags: int | None = None, T: Any = None) -> np.ndarray:
        """Images x keywords of 0 and 1: each image's ``n_tags`` best keywords."""
        return top_k(self.decision_function(X, T), self._usual_size if n_tags is None else n_tags)

    def keyword_similarity(self, X: Any, queries: Any) -> np.ndarray:
        """Images x queries: the cosine between an image's projection and each query, a 0/1 row of keywords."""
        self._check_columns("Y", queries)
        images, queries = self.project_images(X), check_tags(queries, name="queries")
        if queries.shape[1] != self.n_keywords_:
            raise ValueError(f"queries has {queries.shape[1]} columns, but there are {self.n_keywords_} keywords.")
        return cosine(images, queries.astype(np.float64))


class RidgeRetrieval(KeywordRetriever, LinearRetriever):
    """One centred ridge regression a side (Eq. 5.4, with its transpose corrected): the simple mapping.

    ``image_weights_`` is d1 x keywords and ``text_weights_`` is d2 x keywords.
    """

    def __init__(self, ridge: float = 1.0) -> None:
        self.ridge = ridge

    def fit(self, X: Any, T: Any, Y: Any) -> Self:
        check_number("ridge", self.ridge, strict=True)
        scatter = Scatter(*self._fit_inputs(X, T, Y))
        systems = [scatter[side, side] + self.ridge * np.eye(len(scatter.means[side])) for side in (0, 1)]
        weights = [linalg.cho_solve((ridged_root(systems[side], 0), False), scatter[side, 2]) for side in (0, 1)]
        self._keep(scatter, *weights)
        self.keyword_mean_ = scatter.means[2]
        return self


class LCFS(KeywordRetriever, LinearRetriever):
    """Learning coupled feature spaces (Wang et al., 2013), Eq. 5.5: the advanced mapping.

    ``lambda_1`` switches whole features off, as zero rows of ``image_weights_`` (d1 x keywords) and
    ``text_weights_`` (d2 x keywords). ``lambda_2`` pulls the two sides' projections towards a common low rank.
    Neither is divided by the number of pairs, and ``lambda_1`` depends on the features' scale, as printed.
    """

    def __init__(self, lambda_1: float = 0.1, lambda_2: float = 0.001, tol: float = 1e-4, max_iter: int = 500) -> None:
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, T: Any, Y: Any) -> Self:
        check_number("lambda_1", self.lambda_1, strict=True)
        check_number("lambda_2", self.lambda_2)
        check_number("tol", self.tol)
        check_number("max_iter", self.max_iter, 5, integer=True)
        scatter = Scatter(*self._fit_inputs(X, T, Y))
        weights, self.history_ = Selection(scatter).solve(self.lambda_1, self.lambda_2, self.tol, self.max_iter)
        self._keep(scatter, *weights)
        self.keyword_mean_ = scatter.means[2]
        return self

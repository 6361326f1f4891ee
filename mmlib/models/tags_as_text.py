"""Coupled dictionaries as an annotator of images that have no texts. See notebook 07."""

from typing import Any, Self

import numpy as np

from mmlib.models.base import Annotator
from mmlib.models.retrieval.dictionary import CoupledDictionary


class TagsAsText(Annotator):
    """Chapter 5's advanced scheme on images without texts: in training, their tags serve as their texts."""

    def __init__(self, n_atoms: int = 200, lambda_1: float = 0.03, random_state: int | None = 0) -> None:
        self.n_atoms = n_atoms
        self.lambda_1 = lambda_1
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        X, Y = self._fit_inputs(X, Y)
        self.scheme_ = CoupledDictionary(**self.get_params()).fit(X, Y, Y)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return self.scheme_.decision_function(self._new_features(X))

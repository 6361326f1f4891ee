"""Coupled dictionaries as an annotator of images that have no texts. See notebook 07."""

from typing import Any, Self

import numpy as np

from mmlib.core.reuse import reused
from mmlib.models.base import Annotator
from mmlib.models.retrieval.dictionary import CoupledDictionary


def _coded(coder: CoupledDictionary, X: np.ndarray, Y: np.ndarray) -> tuple[CoupledDictionary, np.ndarray, np.ndarray]:
    return coder.learn_atoms(X, Y), coder.encode_images(X), coder.encode_texts(Y)


class TagsAsText(Annotator):
    """Chapter 5's advanced scheme on images without texts: in training, their tags serve as their texts."""

    def __init__(self, n_atoms: int = 200, lambda_1: float = 0.03, random_state: int | None = 0) -> None:
        self.n_atoms = n_atoms
        self.lambda_1 = lambda_1
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        X, Y = self._fit_inputs(X, Y)
        coder = CoupledDictionary(n_atoms=self.n_atoms, random_state=self.random_state)
        self.coder_, images, texts = reused(_coded, coder, X, Y)
        self.mapping_ = CoupledDictionary(**self.get_params()).new_mapping().fit(images, texts, Y)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._new_features(X)
        return self.mapping_.decision_function(self.coder_.encode_images(X))

"""Fitting many retrievers to the same pairs, and scoring their rankings. Used in ``05_cross_modal``."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from mmlib.core.retrieval import average_precisions, cosine, share_keyword
from mmlib.models.adapters import fit_retriever, reseeded
from mmlib.models.retrieval.base import Retriever
from mmlib.models.retrieval.dictionary import CoupledDictionary


def atom_settings(model: Any) -> tuple[float, ...]:
    """What decides a coupled dictionary's atoms, apart from the seed. Empty for any other model, subclasses too."""
    if type(model) is not CoupledDictionary:
        return ()
    return model.n_atoms, model.sigma, model.gamma, model.mu, model.n_rounds


def fit_retrievers(
    models: Iterable[Any], X: np.ndarray, T: np.ndarray, Y: np.ndarray, X_new: Any, T_new: Any, seed: int = 0
) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
    """For each model in turn: a reseeded copy fitted to (X, T, Y), and the new images and texts to ask it about.

    Consecutive coupled dictionaries with equal ``atom_settings`` learn their atoms once. What comes back for each is
    its fitted mapping, with the codes of the new images and texts.
    """
    for settings, group in groupby(models, atom_settings):
        same = list(group)
        train, new = (X, T), (X_new, T_new)
        if settings:
            coder = reseeded(same[0], seed).learn_atoms(X, T)
            images, texts = coder.encode_images(np.vstack([X, X_new])), coder.encode_texts(np.vstack([T, T_new]))
            train, new = (images[: len(X)], texts[: len(T)]), (images[len(X) :], texts[len(T) :])
            same = [model.new_mapping() for model in same]
        for model in same:
            yield fit_retriever(model, *train, Y, seed), *new


class Matches:
    """A fitted retriever's answer for new images and texts, for a task to return without seeing their keywords.

    A model that compares by cosine leaves only its two ``projections``, which are far smaller than the matrix.
    """

    def __init__(self, model: Any, X: np.ndarray, T: np.ndarray) -> None:
        plain = all(getattr(type(model), name, None) is getattr(Retriever, name) for name in ("similarity", "_match"))
        self.projections = (model.project_images(X), model.project_texts(T)) if plain else ()
        self._matrix = None if plain else model.similarity(X, T)

    def similarity(self) -> np.ndarray:
        """Images x texts, as the model's own ``similarity`` gives it."""
        return cosine(*self.projections) if self._matrix is None else self._matrix


def query_aps(similarity: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """2 x pairs: the average precision of each image as a query, then of each text; NaN if it has no keyword.

    An item is relevant if it shares one of the keywords ``Y`` with the query.
    """
    relevant = share_keyword(Y, Y)
    return np.array([average_precisions(relevant, way) for way in (similarity, similarity.T)])

"""What the annotators of notebook 06 share: they see an image only through its nearest training images."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmlib.core.checks import check_number
from mmlib.core.cooccurrence import cooccurrence
from mmlib.core.distances import Space, Views
from mmlib.core.neighbours import Neighbours, search
from mmlib.core.ranking import mark, top_indices
from mmlib.core.threads import blocks, thread_map
from mmlib.models.base import Annotator

#: The largest vocabulary of a model with labels x labels matrices. One in float64 then takes 1.2 GB.
MAX_LABELS = 12_000
BLOCK = 256
_REACH_SAMPLE, _REACH_NEIGHBOURS = 128, 10
_INPUTS = {"n_features_in_", "feature_names_in_", "n_tags_", "classes_", "_columns", "_usual_size"}
_SHARED = _INPUTS | {"space_", "tags_", "frequency_", "reach_"}


class SearchAnnotator(Annotator):
    """Searches for an image's neighbours, then mines their tags.

    A subclass writes ``_scores``, and ``_fit_tags`` if it learns from the training tags. ``fit_like``,
    ``neighbours`` and ``rank_from`` let many models and settings use one search.
    """

    _sparse_tags = True
    n_neighbours: int
    views: Views

    def _check_settings(self) -> None:
        check_number("n_neighbours", self.n_neighbours, 1, integer=True)

    def _fit_tags(self) -> None:
        pass

    def _scores(self, found: Neighbours) -> np.ndarray:
        raise NotImplementedError

    def _rank(self, found: Neighbours, n_tags: int) -> np.ndarray:
        return top_indices(self._scores(found), n_tags)

    def fit(self, X: Any, Y: Any) -> Self:
        self._check_settings()
        X, Y = self._fit_inputs(X, Y)
        self.space_, self.tags_ = Space(X, self.views), Y.astype(np.float64)
        self.frequency_ = self.tags_.sum(axis=0)
        sample = X[:: -(-len(X) // _REACH_SAMPLE)]
        near = search(self.space_, sample, _REACH_NEIGHBOURS + 1).distances[:, 1:]  # the nearest is the image itself
        self.reach_ = max(float(near.sum(dtype=np.float64)) / max(near.size, 1), 1e-3)
        self._fit_tags()
        return self

    def fit_like(self, other: SearchAnnotator) -> Self:
        """Fit on the training data of ``other``, a fitted model with the same ``views``, and share its index."""
        self._check_settings()
        if self.views != other.views:
            raise ValueError(f"The views differ: {self.views!r} against {other.views!r}.")
        self.__dict__.pop("feature_names_in_", None)
        check_is_fitted(other)
        for name in _SHARED & vars(other).keys():
            setattr(self, name, getattr(other, name))
        self._fit_tags()
        return self

    def _cooccurrence(self) -> np.ndarray:
        if self.n_tags_ > MAX_LABELS:
            raise ValueError(f"Y has {self.n_tags_:,} tags, beyond {type(self).__name__}'s limit of {MAX_LABELS:,}.")
        return cooccurrence(self.tags_)

    def neighbours(self, X: Any) -> Neighbours:
        """The ``n_neighbours`` nearest training images of each row of ``X``."""
        X = self._new_features(X)
        return search(self.space_, X, self.n_neighbours)

    def _parts(self, found: Neighbours) -> list[Neighbours]:
        indices, distances = found.first(self.n_neighbours)
        return [Neighbours(indices[rows], distances[rows]) for rows in blocks(len(indices), BLOCK)]

    def rank_from(self, found: Neighbours, n_tags: int = 5) -> np.ndarray:
        """Images x ``n_tags`` tag numbers, best first, from a search for at least ``n_neighbours`` neighbours."""
        check_number("n_tags", n_tags, 1, integer=True)
        return np.vstack(thread_map(lambda part: self._rank(part, n_tags), self._parts(found)))

    def decision_function(self, X: Any) -> np.ndarray:
        return np.vstack(thread_map(self._scores, self._parts(self.neighbours(X))))

    def predict(self, X: Any, n_tags: int | None = None) -> np.ndarray:
        return mark(self.rank_from(self.neighbours(X), self._usual_size if n_tags is None else n_tags), self.n_tags_)


class WeightedAnnotator(SearchAnnotator):
    """A neighbour at distance d has the similarity ``exp(-d / h)``.

    ``h`` is ``bandwidth`` times ``reach_``, the mean distance from training images to their ten nearest.
    """

    bandwidth: float

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("bandwidth", self.bandwidth, strict=True)

    def _similarities(self, found: Neighbours) -> np.ndarray:
        """Images x neighbours, summing to 1 for each image. None underflows to 0, however far it is."""
        extra = found.distances.astype(np.float64) - found.distances[:, :1]
        weights = np.exp(-np.minimum(extra / (self.bandwidth * self.reach_), 200))
        return weights / weights.sum(axis=1, keepdims=True)

    def _votes(self, found: Neighbours) -> np.ndarray:
        """Images x tags: the paper's P(s, I), up to a factor for each image."""
        return found.votes(self.tags_, self._similarities(found))

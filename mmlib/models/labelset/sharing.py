"""One neighbour search, from which many models and settings rank the labels of the same images."""

from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mmlib.core.distances import Views
from mmlib.core.neighbours import Neighbours
from mmlib.core.ranking import top_indices
from mmlib.models.adapters import annotate, reseeded
from mmlib.models.base import Annotator
from mmlib.models.labelset import SBIA, LSLabel, NVLabel, RWLabel, WeightedVote
from mmlib.models.labelset.base import SearchAnnotator

# The models that can share a search, with the settings that their fits depend on. A subclass may depend on others.
_FITTED_WITH = {LSLabel: ["smoothing"], RWLabel: ["visual_share"], NVLabel: [], SBIA: [], WeightedVote: []}


class Search(NamedTuple):
    """New images' neighbours among the training images. It holds no features, so it is small enough to cache."""

    found: Neighbours
    reach: float  #: the unit of ``bandwidth``
    views: Views


def shared_search(X: np.ndarray, Y: np.ndarray, X_new: np.ndarray, views: Views, n_neighbours: int) -> Search:
    """The search of ``X_new`` among (X, Y) that serves every model with at most ``n_neighbours`` neighbours."""
    index = NVLabel(n_neighbours, views).fit(X, Y)
    return Search(index.neighbours(X_new), index.reach_, views)


def takes_views(model: Any) -> bool:
    """Whether ``model`` measures distances between descriptors, and so must be told their layout."""
    return isinstance(model, Annotator) and hasattr(model, "views")


class Ranker:
    """Ranks the labels of ``X_new`` as any model would after a fit to (X, Y), with the ``views`` of ``search``.

    The models of this package read ``search``, and share a fit where their settings allow. Any other annotator,
    classifier or regressor is fitted afresh, with ``seed``.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray, X_new: np.ndarray, search: Search, seed: int = 0) -> None:
        self.X, self.Y, self.X_new, self.search, self.seed = X, Y, X_new, search, seed
        self._fits: dict[tuple[Any, ...], SearchAnnotator] = {}

    @cached_property
    def _index(self) -> SearchAnnotator:
        return NVLabel(views=self.search.views).fit(self.X, self.Y)

    @cached_property
    def _tags_only(self) -> SearchAnnotator:
        """An index without the features, which are slow to prepare. After the search, only RWLabel reads them."""
        index = NVLabel().fit(np.zeros((len(self.X), 1)), self.Y)
        index.views, index.reach_ = self.search.views, self.search.reach
        return index

    def __call__(self, model: Any, n_tags: int) -> np.ndarray:
        """Images x ``n_tags`` label numbers, best first."""
        if takes_views(model):
            model = reseeded(model, self.seed).set_params(views=self.search.views)
        kind, found = type(model), self.search.found
        if kind not in _FITTED_WITH:
            return top_indices(annotate(model, self.X, self.Y, self.X_new, self.seed), n_tags)
        model._check_settings()  # a shared fit would skip this
        if found.indices.shape[1] < min(model.n_neighbours, len(self.X)):
            return model.fit_like(self._index).rank_from(model.neighbours(self.X_new), n_tags)
        settings = model.get_params()
        key = (kind, *(settings[name] for name in _FITTED_WITH[kind]))
        if key not in self._fits:
            self._fits[key] = model.fit_like(self._index if kind is RWLabel else self._tags_only)
        return copy(self._fits[key]).set_params(**settings).rank_from(found, n_tags)

"""2PKNN: two-pass nearest neighbours (Verma and Jawahar, 2012)."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import check_random_state

from mmlib.core.checks import check_choice, check_number
from mmlib.core.distances import Space, Views, euclidean_parts
from mmlib.core.reuse import reused
from mmlib.core.threads import thread_map
from mmlib.models.base import Annotator
from mmlib.models.nearest.groups import nearest_by_tag, union
from mmlib.models.nearest.metric import learn_metric, training_pairs


class TwoPassKNN(Annotator):
    """Gives every tag the same number of voters, so that rare tags are heard (notebook 03).

    The first pass takes each tag's ``n_neighbours`` nearest carriers. In the second, their union votes with
    weights ``exp(-decay * distance)``, scaled to sum 1. Distances over ``views`` have mean 1.

    ``metric_learning`` first fits a weight for each descriptor and each dimension, by one pass of size ``step``
    over ``n_anchors`` random training images; ``history_`` then holds each batch's loss. Departures: the weights
    scale squared differences (a "manhattan" view is compared as "hellinger"), only an image's nearest targets
    and impostors are used, and multiplicative steps replace projected ones. No score is normalised over the
    test set.
    """

    def __init__(
        self,
        n_neighbours: int = 5,
        decay: float = 30.0,
        metric_learning: bool = False,
        views: Views = "euclidean",
        step: float = 1.2,
        n_anchors: int = 1500,
        random_state: int | None = 0,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.decay = decay
        self.metric_learning = metric_learning
        self.views = views
        self.step = step
        self.n_anchors = n_anchors
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        check_number("n_neighbours", self.n_neighbours, 1, integer=True)
        check_number("decay", self.decay, strict=True)
        check_choice("metric_learning", self.metric_learning, (False, True))
        check_number("step", self.step, 0, 10)
        check_number("n_anchors", self.n_anchors, 1, integer=True)
        X, Y = self._fit_inputs(X, Y)
        self.space_ = self._learn_space(X, Y) if self.metric_learning else Space(X, self.views)
        self.tags_ = sparse.csr_array(Y)
        return self

    def _stretched(self, points: list[np.ndarray]) -> np.ndarray:
        return np.hstack(points) * np.sqrt(self.dimension_weights_)

    def _learn_space(self, X: np.ndarray, Y: np.ndarray) -> Space:
        order = check_random_state(self.random_state).permutation(len(X))
        points = euclidean_parts(X, self.views)
        shuffled, layout = [view[order] for view in points], [(view.shape[1], "euclidean") for view in points]
        plain = Space(np.hstack(shuffled), layout)
        pairs = reused(training_pairs, plain, Y[order], min(self.n_anchors, len(X)), self.n_neighbours)
        scales = [view.scale for view in plain.descriptors]
        by_view, by_dimension, self.history_ = reused(learn_metric, shuffled, scales, *pairs, self.step)
        self.dimension_weights_ = np.concatenate(by_dimension)
        space = Space(self._stretched(points), layout)
        # A Space divides each descriptor by its new mean distance; undo that, to keep the learnt balance.
        by_view *= np.array([view.scale for view in space.descriptors]) / scales
        space.weights = self.view_weights_ = by_view / by_view.sum()
        return space

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._new_features(X)
        queries = self._stretched(euclidean_parts(X, self.views)) if self.metric_learning else X
        carriers = self.tags_.tocsc()

        def vote(block: slice) -> np.ndarray:
            voters = union(*nearest_by_tag(self.space_, carriers, queries, block, self.n_neighbours))
            return voters.votes(self.tags_, softmax(-self.decay * voters.distances.astype(np.float64), axis=1))

        return np.vstack(thread_map(vote, self.space_.query_blocks(queries)))

"""What TMC and FastTag share: re-weighting as a setting."""

from typing import Any

import numpy as np

from mmlib.core.checks import check_choice, check_features, check_number, check_tags
from mmlib.core.distances import Space, Views
from mmlib.core.relatedness import relatedness
from mmlib.models.base import Annotator
from mmlib.models.completion.penalties import WEIGHTINGS, from_predictions, from_relatedness, leave_one_out


class Completer(Annotator):
    """An annotator that also mends the tags that it learns from.

    After ``fit``, ``completed_`` (images x tags) scores every tag of the training images, and ``penalties_`` is
    the matrix Z that was used, or None without re-weighting. Only the ratios within Z matter.
    """

    reweight: bool | str
    visual_share: float
    views: Views

    def _fit_penalties(self, X: np.ndarray, Y: np.ndarray, given: Any) -> np.ndarray | None:
        """Set ``penalties_``, and return a copy with mean 1, so that other settings keep their meaning."""
        check_choice("reweight", self.reweight, (False, True, *WEIGHTINGS))
        check_number("visual_share", self.visual_share, 0, 1)
        Z: np.ndarray | None = None
        if given is not None:
            Z = check_features(given, "penalties", non_negative=True)
            if Z.shape != Y.shape or not Z.any():
                raise ValueError(f"penalties must have the shape of Y, {Y.shape}, and not be all 0; got {Z.shape}.")
        elif self.reweight == "leave-one-out":
            Z = from_predictions(Y, leave_one_out(X, Y))
        elif self.reweight:
            (parts,) = relatedness(Space(X, self.views), [Y])
            weighting = self.reweight if isinstance(self.reweight, str) else "thesis"
            Z = from_relatedness(weighting, Y, parts, self.visual_share)
        self.penalties_ = Z
        return None if Z is None else Z / np.float32(Z.mean(dtype=np.float64) or 1)

    def _new_inputs(self, X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray]:
        X = self._new_features(X)
        self._check_columns("Y", Y)
        Y = check_tags(Y, len(X))
        if Y.shape[1] != self.n_tags_:
            raise ValueError(f"Y has {Y.shape[1]} tags, but {type(self).__name__} was fitted on {self.n_tags_}.")
        return X, Y

"""Many models on one tagging of the same images, without computing a penalty or a fit twice. See notebook 04."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from mmlib.core.checks import check_choice
from mmlib.core.distances import Space
from mmlib.core.fingerprint import digest
from mmlib.core.relatedness import Relatedness, relatedness
from mmlib.models.adapters import fit_annotator, reseeded
from mmlib.models.completion.fasttag import FastTag
from mmlib.models.completion.penalties import WEIGHTINGS, from_predictions, from_relatedness, leave_one_out
from mmlib.models.completion.tmc import TMC

_READ_OUTS: dict[type, str] = {TMC: "shrinkage", FastTag: "blend"}  # the settings that act after the fit


def lazy_relatedness(X: np.ndarray, taggings: Sequence[np.ndarray]) -> Iterator[Callable[[], Relatedness]]:
    """For each tagging, a function that gives its relatedness. The first call makes one distance pass for all."""
    everything = cache(lambda: relatedness(Space(X), taggings))
    return (partial(lambda number: everything()[number], number) for number in range(len(taggings)))


class SharedFits:
    """Scores from any classifier, regressor or annotator. A reseeded copy is fitted to (X, Y) when first needed.

    ``related`` comes from ``lazy_relatedness``. ``widths`` limits a class of model to the leading columns of X.
    ``own`` holds matrices Z of the caller's, under names that a model's ``reweight`` may then take.
    """

    def __init__(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        related: Callable[[], Relatedness],
        seed: int = 0,
        widths: Mapping[type, int] | None = None,
        own: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.X, self.Y, self.related, self.seed = X, Y, related, seed
        self.widths, self.own = widths or {}, own or {}
        self._penalties: dict[tuple[str, float], np.ndarray] = {}
        self._fits: dict[str, Any] = {}

    @cached_property
    def predicted(self) -> np.ndarray:
        """The leave-one-out prediction of each entry of Y."""
        return leave_one_out(self.X, self.Y)

    def penalties(self, model: Any) -> np.ndarray | None:
        """The Z that a TMC or a FastTag asks for, from all the columns of X. None if the model has no penalties."""
        if type(model) not in _READ_OUTS or not model.reweight:
            return None
        weighting = "thesis" if model.reweight is True else model.reweight
        if weighting in self.own:
            return self.own[weighting]
        check_choice("reweight", weighting, WEIGHTINGS)
        if (key := (weighting, model.visual_share)) not in self._penalties:
            if weighting == "leave-one-out":
                self._penalties[key] = from_predictions(self.Y, self.predicted)
            else:
                self._penalties[key] = from_relatedness(weighting, self.Y, self.related(), model.visual_share)
        return self._penalties[key]

    def _columns(self, model: Any, X: np.ndarray) -> np.ndarray:
        return X[:, : self.widths.get(type(model))]

    def _fitted(self, model: Any) -> Any:
        X, read_out = self._columns(model, self.X), _READ_OUTS.get(type(model))
        key = digest(clone(model).set_params(**{read_out: None}) if read_out else model)
        if key not in self._fits and read_out:
            unweighted = reseeded(model, self.seed).set_params(reweight=False)
            self._fits[key] = unweighted.fit(X, self.Y, self.penalties(model))
        elif key not in self._fits:
            self._fits[key] = fit_annotator(model, X, self.Y, self.seed)
        return self._fits[key].set_params(**{read_out: getattr(model, read_out)}) if read_out else self._fits[key]

    def annotated(self, model: Any, X_new: np.ndarray) -> np.ndarray:
        """Scores for new images without tags."""
        return self._fitted(model).decision_function(self._columns(model, X_new))

    def completed(self, model: Any, rows: np.ndarray) -> np.ndarray:
        """Scores for some rows of X. A model without ``completed_`` ranks the tags of Y first, then by its scores."""
        fitted = self._fitted(model)
        if type(fitted) is FastTag:  # its completed_ has the blend of the first model that asked for this fit
            return fitted.complete(self._columns(model, self.X[rows]), self.Y[rows])
        if hasattr(fitted, "completed_"):
            return fitted.completed_[rows]
        return self.Y[rows] + np.arctan(self.annotated(model, self.X[rows]), dtype=np.float64) / 4  # within ±0.4

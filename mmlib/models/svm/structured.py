"""The latent structured SVM of thesis Section 3.3, with the flat or the image-specific loss."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from mmlib.core.checks import check_choice, check_number
from mmlib.core.threads import blocks, thread_map
from mmlib.models.linear.base import LinearAnnotator
from mmlib.models.linear.descent import descend
from mmlib.models.svm import sets
from mmlib.models.svm.binary import SVMVT, OneVsAllSVM
from mmlib.models.svm.related import training_relatedness

_BLOCK = 1024
_SCALES = np.log([1e-3, 3])  # where the best multiple of w = 1 is looked for


class CollapseWarning(UserWarning):
    """The structured SVM's objective is lowest at w = 0, which ranks nothing."""


class Risk:
    """The mean slack of Eq. 3.6 as a function of w, for the latent tags that ``complete`` last chose.

    ``X`` is images x dimensions and ``W`` dimensions x tags. ``R`` is the relatedness, or None for the flat loss.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray, W: np.ndarray, R: np.ndarray | None, size: int) -> None:
        self.X, self.Y, self.W, self.sizes = X, Y, W, sets.set_sizes(Y, size)
        self.tag_weights = np.ascontiguousarray(W.T)
        self.search = sets.most_violated_flat if R is None else sets.most_violated_image
        self.losses = Y if R is None else sets.image_losses(R, self.sizes)
        self.blocks = blocks(len(X), _BLOCK)
        self.given = sparse.csr_array(Y.view(bool)).astype(np.uint8)
        self.evaluations = 0
        self._violations: dict[bytes, tuple[float, np.ndarray]] = {}  # they do not depend on the latent tags

    def _joint_features(self, rows: slice, chosen: sparse.csr_array) -> np.ndarray:
        """Phi of Eq. 3.3, summed over a block of images."""
        return np.einsum("ij,ij->j", self.X[rows], chosen @ self.tag_weights).astype(np.float64)

    def complete(self, w: np.ndarray) -> sparse.csr_array:
        """Choose the latent tags that score best under w (Algorithm 1, line 5), and return them."""
        W = self.W * w[:, None].astype(np.float32)

        def fill(rows: slice) -> tuple[sparse.csr_array, np.ndarray]:
            chosen = sets.completed_sets(self.X[rows] @ W, self.Y[rows], self.sizes[rows])
            return chosen, self._joint_features(rows, chosen)

        chosen, features = zip(*thread_map(fill, self.blocks), strict=True)
        self.completed_features = sum(features)
        return (sparse.vstack(chosen) - self.given).astype(np.uint8)

    def __call__(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and its gradient (Eqs. 3.13 and 3.14 without the penalty)."""
        self.evaluations += 1
        W = self.W * w[:, None].astype(np.float32)

        def violate(rows: slice) -> tuple[float, np.ndarray]:
            chosen, totals = self.search(self.X[rows] @ W, self.losses[rows], self.sizes[rows])
            return totals.sum(), self._joint_features(rows, chosen)

        if (key := w.astype(np.float32).tobytes()) not in self._violations:
            totals, features = zip(*thread_map(violate, self.blocks), strict=True)
            self._violations[key] = sum(totals), np.sum(features, axis=0)
        total, violating = self._violations[key]
        value = float(total - w @ self.completed_features)
        return value / len(self.X), (violating - self.completed_features) / len(self.X)


class StructuredSVM(LinearAnnotator):
    """Re-weights the features of trained SVMs so that whole sets of tags rank well (notebook 03).

    It learns one vector w, shared by all tags, that minimises ``alpha |w - centre|² / 2`` plus the mean slack
    of Eq. 3.6. Each of ``rounds`` rounds fills every image's tags up to ``size`` with latent ones, and then descends
    until a step gains less than ``tol``, in at most ``max_iter`` steps. ``loss`` is "flat" (Eq. 3.8) or "image"
    (Eq. 3.9). ``base`` is a ``OneVsAllSVM`` (the default) or an ``SVMVT``; wrap one that is already fitted to the
    same X in scikit-learn's ``FrozenEstimator``.

    Departures from Algorithm 1: an image with more than ``size`` tags keeps them all; the most violated sets are
    found afresh at every step; and ``centre=1`` shrinks towards the base's ranking, where the thesis has 0.

    ``feature_weights_`` is w, with the bias last. ``history_`` holds the objective, and ``latent_`` the latent
    tags (sparse, images x tags), at the start and after each round. ``collapsed_`` says that no w beat w = 0, as
    happens to the flat loss on weak features. The model then warns, and keeps the base's ranking (w = 1).
    """

    def __init__(
        self,
        loss: str = "image",
        base: Any = None,
        alpha: float = 0.1,
        centre: float = 1.0,
        size: int = 5,
        rounds: int = 5,
        max_iter: int = 200,
        random_state: int | None = 0,
        tol: float = 1e-6,
    ) -> None:
        self.loss = loss
        self.base = base
        self.alpha = alpha
        self.centre = centre
        self.size = size
        self.rounds = rounds
        self.max_iter = max_iter
        self.random_state = random_state
        self.tol = tol

    def fit(self, X: Any, Y: Any, relatedness: Any = None) -> Self:
        """``relatedness`` (images x tags, in [0, 1]) replaces R as computed from X and Y."""
        check_choice("loss", self.loss, ("flat", "image"))
        check_number("alpha", self.alpha, strict=True)
        check_number("centre", self.centre)
        check_number("tol", self.tol)
        for name in ("size", "rounds", "max_iter"):
            check_number(name, getattr(self, name), 1, integer=True)
        base: Any = OneVsAllSVM(random_state=self.random_state) if self.base is None else clone(self.base)
        if not isinstance(getattr(base, "estimator", base), LinearAnnotator):
            raise ValueError(f"base must be a linear annotator such as OneVsAllSVM or SVMVT, not {base!r}.")
        design, Y = self._fit_design(X, Y)
        tolerant = isinstance(base, SVMVT)
        R = training_relatedness(design, Y, relatedness) if tolerant or self.loss == "image" else None
        self.base_ = base.fit(X, Y, R) if tolerant else base.fit(X, Y)
        if base.n_tags_ != self.n_tags_ or not np.array_equal(base.mean_, self.mean_):
            raise ValueError("A frozen base must have been fitted to the same images and vocabulary.")
        risk = Risk(design, Y, base.weights_, R if self.loss == "image" else None, self.size)
        self.feature_weights_ = self._alternate(risk)
        self.weights_ = base.weights_ * self.feature_weights_[:, None].astype(np.float32)
        return self

    def _alternate(self, risk: Risk) -> np.ndarray:
        def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = risk(w)
            pull = w - self.centre
            return value + self.alpha * float(pull @ pull) / 2, gradient + self.alpha * pull

        # A feature's curvature grows with how much it spreads the scores of an image's tags.
        spread = np.einsum("ij,ij->j", risk.X, risk.X) / len(risk.X) * risk.W.var(axis=1)
        ones = np.ones(len(spread))
        self.latent_ = [risk.complete(ones)]
        self.history_ = [objective(ones)[0]]
        # The optimum can be a hundredth of w = 1. Scaling changes no latent tag, so the scale is found first.
        scale = minimize_scalar(lambda log: objective(np.exp(log) * ones)[0], bounds=_SCALES, options={"xatol": 0.2})
        w = np.exp(scale.x) * ones if scale.fun < self.history_[0] else ones
        for _ in range(self.rounds):
            level = max(np.sqrt(np.average(w**2, weights=spread + 1e-12)), np.exp(_SCALES[0]))
            unit, risk.evaluations = 0.5 * level / np.sqrt(self.alpha * level + spread), 0
            w, _ = descend(objective, w, unit, self.max_iter + 1, self.tol)
            if risk.evaluations > self.max_iter:
                warnings.warn("A round ended before it converged: raise max_iter.", ConvergenceWarning, stacklevel=4)
            self.latent_.append(risk.complete(w))
            self.history_.append(objective(w)[0])
        self.collapsed_ = self.history_[-1] > objective(0 * ones)[0] - 10 * self.tol
        if not self.collapsed_:
            return w
        message = "The objective is lowest at w = 0, so the base's ranking is kept. Raise alpha with centre=1."
        warnings.warn(message, CollapseWarning, stacklevel=4)
        self.latent_ = self.latent_[:1] * len(self.latent_)
        return ones

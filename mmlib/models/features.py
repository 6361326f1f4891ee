"""The explicit kernel map that gives linear models their features."""

from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from mmlib.core.checks import check_number
from mmlib.core.distances import Space, Views
from mmlib.core.threads import blocks
from mmlib.models.base import Model

_BLOCK = 4096


class KernelMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):
    """Features whose dot products approximate the kernel ``exp(-gamma * distance)`` (Nyström's method).

    The distance is that of ``mmlib.core.distances`` over ``views``, with mean 1 on the training images.
    The kernel to ``n_landmarks`` random training images is whitened, centred, and reduced to its
    ``n_components`` principal axes. The columns are uncorrelated on the training images, largest first, and
    the rows have mean squared length 1 there. Small data gives fewer columns.
    """

    def __init__(
        self,
        views: Views = "euclidean",
        n_components: int = 500,
        n_landmarks: int = 1000,
        gamma: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.gamma = gamma
        self.random_state = random_state

    def _kernel(self, X: np.ndarray | None) -> np.ndarray:
        return np.exp(-np.float32(self.gamma) * self.landmarks_.distances(X))

    def _fit(self, X: Any) -> np.ndarray:
        check_number("n_components", self.n_components, 1, integer=True)
        check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        check_number("gamma", self.gamma, strict=True)
        X = self._fit_features(X)
        chosen = check_random_state(self.random_state).permutation(len(X))[: self.n_landmarks]
        self.landmarks_ = Space(X[np.sort(chosen)], self.views)
        among = self._kernel(None).astype(np.float64)
        kernel = self._kernel(X)
        self.mean_ = kernel.mean(axis=0, dtype=np.float64).astype(np.float32)
        kernel -= self.mean_
        scatter = np.zeros_like(among)
        for rows in blocks(len(X), _BLOCK):
            block = kernel[rows].astype(np.float64)
            scatter += block.T @ block
        # Whitening and principal axes in one generalised eigenproblem; the ridge absorbs duplicate images.
        variances, axes = linalg.eigh(scatter / len(X), among + 1e-2 * np.eye(len(among)))
        count = int(np.clip(np.sum(variances > 1e-7 * variances[-1]), 1, self.n_components))
        variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
        self.projection_ = (axes / np.sqrt(max(variances.sum(), 1e-12))).astype(np.float32)
        self._n_features_out = count
        return kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the training images in the map."""
        return self._fit(X) @ self.projection_

    def transform(self, X: Any) -> np.ndarray:
        """Images x components, in float32."""
        X = self._new_features(X)
        return np.vstack([(self._kernel(X[rows]) - self.mean_) @ self.projection_ for rows in blocks(len(X), _BLOCK)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

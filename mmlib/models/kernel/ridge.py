"""Kernel ridge regression whose leave-one-out scores come in closed form. Notebook 07 derives them."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from mmlib.core.checks import check_size
from mmlib.core.groups import members
from mmlib.core.threads import blocks, thread_count, thread_map
from mmlib.models.kernel.gaussian import exponent, gaussian, squared_distances, two_scales

_BLOCK = 2048
_JITTER = 1e-2  # lets the landmarks hold duplicate images


def inverse_root(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangular R with R'R = (matrix + ridge I)^-1, in the place of the symmetric ``matrix``.

    Only its upper triangle is read.
    """
    matrix[np.diag_indices_from(matrix)] += ridge
    factor, failed = lapack.spotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise ValueError("The kernel matrix is singular in float32: raise alpha.")
    return lapack.strtri(factor, lower=True, overwrite_c=True)[0]


def _times(triangle: np.ndarray, matrix: np.ndarray, transposed: bool = False) -> np.ndarray:
    """``triangle @ matrix`` (or its transpose's), at half the cost of a full product."""
    return blas.strmm(1.0, triangle, matrix, lower=True, trans_a=transposed)


class LeaveOneOutRidge:
    """The part of ridge regression with the kernel ``exp(-|a - b|^power)`` that depends on ``points`` alone.

    With ``landmarks=None`` the solution is exact. Otherwise it is restricted to the span of those rows
    (Nyström's method), and time and memory grow linearly in the number of points. ``narrow`` is the share of
    ``two_scales``.
    """

    def __init__(
        self, points: np.ndarray, alpha: float, landmarks: np.ndarray | None = None, narrow: float = 0.0, power: int = 2
    ) -> None:
        self.narrow, self.power = narrow, power
        self.points, self.exact = points, landmarks is None
        self.landmarks = points if landmarks is None else points[landmarks]
        check_size((len(self.landmarks),) * 2, "The kernel matrix")
        if self.exact:
            self.root = inverse_root(self._kernel(points), alpha)
            self.precision = np.einsum("ij,ij->j", self.root, self.root)  # the diagonal of (K + alpha I)^-1
        else:
            self._factorise_low_rank(alpha)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return two_scales(gaussian(exponent(squared_distances(points, self.landmarks), self.power)), self.narrow)

    def _by_block(
        self, function: Callable[[np.ndarray, slice], np.ndarray], points: np.ndarray
    ) -> Iterator[np.ndarray]:
        """``function(kernel, rows)`` for each block of ``points``, a few blocks at a time on threads."""
        every = blocks(len(points), _BLOCK)
        for some in blocks(len(every), thread_count()):
            yield from thread_map(lambda rows: function(self._kernel(points[rows]), rows), every[some])

    def _factorise_low_rank(self, alpha: float) -> None:
        # Whitening first keeps the normal equations well enough conditioned for float32.
        whiten = inverse_root(self._kernel(self.landmarks), _JITTER)
        scatter = np.zeros(whiten.shape, np.float32, order="F")
        # All the products here are SciPy's: NumPy has a BLAS of its own, whose idle threads would compete.
        for features in self._transformed(whiten):
            blas.ssyrk(1.0, features, 1.0, scatter, overwrite_c=True)
        self.root = _times(inverse_root(scatter, alpha), whiten)
        leverage = [np.einsum("ij,ij->j", features, features) for features in self._transformed(self.root)]
        self.slack = np.maximum(1 - np.concatenate(leverage), 1e-4)

    def _transformed(self, triangle: np.ndarray) -> Iterator[np.ndarray]:
        for kernel in self._by_block(lambda kernel, _: kernel, self.points):
            yield blas.strmm(1.0, triangle, kernel.T, lower=True, overwrite_b=True)

    def solve(self, Y: np.ndarray, groups: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The weights (landmarks x targets), and each image's scores from a fit without it and its group."""
        Y = Y.astype(np.float32)
        weights, left_out = self._solve(Y)
        for rows in () if groups is None else members(groups):
            left_out[rows] = Y[rows] - self._group_errors(rows, Y, weights)
        return weights, left_out

    def _group_errors(self, rows: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Leaving out several rows divides by a block of the matrix where leaving out one divides by its diagonal."""
        if self.exact:
            columns = self.root[:, rows].astype(np.float64)
            return np.linalg.solve(columns.T @ columns, weights[rows])
        kernel = self._kernel(self.points[rows])
        features = (kernel @ self.root.T).astype(np.float64)
        return np.linalg.solve(1.0001 * np.eye(len(rows)) - features @ features.T, Y[rows] - kernel @ weights)

    def _solve(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.exact:
            weights = _times(self.root, _times(self.root, Y), transposed=True)
            return weights, Y - weights / self.precision[:, None]
        # Kernels are far from centred, so this sum is large, and its rounding matters.
        tags = sparse.csr_array(Y, dtype=np.float64)
        moments = sum(self._by_block(lambda kernel, rows: (tags[rows].T @ kernel).T, self.points))
        root = self.root.astype(np.float64)
        weights = (root.T @ (root @ moments)).astype(np.float32)
        return weights, Y - (Y - self.scores(self.points, weights)) / self.slack[:, None]

    def scores(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """New points x targets."""
        return np.vstack(list(self._by_block(lambda kernel, _: kernel @ weights, points)))

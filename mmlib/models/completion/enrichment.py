"""FastTag's enrichment B (tags x tags), which learns to restore tags that were dropped at random. See notebook 04.

Images are rows, so the enriched tags are ``Y @ B``. With q = 1 - dropout, the expected loss of tag j is
b_jᵀ Q_j b_j - 2 P_jᵀ b_j + const, where P = q Yᵀ(Z∘Y) and Q_j = q² Yᵀ diag(Z_j) Y + q(1 - q) diag(Yᵀ Z_j).
Eq. 4.12 has one Q for all tags, which is exact only if Z is constant along each row.
"""

import numpy as np
from numba import njit
from scipy import linalg, sparse

from mmlib.core.conjugate import conjugate_gradients

_TOLERANCE, _MAX_STEPS = 1e-4, 500
_JITTER = 1e-6  # keeps the system definite when a tag has no image


@njit(cache=True, nogil=True, fastmath=True)
def _weighted_product(starts: np.ndarray, tags: np.ndarray, Z: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Yᵀ(Z∘(YB)) for a sparse 0/1 Y, without an images x tags temporary."""
    result, row = np.zeros_like(B), np.empty(len(B), B.dtype)
    for i in range(len(Z)):
        for j in range(len(B)):
            row[j] = 0
        for tag in tags[starts[i] : starts[i + 1]]:
            for j in range(len(B)):
                row[j] += B[tag, j]
        for tag in tags[starts[i] : starts[i + 1]]:
            for j in range(len(B)):
                result[tag, j] += Z[i, j] * row[j]
    return result


class DropoutLoss:
    """The expectation of Σ Z∘(Y - ȲB)², where Ȳ loses each tag of Y with probability ``dropout``."""

    def __init__(self, Y: np.ndarray | sparse.csr_array, Z: np.ndarray, dropout: float) -> None:
        self.Y, self.Z, self.kept = sparse.csr_array(Y, dtype=np.float32), np.ascontiguousarray(Z, "f4"), 1 - dropout
        self.mass = (self.Y.T @ self.Z).astype(np.float64)
        self.P = self.kept * (self.Y.T @ self.Y.multiply(self.Z)).toarray().astype(np.float64)

    def curvature(self, B: np.ndarray) -> np.ndarray:
        """Q_j b_j for every column j."""
        product = _weighted_product(self.Y.indptr, self.Y.indices, self.Z, np.ascontiguousarray(B, "f4"))
        return self.kept**2 * product.astype(np.float64) + self.kept * (1 - self.kept) * self.mass * B

    def __call__(self, B: np.ndarray) -> float:
        return float(np.sum(B * (self.curvature(B) - 2 * self.P)) + np.trace(self.P) / self.kept)

    def minimise(self, M: np.ndarray) -> np.ndarray:
        """The B that minimises the loss plus tr(BᵀMB).

        Conjugate gradients solve (Q_j + M) b_j = P_j for all tags side by side. A step costs one pass over the
        assignments, where forming and factorising every Q_j would cost tags⁴.
        """
        M = M + _JITTER * np.eye(len(M))
        diagonal = self.kept * self.mass + np.diag(M)[:, None]

        def multiply(rows: np.ndarray) -> np.ndarray:
            return (self.curvature(rows.T) + M @ rows.T).T

        return conjugate_gradients(self.P.T, multiply, diagonal.T, _MAX_STEPS, _TOLERANCE).T


def shared_enrichment(counts: np.ndarray, dropout: float, M: np.ndarray) -> np.ndarray:
    """``DropoutLoss.minimise`` when Z is constant along each row: all tags share one Q. ``counts`` is Yᵀ(Z∘Y)."""
    kept = 1 - dropout
    Q = kept**2 * counts + np.diag(kept * dropout * np.diag(counts) + _JITTER)
    return linalg.lu_solve(linalg.lu_factor(Q + M), kept * counts)

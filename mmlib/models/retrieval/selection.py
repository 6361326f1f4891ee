"""The advanced mapping's convex problem: thesis Eq. 5.5 and appendix C.2.2. Explained in ``05_cross_modal``.

With centred features A and keywords Y (one row per pair), and a matrix W for each side, minimise::

    ½ |A_V W_V - Y|² + ½ |A_T W_T - Y|² + lambda_1 (|W_V|₂₁ + |W_T|₂₁) + lambda_2 |[A_V W_V, A_T W_T]|_*

The thesis smooths both norms and re-weights, which can stall far from the minimum. ADMM needs no smoothing:
it alternates a ridge regression, a shrinking of W's rows, and a shrinking of singular values. It works on
the cross-products alone, so an iteration's cost does not depend on the number of pairs.
"""

import numpy as np
from scipy import linalg

from mmlib.models.retrieval.scatter import Scatter, ridged_root

_RELAXATION = 1.6
_CHECK_EVERY = 5


def shrink_rows(matrix: np.ndarray, amount: float) -> np.ndarray:
    """Shorten every row by ``amount``; a shorter row becomes exactly zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    return matrix * (np.maximum(lengths - amount, 0) / np.maximum(lengths, 1e-300))


def shrink_singular_values(matrix: np.ndarray, amount: float) -> np.ndarray:
    """Lower every singular value of a tall matrix by ``amount``, stopping at zero."""
    squares, axes = np.linalg.eigh(matrix.T @ matrix)
    values = np.sqrt(np.maximum(squares, 1e-300))
    return matrix @ ((axes * (np.maximum(values - amount, 0) / values)) @ axes.T)


class Selection:
    """The problem for one ``Scatter`` of (A_V, A_T, Y)."""

    def __init__(self, scatter: Scatter) -> None:
        # A short stand-in for the pairs: its columns have the same cross-products as [A_V, A_T].
        root = ridged_root(np.block([[scatter[0, 0], scatter[0, 1]], [scatter[0, 1].T, scatter[1, 1]]]), 0)
        self.roots = [np.ascontiguousarray(part) for part in np.hsplit(root, [len(scatter[0, 0])])]
        self.spectra = [linalg.eigh(scatter[side, side], driver="evd") for side in (0, 1)]
        self.targets = [scatter[side, 2] for side in (0, 1)]
        self.total = float(np.trace(scatter[2, 2]))

    def _projections(self, weights: list[np.ndarray]) -> np.ndarray:
        return np.hstack([root @ W for root, W in zip(self.roots, weights, strict=True)])

    def objective(self, weights: list[np.ndarray], lambda_1: float, lambda_2: float) -> float:
        both = self._projections(weights)
        fit = self.total + np.vdot(both, both) / 2 - sum(map(np.vdot, weights, self.targets, strict=True))
        rows = sum(np.linalg.norm(W, axis=1).sum() for W in weights)
        singular_values = np.sqrt(np.maximum(np.linalg.eigvalsh(both.T @ both), 0))
        return float(fit + lambda_1 * rows + lambda_2 * singular_values.sum())

    def solve(
        self, lambda_1: float, lambda_2: float, tol: float, max_iter: int, start: list[np.ndarray] | None = None
    ) -> tuple[list[np.ndarray], list[float]]:
        """The best ``[W_V, W_T]`` met, and the best objective so far at every fifth iteration."""
        best = start or [np.zeros_like(target) for target in self.targets]
        history = [self.objective(best, lambda_1, lambda_2)]
        sparse, low_rank = list(best), self._projections(best)  # the copies of W that the two norms act on
        row_duals, rank_dual = [np.zeros_like(W) for W in best], np.zeros_like(low_rank)
        rhos = [max(float(values.mean()), 1e-12) / 10 for values, _ in self.spectra]
        tau = min(1.0, lambda_2) or 1e-9
        for iteration in range(1, max_iter + 1):
            weights, gaps = [], []
            for side, pull in enumerate(np.hsplit(low_rank - rank_dual, 2)):
                (values, axes), rho, dual = self.spectra[side], rhos[side], row_duals[side]
                right = self.targets[side] + rho * (sparse[side] - dual) + tau * (self.roots[side].T @ pull)
                W = axes @ (axes.T @ right / ((1 + tau) * np.maximum(values, 0) + rho)[:, None])
                dual += _RELAXATION * W + (1 - _RELAXATION) * sparse[side]
                before, sparse[side] = sparse[side], shrink_rows(dual, lambda_1 / rho)
                dual -= sparse[side]
                weights.append(W)
                gaps += [W - sparse[side], sparse[side] - before]
            both = self._projections(weights)
            rank_dual += _RELAXATION * both + (1 - _RELAXATION) * low_rank
            low_rank = shrink_singular_values(rank_dual, lambda_2 / tau)
            rank_dual -= low_rank
            if iteration % _CHECK_EVERY:
                continue
            if (value := self.objective(sparse, lambda_1, lambda_2)) <= history[-1]:
                best = list(sparse)
            history.append(min(value, history[-1]))
            sizes = [np.linalg.norm(W) + np.linalg.norm(U) for W, U in zip(weights, row_duals, strict=True)]
            close = all(np.linalg.norm(gap) <= tol * sizes[i // 2] for i, gap in enumerate(gaps))
            if close and np.linalg.norm(both - low_rank) <= tol * np.sqrt(self.total):
                break
            if iteration <= 50:  # ADMM is fastest when each dual is about as large as its weights
                for side in (0, 1):
                    force, size = np.linalg.norm(row_duals[side]), np.linalg.norm(weights[side])
                    factor = float(np.clip(force / size, 0.1, 10)) if size else 1.0
                    rhos[side] *= factor
                    row_duals[side] /= factor
        return best, history

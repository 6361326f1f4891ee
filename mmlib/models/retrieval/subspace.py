"""Four baselines that find a shared subspace by one eigenproblem. Explained in ``05_cross_modal``.

Each takes images X (pairs x d1) and texts T (pairs x d2), and gives both ``n_components`` coordinates. An axis
whose eigenvalue is zero is arbitrary, so it is left at zero. ``ridge`` is relative to the mean variance.
"""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import laplacian
from sklearn.utils import check_random_state

from mmlib.core.checks import check_number
from mmlib.core.distances import Space
from mmlib.core.metrics import ratio
from mmlib.core.retrieval import share_keyword
from mmlib.core.reuse import reused
from mmlib.core.threads import blocks
from mmlib.models.retrieval.base import check_keywords
from mmlib.models.retrieval.scatter import LinearRetriever, Scatter, ridged_root

#: GMMFA's graphs need all distances, so they join at most this many random pairs.
GRAPH_PAIRS = 3000


def _whitened(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """``left⁻ᵀ matrix right⁻¹``, for two triangular roots."""
    return linalg.solve_triangular(right, linalg.solve_triangular(left, matrix, trans="T").T, trans="T").T


def _used(values: np.ndarray) -> np.ndarray:
    return values > 1e-6 * max(values.max(), 0)


class PLS(LinearRetriever):
    """Partial least squares: the pairs of directions along which images and texts covary most.

    This is the symmetric form, the singular vectors of the cross-covariance. Keywords are ignored.
    """

    def __init__(self, n_components: int = 10) -> None:
        self.n_components = n_components

    def _axes(self, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        left, values, right = linalg.svd(cross, full_matrices=False)
        top = slice(self.n_components)
        return left[:, top] * _used(values[top]), values[top], right[top].T * _used(values[top])

    def _scatter(self, X: Any, T: Any, Y: Any) -> Scatter:
        check_number("n_components", self.n_components, 1, integer=True)
        X, T = self._fit_pairs(X, T)
        if Y is not None:
            check_keywords(Y, len(X))
        return Scatter(X, T)

    def fit(self, X: Any, T: Any, Y: Any = None) -> Self:
        scatter = self._scatter(X, T, Y)
        left, _, right = self._axes(scatter[0, 1])
        self._keep(scatter, left, right)
        return self


class CCA(PLS):
    """Canonical correlation analysis: PLS after whitening each side, so that correlation is what counts.

    ``correlations_`` holds the training correlation along each axis. Keywords are ignored.
    """

    def __init__(self, n_components: int = 10, ridge: float = 0.01) -> None:
        self.n_components = n_components
        self.ridge = ridge

    def fit(self, X: Any, T: Any, Y: Any = None) -> Self:
        check_number("ridge", self.ridge, strict=True)
        scatter = self._scatter(X, T, Y)
        roots = [ridged_root(scatter[side, side], self.ridge) for side in (0, 1)]
        left, self.correlations_, right = self._axes(_whitened(scatter[0, 1], *roots))
        axes = (left * np.sqrt(scatter.n), right * np.sqrt(scatter.n))
        self._keep(scatter, *map(linalg.solve_triangular, roots, axes, strict=True))
        return self


class _MultiviewAnalysis(LinearRetriever):
    """Generalised multiview analysis (Sharma et al., 2012).

    Directions v, w maximise ``vᵀA₁v + wᵀA₂w + 2 alpha vᵀCw`` under ``vᵀB₁v + wᵀB₂w = 1``: A spreads what differs,
    B gathers what belongs together, and C links the sides. The paper also weights B₂ by a ratio of traces. That
    is left out, because without it the cosines do not depend on the scale of either side.
    """

    n_components: int
    alpha: float
    ridge: float

    def _matrices(self, sides: list[np.ndarray], Y: np.ndarray, scatter: Scatter) -> tuple[list, list, np.ndarray]:
        """``[A₁, A₂]``, ``[B₁, B₂]`` and C."""
        raise NotImplementedError

    def fit(self, X: Any, T: Any, Y: Any) -> Self:
        check_number("n_components", self.n_components, 1, integer=True)
        check_number("alpha", self.alpha, strict=True)
        check_number("ridge", self.ridge, strict=True)
        X, T, Y = self._fit_inputs(X, T, Y)
        scatter = Scatter(X, T, Y)
        spread, gather, link = self._matrices([X, T], Y, scatter)
        # A trace of the total scatter keeps B invertible when every class is a single point.
        roots = [ridged_root(B + 1e-6 * scatter[side, side], self.ridge) for side, B in enumerate(gather)]
        first, second = (_whitened(A, root, root) for A, root in zip(spread, roots, strict=True))
        cross = self.alpha * _whitened(link, *roots)
        values, axes = linalg.eigh(np.block([[first, cross], [cross.T, second]]), driver="evd")
        top = slice(None, -self.n_components - 1, -1)
        axes = axes[:, top] * _used(values[top])
        self._keep(scatter, *map(linalg.solve_triangular, roots, np.vsplit(axes, [X.shape[1]]), strict=True))
        return self


class GMLDA(_MultiviewAnalysis):
    """Multiview discriminant analysis: A is the between-class scatter, B the within-class scatter, and C links
    the class means, weighted by class size. A pair with several keywords belongs to each of those classes.
    """

    def __init__(self, n_components: int = 10, alpha: float = 10.0, ridge: float = 0.1) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.ridge = ridge

    def _matrices(self, sides: list[np.ndarray], Y: np.ndarray, scatter: Scatter) -> tuple[list, list, np.ndarray]:
        means = [ratio(scatter[side, 2], np.sqrt(Y.sum(axis=0))) for side in (0, 1)]  # times root class sizes
        between = [M @ M.T for M in means]
        within = [-A for A in between]
        for side in (0, 1):
            for rows in blocks(len(Y), 2048):
                block = (sides[side][rows] - scatter.means[side]) * np.sqrt(Y[rows].sum(axis=1, keepdims=True))
                within[side] += block.T @ block
        return between, within, means[0] @ means[1].T


def _neighbour_laplacian(distances: np.ndarray, allowed: np.ndarray, k: int) -> sparse.csr_array:
    """The Laplacian, with mean degree 1, of the graph from each row to its ``k`` nearest allowed columns."""
    distances = np.where(allowed, distances, np.inf)
    np.fill_diagonal(distances, np.inf)
    place = min(k, len(distances)) - 1
    edges = (distances <= np.partition(distances, place, axis=1)[:, [place]]) & np.isfinite(distances)
    graph = sparse.csr_array(edges | edges.T).astype(np.float64)
    return sparse.csr_array(laplacian(graph)) * (len(edges) / max(graph.nnz, 1))


def _graph_scatters(centred: np.ndarray, Y: np.ndarray, n_other: int, n_same: int) -> list[np.ndarray]:
    """The scatter of samples from their nearest without a keyword in common, and from their nearest with one."""
    distances, same = Space(centred).distances(), share_keyword(Y, Y)
    graphs = _neighbour_laplacian(distances, ~same, n_other), _neighbour_laplacian(distances, same, n_same)
    return [centred.T @ (graph @ centred) for graph in graphs]


class GMMFA(_MultiviewAnalysis):
    """Multiview marginal Fisher analysis: B gathers each sample's ``n_same`` nearest neighbours with a keyword in
    common, A spreads its ``n_other`` nearest without one, and C links the pairs themselves.
    """

    def __init__(
        self,
        n_components: int = 10,
        alpha: float = 10.0,
        ridge: float = 0.1,
        n_same: int = 50,
        n_other: int = 20,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.ridge = ridge
        self.n_same = n_same
        self.n_other = n_other
        self.random_state = random_state

    def _matrices(self, sides: list[np.ndarray], Y: np.ndarray, scatter: Scatter) -> tuple[list, list, np.ndarray]:
        check_number("n_same", self.n_same, 1, integer=True)
        check_number("n_other", self.n_other, 1, integer=True)
        rows = np.sort(check_random_state(self.random_state).permutation(len(Y))[:GRAPH_PAIRS])
        samples = (side[rows] - mean for side, mean in zip(sides, scatter.means, strict=False))
        found = [reused(_graph_scatters, centred, Y[rows], self.n_other, self.n_same) for centred in samples]
        spread, gather = ([one * (len(Y) / len(rows)) for one in kind] for kind in zip(*found, strict=True))
        return spread, gather, scatter[0, 1]

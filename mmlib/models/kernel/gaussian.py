"""A Gaussian or exponential kernel over several descriptors. See notebook 07."""

import numpy as np

from mmlib.core.distances import Views, euclidean_parts

_ROUNDED = 1e-4  # blunts the root at 0, where it would magnify the rounding errors of float32


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Between each row of ``A`` and each row of ``B``. Passing one array twice halves the work."""
    squared = A @ B.T
    squared *= -2
    squared += np.einsum("ij,ij->i", A, A)[:, None]
    squared += np.einsum("ij,ij->i", B, B)
    return squared


def exponent(squared: np.ndarray, power: int) -> np.ndarray:
    """The distance to the ``power`` 1 or 2, in the place of its square."""
    if power == 1:
        np.maximum(squared, 0, out=squared)
        squared += _ROUNDED
        np.sqrt(squared, out=squared)
        squared -= _ROUNDED**0.5
    return squared


def exponent_slope(squared: np.ndarray, power: int) -> np.ndarray | float:
    """The derivative of ``exponent``."""
    return 0.5 / np.sqrt(np.maximum(squared, 0) + _ROUNDED) if power == 1 else 1.0


def gaussian(squared: np.ndarray) -> np.ndarray:
    """``exp(-squared)`` in place. A floor keeps denormal numbers, which are slow, out of later products."""
    np.clip(squared, 0, 25, out=squared)
    return np.exp(np.negative(squared, out=squared), out=squared)


def two_scales(wide: np.ndarray, share: float) -> np.ndarray:
    """The Gaussian kernel ``wide``, with a ``share`` of it replaced by its fourth power, which is half as wide."""
    if not share:
        return wide
    kernel = np.maximum(wide, 1e-3)  # keeps the result clear of denormal numbers, which are slow
    kernel **= 3
    kernel *= share
    kernel += 1 - share
    kernel *= wide
    return kernel


class Scaling:
    """Centres each descriptor of the training images ``X``, and scales its mean squared distance to 1.

    Histograms are compared by their square roots, also under "manhattan": a Gaussian of the L1 distance is
    not a kernel.
    """

    def __init__(self, X: np.ndarray, views: Views) -> None:
        self.views = views
        parts = euclidean_parts(X, self.views)
        self.centres = [part.mean(axis=0, dtype=np.float64).astype(np.float32) for part in parts]
        self.spreads = [np.sqrt(2 * part.var(axis=0, dtype=np.float64).sum()) or 1.0 for part in parts]

    def parts(self, X: np.ndarray) -> list[np.ndarray]:
        """Each descriptor of ``X``, scaled."""
        scaled = zip(euclidean_parts(X, self.views), self.centres, self.spreads, strict=True)
        return [(part - centre) / np.float32(spread) for part, centre, spread in scaled]

    def points(self, X: np.ndarray, gammas: np.ndarray) -> np.ndarray:
        """Rows whose squared distance is the sum over descriptors of gamma times that of ``parts``."""
        points = np.hstack(self.parts(X))
        points *= np.repeat(np.sqrt(gammas), [len(centre) for centre in self.centres]).astype(np.float32)
        return points

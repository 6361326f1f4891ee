"""Many small positive definite systems at once, one per row, solved by conjugate gradients."""

from collections.abc import Callable

import numpy as np


def row_dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot product of each row of ``a`` with the same row of ``b``."""
    return np.einsum("ij,ij->i", a, b)


def conjugate_gradients(
    target: np.ndarray, multiply: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, steps: int, tol: float = 0
) -> np.ndarray:
    """Solve ``multiply(x) = target`` in each row, in ``steps`` steps or until all residuals have shrunk to ``tol``.

    ``multiply`` applies each row's own matrix, which is never formed; ``diagonal`` is the preconditioner. After any
    number of steps the result has a positive dot product with ``target``, so it serves as a Newton direction.
    """
    solution, residual = np.zeros_like(target), target.copy("K")
    search, previous = np.zeros_like(target), np.ones(len(target), target.dtype)
    enough = tol**2 * row_dot(target, target / diagonal) + 1e-20 if tol else 0
    for _ in range(steps):
        scaled = residual / diagonal
        size = row_dot(residual, scaled) + 1e-20  # a solved row would give 0 / 0
        if np.all(size <= enough):
            break
        search = scaled + (size / previous)[:, None] * search
        product = multiply(search)
        length = (size / (np.abs(row_dot(search, product)) + 1e-20))[:, None]
        solution += length * search
        residual -= length * product
        previous = size
    return solution

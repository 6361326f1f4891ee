"""Coupled dictionary learning: thesis section 5.3.1 and appendix C.1. Explained in ``05_cross_modal``."""

from collections.abc import Sequence

import numpy as np

from mmlib.core.retrieval import unit_rows
from mmlib.core.threads import blocks
from mmlib.models.retrieval.lasso import Lasso

_CODE_STEPS = 10  # a round only has to improve the codes; the next one starts where it stopped
_ATOM_SWEEPS = 2
_JITTER = 0.3  # of an atom's length


def inner(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """``Aᵀ B`` from float32 products of short blocks, summed in float64."""
    return sum((A[rows].T @ B[rows] for rows in blocks(len(A), 2048)), np.zeros((A.shape[1], B.shape[1])))


def starting_atoms(samples: Sequence[np.ndarray], n_atoms: int, rng: np.random.RandomState) -> list[np.ndarray]:
    """Atom j of both dictionaries starts near the same random training pair.

    Short texts are often equal. Without the jitter, rounding would decide between their equal atoms, and two
    processors would learn different dictionaries.
    """
    pairs = rng.permutation(len(samples[0]))[:n_atoms]
    moved = (side[pairs] + _JITTER * unit_rows(rng.normal(size=side[pairs].shape)) for side in samples)
    return [unit_rows(atoms).astype(np.float32) for atoms in moved]


class Coupling:
    """The state of the alternating minimisation. Lists hold the images' entry, then the texts'.

    With samples S (pairs x dimensions), atoms D, codes A and maps M, the objective sums over both sides::

        |S - A D|² + sigma |A|₁ + gamma |A - A_other M|² + mu |M|²,   every atom of length at most 1

    The thesis writes each map as a product of two matrices U, which has no minimiser; only the product is
    learnt here. Each step lowers this one objective, and can be called alone.
    """

    def __init__(
        self, samples: Sequence[np.ndarray], atoms: Sequence[np.ndarray], sigma: float, gamma: float, mu: float
    ) -> None:
        """The starting ``atoms`` are changed in place."""
        self.samples, self.atoms, self.sigma, self.gamma, self.mu = samples, atoms, sigma, gamma, mu
        k = len(atoms[0])
        self.codes = [np.zeros((len(side), k), np.float32) for side in samples]
        self.maps = [np.zeros((k, k), np.float32) for _ in samples]

    def update_codes(self, side: int) -> None:
        """A lasso. These codes occur in both coupling terms, as what is predicted and as what predicts."""
        atoms, back = self.atoms[side].astype(np.float64), self.maps[1 - side].astype(np.float64)
        gram = atoms @ atoms.T + self.gamma * (np.eye(len(atoms)) + back @ back.T)
        targets = self.samples[side] @ self.atoms[side].T
        targets += self.codes[1 - side] @ (self.gamma * (self.maps[side] + self.maps[1 - side].T))
        self.codes[side] = Lasso(gram, self.sigma).solve(targets, self.codes[side], _CODE_STEPS)

    def update_atoms(self, side: int) -> None:
        """Least squares for one atom at a time, projected onto the unit ball. An unused atom stays as it is."""
        codes, atoms = self.codes[side], self.atoms[side]
        usage, wanted = (inner(codes, other).astype(np.float32) for other in (codes, self.samples[side]))
        for j in np.tile(np.flatnonzero(np.diag(usage) > 1e-12), _ATOM_SWEEPS):
            atom = atoms[j] + (wanted[j] - usage[j] @ atoms) / usage[j, j]
            atoms[j] = atom / max(1, np.sqrt(atom @ atom))

    def update_map(self, side: int) -> None:
        """A ridge regression from the other side's codes to these."""
        if self.gamma > 0:
            source = self.codes[1 - side]
            system = inner(source, source) + self.mu / self.gamma * np.eye(source.shape[1])
            self.maps[side] = np.linalg.solve(system, inner(source, self.codes[side])).astype(np.float32)

    def objective(self) -> float:
        total = self.mu * sum(np.square(matrix).sum(dtype=np.float64) for matrix in self.maps)
        for side in (0, 1):
            for rows in blocks(len(self.codes[side]), 2048):
                codes = self.codes[side][rows]
                missed = self.samples[side][rows] - codes @ self.atoms[side]
                apart = codes - self.codes[1 - side][rows] @ self.maps[side]
                terms = ((1, missed**2), (self.sigma, np.abs(codes)), (self.gamma, apart**2))
                total += sum(weight * values.sum(dtype=np.float64) for weight, values in terms)
        return float(total)

    def round(self) -> float:
        """Update the codes, atoms and maps of both sides, and return the objective."""
        for update in (self.update_codes, self.update_atoms, self.update_map):
            for side in (0, 1):
                update(side)
        return self.objective()

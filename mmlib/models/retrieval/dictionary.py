"""The method of thesis chapter 5: sparse codes from coupled dictionaries, mapped to the keywords.

Explained in ``05_cross_modal``.
"""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from mmlib.core.checks import check_choice, check_number, check_size
from mmlib.core.retrieval import unit_length
from mmlib.models.retrieval.coupling import Coupling, starting_atoms
from mmlib.models.retrieval.lasso import sparse_codes
from mmlib.models.retrieval.mapping import LCFS, KeywordRetriever, RidgeRetrieval

MAX_ATOMS = 4000


class CoupledDictionary(KeywordRetriever):
    """Learns ``n_atoms`` atoms a side (Eq. 5.1), codes every sample, and regresses the keywords on the codes.

    ``sigma`` makes the codes sparse, ``gamma`` couples the two sides' codes and ``mu`` shrinks the maps between
    them. The ``"simple"`` mapping is ridge regression with ``ridge`` (the thesis's λ); the ``"advanced"`` one
    is ``LCFS`` with ``lambda_1`` and ``lambda_2``.

    A query has no partner, so it is coded by the plain lasso. The training pairs are coded again in that way
    before the mapping is fitted. The thesis gives no scale: samples are scaled to unit length, and
    their codes are centred. The defaults of ``sigma`` and the mappings' first penalties are larger than printed.

    Fitted: ``image_atoms_`` (atoms x d1), ``text_atoms_`` (atoms x d2), ``mapping_`` (a model on the codes) and
    ``history_`` (the dictionary objective after each of ``n_rounds``). There are no more atoms than pairs.
    """

    def __init__(
        self,
        mapping: str = "advanced",
        n_atoms: int = 100,
        sigma: float = 0.03,
        gamma: float = 1e-4,
        mu: float = 1e-3,
        ridge: float = 3.0,
        lambda_1: float = 0.3,
        lambda_2: float = 1e-3,
        n_rounds: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.mapping = mapping
        self.n_atoms = n_atoms
        self.sigma = sigma
        self.gamma = gamma
        self.mu = mu
        self.ridge = ridge
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.n_rounds = n_rounds
        self.random_state = random_state

    def _check_settings(self) -> None:
        check_choice("mapping", self.mapping, ("simple", "advanced"))
        check_number("n_atoms", self.n_atoms, 1, MAX_ATOMS, integer=True)
        check_number("n_rounds", self.n_rounds, 1, integer=True)
        for name in ("sigma", "mu", "ridge", "lambda_1"):
            check_number(name, getattr(self, name), strict=True)
        for name in ("gamma", "lambda_2"):
            check_number(name, getattr(self, name))

    def learn_atoms(self, X: Any, T: Any) -> Self:
        """The first stage alone, after which samples can be encoded. It needs no keywords."""
        self._check_settings()
        X, T = self._fit_pairs(X, T)
        check_size((len(X), min(len(X), self.n_atoms)), "The matrix of codes")
        samples = [unit_length(X), unit_length(T)]
        atoms = starting_atoms(samples, self.n_atoms, check_random_state(self.random_state))
        state = Coupling(samples, atoms, self.sigma, self.gamma, self.mu)
        self.history_ = [state.round() for _ in range(self.n_rounds)]
        self.image_atoms_, self.text_atoms_ = state.atoms
        return self

    def new_mapping(self) -> RidgeRetrieval | LCFS:
        """The second stage, unfitted: a model that takes the codes as its features."""
        return RidgeRetrieval(self.ridge) if self.mapping == "simple" else LCFS(self.lambda_1, self.lambda_2)

    def fit(self, X: Any, T: Any, Y: Any) -> Self:
        Y = self._fit_inputs(X, T, Y)[2]
        self.learn_atoms(X, T)
        self.mapping_ = self.new_mapping().fit(self.encode_images(X), self.encode_texts(T), Y)
        self.keyword_mean_ = self.mapping_.keyword_mean_
        return self

    def encode_images(self, X: Any) -> np.ndarray:
        """Images x atoms: the sparse codes."""
        return sparse_codes(unit_length(self._new_features(X)), self.image_atoms_, self.sigma)

    def encode_texts(self, T: Any) -> np.ndarray:
        """Texts x atoms: the sparse codes."""
        return sparse_codes(unit_length(self._new_texts(T)), self.text_atoms_, self.sigma)

    def project_images(self, X: Any) -> np.ndarray:
        codes = self.encode_images(X)
        return self.mapping_.project_images(codes)

    def project_texts(self, T: Any) -> np.ndarray:
        codes = self.encode_texts(T)
        return self.mapping_.project_texts(codes)

"""Chapter 5 against its peers: sparse coding against SPAMS, and CCA and PLS against scikit-learn and cca-zoo."""

from collections.abc import Callable
from typing import Any

import numpy as np

import mmlib
from benchmarks.harness import Comparison, measure
from mmlib.core.retrieval import unit_rows
from mmlib.core.threads import thread_count
from mmlib.models.retrieval import CCA, LCFS, PLS, CoupledDictionary
from mmlib.models.retrieval.lasso import sparse_codes

type Prepared = tuple[Callable[[], Any], Callable[[Any], Any]]
N_ATOMS, N_AXES = 300, 10


def _corel() -> tuple[np.ndarray, np.ndarray]:
    """Corel 5K's 4,500 training images as unit-length SIFT histograms, and their tags."""
    train = mmlib.load("corel5k").train
    return unit_rows(np.sqrt(train.views["DenseSift"])), train.tags.astype(np.float32)


def _coding(solver: str, atoms: np.ndarray, sigma: float) -> Prepared:
    X, _ = _corel()

    def judge(codes: Any) -> str:
        codes = (codes if solver == "ours" else codes.toarray().T).astype(np.float64)
        objective = np.square(X - codes @ atoms).sum() + sigma * np.abs(codes).sum()
        return f"{objective:.4f} ({np.mean(codes != 0):.0%} non-zero)"

    if solver == "ours":
        sparse_codes(X[:2], atoms, sigma)
        return lambda: sparse_codes(X, atoms, sigma), judge
    import spams

    # In float32 SPAMS ends 0.02% above the minimum on dense codes, so there it gets float64.
    samples, dictionary = (matrix.T.astype(np.float64 if sigma < 0.1 else np.float32) for matrix in (X, atoms))
    return lambda: spams.lasso(samples, D=dictionary, lambda1=sigma / 2, mode=2, numThreads=thread_count()), judge


def _subspace(name: str) -> Prepared:
    X, T = _corel()
    T = T[:, np.argsort(-T.sum(axis=0), kind="stable")[:100]]

    def ours(model: Any) -> tuple[np.ndarray, np.ndarray]:
        model.fit(X, T)
        return model.project_images(X), model.project_texts(T)

    def peer() -> Callable[[], Any]:
        from cca_zoo.linear import CCA as ZooCCA
        from sklearn.cross_decomposition import PLSSVD

        if name == "cca-zoo":
            return lambda: ZooCCA(N_AXES).fit([X, T]).transform([X, T])
        return lambda: PLSSVD(N_AXES, scale=False).fit(X, T).transform(X, T)

    def judge(sides: Any) -> float:
        return round(float(np.trace(np.corrcoef(sides[0].T, sides[1].T), N_AXES)) / N_AXES, 5)

    models = {"CCA": CCA(N_AXES, ridge=1e-9), "PLS": PLS(N_AXES)}
    return (lambda: ours(models[name])) if name in models else peer(), judge


def _selection(solver: str) -> Prepared:
    """Without its trace norm, the advanced mapping is one multi-task lasso a side."""
    X, tags = (side[::3] for side in _corel())
    X = X[:, :300]  # the peer takes a minute on all of Corel 5K
    order = np.argsort(-tags.sum(axis=0), kind="stable")
    sides, Y = (X.astype(np.float64), unit_rows(tags[:, order[38:]]).astype(np.float64)), tags[:, order[:38]]

    def judge(weights: list[np.ndarray]) -> float:
        errors = [side @ W - Y for side, W in zip(sides, weights, strict=True)]
        loss = sum(np.square(error - error.mean(axis=0)).sum() for error in errors) / 2
        return round(float(loss + 0.3 * np.linalg.norm(np.vstack(weights), axis=1).sum()), 2)

    def ours() -> list[np.ndarray]:
        model = LCFS(0.3, 0).fit(*sides, Y)
        return [model.image_weights_, model.text_weights_]

    def theirs() -> list[np.ndarray]:
        from sklearn.linear_model import MultiTaskLasso

        return [MultiTaskLasso(0.3 / len(Y), tol=1e-3).fit(side, Y).coef_.T for side in sides]

    return ours if solver == "ours" else theirs, judge


def comparisons() -> list[Comparison]:
    X, T = _corel()
    rows = []
    for kind, sigma, target in (("dense", 0.01, 8.0), ("sparse", 0.14, 2.0)):
        atoms = CoupledDictionary(n_atoms=N_ATOMS, sigma=sigma, n_rounds=3).learn_atoms(X, T).image_atoms_
        ours, theirs = (measure(_coding, solver, atoms, sigma) for solver in ("ours", "SPAMS"))
        job = f"Lasso, {kind} codes: 4,500 Corel 5K images, {N_ATOMS} learnt atoms, sigma {sigma}"
        rows.append(Comparison(job, "SPAMS", "objective", ours, theirs, target))
    for name, peer in (("CCA", "cca-zoo"), ("PLS", "scikit-learn")):
        job = f"{name}: 4,500 Corel 5K images, 1,000 x 100 dimensions, {N_AXES} axes"
        rows.append(Comparison(job, peer, "mean correlation", measure(_subspace, name), measure(_subspace, peer), 1.0))
    job = "LCFS without its trace norm: 1,500 Corel 5K images, 522 features, 38 keywords"
    rows.append(Comparison(job, "scikit-learn", "objective", measure(_selection, "ours"), measure(_selection, "peer")))
    return rows

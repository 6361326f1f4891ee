"""Neighbour search and LSLabel at the label-set paper's scale, on simulated features and labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import Comparison, measure
from mmlib.datasets.simulated import simulate

IMAGES, DIMENSIONS, LABELS, NEIGHBOURS, QUERIES = 150_000, 512, 5018, 200, 4096
_CHECKED = 32  # queries whose neighbours are compared with float64 distances
type Prepared = tuple[Callable[[], Any], Callable[[Any], float]]


def _ours(X: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from mmlib.core.distances import Space
    from mmlib.core.neighbours import search

    space = Space(X)
    return lambda queries: search(space, queries, NEIGHBOURS).indices


def _scikit_learn(X: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(X)
    return lambda queries: index.kneighbors(queries, return_distance=False)


def _faiss(X: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    import faiss

    index = faiss.IndexFlatL2(DIMENSIONS)
    index.add(X)
    return lambda queries: index.search(queries, NEIGHBOURS)[1]


def _data() -> tuple[np.ndarray, Any, np.ndarray]:
    X, Y = simulate(IMAGES + QUERIES, LABELS, DIMENSIONS, seed=1)
    return X[:IMAGES], Y[:IMAGES], X[IMAGES:]


def _recall(X: np.ndarray, queries: np.ndarray, found: np.ndarray) -> float:
    sample = queries[:_CHECKED].astype(np.float64)
    parts = (part.astype(np.float64) for part in np.array_split(X, 50))
    squared = np.hstack([np.square(part).sum(axis=1) - 2 * sample @ part.T for part in parts])
    nearest = np.argpartition(squared, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    return float(np.mean([np.isin(true, ours) for true, ours in zip(nearest, found, strict=False)]))


def prepare_search(build: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]) -> Prepared:
    X, _, queries = _data()
    find = build(X)
    find(queries[:2])
    return lambda: find(queries), lambda found: _recall(X, queries, found)


def prepare_lslabel() -> Prepared:
    from mmlib.models.labelset import LSLabel

    X, Y, queries = _data()
    model = LSLabel(NEIGHBOURS).fit(X, Y)
    model.predict(queries[:2])
    return lambda: model.predict(queries, 6), lambda _: _recall(X, queries, model.neighbours(queries[:_CHECKED])[0])


def comparisons() -> list[Comparison]:
    size = f"{QUERIES:,} queries in {IMAGES:,} x {DIMENSIONS} (simulated)"
    quality = f"share of the true {NEIGHBOURS} neighbours found"
    peers = {
        "scikit-learn brute force": measure(prepare_search, _scikit_learn),
        "FAISS IndexFlatL2": measure(prepare_search, _faiss),
    }
    ours, whole = measure(prepare_search, _ours), measure(prepare_lslabel)
    faster = min(peers, key=lambda name: peers[name].seconds)
    job = f"LSLabel's whole prediction, {LABELS:,} labels, {size}"
    return [
        *(Comparison(f"Exact search, {size}", name, quality, ours, theirs) for name, theirs in peers.items()),
        Comparison(job, f"{faster}, search alone", quality, whole, peers[faster], target=3),
    ]

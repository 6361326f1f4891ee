"""KernelAnnotator's regression against scikit-learn, at the same kernel and ridge.

Every job fits on the square roots of one histogram and scores the test images. Quality is the per-label F1 of the
five highest raw scores, so calibration, which the peer lacks, earns nothing. Its time is counted all the same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import ShuffleSplit

import mmlib
from benchmarks.harness import Comparison, measure
from mmlib.core.distances import embed
from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_k
from mmlib.experiments.selection import candidates
from mmlib.models.kernel.ridge import LeaveOneOutRidge

GAMMA, ALPHA, LANDMARKS = 2.0, 0.3, 2000
QUALITY = "per-label F1 (%)"


def _annotator(X: np.ndarray, Y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    model = mmlib.KernelAnnotator(gamma=GAMMA, alpha=ALPHA, n_landmarks=LANDMARKS if len(X) > 5000 else 5000)
    return model.fit(X, Y).ridge_scores(X_test)


def _regression(X: np.ndarray, Y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    ridge = LeaveOneOutRidge(X, ALPHA)
    return ridge.scores(X_test, ridge.solve(Y)[0])


def _one_fit(X: np.ndarray, Y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    from sklearn.kernel_ridge import KernelRidge

    return KernelRidge(alpha=ALPHA, kernel="rbf", gamma=1).fit(X, Y).predict(X_test)


def _five_folds(X: np.ndarray, Y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import cross_val_predict

    cross_val_predict(KernelRidge(alpha=ALPHA, kernel="rbf", gamma=1), X, Y, cv=5)
    return _one_fit(X, Y, X_test)


def _nystroem(X: np.ndarray, Y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline

    features = Nystroem(gamma=1, n_components=LANDMARKS, random_state=0)
    ridge = RidgeCV([ALPHA], fit_intercept=False, store_cv_results=True)
    return make_pipeline(features, ridge).fit(X, Y).predict(X_test)


def _prepare(fit: Callable[..., np.ndarray], name: str) -> tuple[Callable[[], Any], Callable[[Any], float]]:
    data = mmlib.load(name)
    X, X_test = (embed(split.views[data.counts], "hellinger") for split in (data.train, data.test))
    scale = np.sqrt(GAMMA / (2 * X.var(axis=0).sum()))  # the peers' gamma is then 1
    X, X_test, Y = X * scale, X_test * scale, data.train.tags.astype(np.float32)

    def judge(scores: np.ndarray) -> float:
        return round(100 * annotation_scores(data.test.tags, top_k(scores))["f1_per_label"], 1)

    return lambda: fit(X, Y, X_test), judge


def _without_twins(name: str, method: str) -> tuple[Callable[[], Any], Callable[[Any], float]]:
    """A whole annotator, judged on the test rows that equal no training row. 2PKNN's grid is tuned, but not timed."""
    data = mmlib.load(name)
    X, Y, X_test = data.train.features, data.train.tags, data.test.features
    seen = {row.tobytes() for row in X}
    new = [row.tobytes() not in seen for row in X_test]

    def f1(truth: np.ndarray, scores: np.ndarray) -> float:
        return 100 * annotation_scores(truth, top_k(scores))["f1_per_label"]

    model = getattr(mmlib, method)(views=data.layout)
    if method == "TwoPassKNN":
        ((fit, held),) = ShuffleSplit(1, test_size=len(X_test), random_state=0).split(X)
        held = held[~np.isin([hash(row.tobytes()) for row in X[held]], [hash(row.tobytes()) for row in X[fit]])]
        grid = candidates(model, metric_learning=[False, True], n_neighbours=[2, 5], decay=[10.0, 15.0, 20.0, 30.0])
        model = max(grid, key=lambda one: f1(Y[held], one.fit(X[fit], Y[fit]).decision_function(X[held])))
    return lambda: model.fit(X, Y).decision_function(X_test[new]), lambda found: round(
        f1(data.test.tags[new], found), 1
    )


def comparisons() -> list[Comparison]:
    jobs = [
        (
            "KernelAnnotator with held-out scores, Corel 5K",
            "KernelRidge, 5 folds",
            "corel5k",
            _annotator,
            _five_folds,
            2,
        ),
        ("Its regression alone, Corel 5K", "KernelRidge, no held-out scores", "corel5k", _regression, _one_fit, 1),
        ("KernelAnnotator of rank 2,000, IAPR TC-12", "Nystroem and RidgeCV", "iaprtc12", _annotator, _nystroem, 2),
    ]
    found = [
        Comparison(job, f"scikit-learn {peer}", QUALITY, measure(_prepare, a, data), measure(_prepare, b, data), target)
        for job, peer, data, a, b, target in jobs
    ]
    for name, title in {"iaprtc12": "IAPR TC-12", "espgame": "ESP Game"}.items():
        ours, theirs = (measure(_without_twins, name, method) for method in ("KernelAnnotator", "TwoPassKNN"))
        job = f"KernelAnnotator on {title}, test rows without a twin"
        found.append(Comparison(job, "mmlib's 2PKNN", QUALITY, ours, theirs, target=None))
    return found

"""The re-weighted models at NUS-WIDE's size, with approximate neighbours and with exact ones.

The labels are NUS-WIDE's, with 50% simulated noise, and the features are simulated.
"""

import numpy as np

import mmlib
from benchmarks.estimators import QUERIES
from benchmarks.harness import Comparison, measure
from benchmarks.scale import WIDTH, shuffled_labels
from benchmarks.simulated import counts_for
from mmlib.core import relatedness
from mmlib.core.distances import embed
from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_k
from mmlib.datasets.corruption import add_noise

QUALITY = "per-label F1 (%) of completion and of annotation"


def _fit(name, exact):
    tags = np.vstack(shuffled_labels())
    X, clean = embed(counts_for(tags, WIDTH), "hellinger"), tags[:-QUERIES]
    given, model = add_noise(clean, 50), getattr(mmlib, name)(reweight=True)
    model.set_params(**({"tol": 1e-4} if name == "TMC" else {}))  # a short descent, since the neighbours are on trial
    model.fit(X[:100], given[:100])
    if exact:
        relatedness.APPROXIMATE_FROM = np.inf

    def judge(fitted):
        pairs = (clean, fitted.completed_), (tags[-QUERIES:], fitted.decision_function(X[-QUERIES:]))
        return ", ".join(f"{100 * annotation_scores(Y, top_k(scores, 2))['f1_per_label']:.2f}" for Y, scores in pairs)

    return lambda: model.fit(X[:-QUERIES], given), judge


def comparisons() -> list[Comparison]:
    found = []
    for name in ("FastTag", "TMC"):
        ours, exact = (measure(_fit, name, exact) for exact in (False, True))
        job = f"{name}-RW on 161,789 images (simulated features)"
        found.append(Comparison(job, "The same with exact neighbours", QUALITY, ours, exact, target=4))
    return found

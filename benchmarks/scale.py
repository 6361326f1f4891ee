"""NUS-WIDE's size: its real 81-concept training labels, with 512 simulated features per image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

import mmlib
from benchmarks.estimators import QUERIES, fit_job
from benchmarks.harness import Row, measure
from benchmarks.simulated import counts_for
from mmlib.core.cells import Cells
from mmlib.core.distances import Space
from mmlib.core.neighbours import search
from mmlib.core.relatedness import relatedness
from mmlib.datasets.benchmarks import nuswide_labels
from mmlib.models.svm.related import training_relatedness

WIDTH = 512
FITS = ("StructuredSVM", "CoupledDictionary", "KernelAnnotator")
ALONE = "Relatedness alone"
IAPR = "Relatedness on IAPR TC-12"  # real, and with far more tags


def shuffled_labels() -> tuple[np.ndarray, np.ndarray]:
    """The training labels, and those of a few test images. The files list the images concept by concept."""
    _, train, test = nuswide_labels()
    rng = np.random.default_rng(0)
    return rng.permutation(train), rng.permutation(test)[:QUERIES]


def _relatedness_job(tags: np.ndarray) -> tuple[Any, Any]:
    """The judge gives the share of 1,000 images' five nearest neighbours that are among their cell's partners."""
    X = np.sqrt(counts_for(tags, WIDTH))
    relatedness(Space(X[:100]), [tags[:100]])

    def recall(_: object) -> float:
        cells = Cells(space := Space(X))
        partners, found = cells.partners(slice(None), [sparse.csc_array(tags)]), []
        nearest = search(space, X[:1000], 6).indices[:, 1:]
        for own, others in zip(cells.members, partners, strict=True):
            found.append(np.isin(nearest[own[own < 1000]], others))
        return float(np.vstack(found).mean())

    return lambda: relatedness(Space(X), [tags]), recall


def _iapr_job() -> tuple[Any, Any]:
    data = mmlib.load("iaprtc12")
    X, Y = mmlib.KernelMap(data.layout, 160).fit_transform(data.train.features), data.train.tags
    training_relatedness(X[:100], Y[:100])
    return lambda: training_relatedness(X, Y), len


def rows(*labels: str) -> Iterator[Row]:
    train, test = shuffled_labels()
    for label in labels or (*FITS, ALONE, IAPR):
        if label == IAPR:
            result = measure(_iapr_job)
        elif label == ALONE:
            result = measure(_relatedness_job, train)
            label = f"{label}, which finds {result.quality:.0%} of the five nearest neighbours"
        else:
            result = measure(fit_job, label, np.vstack([train, test]), WIDTH)
        images = result.quality if label == IAPR else len(train)
        yield {"Job": label, "Images": images, "Seconds": result.seconds, "Peak MB": result.peak_mb}

"""The teaching pictures of notebook 03. They need the true tags, so they are for the drawn scenes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from mmlib.core.metrics import annotation_scores
from mmlib.core.relatedness import Relatedness
from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.experiments.incomplete.results import PER_LABEL
from mmlib.models.base import Annotator
from mmlib.models.svm import OneVsAllSVM, StructuredSVM
from mmlib.models.svm.related import PARTS, combine

_COLOURS = {"absent": plots.PALETTE["grey"], "given": plots.PALETTE["blue"], "deleted": plots.PALETTE["vermilion"]}


def _kinds(clean: np.ndarray, given: np.ndarray) -> dict[str, np.ndarray]:
    return {"absent": clean == 0, "given": given == 1, "deleted": clean > given}


def pipeline() -> Figure:
    """The two stages, and where relatedness enters."""
    boxes = {
        "data": (0.8, 1.4, "features x and\nincomplete tags Y", "grey"),
        "svm": (3.3, 2.2, "Stage 1\none calibrated SVM a tag\nweights W", "blue"),
        "R": (3.3, 0.55, "relatedness R\nvisual, semantic,\nreverse-neighbour", "cyan"),
        "latent": (6.4, 2.2, "Stage 2a\nfill each tag set up to five\nwith latent tags", "vermilion"),
        "w": (6.4, 0.55, "Stage 2b\nfit the feature weights w\nto rank those sets first", "vermilion"),
        "out": (9.0, 0.55, "the five best\ntags under\n(x ∘ w) W", "grey"),
    }
    arrows = ["data > svm", "data > R", "R > svm for SVM-VT", "svm > latent", "R > w the loss"]
    return flowchart(boxes, [*arrows, "latent <> w alternate", "w > out"], (9.6, 3.1))


def margins(
    svm: OneVsAllSVM, X: np.ndarray, clean: np.ndarray, given: np.ndarray, tag: int
) -> tuple[Figure, pd.DataFrame]:
    """One tag's raw scores on the training images, and the sigmoid that calibrates them."""
    raw, calibrated = svm.design(X) @ svm.svm_weights_[:, tag], expit(svm.decision_function(X)[:, tag])
    figure, (left, right) = plots.panels(1, 2)
    rows, bins = [], np.linspace(raw.min(), raw.max(), 25).tolist()
    for kind, chosen in _kinds(clean[:, tag], given[:, tag]).items():
        left.hist(raw[chosen], bins, density=True, alpha=0.55, color=_COLOURS[kind], label=kind)
        rows.append({"tag is": kind, "images": int(chosen.sum()), "mean score": raw[chosen].mean()})
    left.set(xlabel="raw SVM score", ylabel="density within each kind")
    right.plot(np.sort(raw), calibrated[np.argsort(raw)], color=_COLOURS["given"])
    right.set(xlabel="raw SVM score", ylabel="calibrated chance", ylim=(0, 1))
    plots.legend(figure)
    return figure, pd.DataFrame(rows)


def relatedness_parts(found: Relatedness, clean: np.ndarray, given: np.ndarray) -> tuple[Figure, pd.DataFrame]:
    """Each part of R, and R itself, on the deleted tags and on the truly absent ones."""
    figure, axes = plots.panels(1, 4, (2.5, 2.7))
    rows, kinds = [], _kinds(clean, given)
    for ax, (name, parts) in zip(axes, [*((part, [part]) for part in PARTS), ("R, their mean", PARTS)], strict=True):
        R = combine(found, given, parts)
        for kind in ("absent", "deleted"):
            values = R[kinds[kind]]
            shares = np.full(len(values), 100 / len(values))
            ax.hist(values, 20, range=(0, 1), weights=shares, alpha=0.55, color=_COLOURS[kind], label=kind)
            rows.append({"part": name, "tag is": kind, "mean": values.mean(), "spread": values.std()})
        ax.set(xlabel=name)
    axes[0].set(ylabel="image and tag pairs (%)")
    plots.legend(figure)
    return figure, pd.DataFrame(rows)


def training(models: Mapping[str, StructuredSVM]) -> tuple[Figure, pd.DataFrame]:
    """Each model's objective by round, and its learnt feature weights."""
    table = pd.DataFrame(
        {"method": name, "round": done, "objective": value}
        for name, model in models.items()
        for done, value in enumerate(model.history_)
    )
    figure, (left, right) = plots.panels(1, 2)
    plots.lines(left, table, "round", "objective")
    for name, colour in plots.colours(list(models)).items():
        w = models[name].feature_weights_
        right.plot(np.arange(1, len(w)), w[:-1], color=colour, linewidth=1)
        right.plot(len(w) + 3, w[-1], "*", color=colour, markersize=10)
    right.set(xlabel="feature, by falling variance (the star is the bias)", ylabel="weight in w")
    plots.legend(figure)
    return figure, table


def score_table(models: Mapping[str, Annotator], X: np.ndarray, truth: np.ndarray) -> pd.DataFrame:
    """Per-label P, R and F1, and per-image F1, of fitted models, in percent."""
    metrics = {**PER_LABEL, "per-image F1": "f1_per_image"}
    found = {name: annotation_scores(truth, model.predict(X)) for name, model in models.items()}
    return pd.DataFrame(
        {"method": name, **{label: 100 * scores[metric] for label, metric in metrics.items()}}
        for name, scores in found.items()
    )

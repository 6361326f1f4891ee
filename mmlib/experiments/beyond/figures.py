"""Notebook 07's drawings."""

from itertools import pairwise

import pandas as pd
from matplotlib.figure import Figure

from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart

_FEATURES = {"given": ("grey", "o"), "hand-made": ("blue", "o"), "learnt": ("vermilion", "D"), "both": ("black", "*")}


def pipeline() -> Figure:
    """The annotator's stages, and the leave-one-out scores that set each of them."""
    stages = {
        "X": "Descriptors\nof the picture",
        "kernel": "Kernel\nγ a descriptor",
        "ridge": "Ridge regression\npenalty α",
        "curve": "Calibration\nprobabilities",
        "five": "Thresholds\nfive tags",
    }
    boxes = {name: (float(x), 1.0, text, "blue") for x, (name, text) in enumerate(stages.items())}
    boxes["loo"] = (2.5, 0, "Leave-one-out scores of the training images", "vermilion")
    arrows = [f"{a} > {b}" for a, b in pairwise(stages)] + [f"loo > {name}" for name in list(stages)[1:]]
    return flowchart(boxes, arrows, (9.6, 2.5))


def methods_and_features(table: pd.DataFrame) -> Figure:
    """A row of panels a data set. A method is a line, and each kind of features a mark on it."""
    groups = list(table.groupby("data", sort=False))
    figure, axes = plots.panels(len(groups), 2, size=(4.8, 3.1))
    for (title, rows), pair in zip(groups, zip(axes[::2], axes[1::2], strict=True), strict=True):
        places = {name: place for place, name in enumerate(rows["method"].unique())}
        for ax, column, label in zip(pair, ("F1", "per-image F1"), ("per-label F1", "per-image F1"), strict=True):
            spans = rows.groupby("method", sort=False)[column]
            ax.hlines(list(places.values()), spans.min(), spans.max(), color="0.75", zorder=1)
            for features, part in rows.groupby("features", sort=False):
                colour, marker = _FEATURES[features]
                y = part["method"].map(places)
                ax.scatter(part[column], y, color=plots.PALETTE[colour], marker=marker, label=f"{features} features")
            ax.set_yticks(list(places.values()), list(places) if ax is pair[0] else [])
            ax.set(title=title, xlabel=f"{label} (%)", ylim=(len(places) - 0.5, -0.5))
    plots.legend(figure)
    return figure


def under_defects(table: pd.DataFrame, column: str, label: str) -> Figure:
    """One panel a defect."""
    figure, axes = plots.panels(1, 2)
    for ax, (defect, rows) in zip(axes, table.groupby("defect", sort=False), strict=True):
        plots.lines(ax, rows, "rate", column)
        ax.set(title=defect, xlabel="nominal rate (%)", ylabel=label)
    axes[1].sharey(axes[0])
    axes[0].autoscale()
    plots.legend(figure)
    return figure


def curve(table: pd.DataFrame, x: str, y: str, hue: str, **settings: str) -> Figure:
    """One panel of lines with a legend; ``settings`` go to the axes."""
    figure, (ax,) = plots.panels(size=(5.6, 3.3))
    plots.lines(ax, table, x, y, hue)
    ax.set(**settings)
    ax.legend()
    return figure

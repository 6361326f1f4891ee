"""The figures of notebook 06's experiments, drawn from the tables in ``results``."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from mmlib.drawings import plots


def _facets(table: pd.DataFrame, height: float) -> tuple[Figure, list[tuple]]:
    """A row of panels for each metric and a column for each data set; for one data set, two panels a row."""
    metrics, names = table["metric"].unique(), table["data"].unique()
    shape = (len(metrics), len(names)) if len(names) > 1 else (len(metrics) // 2, 2)
    figure, axes = plots.panels(*shape, size=(3.6, height))
    parts = [table[(table["metric"] == metric) & (table["data"] == name)] for metric in metrics for name in names]
    for ax, rows in zip(axes, parts, strict=True):
        ax.set_title(rows["data"].iloc[0])
    return figure, [(ax, rows, f"{rows['metric'].iloc[0]} (%)") for ax, rows in zip(axes, parts, strict=True)]


def curves(table: pd.DataFrame, x: str, label: str, log: bool = False) -> Figure:
    """Each method's score against the column ``x``, with its 95% band."""
    figure, facets = _facets(table, 3.0)
    for ax, rows, metric in facets:
        plots.lines(ax, rows, x, "score")
        ax.set(xlabel=label, ylabel=metric, xscale="log" if log else "linear")
    plots.legend(figure)
    return figure


def bars(table: pd.DataFrame) -> Figure:
    """Each method's score, with its 95% interval."""
    figure, facets = _facets(table, 1.2 + 0.22 * table["method"].nunique())
    for ax, rows, metric in facets:
        plots.bars(ax, rows, "score")
        ax.set_xlabel(metric)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())
    return figure


def label_bars(table: pd.DataFrame) -> Figure:
    """F1 of single labels, the commonest on the left."""
    groups = table.groupby("data", sort=False)
    figure, axes = plots.panels(len(groups), size=(10, 2.4))
    palette = plots.colours(list(table["method"]))
    for ax, (name, rows) in zip(axes, groups, strict=True):
        names = rows["label"] + "\n(" + rows["test images"].astype(str) + ")"
        sns.barplot(rows, x=names, y="F1", hue="method", palette=palette, saturation=1, errorbar=None, ax=ax)
        ax.set(title=name, xlabel="", ylabel="F1 (%)")
    plots.legend(figure)
    for ax in axes:
        ax.legend().remove()
    return figure


def run_times(table: pd.DataFrame) -> Figure:
    """Time an image against the number of training images, with and without the shared search."""
    figure, (whole, own) = plots.panels(1, 2)
    for ax, column, title in ((whole, "total", "With the neighbour search"), (own, "own", "After the search")):
        plots.lines(ax, table, "training images", column)
        ax.set(title=title, ylabel="CPU milliseconds an image", ylim=(0, None))
        ax.set_xticks(table["training images"].unique())
    plots.legend(figure)
    return figure
